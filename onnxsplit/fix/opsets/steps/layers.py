"""Steps of Reshape, Gemm, the pools and other operators that need a word each."""

import numpy as np

from ....model import as_text
from ..draft import Draft, NeedsLengthsError, Step, require

_MATRIX = 2


def drop_allowzero(draft: Draft) -> None:
    """It has no effect if the shape has no 0, as it cannot for data that has elements."""
    if not draft.pop("allowzero") or draft.has_elements():
        return
    shape = draft.constant(1)
    if shape is not None and np.all(shape):
        return
    if shape is None or 0 not in (draft.type(0).shape or ()):
        raise NeedsLengthsError(
            "it has allowzero=1, and there a 0 in its shape would copy a length of the data"
        )
    draft.finish("Identity", draft.tensor_like(np.zeros(shape)))


def add_zero_bias(draft: Draft) -> None:
    if not draft.input(2):
        draft.set_input(2, draft.tensor_like([0]))


def drop_broadcast(draft: Draft) -> None:
    draft.pop("broadcast")


def state_broadcast(draft: Draft) -> None:
    draft.set(broadcast=1)


def require_matrix(draft: Draft) -> None:
    """Gemm takes a first input of any rank from opset 29."""
    draft.expand = draft.rank(0) != _MATRIX


def drop_unit_dilations(draft: Draft) -> None:
    if set(draft.get("dilations", ())) <= {1}:
        draft.pop("dilations")


def require_no_window_in_padding(draft: Draft) -> None:
    """Before opset 22, `ceil_mode` also counts a window that starts in the padding at the end."""
    kernel, shape = draft.get("kernel_shape"), draft.type(0).shape
    if not draft.get("ceil_mode") or draft.get("auto_pad").startswith(b"SAME"):
        return
    count = len(kernel)
    pads = draft.get("pads", [0] * 2 * count)
    for axis, size in enumerate(kernel):
        stride = draft.get("strides", [1] * count)[axis]
        span = (size - 1) * draft.get("dilations", [1] * count)[axis] + 1
        length = shape[2 + axis] if shape else None
        overhang = stride - 1
        if isinstance(length, int):
            overhang = -(length + pads[axis] + pads[count + axis] - span) % stride
        require(
            pads[count + axis] + overhang < span,
            "there ceil_mode may add a window that starts in the padding",
        )


def require_full_mask(draft: Draft) -> None:
    """From opset 24, Attention pads a short mask. Before, it repeats one of length 1."""
    if draft.input(3):
        mask, keys = draft.type(3).shape, draft.type(1).shape
        past = draft.type(4).shape if draft.input(4) else (0, 0)
        lengths = (mask[-1], keys[-2], past[-2]) if mask and keys and past else (None,)
        fixed = [n for n in lengths if isinstance(n, int)]
        draft.expand = len(fixed) < len(lengths) or fixed[0] != sum(fixed[1:])


def state_hamming_coefficients(draft: Draft) -> None:
    draft.set(alpha=25 / 46, beta=21 / 46)


def rename_scatter(draft: Draft) -> None:
    draft.node.op_type = "ScatterElements"


def lacks(attribute: str, *values: bytes) -> Step:
    """The step that added these values of an attribute."""

    def down(draft: Draft) -> None:
        value = draft.get(attribute)
        require(value not in values, f"there it has no {attribute} {as_text(value)!r}")

    return Step(down=down)


def require_unrepeated_mask(draft: Draft) -> None:
    if draft.input(3) and draft.type(3).length(-1) == 1:
        require_full_mask(draft)
