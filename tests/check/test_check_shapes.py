"""Shapes and sizes that are known only at run time."""

import numpy as np
import pytest
from check_helpers import codes, model_of, verdicts
from onnx import TensorProto, helper

from onnxsplit.model import InputError

FROZEN = "g (float[batch, 3] x) => (float[] a) <int64[2] s = {1, 1}> { a, b = Split(x, s) }"
SIZES_INPUT = "g (float[n] x, int64[2] s) => (float[] a) { a, b = Split(x, s) }"
# Inference cannot see through Tile by a computed count.
DOUBLED = """g (float[n] x) => (float[] a) <int64[1] k = {{-2}}, int64[2] s = {{{sizes}}}> {{
    two = Neg(k)
    y = Tile(x, two)
    a, b = Split(y, s) }}"""


def test_frozen_sizes_imply_the_dimension(check):
    report = check(FROZEN)
    assert (report.ok, report.dims) == (True, {"batch": (2, "implied")})
    assert (codes(report.nodes[0]), verdicts(report)) == (["frozen-sizes"], ["match"])
    assert "'batch', so only a length of 2 works" in report.findings[0].message


@pytest.mark.parametrize(
    ("options", "source"),
    [({"dims": {"batch": 3}}, "given"), ({"inputs": {"x": np.ones((3, 3), "f")}}, "input")],
)
def test_frozen_sizes_fail_at_another_length(check, options, source):
    report = check(FROZEN, **options)
    assert (report.ok, report.dims) == (False, {"batch": (3, source)})
    assert codes(report.nodes[0]) == ["sizes-sum", "frozen-sizes"]


@pytest.mark.parametrize(("sizes", "n"), [("4, 6", (5, "implied")), ("4, 60", (32, "default"))])
def test_frozen_sizes_on_a_derived_axis(check, sizes, n):
    report = check(DOUBLED.format(sizes=sizes))
    assert report.dims == {"n": n}
    assert (codes(report.nodes[0]), verdicts(report)) == (["frozen-sizes"], ["match"])


@pytest.mark.parametrize(("sizes", "expected"), [("4, 8", []), ("4, 9", ["sizes-sum"])])
def test_an_axis_that_only_looks_dynamic(check, sizes, expected):
    text = DOUBLED.format(sizes=sizes).replace("[n]", "[6, n]").replace("[1] k = {", "[2] k = {-2,")
    assert codes(check(text).nodes[0]) == expected


def test_frozen_sizes_on_an_axis_that_the_data_decides(check):
    text = """g (float[4] x) => (int64[] a) <int64[2] s = {1, 1}> {
        y = NonZero(x)
        a, b = Split<axis = 1>(y, s) }"""
    (node,) = check(text).nodes
    assert (codes(node), node.onnxruntime) == (["frozen-sizes"], "match")
    assert codes(check(text, inputs={"x": [1, 1, 1, 0]}).nodes[0]) == ["sizes-sum"]


@pytest.mark.parametrize(
    "source", ["y = Relu(x)", "k = Size(x) l = Unsqueeze(k, z) y = Tile(o, l)"]
)
def test_a_default_length_suits_equal_parts(check, source):
    text = f"""g (float[n] x) => (float[] a) <int64[1] z = {{0}}, float[1] o = {{1}}> {{
        {source}  a, b, c = Split(y)  d, e, f, h, i = Split(y) }}"""
    report = check(text, 13)
    assert (report.findings, verdicts(report)) == ([], ["match", "match"])
    assert report.dims["n"].source == "default"


def test_other_defaults_are_tried_when_the_model_does_not_run(check):
    report = check("""g (float[1, n] x) => (float[] a) <int64[2] shape = {7, -1}> {
        y = Reshape(x, shape)
        a, b = Split<axis = 1, num_outputs = 2>(y) }""")
    assert (report.findings, report.nodes[0].input_shape) == ([], (7, 32))


def test_sizes_computed_from_the_shape(check):
    text = """g (float[n] x) => (float[] a) <int64[1] one = {1}> {
        n = Shape(x)
        rest = Sub(n, one)
        s = Concat<axis = 0>(one, rest)
        a, b = Split(x, s) }"""
    report = check(text, dims={"n": 9})
    assert (report.nodes[0].sizes, report.findings, verdicts(report)) == ([1, 8], [], ["match"])
    assert codes(check(text.replace("Sub", "Add")).nodes[0]) == ["sizes-sum"]


