"""onnxsplit.backend and onnxsplit.reference."""

import itertools
import tracemalloc

import numpy as np
import onnx.backend.base
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from oracle import assert_same, model_of, split_node

from onnxsplit import SplitError, backend
from onnxsplit.reference import OPS, Evaluator

X = np.arange(12, dtype=np.float32).reshape(2, 6)
SIZES = np.array([2, 4], np.int64)
PARTS = [X[:, :2], X[:, 2:]]
SPLIT = split_node(["a", "b"], ["x", "sizes"], axis=1)


def two_input_model(**options):
    return model_of([SPLIT], {"x": X, "sizes": SIZES}, ["a", "b"], **options)


def test_inputs_by_position_or_name_and_outputs_too():
    prepared = backend.prepare(two_input_model())
    assert isinstance(prepared, onnx.backend.base.BackendRep)
    for inputs in ([X, SIZES], (X, [2, 4]), {"sizes": SIZES, "x": X}):
        assert_same(prepared.run(inputs), PARTS)
    assert_same(prepared.run([X, SIZES])["b"], PARTS[1])


def test_an_initializer_is_a_default():
    prepared = backend.prepare(two_input_model(constants={"sizes": SIZES}))
    assert_same(prepared.run(X), PARTS)
    assert prepared.run({"x": X, "sizes": SIZES[::-1]})[0].shape == (2, 4)
    assert_same(prepared.run([X]), PARTS)


@pytest.mark.parametrize(
    ("inputs", "error", "message"),
    [
        ([X], ValueError, "takes 2 inputs"),
        ({"x": X}, ValueError, "'sizes' is missing"),
        ({"x": X, "size": SIZES}, ValueError, "no input 'size'"),
        ([X.astype(float), SIZES], TypeError, "must be float32, not float64"),
        ([X.T, SIZES], ValueError, r"shape \(2, 6\), not \(6, 2\)"),
        ([np.ma.array(X), SIZES], TypeError, "mask"),
        ([X, SIZES + 1], SplitError, "add up to 8"),
    ],
)
def test_bad_inputs(inputs, error, message):
    with pytest.raises(error, match=message):
        backend.run_model(two_input_model(), inputs)


@pytest.mark.parametrize(
    "value", [{"value": numpy_helper.from_array(SIZES)}, {"value_ints": [2, 4]}], ids=list
)
def test_constant_and_identity(value):
    nodes = [
        helper.make_node("Constant", [], ["sizes"], **value),
        SPLIT,
        helper.make_node("Identity", ["b"], ["c"]),
    ]
    model = model_of(nodes, {"x": X}, ["a", "c", "b", "b", "x", "sizes"])
    prepared = backend.prepare(model)
    for _ in range(2):
        outputs = prepared.run([X])
        assert_same(outputs, [PARTS[0], *[PARTS[1]] * 3, X, SIZES])
        assert not any(np.shares_memory(*pair) for pair in itertools.combinations([X, *outputs], 2))
        outputs[-1][:] = 0  # must not reach the model's constant


def test_a_blank_output_does_not_feed_a_blank_input():
    nodes = [split_node(["a", ""], axis=1), split_node(["b", "c"], ["a", ""])]
    model = model_of(nodes, {"x": X}, ["c"], opset=13)
    assert_same(backend.run_model(model, [X]), [X[1:, :3]])
    assert_same(ReferenceEvaluator(model, new_ops=OPS).run(None, {"x": X}), [X[1:, :3]])


def test_intermediate_values_are_freed_during_a_run():
    data = np.zeros(2**20, np.uint8)
    nodes = [split_node([f"v{i + 1}"], [f"v{i}"]) for i in range(50)]
    prepared = backend.prepare(model_of(nodes, {"v0": data}, ["v50"], opset=13))
    tracemalloc.start()
    prepared.run([data])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 2 * data.nbytes <= peak < 3 * data.nbytes


@pytest.mark.parametrize(
    ("node", "error"),
    [
        (helper.make_node("Relu", ["x"], ["a"]), backend.UnsupportedError),
        (split_node(["a"], domain="com.example"), backend.UnsupportedError),
        (helper.make_node("Constant", [], ["a"], value=3), backend.UnsupportedError),
        (split_node(["a"], split=[2]), SplitError),
        (split_node(["a"], ["missing"], num_outputs=1), ValueError),
    ],
)
def test_is_compatible_agrees_with_prepare(node, error):
    model = model_of([node], {"x": X}, ["a"])
    assert not backend.is_compatible(model)
    with pytest.raises(error):
        backend.prepare(model)


def test_only_the_cpu():
    assert backend.is_compatible(two_input_model())
    assert not backend.is_compatible(two_input_model(), "CUDA")
    assert [backend.supports_device(device) for device in ("CPU", "CUDA:0")] == [True, False]


def test_run_node():
    assert_same(backend.run_node(SPLIT, [X, SIZES]), PARTS)
    assert_same(backend.run_node(SPLIT, {"x": X, "sizes": SIZES})["a"], PARTS[0])
    with pytest.raises(SplitError, match="opset 11"):
        backend.run_node(SPLIT, [X, SIZES], opset_version=11)


def test_ops_raise_where_sizes_are_invalid():
    evaluator = ReferenceEvaluator(two_input_model(), new_ops=OPS)
    with pytest.raises(SplitError, match="add up to 84"):
        evaluator.run(None, {"x": X, "sizes": np.array([4, 80], np.int64)})


def test_ops_use_the_opset_of_the_model():
    evaluator = ReferenceEvaluator(two_input_model(opset=11), new_ops=OPS)
    with pytest.raises(SplitError, match="at opset 11"):
        evaluator.run(None, {"x": X, "sizes": SIZES})


def test_ops_run_among_other_operators_and_in_subgraphs():
    body = model_of([SPLIT, helper.make_node("Neg", ["b"], ["c"])], {}, ["c"]).graph
    choose = helper.make_node("If", ["flag"], ["y"], then_branch=body, else_branch=body)
    model = model_of([choose], {"x": X, "sizes": SIZES}, ["y"], constants={"flag": True})
    evaluator = ReferenceEvaluator(model, new_ops=OPS)
    assert_same(evaluator.run(None, {"x": X, "sizes": SIZES}), [-PARTS[1]])
    with pytest.raises(SplitError):
        evaluator.run(None, {"x": X, "sizes": SIZES + 1})


def test_evaluator_reaches_into_functions():
    inner = split_node(["a", "b"], ["x", "sizes"])
    inner.attribute.add(name="axis", type=onnx.AttributeProto.INT, ref_attr_name="dim")
    call = helper.make_node("Cut", ["x", "sizes"], ["a", "b"], domain="local", dim=1)
    model = model_of([call], {"x": X, "sizes": SIZES}, ["a", "b"])
    signature = ("local", "Cut", inner.input, inner.output)
    model.functions.append(helper.make_function(*signature, [inner], model.opset_import, ["dim"]))
    model.opset_import.add(domain="local", version=1)
    assert_same(Evaluator(model).run(None, {"x": X, "sizes": SIZES}), PARTS)
    with pytest.raises(SplitError):
        Evaluator(model).run(None, {"x": X, "sizes": SIZES + 1})
