"""What a traced run tells the parent process."""

from typing import NamedTuple, TypeAlias

from onnx import NodeProto

from .case import Case


class Observation(NamedTuple):
    """What reached one of our nodes."""

    case: Case
    is_speculative: bool  # in a branch or body that the run did not enter
    shape_is_generated: bool
    has_stand_ins: bool


class Started(NamedTuple):
    """Sent before a node first runs, so that a crash can be put down to it."""

    label: str
    outputs: tuple[str, ...]


class Failure(NamedTuple):
    label: str
    cause: str
    may_depend_on_lengths: bool


class SequenceInput(NamedTuple):
    """A sequence reached one of our nodes, which take only tensors."""

    node: NodeProto


Event: TypeAlias = Observation | Started | Failure | SequenceInput