def test_sizes_that_are_an_input(check):
    assert check(SIZES_INPUT, inputs={"s": [30, 2]}).nodes[0].sizes == [30, 2]
    assert codes(check(SIZES_INPUT, inputs={"s": [3, 2]}, dims={"n": 4}).nodes[0]) == ["sizes-sum"]


@pytest.mark.parametrize(
    ("inputs", "node"),
    [
        ("int64[2] s", "a, b = Split(x, s)"),
        ("int64[k] s", "a, b, c = Split(x, s)"),
        ("int64[3] s", "a = SplitToSequence(x, s)"),
        ("int64[2] s, int64[2] e, int64[2] i, int64[2] t", "a = Slice(x, s, e, i, t)"),
        ("int32[k] s, int32[k] e", "a = Slice(x, s, e)"),
    ],
)
def test_generated_sizes_are_not_blamed_on_the_model(check, inputs, node):
    report = check(f"g (float[7, 5] x, {inputs}) => () {{ {node} }}")
    assert (report.findings, verdicts(report)) == ([], ["match"])
    assert "generated data" in report.nodes[0].notes[0]


def test_an_initializer_that_is_an_input_can_be_overridden(check):
    text = "g (float[6] x, int64[2] s = {2, 4}) => (float[] a) { a, b = Split(x, s) }"
    assert check(text).nodes[0].sizes == [2, 4]
    assert check(text, inputs={"s": [5, 1]}).nodes[0].sizes == [5, 1]


def test_a_stale_declared_shape_is_overruled_by_the_run(check):
    report = check("""g (float[8] x) => (float[] a) <float[5] y, int64[2] s = {4, 4}> {
        y = Relu(x)
        a, b = Split(y, s) }""")
    assert (report.findings, verdicts(report)) == ([], ["match"])


def test_dimensions_with_no_name_get_one(check):
    model = model_of("g (float[?, 1] x) => (float[] a) { a, b = Split<axis = 1>(x) }", 13)
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_value = -1
    assert check(model, dims={"x[0]": 5, "x[1]": 6}).nodes[0].input_shape == (5, 6)


def test_an_input_of_unknown_rank_asks_for_data(check):
    text = "g (float[] x) => (float[] a) { a, b = Split<num_outputs = 2>(x) }"
    report = check(text)
    assert (report.status, verdicts(report)) == (3, ["skipped"])
    assert "input 'x'" in report.findings[0].message
    assert verdicts(check(text, inputs={"x": np.ones(4, "f")})) == ["match"]


def test_custom_operators_cost_only_what_depends_on_them(check):
    report = check("""g (float[n, 6] x) => (float[] a) <float[n, 4] declared> {
        declared = custom.Magic(x)
        undeclared = custom.Magic(x)
        a, b = Split<axis = 1, num_outputs = 2>(declared)
        c, d = Split<axis = 1, num_outputs = 2>(undeclared)
        e, f = Split<axis = 1, num_outputs = 2>(x) }""")
    assert (report.status, verdicts(report)) == (3, ["match", "skipped", "match"])
    assert [node.sizes for node in report.nodes] == [[2, 2], None, [3, 3]]
    assert [finding.code for finding in report.findings] == ["incomplete-run"]


def test_huge_declared_shapes_are_not_allocated(check):
    report = check("""g (float[1000000, 1000000, 6] x, int64[1099511627776] v) => (float[] a) {
        y = Relu(x)
        a, b = Split<axis = 2, num_outputs = 2>(y)
        w = Add(v, v)
        c, d = Split<num_outputs = 2>(w) }""")
    assert verdicts(report) == ["match", "skipped"]
    assert [node.sizes for node in report.nodes] == [[3, 3], [2**39, 2**39]]


def test_a_thousand_nodes(check):
    model = model_of("g (float[n, 1200] x0) => () {}")
    for i in range(1000):
        sizes = helper.make_node("Constant", [], [f"s{i}"], value_ints=[1, 1199 - i])
        split = helper.make_node("Split", [f"x{i}", f"s{i}"], [f"y{i}", f"x{i + 1}"], axis=1)
        model.graph.node.extend([sizes, split])
    report = check(model)
    assert (verdicts(report), report.nodes[-1].sizes) == (["match"] * 1000, [1, 200])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inputs": {"y": [1]}}, "no input 'y'; it has 'x'"),
        ({"inputs": {"x": np.ones((2, 3))}}, "holds float64, but the model takes float32"),
        ({"inputs": {"x": np.ones((2, 4), "f")}}, r"shape \(2, 4\), but the model takes"),
        ({"dims": {"btach": 2}}, "no dimension 'btach'; they have 'batch'"),
        ({"dims": {"batch": -1}}, "cannot have length -1"),
        ({"dims": {"batch": 1}, "inputs": {"x": np.ones((2, 3), "f")}}, "an input has 2"),
    ],
)
def test_inputs_and_dimensions_that_do_not_fit(check, options, message):
    with pytest.raises(InputError, match=message):
        check(FROZEN, **options)


