"""Only certain lengths go into a model, and what failed still fails."""

import numpy as np
import pytest
from fix_helpers import assert_outputs, fixed, model_of, nodes_of, numbered, parts, run, split_model

from onnxsplit import check_model, fix_model
from onnxsplit.analysis import inference

OPTIONS = [{}, {"to_slice": True}, {"opset": 13}, {"plain": True}]
TWO = "(float[?, ?] a, float[?, ?] b)"


def assert_fails(model, **feeds):
    with pytest.raises(Exception, match="Reshape"):
        run(model, **feeds)


def test_the_check_lets_empty_batches_through_and_nothing_else():
    graph = f"(float[boxes, c] x) => {TWO} {{ a, b = Split <axis=1> (x) }}"
    model, _ = fixed(model_of(13, graph), to_slice=True)
    for boxes in (0, 3):
        assert_outputs(model, parts(numbered(boxes, 4), [2, 2], 1), x=numbered(boxes, 4))
        assert_fails(model, x=numbered(boxes, 5))


@pytest.mark.parametrize("rows", [0, 2])
@pytest.mark.parametrize("sizes", [[1, 2], [4, 4], [0, 0], [7, -1], [-1, 7], [2**63 - 1] * 2])
def test_fed_sizes_that_do_not_fit_fail(rows, sizes):
    graph = f"(float[n, c] x, int64[2] s) => {TWO} {{ a, b = Split <axis=1> (x, s) }}"
    model, _ = fix_model(model_of(13, graph), to_slice=True)
    x = numbered(rows, 6)
    assert_outputs(model, parts(x, [0, 6], 1), x=x, s=np.array([0, 6]))
    assert_fails(model, x=x, s=np.array(sizes))


def test_the_rest_of_an_axis_may_not_be_negative():
    graph = """(float[n] x) => (float[?] a, float[?] b) <int64[1] k = {5}> {
        n = Shape(x)  r = Sub(n, k)  s = Concat <axis=0> (k, r)  a, b = Split(x, s) }"""
    model, _ = fixed(model_of(18, graph), to_slice=True)
    assert_outputs(model, parts(numbered(5), [5, 0]), x=numbered(5))
    assert_fails(model, x=numbered(3))


def test_sizes_of_0_fail_on_a_longer_axis():
    model, _ = fixed(split_model(13, "n", 2, sizes=[0, 0]), to_slice=True)
    assert_outputs(model, [numbered(0)] * 2, x=numbered(0))
    assert_fails(model, x=numbered(4))


POOL_IN_BRANCH = """(float[1, 1, 11] x, bool k) => (float[1, 1, ?] y) <int64[1] z = {0}> {
    y = If(k) <then_branch = t () => (float[1, 1, ?] u) { u = Identity(x) },
        else_branch = e () => (float[1, 1, ?] v) {
            p = %s <kernel_shape=[2], strides=[2], pads=[1, 1], ceil_mode=1> (x)
            a, b = Split <axis=2, num_outputs=2> (p)
            c = Concat <axis=2> (b, a)
            v = Gather <axis=2> (c, z) }> }"""


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("pool", ["MaxPool", "AveragePool"])
def test_a_length_that_onnx_infers_wrongly_is_not_written(pool, options):
    original, feeds = (
        model_of(18, POOL_IN_BRANCH % pool),
        {"x": numbered(1, 1, 11), "k": np.array(False)},
    )
    assert_outputs(fixed(original, **options).model, run(original, **feeds), **feeds)


def test_a_run_refutes_inference_that_nobody_doubted(monkeypatch, in_this_process):
    monkeypatch.setattr(inference, "is_trusted", lambda node: True)
    in_this_process(inference.infer)
    original = model_of(18, POOL_IN_BRANCH % "MaxPool")
    assert fix_model(original).model == original


