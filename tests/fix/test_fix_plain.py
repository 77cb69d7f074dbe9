"""`--plain`, `--static`, and sizes and bounds of the wrong shape."""

import pytest
from fix_helpers import (
    assert_outputs,
    fixed,
    model_of,
    nodes_of,
    numbered,
    op_types,
    run,
    split_model,
    stated_sizes,
)
from onnx import helper, numpy_helper

from onnxsplit import FixError, fix_model
from onnxsplit.model import TensorType

MAX = 2**63 - 1


def plain(opset, graph, *shapes):
    original = model_of(opset, graph)
    model, _ = fixed(original, plain=True)
    for shape in shapes:
        assert_outputs(model, run(original, x=numbered(*shape)), x=numbered(*shape))
    return model


def bounds_of(model):
    values = {
        n.output[0]: numpy_helper.to_array(n.attribute[0].t) for n in nodes_of(model, "Constant")
    }
    return [[values[name].item() for name in node.input[1:]] for node in nodes_of(model, "Slice")]


def shapes_of(values):
    return [TensorType.of(value.type).shape for value in values]


def slice_graph(shape, starts, ends, axes, steps):
    lists = zip("seak", (starts, ends, axes, steps), strict=True)
    constants = ", ".join(f"int64[{len(v)}] {name} = {{{str(v)[1:-1]}}}" for name, v in lists)
    return f"""(float[{shape}] x) => (float[?, ?] y) <{constants}> {{
        p = Slice(x, s, e, a, k)  y = Neg(p) }}"""


@pytest.mark.parametrize(("opset", "form"), [(10, "axis=-1"), (13, ""), (18, "num_outputs=2")])
def test_a_split_gets_its_axis_and_sizes(opset, form):
    model, _ = fixed(split_model(opset, 4, 2, form), plain=True)
    assert stated_sizes(model) == [[2, 2]]
    assert helper.get_node_attr_value(nodes_of(model, "Split")[0], "axis") == 0


@pytest.mark.parametrize(("opset", "form"), [(13, "axis=-1"), (18, "num_outputs=2")])
def test_a_dynamic_axis_gets_no_arithmetic(opset, form):
    model, _ = fixed(split_model(opset, "n", 2, form), plain=True)
    assert op_types(model) == {"Split"}
    assert helper.get_node_attr_value(model.graph.node[0], "axis") == 0


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (([1, 1], [2**31 - 1, MAX], [0, -1], [1, 1]), [[1, 4, 0, 1], [1, 5, 1, 1]]),
        (([0, -MAX], [MAX, 99], [0, 1], [1, 2]), [[0, 5, 1, 2]]),
        (([-1], [-MAX], [1], [-1]), [[4, -6, 1, -1]]),
        (([-2], [0], [1], [-MAX]), [[3, 4, 1, 1]]),
        (([0], [99], [1], [1]), []),
    ],
)
def test_a_slice_has_one_axis_and_bounds_inside_it(given, expected):
    assert bounds_of(plain(13, slice_graph("4, 5", *given), (4, 5))) == expected


def test_a_slice_on_a_dynamic_axis_keeps_its_reach():
    graph = slice_graph("m, n", [-MAX, 0], [8, MAX], [-1, 0], [1, 1])
    assert bounds_of(plain(13, graph, (2, 3), (0, 20))) == [[0, 8, 1, 1]]


def test_bounds_that_runtimes_dispute_stay():
    original = model_of(13, slice_graph("4, 5", [-1], [MAX], [-1], [-1]))
    result = fix_model(original, plain=True)
    assert (result.changes, len(result.warnings)) == ([], 1)


@pytest.mark.parametrize(
    ("nodes", "left"),
    [
        ("t = Split <axis=1> (x)  y = Neg(t)", {"Neg"}),
        ("y = Split <axis=1> (x)", {"Identity"}),
        ("e = Slice(x, far, far, one)  t = Concat <axis=1> (e, x, e)  y = Neg(t)", {"Neg"}),
        ("a, e, b = Split <axis=1> (x, s)  y = Concat <axis=-1> (b, e, a)", {"Split", "Concat"}),
    ],
)
def test_nodes_and_parts_that_do_nothing_go(nodes, left):
    constants = "int64[1] far = {8}, int64[1] one = {1}, int64[3] s = {2, 0, 3}"
    model = plain(13, f"(float[2, 5] x) => (float[?, ?] y) <{constants}> {{ {nodes} }}", (2, 5))
    assert op_types(model) - {"Constant"} == left
    assert all(0 not in sizes for sizes in stated_sizes(model))


HALF = """(float[batch, %s] x) => (float[batch, ?] y) <int64[1] one = {1}, int64[1] two = {2}> {
    shape = Shape(x)  n = Gather(shape, one)  half = Div(n, two)
    p = Slice(x, half, n, one)  y = Neg(p) }"""


def test_arithmetic_on_a_fixed_length_becomes_constants():
    model = plain(13, HALF % 6, (3, 6))
    assert (bounds_of(model), op_types(model)) == ([[3, 6, 1, 1]], {"Constant", "Slice", "Neg"})
    assert "Div" in op_types(plain(13, HALF % "n", (3, 6), (1, 7)))


def test_static_writes_the_lengths_and_folds_the_arithmetic():
    original = model_of(13, HALF % "n")
    model, _ = fix_model(original, static=True, dims={"batch": 2, "n": 7})
    assert shapes_of([*model.graph.input, *model.graph.output]) == [(2, 7), (2, 4)]
    assert op_types(model) == {"Constant", "Slice", "Neg"}
    assert_outputs(model, run(original, x=numbered(2, 7)), x=numbered(2, 7))
    assert fix_model(original, static=True, inputs={"x": numbered(2, 7)}).model == model
    assert fix_model(model, static=True).changes == []
    assert fix_model(original, dims={"batch": 2, "n": 7}).model == original


