import pytest
from check_helpers import codes, verdicts

INT64_MAX = 2**63 - 1


def one_node(node, data="float[6]", **constants):
    tensors = ", ".join(
        f"int64[{len(values)}] {name} = {{{', '.join(map(str, values))}}}"
        for name, values in constants.items()
    )
    return f"g ({data} x) => (float[] a) {f'<{tensors}>' if tensors else ''} {{ [cut] {node} }}"


ERRORS = [
    ("num-outputs-attribute", 17, one_node("a, b = Split<num_outputs = 2>(x)")),
    ("no-sizes", 18, one_node("a, b = Split(x)")),
    ("sizes-and-num-outputs", 18, one_node("a, b = Split<num_outputs = 2>(x, s)", s=[3, 3])),
    ("sizes-input", 11, one_node("a, b = Split(x, s)", s=[2, 4])),
    ("sizes-attribute", 13, one_node("a, b = Split<split = [2, 4]>(x)")),
    ("negative-last-part", 18, one_node("a, b, c, d = Split<num_outputs = 4>(x)", "float[5]")),
    ("uneven-split", 13, one_node("a, b, c = Split(x)", "float[7]")),
    ("sizes-sum", 13, one_node("a, b = Split(x, s)", s=[4, 80])),
    ("negative-size", 13, one_node("a, b = Split(x, s)", "float[n]", s=[-1, 7])),
    ("negative-size", 13, one_node("a, b = Split(x, s)", "float[]", s=[-1, 7])),
    ("sizes-count", 13, one_node("a, b = Split(x, s)", s=[2, 2, 2])),
    ("axis-range", 13, one_node("a, b = Split<axis = 4294967296>(x)")),
    ("rank-zero", 13, one_node("a = Split(x)", "float")),
    ("num-outputs-range", 18, one_node("a = Split<num_outputs = 0>(x)")),
    ("too-many-outputs", 18, one_node("a, b, c = Split<num_outputs = 2>(x)")),
    ("attribute", 13, one_node("a, b = Split<axes = 0>(x)")),
    ("inputs", 13, one_node("a, b = Split()")),
    ("data-type", 11, one_node("a, b = Split(x)", "bfloat16[6]")),
    ("opset", 10, one_node("a = SplitToSequence(x)")),
    ("zero-step", 13, one_node("a = Slice(x, s, e, s, s)", s=[0], e=[3])),
    ("repeated-axis", 13, one_node("a = Slice(x, s, e, s)", s=[0, 0], e=[3, 3])),
    ("bounds-length", 13, one_node("a = Slice(x, s, e)", s=[0], e=[3, 3])),
    ("bounds-attribute", 13, one_node("a = Slice<starts = [0], ends = [1]>(x)")),
    ("bounds-input", 9, one_node("a = Slice(x, s, e)", s=[0], e=[3])),
    ("index-type", 13, "g (float[6] x, int32[2] s) => (float[] a) { a, b = Split(x, s) }"),
    ("sizes-count", 13, "g (float[6] x, int64[3] s) => (float[] a) { a, b = Split(x, s) }"),
    ("index-type", 13, "g (float[6] x, int32[1] s, int64[1] e) => () { a = Slice(x, s, e) }"),
    ("undefined-input", 13, one_node("a, b = Split(x, nothing)")),
    ("not-1d", 13, "g (float[6] x, int64[1, 2] s) => (float[] a) { a, b = Split(x, s) }"),
    ("chunk-length", 13, "g (float[6] x) => () <int64 s = {0}> { a = SplitToSequence(x, s) }"),
]


@pytest.mark.parametrize(("code", "opset", "text"), ERRORS, ids=[row[0] for row in ERRORS])
def test_each_broken_rule_is_an_error(check, code, opset, text):
    report = check(text, opset)
    (node,) = report.nodes
    assert codes(node) == codes(node, "error") == [code]
    assert not report.ok
    assert node.onnxruntime != "match"


def test_a_message_gives_the_numbers_and_the_remedy(check):
    (node,) = check(one_node("a, b = Split<axis = 1>(x, s)", "float[1, 6, 10]", s=[4, 80])).nodes
    assert node.findings[0].message == (
        "Sizes [4, 80] add up to 84, but axis 1 of shape (1, 6, 10) has length 6. "
        "Correct the sizes or the input, or export the model again for this shape."
    )


def test_a_wrong_form_still_shows_its_sizes_and_other_faults(check):
    assert check(one_node("a, b = Split<split = [2, 4]>(x)"), 13).nodes[0].sizes == [2, 4]
    (node,) = check(one_node("a, b = Split<split = [2, 5]>(x)"), 13).nodes
    assert codes(node) == ["sizes-attribute", "sizes-sum"]


@pytest.mark.parametrize(
    ("length", "sizes", "expected"),
    [
        (8, [2, 2, 2, 2], []),
        (10, [3, 3, 3, 1], ["uneven-parts"]),
        (6, [2, 2, 2, 0], ["empty-last-part"]),
        (0, [0, 0, 0, 0], ["empty-last-part"]),
    ],
)
def test_last_parts_that_rely_on_num_outputs(check, length, sizes, expected):
    (node,) = check(one_node("a, b, c, d = Split<num_outputs = 4>(x)", f"float[{length}]")).nodes
    assert (node.sizes, codes(node), codes(node, "warning")) == (sizes, expected, expected)


def test_explicit_uneven_sizes_are_fine(check):
    report = check(one_node("a, b, c = Split(x, s)", s=[5, 1, 0]))
    assert (report.findings, verdicts(report)) == ([], ["match"])


def test_blank_outputs_still_take_their_parts(check):
    (node,) = check(one_node('"", a, "" = Split<num_outputs = 3>(x)')).nodes
    assert (node.sizes, codes(node, "warning")) == ([2, 2, 2], ["blank-outputs"])
    assert "Outputs 0, 2 have no name" in node.findings[0].message


@pytest.mark.parametrize(
    ("start", "end", "step", "length", "expected"),
    [
        (-9, -9, -1, 1, ["slice-bounds"]),
        (-1, INT64_MAX, -1, 0, ["slice-bounds"]),
        (-1, -INT64_MAX - 1, -1, 5, []),
        (-9, INT64_MAX, 2, 3, []),
    ],
)
def test_slice_bounds_that_runtimes_dispute(check, start, end, step, length, expected):
    text = one_node('a = Slice(x, s, e, "", t)', "float[5]", s=[start], e=[end], t=[step])
    (node,) = check(text).nodes
    assert (node.output_shape, codes(node)) == ((length,), expected)


def test_a_custom_operator_named_split_is_not_ours(check):
    report = check("g (float[5] x) => (float[] a) { a, b = custom.Split(x) }")
    assert (report.nodes, report.ok) == ([], True)


def test_one_bad_node_hides_no_other(check):
    report = check(
        """g (float[8] x) => (float[] a) <int64[2] wrong = {1, 1}> {
        a, b = Split<split = [2, 6]>(x)
        c, d, e = Split<num_outputs = 3>(b)
        f, h = Split(x, wrong)
        i = Split<num_outputs = 0>(x)
        j, k = Split<num_outputs = 2>(x) }"""
    )
    expected = [["sizes-attribute"], [], ["sizes-sum"], ["num-outputs-range"], []]
    assert [codes(node) for node in report.nodes] == expected
    assert verdicts(report)[1::3] == ["match", "match"]
    assert report.nodes[1].sizes == [2, 2, 2]


def test_an_attribute_reference_outside_a_function(check):
    (node,) = check(one_node("a, b = Split<axis: int = @axis>(x)"), 13).nodes
    assert codes(node, "error") == ["attribute"]
