"""Call a function in a child process, where it may crash or hang. Standard library only."""

from .child import DEFAULT_TIMEOUT, Child, Outcome, checked_timeout, describe_exit, was_killed
from .server import send

__all__ = [
    "DEFAULT_TIMEOUT",
    "Child",
    "Outcome",
    "checked_timeout",
    "describe_exit",
    "send",
    "was_killed",
]
