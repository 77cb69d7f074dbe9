"""BatchNormalization and Dropout, whose training modes changed. Only inference moves."""

import numpy as np

from ..draft import Draft, require

_TRAINING = "its training mode is not the same there"


def require_one_output(draft: Draft) -> None:
    """Further outputs put BatchNormalization into training mode."""
    require(not any(draft.node.output[1:]), _TRAINING)
    del draft.node.output[1:]


def drop_is_test(draft: Draft) -> None:
    is_test = draft.pop("is_test")
    if draft.node.op_type == "Dropout":
        require(is_test, _TRAINING)
    else:
        require_one_output(draft)


def state_is_test(draft: Draft) -> None:
    require_one_output(draft)
    draft.set(is_test=1)


def require_no_mask(draft: Draft) -> None:
    """The mask became bool at opset 10, and all true in inference at 12."""
    require(not any(draft.node.output[1:]), "its mask is read, and is not the same there")


def ratio_to_input(draft: Draft) -> None:
    require_no_mask(draft)
    draft.set_input(1, draft.tensor(draft.pop("ratio"), np.float32))


def ratio_to_attribute(draft: Draft) -> None:
    require_no_mask(draft)
    require(not draft.pop_constant(2), _TRAINING)
    if (ratio := draft.constant(1)) is not None:
        draft.set(ratio=float(ratio.item()))
    draft.set_input(1, "")  # it has no effect in inference
    draft.pop("seed")
