"""What `fix_model` returns and raises."""

from dataclasses import dataclass, field
from typing import NamedTuple

from onnx import ModelProto

from .._core import SplitError


class FixError(SplitError):
    """The model cannot be fixed safely. `problems` has one sentence for each cause."""

    def __init__(self, *problems: str, code: str = "cannot-fix") -> None:
        super().__init__(*problems)
        self.problems = list(problems)
        self.code = code

    def __str__(self) -> str:
        return "\n".join(self.problems)


class DeclinedError(FixError):
    """One form cannot say what a node means. Another may."""


@dataclass(frozen=True)
class Change:
    """One edit. `subject` names the node and where it is, or is "model"."""

    subject: str
    message: str

    def __str__(self) -> str:
        return f"{self.subject}: {self.message}"


@dataclass
class FixReport:
    """What changed, what was verified, and what was left alone or could not be verified."""

    changes: list[Change] = field(default_factory=list)
    verified: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class _Pair(NamedTuple):
    model: ModelProto
    changes: list[Change]


class FixResult(_Pair):
    """The pair `model, changes`, with the rest of the `FixReport` as attributes."""

    verified: list[str]
    warnings: list[str]
