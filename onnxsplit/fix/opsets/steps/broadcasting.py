"""Broadcasting as in NumPy came with opset 7, and for Max, Min, Sum and Mean with opset 8."""

from ....model import Shape
from ..draft import Draft, require


def align_from_the_end(draft: Draft) -> None:
    """`axis` said where the second input's axes lie in the first."""
    broadcasts, axis = draft.pop("broadcast"), draft.pop("axis")
    if broadcasts and axis is not None:
        rank = draft.rank(1)
        missing = draft.rank(0) - axis % max(draft.rank(0), 1) - rank
        if missing > 0:
            axes = draft.emit.tensor(range(rank, rank + missing))
            draft.set_input(1, draft.emit.node("Unsqueeze", [draft.input(1), axes]))


def ask_for_broadcast(draft: Draft) -> None:
    """Only the second input could be repeated, and only as a whole."""
    first, second = draft.type(0).shape, draft.type(1).shape
    is_one_element = second is not None and set(second) <= {1} and len(second) <= draft.rank(0)
    require(
        is_one_element or (first and second and _surely_equal(first[-len(second) :], second)),
        "there its second input must have one element, or the last lengths of the first",
    )
    if not _surely_equal(first, second):
        draft.set(broadcast=1)


def require_equal_shapes(draft: Draft) -> None:
    first, *others = (draft.type(position).shape for position in range(len(draft.node.input)))
    require(
        all(_surely_equal(first, other) for other in others),
        "there it cannot broadcast, and its inputs may differ in shape",
    )


def require_plain_slope(draft: Draft) -> None:
    """Before opset 7, exporters meant a slope of rank 1 for the channels, not for the last axis."""
    slope = draft.type(1).shape
    require(
        slope is not None and (set(slope) <= {1} or len(slope) >= draft.rank(0) - 1),
        "before opset 7 it is not defined along which axes its slope runs",
    )


def _surely_equal(first: Shape | None, second: Shape | None) -> bool:
    return first is not None and first == second and all(isinstance(n, int) for n in first)