def test_static_needs_every_length():
    with pytest.raises(ValueError, match="add --dim n=N"):
        fix_model(model_of(13, HALF % "n"), static=True, dims={"batch": 2})


def test_static_refuses_lengths_at_which_the_model_fails():
    graph = (
        "(float[m] x, float[n] z) => (float[?] a, float[?] b) { y = Add(x, z)  a, b = Split(y) }"
    )
    with pytest.raises(FixError):
        fix_model(model_of(13, graph), static=True, dims={"m": 4, "n": 6})


def test_static_leaves_a_length_that_the_data_decides():
    graph = "(float[n] x) => (int64[1, found] y) { y = NonZero(x) }"
    model, _ = fix_model(model_of(13, graph), static=True, dims={"n": 4})
    assert shapes_of(model.graph.output) == [(1, "found")]


@pytest.mark.parametrize(
    ("declared", "nodes"),
    [
        ("int64 s = {1}, int64 e = {4}, int64 a = {1}", "y = Slice(x, s, e, a)"),
        ("int32[1, 1] s = {1}, int64[1] e = {4}, int64[1] a = {1}", "y = Slice(x, s, e, a)"),
        ("int64[1] s = {1}, int64[1] e = {4}", "y = Slice <axes=[1]> (x, s, e)"),
        ("int64[1] s = {1}", "y = Slice <starts=[1], ends=[4], axes=[1]> (x, s)"),
        ("int64[1, 3] s = {1, 3, 2}", "a, y, b = Split <axis=1> (x, s)"),
        (
            "int64[1] z = {0}, int64[1] s = {1}",
            "w = Shape <start=1> (x)  k = Sub(w, s)  j = Sub(k, s)  e = Unsqueeze(j, z)"
            "  y = Slice(x, s, e, s)",
        ),
    ],
)
@pytest.mark.parametrize("width", [6, "n"])
@pytest.mark.parametrize("is_plain", [False, True])
def test_misshapen_sizes_and_bounds_are_repaired(declared, nodes, width, is_plain):
    graph = f"(float[2, {width}] x) => (float[2, ?] y) <{declared}> {{ {nodes} }}"
    model, _ = fixed(model_of(15, graph), plain=is_plain)
    assert_outputs(model, [numbered(2, 6)[:, 1:4]], x=numbered(2, 6))


@pytest.mark.parametrize(
    ("declared", "node", "cause"),
    [
        ("int64[2, 2] s = {0, 0, 1, 1}", "Slice(x, s, s)", "Starts 's' must be 1-D"),
        ("int64[1] s = {1}", "Slice <starts=[0]> (x, s, s)", "both as attributes and as inputs"),
    ],
)
def test_what_has_two_meanings_is_refused_with_its_cause(declared, node, cause):
    graph = f"(float[2, 6] x) => (float[?, ?] y) <{declared}> {{ y = {node} }}"
    with pytest.raises(FixError, match=cause) as caught:
        fix_model(model_of(13, graph))
    assert "onnxsplit fix" not in str(caught.value)


def test_a_wrong_declaration_behind_a_node_is_corrected():
    graph = """(float[n, 8] x) => (float[n, 8] a, float[n] c) <float[n, 8] b> {
        a, b = Split <axis=1> (x)  c = Neg(b) }"""
    model, _ = fixed(model_of(13, graph))
    assert shapes_of([*model.graph.output, *model.graph.value_info]) == [("n", 4)] * 3
    assert_outputs(model, [numbered(2, 8)[:, :4], -numbered(2, 8)[:, 4:]], x=numbered(2, 8))


def test_data_of_a_type_that_the_opset_lacks_is_named():
    model = model_of(11, "(bfloat16[4] x) => (bfloat16[2] a, bfloat16[2] b) { a, b = Split(x) }")
    with pytest.raises(FixError, match="does not take bfloat16 data at opset 11, and 'x' has"):
        fix_model(model)
    assert fixed(model, opset=13).model.opset_import[0].version == 13


def test_hundreds_of_empty_slices_go_at_once():
    slices = " ".join(f"e{i} = Slice(x, zero, zero)" for i in range(300))
    graph = f"""(float[4] x) => (float[4] y) <int64[1] zero = {{0}}> {{
        {slices}  y = Concat <axis=0> ({", ".join(f"e{i}" for i in range(300))}, x) }}"""
    assert op_types(fixed(model_of(18, graph), plain=True).model) == {"Identity"}


@pytest.mark.parametrize("length", [5, 6])
def test_static_keeps_only_the_branch_that_the_length_takes(length):
    graph = """(float[n] x) => (float[?] y, float[?] z) <int64[2] s = {3, 3}, int64 six = {6}> {
        n = Size(x)  k = Equal(n, six)
        y, z = If(k) <then_branch = t () => (float[?] a, float[?] b) { a, b = Split(x, s) },
            else_branch = e () => (float[?] v, float[?] w) <float[1] ten = {10}> {
                w = Mul(x, ten)
                v = If(k) <then_branch = p () => (float[?] c) { c = Neg(w) },
                    else_branch = q () => (float[?] d) { d = Sqrt(w) }> }> }"""
    original, x = model_of(18, graph), numbered(length)
    model, _ = fix_model(original, static=True, dims={"n": length})
    assert "If" not in op_types(model)
    assert_outputs(model, run(original, x=x), x=x)
