"""Moving a model to another opset."""

import shlex

import numpy as np
import onnx
import pytest
from fix_helpers import (
    assert_outputs,
    fixed,
    model_of,
    nodes_of,
    numbered,
    parts,
    run,
    split_model,
    stated_sizes,
)
from onnx import helper

from onnxsplit import FixError, fix_model
from onnxsplit.cli import main

ATTENTION = """(float[batch, tokens, 6] x) => (float[?, ?] y, int64[1] length)
    <int64[1] last = {2}, int64[2] rows = {-1, 2}> {
        q, k, v = Split <axis=-1, num_outputs=3> (x)
        kt = Transpose <perm=[0, 2, 1]> (k)
        scores = MatMul(q, kt)
        weights = Softmax(scores)
        same = Shape(weights)
        again = Reshape(weights, same)
        mixed = MatMul(again, v)
        mean = ReduceMean(mixed, last)
        half = Constant <value_float=0.5> ()
        scaled = Mul(mean, half)
        sum = Add(mixed, scaled)
        y = Reshape <allowzero=1> (sum, rows)
        length = Shape <start=1, end=2> (x) }"""


@pytest.mark.parametrize("opset", [11, 13, 17, 21])
def test_other_operators_move_too(opset):
    original = model_of(18, ATTENTION)
    model, changes = fixed(original, opset=opset)
    assert model.opset_import[0].version == opset
    assert changes[-1].message.startswith(f"opset 18 -> {opset}")
    x = np.random.default_rng(0).random((3, 5, 6), np.float32)
    for actual, expected in zip(run(model, x=x), run(original, x=x), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-5)


def test_moving_up_adds_nodes_under_free_names():
    graph = """(float[2, 3, 4] x) => (float[2, 3, 4] y, float[2, 1, 4] in0) {
        y = Softmax <axis=1> (x)
        in0 = ReduceSum <axes=[1]> (y) }"""
    original = model_of(11, graph, ir_version=6)
    model, _ = fixed(original, opset=18)
    assert model.ir_version == 8
    assert_outputs(model, run(original, x=numbered(2, 3, 4)), x=numbered(2, 3, 4))


@pytest.mark.parametrize("inputs", [", scales", ", , sizes"])
def test_resize_reaches_opset_11(inputs):
    graph = f"""(float[1, 1, 2, 3] x) => (float[?, ?, ?, ?] y)
        <float[4] scales = {{1, 1, 2, 2}}, int64[4] sizes = {{1, 1, 4, 6}}>
        {{ y = Resize <mode="linear"> (x, {inputs}) }}"""
    original, x = model_of(18, graph), numbered(1, 1, 2, 3)
    assert_outputs(fixed(original, opset=11).model, run(original, x=x), x=x)


@pytest.mark.parametrize("opset", [1, 2, 11, 13])
def test_split_reaches_every_older_version(opset):
    model, _ = fixed(split_model(18, 7, 3, "num_outputs=3"), opset=opset)
    assert stated_sizes(model) == [[3, 3, 1]]


def test_equal_parts_of_a_dynamic_axis_still_need_a_length_that_divides():
    model, _ = fixed(split_model(11, "n", 2), opset=18)
    assert_outputs(model, parts(numbered(8), [4, 4]), x=numbered(8))
    with pytest.raises(Exception, match="Split"):
        run(model, x=numbered(7))


SLICE = """(float[3, 5] x) => (float[?, ?] y)
    <int32[1] starts = {{1}}, int32[1] ends = {{-1}}, int32[1] axes = {{-1}},
     int32[1] steps = {{{}}}> {{ y = Slice(x, starts, ends, axes, steps) }}"""


def test_slice_moves_both_ways():
    x = numbered(3, 5)
    old, _ = fixed(model_of(13, SLICE.format(1)), opset=9)
    assert helper.get_node_attr_value(nodes_of(old, "Slice")[0], "axes") == [1]
    assert_outputs(old, [x[:, 1:-1]], x=x)
    assert_outputs(fixed(old, opset=13).model, [x[:, 1:-1]], x=x)
    with pytest.raises(FixError, match="steps"):
        fix_model(model_of(13, SLICE.format(2)), opset=9)


def test_a_slice_in_the_wrong_form_is_repaired():
    graph = "(float[5] x) => (float[?] y) { y = Slice <starts=[1], ends=[3]> (x) }"
    assert_outputs(fixed(model_of(13, graph)).model, [numbered(5)[1:3]], x=numbered(5))


@pytest.mark.parametrize(
    ("nodes", "opset", "message"),
    [
        ("t = Trilu(x)  y = Trilu(t)", 13, r"Trilu \(output 't'\) and 1 more: .* does not exist"),
        ("t = Cast <to=16> (x)  u = Identity(t)  y = Cast <to=1> (u)", 12, "Cast"),
    ],
)
def test_a_blocking_operator_is_named(nodes, opset, message):
    model = model_of(18, f"(float[2, 3] x) => (float[2, 3] y) {{ {nodes} }}")
    with pytest.raises(FixError, match=message):
        fix_model(model, opset=opset)


def test_the_same_opset_changes_nothing():
    model = model_of(18, ATTENTION)
    assert tuple(fix_model(model, opset=18)) == (model, [])


@pytest.mark.parametrize(("opset", "error"), [(0, ValueError), (999, ValueError), (1.5, TypeError)])
def test_an_opset_that_does_not_exist(opset, error):
    with pytest.raises(error, match=r"opset|integer"):
        fix_model(split_model(13, 6, 2), opset=opset)


RELU = "(float[3] x) => (float[3] y) { y = Relu(x) }"


