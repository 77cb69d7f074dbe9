"""Nodes inside If, Loop, Scan, SequenceMap and local functions."""

import pytest
from check_helpers import codes, verdicts

BRANCHES = """g (float[n, 6] x, bool c) => (float[] y) <int64[2] s = {{{sizes}}}> {{
    [choice] y = If(c) <
        then_branch = t () => (float[] a) {{ a, b = Split<axis = 1, num_outputs = 2>(x) }},
        else_branch = e () => (float[] a) {{ a, b = Split<axis = 1>(x, s) }}
    > }}"""
SHRINKING = """g (float[{length}] x) => (float[] y) <int64 trips = {{{trips}}}> {{
    y, firsts = Loop(trips, "", x) <
        body = b (int64 i, bool c, float[] v) => (bool c, float[] rest, float first) {{
            half, rest = Split(v)
            first = ReduceSum<keepdims = 0>(half)
        }}>
    all = Split(firsts) }}"""


def test_both_branches_are_compared(check):
    report = check(BRANCHES.format(sizes="1, 5"))
    assert (verdicts(report), report.findings) == (["match", "match"], [])
    assert [(node.location, node.sizes) for node in report.nodes] == [
        (("then_branch of If 'choice'",), [3, 3]),
        (("else_branch of If 'choice'",), [1, 5]),
    ]
    assert [bool(node.notes) for node in report.nodes] == [False, True]


def test_an_error_in_the_branch_not_taken(check):
    report = check(BRANCHES.format(sizes="1, 4"))
    assert [codes(node) for node in report.nodes] == [[], ["sizes-sum"]]


def test_a_branch_that_is_guarded_against_this_length_is_not_blamed(check):
    text = """g (float[n] x) => (float[] y) <int64 two = {2}> {
        n = Size(x)  odd = Mod(n, two)  c = Cast<to = 9>(odd)
        y = If(c) <
            then_branch = t () => (float[] a) { a = Identity(x) },
            else_branch = e () => (float[] a) { a, b = Split(x) }
        > }"""
    report = check(text, 13, dims={"n": 7})
    assert (verdicts(report), report.findings) == (["match"], [])


def test_every_iteration_of_a_loop_counts(check):
    after, inside = check(SHRINKING.format(length=12, trips=2), 13).nodes
    assert (after.input_shape, inside.onnxruntime, codes(inside)) == ((2,), "match", [])
    _, inside = check(SHRINKING.format(length=12, trips=3), 13).nodes
    assert (codes(inside), inside.input_shape) == (["uneven-split"], (3,))


def test_a_loop_that_never_runs(check):
    assert check(SHRINKING.format(length=12, trips=0), 13).nodes[1].sizes == [6, 6]


def test_an_endless_loop_is_cut_short(check):
    report = check("""g (float[4] x) => () {
        y = Loop("", "", x) <body = b (int64 i, bool c, float[] v) => (bool c, float[] v) {}>
        a, b = Split<num_outputs = 2>(y)
        d, e = Split<num_outputs = 2>(x) }""")
    assert report.nodes[1].onnxruntime == "match"
    assert "more than 10000 iterations" in report.model_findings[0].message


def test_scan(check):
    report = check("""g (float[2] s, float[4, n] x) => () {
        t, y = Scan(s, x) <num_scan_inputs = 1, scan_input_axes = [1], scan_output_axes = [-1],
            body = b (float[] state, float[] column) => (float[] a, float[] c) {
                a, c = Split<num_outputs = 2>(column)
            }>
        d, e = Split<num_outputs = 2>(y) }""")
    assert [node.input_shape for node in report.nodes] == [(2, 32), (4,)]
    assert (verdicts(report), report.findings) == (["match", "match"], [])


def test_sequences(check):
    report = check("""g (int64[10] x) => () <int64 four = {4}, int64 last = {-1}> {
        parts = SplitToSequence(x, four)
        halves = SequenceMap(parts) <body = b (int64[] p) => (int64[] a) {
            a, c = Split<num_outputs = 2>(p) }>
        half = SequenceAt(halves, last)
        empty = SequenceEmpty<dtype = 7>()
        one = SequenceInsert(empty, half)
        y = ConcatFromSequence<axis = 0>(one)
        z = SplitToSequence<keepdims = 0>(y) }""")
    assert [node.sizes for node in report.nodes] == [[4, 4, 2], [1], [2, 2]]
    assert (verdicts(report), report.findings) == (["match"] * 3, [])


