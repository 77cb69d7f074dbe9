"""run_node, prepare_node and infer_shapes."""

import pickle
import re

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper
from oracle import INT64_MAX, INT64_MIN, assert_same, parts_of, random_bits, split_node

from onnxsplit import SplitError, _core, infer_shapes, prepare_node, run_node

SIX = np.arange(1, 7, dtype=np.float32)
WITH_SIZES = ("x", "sizes")


def ints(*values):
    return np.array(values, np.int64)


def slice_node(*inputs, **attributes):
    return helper.make_node("Slice", ["x", *inputs], ["y"], **attributes)


def sequence_node(*inputs, **attributes):
    return helper.make_node("SplitToSequence", ["x", *inputs], ["y"], **attributes)


def with_attribute(node, attribute):
    node.attribute.append(attribute)
    return node


def test_yolov8_node():
    inputs = ["/model.2/cv1/act/Mul_output_0", "onnx::Split_64"]
    data = random_bits((1, 32, 160, 160), "f4")
    parts = run_node(split_node(2, inputs, axis=1), [data, ints(16, 16)])
    assert_same(parts, [data[:, :16], data[:, 16:]])


def test_int32_columns():
    data = np.arange(8, dtype=np.int32).reshape(2, 4)
    parts = run_node(split_node(2, WITH_SIZES, axis=1), [data, ints(3, 1)])
    assert_same(parts, [data[:, :3], data[:, 3:]])


@pytest.mark.parametrize(
    ("node", "inputs", "opsets", "sizes"),
    [
        (split_node(2, axis=0), [], [1, 2, 11, 13, 17], [3, 3]),
        (split_node(3, domain="ai.onnx"), [], [13], [2, 2, 2]),
        (split_node(2, split=[2, 4], axis=-1), [], [1, 2, 11, 12], [2, 4]),
        (split_node(3, WITH_SIZES), [ints(2, 3, 1)], [1, 13, 18, 99], [2, 3, 1]),
        (split_node(2, WITH_SIZES), [[0, 6]], [13], [0, 6]),
        (split_node(2, WITH_SIZES), [np.float16([2, 4])], [1], [2, 4]),
        (split_node(2, WITH_SIZES, split=[2, 4]), [ints(2, 4)], [1], [2, 4]),
        (split_node(4, num_outputs=4), [], [18], [2, 2, 2, 0]),
        (split_node(2, num_outputs=3), [], [18], [2, 2]),
        (split_node(2, ["x", ""], num_outputs=2), [], [18], [3, 3]),
        (split_node(2, **{"__note": "text"}), [], [13], [3, 3]),
        (split_node(2, ["x", ""]), [None], [13], [3, 3]),
    ],
)
def test_split_forms(node, inputs, opsets, sizes):
    expected = parts_of(SIX, 0, sizes)
    for opset in [None, *opsets]:
        assert_same(run_node(node, [SIX, *inputs], opset=opset), expected)
        prepared = pickle.loads(pickle.dumps(prepare_node(node, opset=opset)))
        assert_same(prepared(SIX, *inputs), expected)
        assert infer_shapes(node, (6,), *inputs, opset=opset) == [(size,) for size in sizes]


def test_slice_forms():
    assert_same(run_node(slice_node(starts=[1], ends=[-1], axes=[-1]), [SIX], opset=1), [SIX[1:-1]])
    node = slice_node("starts", "ends", "", "steps")
    for inputs in ([[5], [0], None, [-2]], [[5], [0], np.int32([-2])]):
        assert_same(run_node(node, [SIX, *inputs], opset=10), [SIX[5:0:-2]])


REFERENCE = onnx.AttributeProto(name="axis", type=onnx.AttributeProto.INT, ref_attr_name="dim")


