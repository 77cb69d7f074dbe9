"""Operators that sample an image: Resize, Upsample, GridSample and RoiAlign.

The text of Resize-10 and Upsample does not say where they sample, so they mean what onnxruntime
does: at `index / scale`, which `nearest` rounds down on a growing axis and up on a shrinking one.
"""

import numpy as np

from ..draft import Draft, require

_FIRST_RESIZE = 10
_GRID_MODES = {b"bilinear": b"linear", b"bicubic": b"cubic"}
_IMAGE_RANK = 4


def upsample_scales_to_input(draft: Draft) -> None:
    draft.set_input(1, draft.tensor(draft.pop("scales"), np.float32))


def upsample_scales_to_attribute(draft: Draft) -> None:
    if (scales := draft.pop_constant(1)) is not None:
        draft.set(scales=scales.tolist())


def upsample_to_resize(draft: Draft) -> None:
    if draft.target == _FIRST_RESIZE:
        draft.node.op_type = "Resize"
    else:  # Upsample only grows
        _resize(draft, draft.input(0), draft.input(1), "floor", last=True)


def state_old_sampling(draft: Draft) -> None:
    data, scales, values = draft.input(0), draft.input(1), draft.constant(1)
    if draft.get("mode") != b"nearest" or (values is not None and np.all(values >= 1)):
        _resize(draft, data, scales, "floor", last=True)
    elif values is not None and np.all(values <= 1):
        _resize(draft, data, scales, "ceil", last=True)
    else:
        _shrink_then_grow(draft, data, scales)


def _shrink_then_grow(draft: Draft, data: str, scales: str) -> None:
    """onnxruntime only copies when no length changes, though a scale of 1.1 on a length of 5 moves
    pixels otherwise. So the growing pass also doubles the shrunk axes, and a third halves them."""
    emit, one = draft.emit, draft.tensor(1, np.float32)
    shrinks = emit.node("Less", [scales, one])

    def by_direction(shrinking: str, growing: str) -> str:
        return emit.node("Where", [shrinks, shrinking, growing])

    shrunk = _resize(draft, data, by_direction(scales, one), "ceil")
    grown = _resize(draft, shrunk, by_direction(draft.tensor(2, np.float32), scales), "floor")
    _resize(draft, grown, by_direction(draft.tensor(0.5, np.float32), one), "floor", last=True)


def _resize(draft: Draft, data: str, scales: str, rounding: str, last: bool = False) -> str:
    return draft.emit.node(
        "Resize",
        [data, "", scales],
        draft.node.output if last else (),
        mode=draft.get("mode"),
        coordinate_transformation_mode="asymmetric",
        nearest_mode=rounding,
    )


def require_old_sampling(draft: Draft) -> None:
    mode, scales = draft.get("mode"), draft.constant(2)
    require(
        draft.pop("coordinate_transformation_mode") == b"asymmetric" and mode != b"cubic",
        "there it samples only as 'asymmetric' does, and has no cubic mode",
    )
    require(not draft.input(3), "there it takes only scales, not sizes")
    rounding = draft.pop("nearest_mode")
    require(
        mode != b"nearest" or (rounding == b"floor" and scales is not None and np.all(scales >= 1)),
        "there 'nearest' equals only 'floor' on scales that are constant and at least 1",
    )
    for unused in ("cubic_coeff_a", "exclude_outside", "extrapolation_value"):
        draft.pop(unused)
    draft.node.input[1:] = [draft.input(2)]


def omit_empty_scales(draft: Draft) -> None:
    require(
        draft.get("coordinate_transformation_mode") != b"tf_half_pixel_for_nn",
        "opset 13 dropped the mode 'tf_half_pixel_for_nn'",
    )
    if draft.input(3):
        draft.set_input(2, "")


def fill_roi_and_scales(draft: Draft) -> None:
    for position in (1, 2):
        draft.set_input(position, draft.input(position) or draft.tensor([], np.float32))


def rename_grid_mode_up(draft: Draft) -> None:
    draft.set(mode=_GRID_MODES.get(draft.get("mode"), draft.get("mode")))


def rename_grid_mode_down(draft: Draft) -> None:
    rank = draft.rank(0 if draft.type(1).shape is None else 1)
    require(rank == _IMAGE_RANK, "there it takes only images of rank 4")
    old_names = {new: old for old, new in _GRID_MODES.items()}
    draft.set(mode=old_names.get(draft.get("mode"), draft.get("mode")))


def state_unshifted_rois(draft: Draft) -> None:
    draft.set(coordinate_transformation_mode="output_half_pixel")


def require_unshifted_rois(draft: Draft) -> None:
    mode = draft.pop("coordinate_transformation_mode")
    require(mode == b"output_half_pixel", "there it cannot shift regions by half a pixel")
