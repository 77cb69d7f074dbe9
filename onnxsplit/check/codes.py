"""The codes that a finding can have."""

import difflib
from collections.abc import Iterable

from .._core import error_codes
from ..model import InputError, quoted
from ..runtimes import FAILING_VERDICTS

SKIPPED = "skipped"  # no finding's code, but --ignore takes it
_OF_NODES = (
    "blank-outputs",
    "data-type",
    "empty-last-part",
    "frozen-bounds",
    "frozen-sizes",
    "slice-bounds",
    "undefined-input",
    "uneven-parts",
)
_OF_MODELS = (
    "backend-model",
    "backend-not-run",
    "empty-tensor",
    "incomplete-run",
    "newer-opset",
    "no-onnxruntime",
    "shape-inference",
    "stated-shape",
)


def known_codes() -> list[str]:
    verdicts = [f"{who}-{v}" for who in ("onnxruntime", "backend") for v in FAILING_VERDICTS]
    return [*error_codes(), *_OF_NODES, *verdicts, "backend-unsupported", *_OF_MODELS, SKIPPED]


def checked_codes(ignore: Iterable[str]) -> frozenset[str]:
    """Raises `InputError` for a code that no finding has, since a typo would go unnoticed."""
    if isinstance(ignore, str):
        raise TypeError(f"ignore must be a list of codes, such as [{ignore!r}]")
    codes = frozenset(ignore)
    if unknown := sorted(codes.difference(known_codes())):
        close = difflib.get_close_matches(unknown[0], known_codes(), 1)
        hint = f"; did you mean '{close[0]}'?" if close else ""
        raise InputError(f"cannot ignore {quoted(unknown)}: no finding has that code{hint}")
    return codes