@pytest.mark.parametrize("options", OPTIONS[1:3])
def test_a_stated_length_behind_a_custom_operator_is_not_written(options):
    graph = """(float[10] x) => (float[?] a, float[?] b, float[?] c) <float[10] u> {
        u, i, n = com.microsoft.Unique(x)  a, b, c = Split <num_outputs=3> (u) }"""
    original = model_of(18, graph)
    original.opset_import.add(domain="com.microsoft", version=1)
    x = numbered(10) % 6
    assert_outputs(fixed(original, **options).model, parts(numbered(6), [2, 2, 2]), x=x)


def test_a_window_longer_than_the_default_length_changes_nothing():
    graph = """(float[1, 1, samples] x) => (float[1, 1, ?] a, float[1, 1, ?] b) {
        p = AveragePool <kernel_shape=[400], strides=[160]> (x)
        a, b = Split <axis=2, num_outputs=2> (p) }"""
    assert fix_model(model_of(18, graph)).changes == []
    assert "samples=1024/" in fix_model(model_of(18, graph), to_slice=True).verified[-1]


@pytest.mark.parametrize("past", ["past", "cached"])
def test_lengths_that_must_add_up_are_varied_together(past):
    graph = f"""(float[1, seq] x, float[1, {past}] cache, float[1, total] mask) => {TWO} {{
        all = Concat <axis=1> (cache, x)  y = Mul(all, mask)
        a, b = Split <axis=1, num_outputs=2> (y) }}"""
    result = fix_model(model_of(18, graph), to_slice=True)
    assert result.warnings == []
    assert all(f"{dim}=" in result.verified[-1] for dim in ("seq", past, "total"))


def test_of_two_nodes_with_one_name_only_the_faulty_one_changes():
    graph = """(float[n] x, float[m] y) => (float[?] a, float[?] c) {
        [same] a, b = Split <num_outputs=2> (x)  [same] c, d = Split <num_outputs=2> (y) }"""
    original = model_of(18, graph)
    model, changes = fix_model(original, dims={"n": 7, "m": 8})
    assert len(changes) == 1
    assert nodes_of(model, "Split")[1] == original.graph.node[1]


def test_check_and_fix_agree_on_a_length_beyond_float32():

    model = split_model(18, 2**25 + 2, 2, "num_outputs=2")
    model.graph.input[0].type.tensor_type.elem_type = 2
    for output in model.graph.output:
        output.type.tensor_type.elem_type = 2
    assert bool(fix_model(model).changes) == bool(check_model(model).findings)


@pytest.mark.parametrize("to_slice", [False, True])
def test_a_split_still_fails_when_its_only_reader_goes(to_slice):
    graph = """(float[n] x, float[3] y) => (float[?] z) <int64[2] s = {2, 4}, int64[1] o = {0}> {
        a, b = Split(x, s)  e = Slice(a, o, o)  z = Concat <axis=0> (e, y) }"""
    model, _ = fix_model(model_of(18, graph), plain=True, to_slice=to_slice)
    assert "Concat" not in {node.op_type for node in model.graph.node if "z" in node.output}
    assert_outputs(model, [numbered(3)], x=numbered(6), y=numbered(3))
    with pytest.raises(Exception, match=r"Split|Reshape"):
        run(model, x=numbered(7), y=numbered(3))


@pytest.mark.parametrize("hidden", ["x", "a"])
def test_a_node_that_goes_leaves_names_in_a_loop_alone(hidden):
    graph = f"""(float[4] x, float[4] w) => (float[4] y) <int64 two = {{2}}> {{
        a = Split <num_outputs=1> (x)
        y = Loop(two, "", w) <body = g (int64 i, bool go, float[4] {hidden})
            => (bool on, float[4] sum) {{ on = Identity(go)  sum = Sub(a, x) }}> }}"""
    original, feeds = model_of(18, graph), {"x": numbered(4), "w": numbered(4) ** 2}
    assert_outputs(fix_model(original, plain=True).model, run(original, **feeds), **feeds)


def test_the_report_names_only_lengths_that_were_run():
    graph = "(float[6] x, int64[k] s) => (float[?] a, float[?] b) { a, b = Split(x, s) }"
    assert fix_model(model_of(18, graph), to_slice=True).verified[-1].endswith(" at k=2")
