"""How long work reports where it is."""

from collections.abc import Callable

type Progress = Callable[[str, int, int], None]  # stage, done, total


def no_progress(stage: str, done: int, total: int) -> None:
    pass
