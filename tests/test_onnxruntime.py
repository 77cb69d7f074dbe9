"""Agreement with onnxruntime, on nodes where it follows the spec."""

import numpy as np
import onnxruntime
import pytest
from onnx import helper
from onnx.reference import ReferenceEvaluator
from oracle import assert_same, model_of, random_bits, split_node

from onnxsplit import backend
from onnxsplit.reference import OPS

BOUNDS = {"s": [30, 1], "e": [-99, 9], "a": [1, -1], "t": [-3, 2]}
CASES = {
    "equal at 11": (split_node(5, axis=2), 11, {}),
    "attribute at 11": (split_node(3, axis=-1, split=[1, 2, 7]), 11, {}),
    "input at 13": (split_node(3, ["x", "s"], axis=1), 13, {"s": [30, 0, 7]}),
    "uneven at 18": (split_node(4, axis=2, num_outputs=4), 18, {}),
    "slice at 9": (helper.make_node("Slice", ["x"], ["y"], starts=[1, -9], ends=[99, -2]), 9, {}),
    "slice at 13": (helper.make_node("Slice", ["x", *BOUNDS], ["y"]), 13, BOUNDS),
    "chunks": (helper.make_node("SplitToSequence", ["x", "s"], ["y"], axis=1), 11, {"s": 8}),
    "unbind": (helper.make_node("SplitToSequence", ["x"], ["y"], axis=2, keepdims=0), 11, {}),
}


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "i8"])
@pytest.mark.parametrize("case", CASES)
def test_same_bits(case, dtype):
    node, opset, constants = CASES[case]
    feeds = {"x": random_bits((3, 37, 10), dtype)}
    constants = {name: np.int64(value) for name, value in constants.items()}
    model = model_of([node], feeds, node.output, opset, constants)
    expected = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)
    assert_same(backend.run_model(model, feeds), expected)
    assert_same(ReferenceEvaluator(model, new_ops=OPS).run(None, feeds), expected)