@pytest.mark.parametrize(
    ("node", "inputs", "opset", "code"),
    [
        (helper.make_node("Concat", ["x"], ["y"]), [], None, "operator"),
        (split_node(2, domain="com.example"), [], None, "operator"),
        (sequence_node(), [], 10, "opset"),
        (split_node(2), [], 0, "opset"),
        (split_node(2, keepdims=1), [], None, "attribute"),
        (split_node(2, axis=0.0), [], None, "attribute"),
        (split_node(2, split=3), [], None, "attribute"),
        (
            with_attribute(split_node(2, axis=0), helper.make_attribute("axis", 0)),
            [],
            13,
            "attribute",
        ),
        (with_attribute(split_node(2), REFERENCE), [], None, "attribute"),
        (slice_node(starts=[0], ends=[1], steps=[1]), [], None, "attribute"),
        (split_node(2, [""]), [], None, "inputs"),
        (split_node(2, ["x", "a", "b"]), [ints(3, 3)] * 2, None, "inputs"),
        (split_node(2), [ints(3, 3)], None, "inputs"),
        (split_node(2, ["x", ""]), [ints(3, 3)], None, "inputs"),
        (split_node(0), [], None, "outputs"),
        (helper.make_node("SplitToSequence", ["x"], ["a", "b"]), [], None, "outputs"),
        (split_node(2, split=[3, 3]), [], 13, "sizes-attribute"),
        (split_node(2, WITH_SIZES), [ints(3, 3)], 2, "sizes-input"),
        (split_node(2, WITH_SIZES), [ints(3, 3)], 12, "sizes-input"),
        (split_node(2, num_outputs=2), [], 17, "num-outputs-attribute"),
        (split_node(2, WITH_SIZES, num_outputs=2), [ints(3, 3)], 18, "sizes-and-num-outputs"),
        (split_node(2, split=[3, 3], num_outputs=2), [], None, "sizes-and-num-outputs"),
        (split_node(2), [], 18, "no-sizes"),
        (split_node(2, WITH_SIZES, split=[2, 4]), [ints(4, 2)], None, "sizes-conflict"),
        (split_node(3, WITH_SIZES), [ints(2, 4)], None, "sizes-count"),
        (split_node(1, WITH_SIZES), [np.array(6)], None, "not-1d"),
        (split_node(2, WITH_SIZES), [np.int32([2, 4])], 13, "index-type"),
        (split_node(2, WITH_SIZES), [np.float32([2.5, 3.5])], 1, "index-type"),
        (split_node(2, WITH_SIZES), [np.float32([np.nan, 6])], 1, "index-type"),
        (sequence_node("split"), [np.int8(2)], 11, "index-type"),
        (slice_node("a", "b"), [ints(0), np.int32([1])], 13, "index-type"),
        (split_node(4), [], 13, "uneven-split"),
        (split_node(3, num_outputs=2), [], 18, "too-many-outputs"),
        (split_node(1, num_outputs=-1), [], 18, "num-outputs-range"),
        (split_node(2, num_outputs=5), [], 18, "negative-last-part"),
        (split_node(2, axis=2**32), [], None, "axis-range"),
        (sequence_node("split"), [np.array(0)], None, "chunk-length"),
        (slice_node(starts=[0], ends=[1]), [], 10, "bounds-attribute"),
        (slice_node("a", "b", axes=[0]), [[0], [1]], None, "bounds-attribute"),
        (slice_node("a", "b"), [[0], [1]], 9, "bounds-input"),
        (slice_node("a"), [[0]], None, "no-bounds"),
    ],
)
def test_running_and_inferring_raise_the_same_error(node, inputs, opset, code):
    with pytest.raises(SplitError) as ran:
        run_node(node, [SIX, *inputs], opset=opset)
    with pytest.raises(SplitError) as inferred:
        infer_shapes(node, SIX.shape, *inputs, opset=opset)
    assert (ran.value.code, inferred.value.code) == (code, code)
    assert str(ran.value) == str(inferred.value)


def test_a_message_names_the_node_and_gives_the_numbers():
    node = split_node(2, WITH_SIZES, axis=1, name="/model.2/Split")
    with pytest.raises(SplitError) as caught:
        run_node(node, [np.zeros((1, 6, 10)), [4, 80]])
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.code == "sizes-sum"
    assert str(error) == (
        "Split '/model.2/Split': sizes [4, 80] add up to 84, "
        "but axis 1 of shape (1, 6, 10) has length 6"
    )


def test_names_stay_text():
    with pytest.raises(SplitError, match=re.escape(r"Split (output '%s\x1b[2Jé'): ")):
        run_node(split_node(["", "%s\x1b[2Jé"], axis=3), [SIX])
    with pytest.raises(SplitError, match=re.escape(r"no attribute '%d\x0a'")):
        run_node(split_node(2, **{"%d\n": 1}), [SIX])


def test_a_blank_output_takes_its_part():
    node = split_node(["", "b", ""])
    assert_same(run_node(node, [SIX]), [None, SIX[2:4], None])
    assert infer_shapes(node, [6]) == [None, (2,), None]


def test_an_edited_node_is_read_afresh_but_a_prepared_one_is_not():
    node = split_node(2, split=[2, 4])
    prepared = prepare_node(node)
    assert len(run_node(node, [SIX])[0]) == 2
    node.attribute[0].ints[:] = [5, 1]
    assert (len(run_node(node, [SIX])[0]), len(prepared(SIX)[0])) == (5, 2)


def test_a_stored_pickle_still_opens():
    stored = (
        b"connxsplit\nPreparedNode\n(c_codecs\nencode\n"
        b'(V\\u000a\x01x\x12\x01a\x12\x01b"\x05Split\nVlatin1\ntRI13\ntR.'
    )
    assert_same(pickle.loads(stored)(SIX), [SIX[:3], SIX[3:]])


