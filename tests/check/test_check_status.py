"""What is not checked is not passed, and a length that we chose blames nobody."""

import numpy as np
import pytest
from check_helpers import codes, model_of, verdicts
from onnx import TensorProto, helper, numpy_helper

from onnxsplit import check_model

HIDDEN = "g (float[7] x) => () { y = custom.Op(x)  a, b = Split<num_outputs = 2>(y) }"
FIRST_ROW = """g (float[batch, 6] x) => (float[%s, 6] y) <int64[1] zero = {0}, int64[1] one = {1}> {
    row = Slice(x, zero, one, zero)  %s }"""


def test_a_skipped_node_makes_the_report_incomplete():
    report = check_model(model_of(HIDDEN))
    assert (report.status, report.ok, report.to_dict()["ok"]) == (3, False, False)
    assert report.summary.startswith("INCOMPLETE")
    assert "declare the shape" in report.summary
    assert check_model(model_of(HIDDEN), ignore=["skipped"]).ok


def test_a_function_that_nothing_calls_leaves_nothing_unchecked(check):
    text = "g (float[4] x) => () {} FUNCTION f (x) => (a) { a, b = Split<num_outputs = 2>(x) }"
    assert (check(text).status, verdicts(check(text))) == (0, ["skipped"])


def test_a_call_that_cannot_be_followed_is_not_hidden_by_one_that_can(check):
    report = check("""g (float[4] x) => () { a = local.f(x)  y = custom.Op(x)  b = local.f(y) }
        FUNCTION f (x) => (a) { a, b = Split<num_outputs = 2>(x) }""")
    assert (report.status, verdicts(report)) == (3, ["skipped"])


@pytest.mark.parametrize(
    "nodes",
    [
        "p = MaxPool<kernel_shape = [3, 3]>(x)  a, b, c, d = Split<axis = 2>(p)"
        "  e, f, i, j = Split<axis = 3>(a)",
        "p = MaxPool<kernel_shape = [3, 5], strides = [2, 3]>(x)  a, b, c = Split<axis = 2>(p)"
        "  d, e, f, i, j, k, l = Split<axis = 3>(a)",
        "p = MaxPool<kernel_shape = [100, 100]>(x)  a, b = Split<axis = 3>(p)",
    ],
)
def test_lengths_are_found_jointly(check, nodes):
    report = check(f"g (float[1, 1, h, w] x) => () {{ {nodes} }}", 13)
    assert (report.status, report.findings) == (0, [])
    assert all(0 not in node.input_shape and not node.notes for node in report.nodes)


def test_an_axis_that_the_default_leaves_empty_is_made_longer(check):
    report = check("""g (float[1, 1, samples] x) => () {
        p = AveragePool<kernel_shape = [400], strides = [160]>(x)
        a, b = Split<axis = 2, num_outputs = 2>(p) }""")
    assert (report.findings, report.nodes[0].sizes) == ([], [2, 2])


def test_sizes_that_need_a_longer_axis_are_no_error(check):
    text = """g (float[n] x) => () <int64[1] k = {%d}> {
        n = Shape(x)  r = Sub(n, k)  s = Concat<axis = 0>(k, r)  a, b = Split(x, s) }"""
    assert (check(text % 100).status, check(text % 100).findings) == (0, [])
    report = check(text % 10**6)
    assert (report.status, report.findings) == (3, [])
    assert "no length that was tried suits it" in report.nodes[0].detail
    assert codes(check(text % 100, dims={"n": 3}).nodes[0]) == ["negative-size"]


def test_frozen_sizes_behind_a_test_of_the_length_are_no_risk(check):
    report = check("""g (float[n] x) => () <int64 six = {6}, int64[2] s = {2, 4}> {
        n = Size(x)  c = Equal(n, six)
        y = If(c) <then_branch = t () => (float[] a) { a, b = Split(x, s) },
                   else_branch = e () => (float[] d) { d = Neg(x) }> }""")
    assert (report.findings, verdicts(report)) == ([], ["match"])


@pytest.mark.parametrize(
    ("declared", "nodes", "expected"),
    [
        ("batch", "y = Relu(row)", ["frozen-bounds"]),
        ("batch", "s = Shape(row)  t = Neg(row)  y = Reshape(t, s)", ["frozen-bounds"]),
        ("batch", "y = Add(row, x)", []),
        ("1", "y = Relu(row)", []),
        ("rows", "y = Relu(row)", []),
    ],
)
@pytest.mark.parametrize("dims", [None, {"batch": 4}])
def test_frozen_bounds(check, declared, nodes, expected, dims):
    report = check(FIRST_ROW % (declared, nodes), dims=dims)
    assert ([finding.code for finding in report.findings], report.ok) == (expected, True)


@pytest.mark.parametrize(
    ("output", "is_wrong"),
    [("2, 8", True), ("4", True), ("n, n", True), ("n, 4", False), ("?, k", False)],
)
def test_a_declared_shape_that_the_run_refutes(check, output, is_wrong):
    report = check(
        f"g (float[n, 8] x) => (float[{output}] c) {{ a, b = Split<axis = 1>(x)  c = Neg(a) }}", 13
    )
    assert [finding.code for finding in report.findings] == ["stated-shape"] * is_wrong


@pytest.mark.parametrize("as_node", [False, True])
def test_nodes_behind_sparse_tensors_are_checked(check, as_node):
    model = model_of("g (float[6] x) => () { y = Add(x, w)  a, b, c = Split(y, s) }")
    for name, values, indices, dims in [
        ("w", np.ones(1, "f"), [[2]], [6]),
        ("s", [2, 4], [0, 2], [3]),
    ]:
        pair = (
            numpy_helper.from_array(np.array(values), name),
            numpy_helper.from_array(np.array(indices)),
        )
        sparse = helper.make_sparse_tensor(*pair, dims)
        if as_node:
            model.graph.node.append(helper.make_node("Constant", [], [name], sparse_value=sparse))
        else:
            model.graph.sparse_initializer.append(sparse)
    report = check(model)
    assert (report.findings, report.nodes[0].sizes, report.status) == ([], [2, 0, 4], 0)


def test_split_1_takes_sizes_of_the_type_of_its_data(check):
    model = model_of("g (float[6] x) => () <int64[2] s = {2, 4}> { a, b = Split(x, s) }", 1)
    assert [finding.code for finding in check(model).findings] == ["index-type"]
    model.graph.initializer[0].CopyFrom(helper.make_tensor("s", TensorProto.FLOAT, [2], [2, 4]))
    assert check(model).findings == []
