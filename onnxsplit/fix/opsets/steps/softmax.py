"""Softmax, LogSoftmax and Hardmax: before opset 13 they span all axes from `axis` on."""

from ..bodies import has_body
from ..draft import Draft

_ALLOWZERO_OPSET = 14


def span_trailing_axes(draft: Draft) -> None:
    """The older meaning, for the newer operator."""
    if not _spans_one_axis(draft):
        data, emit = draft.input(0), draft.emit
        rows = emit.node("Flatten", [data], axis=draft.get("axis"))
        result = emit.node(draft.node.op_type, [rows], axis=-1)
        _restore_shape(draft, result)


def keep_to_one_axis(draft: Draft) -> None:
    """The newer meaning, for the older operator: swap the axis with the last one."""
    if _spans_one_axis(draft):
        return
    if draft.type(0).shape is None and has_body(draft.schema):
        draft.expand = True
        return
    axis, order = draft.get("axis"), list(range(draft.rank()))
    order[axis], order[-1] = order[-1], order[axis]
    swapped = draft.emit.node("Transpose", [draft.input(0)], perm=order)
    result = draft.emit.node(draft.node.op_type, [swapped], axis=-1)
    draft.finish("Transpose", result, perm=order)


def _spans_one_axis(draft: Draft) -> bool:
    axis, shape = draft.get("axis"), draft.type(0).shape
    return axis == -1 or (shape is not None and all(n == 1 for n in shape[axis:][1:]))


def _restore_shape(draft: Draft, rows: str) -> None:
    """Reshape to the shape of the input, which may have lengths of 0."""
    emit = draft.emit
    shape = emit.node("Shape", [draft.input(0)])
    if draft.target >= _ALLOWZERO_OPSET:
        draft.finish("Reshape", rows, shape, allowzero=1)
    elif draft.has_elements(first_axis=1 if draft.get("axis") > 0 else 0):
        draft.finish("Reshape", rows, shape)  # a first length of 0 copies the number of rows
    else:
        # Reshape would read a 0 as "copy". So the smallest length is left for it to work out, any
        # other 0 becomes 1, and Expand takes those back to 0.
        smallest = emit.node("ArgMin", [shape])
        positive = emit.node("Max", [shape, emit.tensor(1)])
        wanted = emit.node("ScatterElements", [positive, smallest, emit.tensor(-1)])
        draft.finish("Expand", emit.node("Reshape", [rows, wanted]), shape)