def test_a_dimension_that_is_a_formula_follows_the_others(check):
    model = model_of("g (float[past] x, float[n] y, float[1, ?] z) => () { a = Split(z) }", 13)
    model.graph.input[2].type.tensor_type.shape.dim[1].dim_param = "past + 2*n - 1"
    report = check(model, dims={"past": 3, "n": 5})
    assert (report.nodes[0].input_shape, list(report.dims)) == ((1, 12), ["past", "n"])


def test_nodes_out_of_order(check):
    report = check("g (float[n] x) => () { a, b = Split(z)  z = Relu(y)  y = Neg(x) }", 13)
    assert (report.nodes[0].sizes, verdicts(report)) == ([16, 16], ["match"])


def test_a_run_that_fails_early_does_not_hide_errors(check):
    report = check("""g (float[n] x) => () <int64[2] k = {-32, 1}, int64[2] s = {1, 2}> {
        shape = Neg(k)
        y = Reshape(x, shape)
        a, b = Split(y, s)
        c, d = Split(y, s) }""")
    assert [codes(node) for node in report.nodes] == [["sizes-sum"]] * 2


def test_frozen_sizes_imply_the_sides_of_an_image(check):
    report = check("""g (float[batch, 1, h, w] x) => () <int64[2] s = {320, 80}> {
        y = Flatten(x)
        a, b = Split<axis = 1>(y, s) }""")
    assert report.dims == {"batch": (1, "default"), "h": (20, "implied"), "w": (20, "implied")}
    assert (codes(report.nodes[0]), verdicts(report)) == (["frozen-sizes"], ["match"])


def test_nodes_behind_a_wrong_sum_are_still_compared(check):
    report = check("""g (float[6] x) => () <int64[2] s = {4, 80}> {
        a, b = Split(x, s)
        c, d = Split<num_outputs = 2>(a)
        y = Add(a, b)
        e = Split<num_outputs = 1>(y) }""")
    assert [finding.code for finding in report.findings] == ["sizes-sum"]
    assert (report.nodes[1].sizes, verdicts(report)[1:]) == ([2, 2], ["match", "skipped"])


def test_the_run_passes_through_packed_and_narrow_types(check):
    model = model_of(
        """g (float[6] x) => () <float scale = {1}> {
        wide = DequantizeLinear(packed, scale)
        narrow = Cast<to = 16>(wide)
        s = Cast<to = 7>(narrow)
        a, b, c = Split(x, s) }""",
        21,
    )
    model.graph.initializer.add(name="packed", data_type=TensorProto.INT4, dims=[3])
    model.graph.initializer[-1].raw_data = b"\x21\x03"
    report = check(model)
    assert (report.nodes[0].sizes, report.findings) == ([1, 2, 3], [])


def test_a_rank_that_only_our_length_of_1_gives_is_no_fault(check):
    report = check("""main (float[n, 6] x) => (float[?, ?] y)
        <int64[2] s = {0, 0}, int64[2] e = {2, 2}, int64[2] a = {0, -1}> {
        u = Squeeze(x)  y = Slice(u, s, e, a) }""")
    assert (report.findings, verdicts(report)) == ([], ["match"])


def test_made_up_sizes_keep_those_that_the_model_fixes(check):
    graph = """main (float[6] x, int64[1] k) => (float[?] a, float[?] b) <int64[1] r = {%d}> {
        s = Concat <axis=0> (k, r)  a, b = Split(x, s) }"""
    assert check(graph % 5).nodes[0].sizes == [1, 5]
    assert codes(check(graph % -1).nodes[0]) == ["negative-size"]


def test_a_constant_with_text_for_numbers_gives_no_traceback(check):
    report = check("""main (float[6] x) => (float[?] a, float[?] b) {
        s = Constant <value_ints=["a", "b"]> ()  a, b = Split(x, s) }""")
    assert not report.ok