def test_missing_and_mistyped_arguments():
    node = split_node(2, WITH_SIZES)
    for inputs in ([], [SIX], [SIX, None], [None, [3, 3]]):
        with pytest.raises(SplitError, match="no value was passed"):
            run_node(node, inputs)
    with pytest.raises(TypeError, match="inputs must be a list"):
        run_node(node, SIX)
    with pytest.raises(TypeError, match="NodeProto, not ModelProto"):
        run_node(onnx.ModelProto(), [SIX])
    with pytest.raises(TypeError, match="by position"):
        prepare_node(node)(SIX, split=[3, 3])


@pytest.mark.parametrize(
    ("node", "shape", "inputs", "expected"),
    [
        (
            split_node(3, WITH_SIZES, axis=3),
            ("n", 49, None, 192),
            [[32, 32, 128]],
            [("n", 49, None, 32), ("n", 49, None, 32), ("n", 49, None, 128)],
        ),
        (split_node(2, split=[1, 2]), ("n", "m"), [], [(1, "m"), (2, "m")]),
        (split_node(2, num_outputs=2), ("n", 3), [], [(None, 3)] * 2),
        (split_node(1, num_outputs=2), ("n",), [], [(None,)]),
        (split_node(1), ("n",), [], [("n",)]),
        (split_node(2, WITH_SIZES), (6,), [None], [(None,)] * 2),
        (split_node(2, WITH_SIZES), (6,), [], [(None,)] * 2),
        (split_node(2, num_outputs=2), (INT64_MAX,), [], [(2**62,), (2**62 - 1,)]),
        (sequence_node("s"), (9, "m"), [4], [[(4, "m"), (4, "m"), (1, "m")]]),
        (sequence_node("s"), ("n",), [[2, 3]], [[(2,), (3,)]]),
        (sequence_node("s"), ("n", "m"), [4], [(None, "m")]),
        (sequence_node(), ("n", "m"), [], [(1, "m")]),
        (sequence_node(keepdims=0), ("n", "m"), [], [("m",)]),
        (slice_node("s", "e"), (10, "m"), [[2], [-1]], [(7, "m")]),
        (slice_node("s", "e"), ("n", "m"), [[0], [5]], [(None, "m")]),
        (slice_node("s", "e"), ("n",), [[0], [INT64_MAX]], [("n",)]),
        (slice_node("s", "e", "", "t"), ("n",), [[-1], [INT64_MIN], None, [-1]], [("n",)]),
        (slice_node("s", "e", "a"), (4, 5), [None, [3], [1]], [(4, None)]),
        (slice_node("s", "e", "a"), (4, 5), [[0], [3], None], [(None, None)]),
        (slice_node("s", "e", "", "t"), (4, 5), [[0], [3], None, None], [(None, 5)]),
    ],
)
def test_infer_shapes(node, shape, inputs, expected):
    assert infer_shapes(node, shape, *inputs) == expected


def test_infer_shapes_checks_what_it_can_on_a_symbolic_axis():
    with pytest.raises(SplitError, match="negative size"):
        infer_shapes(split_node(2, split=[-1, 2]), ["n"])
    with pytest.raises(ValueError, match="negative length -1"):
        infer_shapes(split_node(2), [-1])
    with pytest.raises(TypeError, match="shape"):
        infer_shapes(split_node(2), [2.0])


def test_infer_shapes_refuses_more_bounds_than_axes_whichever_they_are():
    with pytest.raises(SplitError, match=r"for 2 axes, but shape \(5,\) has 1"):
        infer_shapes(slice_node("starts", "ends", "axes"), [5], [0, 0], [1, 1], None)


def test_opset_1_takes_sizes_of_ml_dtypes():
    node, sizes = split_node(2, ["x", "sizes"]), np.array([2, 4], ml_dtypes.bfloat16)
    assert_same(run_node(node, [SIX, sizes], opset=1), [SIX[:2], SIX[2:]])


def test_the_model_tools_can_ask_what_a_node_resolves_to():
    split = helper.make_node("Split", ["x"], ["a", "b", "c"], axis=-1, num_outputs=3)
    assert _core.resolve_node(split, (2, 7)) == (1, [3, 3, 1], True, None)
    assert _core.resolve_node(split, (2, 6)) == (1, [2, 2, 2], False, None)
    assert _core.resolve_node(split, (2, "n")) == (1, None, False, None)
    cut = helper.make_node("Slice", ["x", "starts", "ends"], ["y"])
    ranges = [(0, -2, 9, 1, 3), (1, 1, 2, 1, 1)]
    assert _core.resolve_node(cut, (5, 4), [-2, 1], [9, 2]) == (None, None, False, ranges)
    assert _core.resolve_node(cut, (5, 4), [-2, 1], None) == (None, None, False, None)
