"""A proposed edit, and what a form is given to propose one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from onnx import NodeProto

from ..analysis import Analysis, NodeRecord
from ..model import Array, Names, TensorType, as_text
from ..samples import Feeds
from .emit import Emitter

# Why a node cannot stay as it is.
type Reason = Literal["form", "blanks", "uneven", "to-slice", "plain", "target", "sequence"]


@dataclass
class Trial:
    """Old nodes and new ones, cut loose from their model, with inputs on which they must agree.

    Where the old nodes fail on a sample, the new ones must fail too if `keeps_failures`.
    """

    old: Sequence[NodeProto]
    new: Sequence[NodeProto]
    inputs: dict[str, TensorType]
    outputs: Sequence[str]
    samples: Sequence[Feeds]
    constants: dict[str, Array] = field(default_factory=dict)
    keeps_failures: bool = True
    has_two_meanings: bool = False  # onnxruntime departs from the spec on old and new alike


@dataclass
class Rewrite:
    """New nodes for the place of each record. The first record is the one that is reported.

    A rewrite of one Split or Slice is tried on inputs that follow from the node. An output that it
    no longer makes must be empty, and only the readers of those may be edited too. Any other
    rewrite brings its own `trials`.
    """

    edits: dict[NodeRecord, list[NodeProto]]
    message: str
    lapse: str = ""  # what failed before and no longer does; only a target can make this worth it
    trials: Sequence[Trial] | None = None

    @property
    def record(self) -> NodeRecord:
        return next(iter(self.edits))

    @property
    def nodes(self) -> list[NodeProto]:
        return [node for nodes in self.edits.values() for node in nodes]


@dataclass(frozen=True)
class Task:
    """One node that must change, and why."""

    record: NodeRecord
    reasons: frozenset[Reason]
    analysis: Analysis
    names: Names

    def emitter(self, record: NodeRecord | None = None) -> Emitter:
        """For nodes in the place of this record, or of another."""
        return emitter_for(record or self.record, self.names)

    def wants(self, *reasons: Reason) -> bool:
        return not self.reasons.isdisjoint(reasons)


def emitter_for(record: NodeRecord, names: Names, opset: int | None = None) -> Emitter:
    stem = as_text(record.node.name or next(filter(None, record.node.output), "node"))
    return Emitter(opset or record.scope.opset, names, stem)


@dataclass(frozen=True)
class Form:
    """A named way to write a node. It only proposes; other code chooses, verifies and edits.

    `propose` yields nothing where the form does not apply, and raises `DeclinedError` where the
    user should hear why. `--plain` takes only forms that are `plain`.
    """

    name: str
    propose: Callable[[Task], Iterable[Rewrite]]
    plain: bool = True