@pytest.mark.parametrize(("second", "expected"), [("<along = 1>", []), ("", ["uneven-split"])])
def test_each_call_of_a_function_binds_its_attributes(check, second, expected):
    text = f"""g (float[4, 3] x, float[3, 6] y) => () {{
            a = local.outer(x)
            b = local.inner{second}(y) }}
        FUNCTION outer (x) => (y) {{ y = local.inner(x) }}
        FUNCTION inner <along: int = 0> (x, sizes) => (a) {{
            a, b = Split<axis: int = @along>(x, sizes) }}"""
    (node,) = check(text, 13).nodes
    assert (node.location, codes(node)) == (("function inner",), expected)
    assert node.ok == (not expected)


def test_frozen_sizes_passed_to_a_function(check):
    report = check("""g (float[n] x) => () <int64[2] s = {2, 3}> { a, same = local.f(x, s)
            b = Split<num_outputs = 1>(same) }
        FUNCTION f (x, s) => (a, x) { a, b = Split(x, s) }""")
    assert [codes(node) for node in report.nodes] == [[], ["frozen-sizes"]]
    assert [node.sizes for node in report.nodes] == [[5], [2, 3]]


def test_a_function_that_nothing_calls(check):
    report = check("""g (float[4] x) => (float[4] x) {}
        FUNCTION f <n> (x) => (a) {
            a, b = Split(x)
            c, d = Split<num_outputs: int = @n>(x) }""")
    assert [codes(node) for node in report.nodes] == [["no-sizes"], []]
    assert verdicts(report) == ["skipped", "skipped"]


def test_nodes_after_an_unbind_are_not_blamed_for_it(check):
    report = check("""g (float[4, 4] x) => () <int64 one = {1}> {
        rows = SplitToSequence<keepdims = 0>(x, one)
        row = SequenceAt(rows, one)
        a, b = Split<axis = -1, num_outputs = 2>(row) }""")
    assert (report.nodes[0].sizes, report.nodes[1].sizes) == ([1, 1, 1, 1], [2, 2])
    assert (report.nodes[1].findings, report.nodes[1].onnxruntime) == ([], "match")


def test_a_sequence_is_not_a_tensor(check):
    report = check("""g (seq(float[3, 4]) xs) => () <int64 i = {1}, int64[1] s = {1}> {
        x = SequenceAt(xs, i)
        a = Slice(x, s, s)
        b = Slice(xs, s, s) }""")
    assert [codes(node) for node in report.nodes] == [[], ["data-type"]]
    assert verdicts(report) == ["match", "skipped"]


GUARDED = """main (float[5] x) => (float[?] y) <int64[2] s = {3, 3}, int64 six = {6}> {
    n = Size(x)  k = Equal(n, six)  z = Shape(x)  o = Mul(z, z)  p = Div(o, z)  u = %s
    y = If(k) <then_branch = t () => (float[?] a) { a, b = Split(u, s) },
        else_branch = e () => (float[?] v) { v = Identity(x) }> }"""


def test_a_branch_that_is_never_taken_counts_only_if_it_stops_the_model_from_loading(check):
    assert check(GUARDED % "Reshape(x, p)").ok
    assert codes(check(GUARDED % "Relu(x)").nodes[0]) == ["sizes-sum"]


def test_computed_sizes_that_never_fit_do_not_pass_in_a_branch_that_was_not_entered(check):
    report = check("""main (float[n] x, bool k) => (float[?] y) <int64[1] one = {1}> {
        n = Shape(x)  s = Concat <axis=0> (n, one)  q = Not(k)  j = And(k, q)
        y = If(j) <then_branch = t () => (float[?] a) { a, b = Split(x, s) },
            else_branch = e () => (float[?] v) { v = Identity(x) }> }""")
    assert (report.status, verdicts(report)) == (3, ["skipped"])


def test_sizes_in_a_branch_do_not_settle_the_length_for_the_rest_of_the_model(check):
    report = check(
        """main (float[n] x) => (float[?] c, float[?] y)
        <int64[2] s = {2, 3}, int64 five = {5}> {
        c, d = Split(x)  n = Size(x)  k = Equal(n, five)
        y = If(k) <then_branch = t () => (float[?] a) { a, b = Split(x, s) },
            else_branch = e () => (float[?] v) { v = Identity(x) }> }""",
        opset=13,
    )
    assert (report.findings, verdicts(report)) == ([], ["match", "match"])