@pytest.mark.parametrize(
    ("opset", "ir_version"), [(7, 4), (11, 6), (13, 7), (17, 8), (18, 10), (19, 10)]
)
def test_only_a_move_down_lowers_the_ir_version(opset, ir_version):
    original = model_of(18, RELU, ir_version=10)
    original.graph.node[0].metadata_props.add(key="origin", value="test")
    model, changes = fixed(original, opset=opset)
    assert model.ir_version == ir_version
    assert model.graph.node[0].metadata_props == original.graph.node[0].metadata_props
    assert (f"IR version 10 -> {ir_version}" in str(changes)) == (opset < 18)


@pytest.mark.parametrize(
    ("graph", "functions", "ir_version"),
    [
        (RELU.replace("Relu", "local.f"), ["f (x) => (y) { y = Neg(x) }"], 8),
        (RELU.replace("Relu", "local.f"), ["f <k: int = 1> (x) => (y) { y = Neg(x) }"], 9),
        (RELU.replace(" x)", " x, optional(float[3]) unused)"), [], 8),
        (RELU.replace(" x)", " x, seq(float8e5m2[3]) unused)"), [], 9),
        (RELU.replace(" x)", " x, int4[2] unused)"), [], 10),
    ],
)
def test_the_ir_version_keeps_what_the_model_uses(graph, functions, ir_version):
    model, _ = fixed(model_of(18, graph, functions, ir_version=10), opset=13)
    assert model.ir_version == ir_version


def test_new_nodes_do_not_freeze_a_stated_shape():
    graph = """(float[n, 2, 3] x) => (float[?, 2, 3] y) <float[2, 2, 3] twice> {
        twice = Concat <axis=0> (x, x)
        y = Softmax <axis=1> (twice) }"""
    original, x = model_of(11, graph), numbered(3, 2, 3)
    assert_outputs(fixed(original, opset=13).model, run(original, x=x), x=x)


def test_resize_goes_below_18_only_if_it_uses_nothing_new():
    graph = """(float[1, 1, 4, 6] x) => (float[?, ?, ?, ?] y) <int64[4] sizes = {1, 1, 2, 3}>
        { y = Resize <mode="linear", antialias=%d> (x, , , sizes) }"""
    original, x = model_of(19, graph % 0), numbered(1, 1, 4, 6)
    assert_outputs(fixed(original, opset=17).model, run(original, x=x), x=x)
    with pytest.raises(FixError, match="Resize"):
        fix_model(model_of(19, graph % 1), opset=17)


def test_a_function_moves_to_the_opset_that_its_model_has():
    function = "f (x) => (b) { a, b = Split(x) }"
    model = model_of(13, "(float[6] x) => (float[3] y) { y = local.f(x) }", [function])
    model.opset_import[0].version = 18
    assert str(fixed(model, opset=18).changes[-1]) == "model: opset of its functions -> 18"


def test_weights_stay_constants_when_a_model_leaves_ir_3():
    graph = """(float[1, 2] x, float[2, 2] w) => (float[1, 2] y) <float[2, 2] w = {1, 2, 3, 4}>
        { y = MatMul(x, w) }"""
    model, _ = fixed(model_of(8, graph, ir_version=3), opset=13)
    assert [value.name for value in model.graph.input] == ["x"]
    assert_outputs(model, [np.float32([[3, 4]])], x=numbered(1, 2))
    overridable, _ = fixed(model_of(9, graph, ir_version=4), opset=13)
    assert [value.name for value in overridable.graph.input] == ["x", "w"]


def test_a_node_moves_in_a_branch_of_a_function_whose_calls_differ():
    function = """f <k> (x, c) => (y) { y = If(c) <
        then_branch = t () => (float[?, ?, ?] a) { a = Softmax <axis: int = @k> (x) },
        else_branch = e () => (float[?, ?, ?] b) { b = Neg(x) }> }"""
    graph = """(float[n, 3, 4] x, bool c) => (float[n, 3, 4] y)
        { t = local.f <k=1> (x, c)  y = local.f <k=0> (t, c) }"""
    original, feeds = model_of(11, graph, [function]), {"x": numbered(2, 3, 4), "c": np.array(True)}
    model, _ = fixed(original, opset=13)
    np.testing.assert_allclose(run(model, **feeds)[0], run(original, **feeds)[0], rtol=1e-5)


ALLOWZERO = """(float[batch, 6] x, float[n] z) => (float[?, ?] y) <int64[1] rest = {{-1}}>
    {{ {}  s = Concat <axis=0> (first, rest)  y = Reshape <allowzero=1> ({}, s) }}"""


def test_the_advised_static_command_gets_past_allowzero(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    original = model_of(18, ALLOWZERO.format("first = Shape <end=1> (x)", "x"))
    onnx.save(original, "my model.onnx")
    with pytest.raises(FixError, match="allowzero") as refusal:
        fix_model("my model.onnx", opset=13, plain=True)
    command = shlex.split(str(refusal.value).partition(": onnxsplit ")[2])
    assert {"--static", "--plain"} <= set(command)
    assert main(command) == 0
    assert onnx.load("fixed.onnx").opset_import[0].version == 13


def test_static_is_not_advised_where_it_would_not_help():
    model = model_of(
        18,
        ALLOWZERO.format("t = NonZero(x)  first = Shape <start=1> (t)  u = Cast <to=1> (t)", "u"),
    )
    with pytest.raises(FixError, match="allowzero") as refusal:
        fix_model(model, opset=13)
    assert "--static" not in str(refusal.value)


def test_data_that_is_always_empty_gets_past_allowzero():
    graph = """(float[2, 0] x) => (float[0, 5] y) <int64[2] s = {0, 5}>
        { y = Reshape <allowzero=1> (x, s) }"""
    assert_outputs(fixed(model_of(18, graph), opset=13).model, [numbered(0, 5)], x=numbered(2, 0))
