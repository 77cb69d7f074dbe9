"""Split: its form, its parts, and its replacement by Slice."""

import pickle

import numpy as np
import pytest
from fix_helpers import (
    assert_outputs,
    fixed,
    model_of,
    nodes_of,
    numbered,
    op_types,
    parts,
    run,
    split_model,
    stated_sizes,
)

from onnxsplit import FixError, SplitError, fix_model


@pytest.mark.parametrize(
    ("opset", "form", "given", "sizes"),
    [
        (17, "num_outputs=3", None, [3, 3, 1]),
        (11, "num_outputs=2", None, [3, 3]),
        (18, "axis=0", None, [2, 2, 2]),
        (18, "num_outputs=3", [1, 2, 3], [1, 2, 3]),
        (13, "num_outputs=2", [2, 4], [2, 4]),
        (11, "", [2, 4], [2, 4]),
        (13, "split=[2, 2, 4]", None, [2, 2, 4]),
        (18, "split=[0, 4]", None, [0, 4]),
        (13, "split=[2, 4]", [2, 4], [2, 4]),
        (18, "num_outputs=4", None, [2, 2, 2, 0]),
        (18, "num_outputs=4", None, [3, 3, 3, 1]),
        (18, "num_outputs=3", None, [0, 0, 0]),
    ],
)
def test_each_form_keeps_its_sizes(opset, form, given, sizes):
    model, changes = fixed(split_model(opset, sum(sizes), len(sizes), form, given))
    assert stated_sizes(model) == [sizes]
    assert [change.subject for change in changes] == ["Split 'cut'"]
    assert nodes_of(model, "Split")[0].name == "cut"
    assert not model.graph.initializer
    assert_outputs(model, parts(numbered(sum(sizes)), sizes), x=numbered(sum(sizes)))


@pytest.mark.parametrize(
    "model",
    [
        split_model(18, 6, 3, "num_outputs=3"),
        split_model(18, "n", 3, "num_outputs=3"),
        split_model(13, 6, 3),
        split_model(13, 6, 2, sizes=[2, 4]),
        split_model(11, 6, 2, "split=[2, 4]"),
    ],
)
def test_a_sound_model_is_left_as_it_is(model):
    assert tuple(fix_model(model)) == (model, [])


@pytest.mark.parametrize(
    ("model", "code"),
    [
        (split_model(18, 5, 4, "num_outputs=4"), "negative-last-part"),
        (split_model(17, 5, 4, "num_outputs=4"), "negative-last-part"),
        (split_model(13, 6, 2, sizes=[4, 80]), "sizes-sum"),
        (split_model(13, 6, 2, "split=[4, 80]"), "sizes-sum"),
        (split_model(13, 6, 2, sizes=[2, 2, 2]), "sizes-count"),
        (split_model(13, 6, 2, sizes=[7, -1]), "negative-size"),
        (split_model(13, 7, 3), "uneven-split"),
        (split_model(13, 6, 2, "split=[3, 3]", [2, 4]), "sizes-conflict"),
        (split_model(18, 6, 2, "num_outputs=3", [2, 4]), "sizes-and-num-outputs"),
        (split_model(18, 6, 3, "num_outputs=2"), "too-many-outputs"),
        (split_model(18, 6, 2, "num_outputs=2, axis=1"), "axis-range"),
        (split_model(18, 2**20, 1, f"num_outputs={2**20}"), "cannot-fix"),
    ],
)
@pytest.mark.parametrize("to_slice", [False, True])
def test_unknown_intent_is_refused(model, code, to_slice):
    with pytest.raises(FixError, match="Split 'cut'") as caught:
        fix_model(model, to_slice=to_slice)
    assert isinstance(caught.value, SplitError)
    assert caught.value.code == code


def test_results_and_errors_can_be_pickled():
    result = pickle.loads(pickle.dumps(fix_model(split_model(17, 6, 2, "num_outputs=2"))))
    assert len(result.changes) == 1
    assert result.verified
    error = pickle.loads(pickle.dumps(FixError("a", "b", code="differs")))
    assert (str(error), error.problems, error.code) == ("a\nb", ["a", "b"], "differs")


@pytest.mark.parametrize("length", [20, "n"])
@pytest.mark.parametrize("outputs", [["", "b", "", ""], ["", "b"], ["a", "b"]])
def test_blank_and_omitted_outputs_get_names(outputs, length):
    model = model_of(18, f"(float[{length}] x) => (float[?] b) {{ b = Split <num_outputs=4> (x) }}")
    model.graph.node[0].output[:] = outputs
    model, _ = fixed(model)
    assert len(set(filter(None, nodes_of(model, "Split")[0].output))) == 4
    assert_outputs(model, [numbered(20)[5:10]], x=numbered(20))


@pytest.mark.parametrize(("opset", "to_slice"), [(17, False), (11, False), (10, False), (18, True)])
def test_a_dynamic_axis_stays_dynamic(opset, to_slice):
    result = fixed(split_model(opset, "n", 3, "num_outputs=3"), to_slice=to_slice, dims={"n": 9})
    assert not result.warnings
    for sizes in ([3, 3, 1], [2, 2, 0], [0, 0, 0], [34, 34, 32]):
        assert_outputs(result.model, parts(numbered(sum(sizes)), sizes), x=numbered(sum(sizes)))


def test_uneven_parts_that_a_given_length_shows_are_computed_in_the_graph():
    model, _ = fixed(split_model(18, "n", 4, "num_outputs=4"), dims={"n": 6})
    assert nodes_of(model, "Split")[0].input[1:]
    assert_outputs(model, parts(numbered(10), [3, 3, 3, 1]), x=numbered(10))


def test_a_stale_stated_shape_is_not_frozen_in():
    graph = """(float[n] x) => (float[?] a, float[?] b) <float[7] traced>
        { traced = Relu(x)  a, b = Split <num_outputs=2> (traced) }"""
    model, _ = fixed(model_of(17, graph))
    assert_outputs(model, parts(numbered(11), [6, 5]), x=numbered(11))


STALE = {
    "input": "<float[8] y> { y = Concat <axis=0> (x, x)  a, b = Split <num_outputs=2> (y) }",
    "further up": """<float[8] y> {
        y = Concat <axis=0> (x, x)  z = Neg(y)  a, b = Split <num_outputs=2> (z) }""",
    "sequence": """<float[8] y, int64 three = {3}, int64 last = {-1}> {
        y = Concat <axis=0> (x, x)  parts = SplitToSequence(y, three)
        a = SequenceAt(parts, last)  b = Neg(a) }""",
    "loop state": """<int64 trips = {2}> { b = Neg(x)  a = Loop(trips, , x) <
        body = step (int64 i, bool go, float[4] old) => (bool on, float[?] new) {
            on = Identity(go)
            p, q = Split <num_outputs=2> (old)
            new = Concat <axis=0> (q, p, p) }> }""",
}


@pytest.mark.parametrize("options", [{"to_slice": True}, {"opset": 13}])
@pytest.mark.parametrize("body", STALE.values(), ids=STALE)
def test_a_stated_shape_that_inference_cannot_refute_is_not_frozen_in(body, options):
    original = model_of(18, f"(float[n] x) => (float[?] a, float[?] b) {body}")
    model, _ = fixed(original, **options)
    assert_outputs(model, run(original, x=numbered(6)), x=numbered(6))


def test_stated_shapes_that_cannot_reach_the_new_nodes_are_kept():
    graph = """(float[n] x) => (float[?] a, float[?] b, float[8] other) <float[m] y> {
        y = Concat <axis=0> (x, x)  other = Neg(y)  a, b = Split <num_outputs=2> (y) }"""
    original = model_of(18, graph)
    model, _ = fixed(original, opset=17)
    assert model.graph.output == original.graph.output
    assert model.graph.value_info == original.graph.value_info


def test_a_weight_with_a_stated_shape_still_fixes_a_length():
    graph = """(float[n, 1] x) => (float[?, ?] a, float[?, ?] b)
        <float[1, 3] w = {1, 2, 3}, float[1, 3] w> {
            y = MatMul(x, w)  a, b = Split <axis=1, num_outputs=2> (y) }"""
    assert stated_sizes(fixed(model_of(18, graph), opset=11).model) == [[2, 1]]


def test_sizes_that_a_caller_can_override_are_not_frozen_in():
    graph = """(float[6] x, int64[2] sizes = {2, 4}) => (float[?] a, float[?] b)
        { a, b = Split(x, sizes) }"""
    model, _ = fixed(model_of(11, graph))
    assert_outputs(model, parts(numbered(6), [2, 4]), x=numbered(6))
    assert_outputs(model, parts(numbered(6), [5, 1]), x=numbered(6), sizes=np.array([5, 1]))
    assert stated_sizes(fixed(model_of(11, graph, ir_version=3)).model) == [[2, 4]]


def test_int32_sizes_become_int64():
    graph = "(float[6] x, int32[2] sizes) => (float[?] a, float[?] b) { a, b = Split(x, sizes) }"
    feeds = {"x": numbered(6), "sizes": np.array([5, 1], np.int32)}
    model, _ = fixed(model_of(13, graph), inputs=feeds)
    assert_outputs(model, parts(numbered(6), [5, 1]), **feeds)


def test_lengths_are_followed_through_a_chain_of_malformed_nodes():
    graph = """(float[20] x) => (float[?] e, float[?] f) {
        a, b = Split <split=[3, 17]> (x)
        c, d = Split <num_outputs=2> (b)
        e, f = Split <num_outputs=2> (c) }"""
    model, _ = fixed(model_of(13, graph))
    assert stated_sizes(model) == [[3, 17], [9, 8], [5, 4]]


def test_frozen_sizes_are_reported_and_not_guessed_at():
    model = split_model(13, "batch", 2, sizes=[1, 1])
    result = fix_model(model)
    assert result.model == model
    assert "'batch'" in result.warnings[0]
    with pytest.raises(FixError, match="batch=3"):
        fix_model(model, dims={"batch": 3})


@pytest.mark.parametrize("hide_rank", ["Identity(x)", "Squeeze(x)"])
def test_slices_fail_where_the_split_did_and_drop_nothing_silently(hide_rank):
    graph = f"""(float[m, n] x) => (float[?, ?] a, float[?, ?] b) <int64[2] sizes = {{1, 2}}>
        {{ y = {hide_rank}  a, b = Split <axis=-1> (y, sizes) }}"""
    model, _ = fixed(model_of(13, graph), to_slice=True, dims={"m": 2, "n": 3})
    assert "Split" not in op_types(model)
    assert_outputs(model, parts(numbered(4, 3), [1, 2], 1), x=numbered(4, 3))
    with pytest.raises(Exception, match="Reshape"):
        run(model, x=numbered(4, 5))


@pytest.mark.parametrize(
    ("opset", "count", "form", "sizes", "invalid_length"),
    [(13, 3, "", [2, 2, 2], 7), (18, 4, "num_outputs=4", [2, 2, 2, 0], 5)],
)
def test_slices_fail_on_a_length_that_did_not_split(opset, count, form, sizes, invalid_length):
    model, _ = fixed(split_model(opset, "n", count, form), to_slice=True)
    assert_outputs(model, parts(numbered(6), sizes), x=numbered(6))
    with pytest.raises(Exception, match="Reshape"):
        run(model, x=numbered(invalid_length))


@pytest.mark.parametrize("opset", [2, 9, 11, 12])
def test_a_fixed_length_needs_nothing_but_slices(opset):
    model, _ = fixed(split_model(opset, 6, 3, "split=[2, 0, 4]"), to_slice=True)
    assert op_types(model) - {"Constant"} == {"Slice"}
    assert_outputs(model, parts(numbered(6), [2, 0, 4]), x=numbered(6))


def test_an_opset_that_cannot_compute_sizes_is_refused():
    with pytest.raises(FixError, match="opset 9"):
        fix_model(split_model(9, "n", 2, "num_outputs=2"))


def test_a_name_that_protobuf_cannot_write_is_refused():
    model = split_model(17, 6, 2, "num_outputs=2")
    model.ParseFromString(model.SerializeToString().replace(b"y1", b"\xff\xfe"))
    with pytest.raises(FixError, match="UTF-8"):
        fix_model(model)


def test_every_problem_is_listed():
    graph = """(float[5] x) => (float[?] a, float[?] e) {
        a, b, c, d = Split <num_outputs=4> (x)
        e, f = Split <split=[1, 1]> (x) }"""
    with pytest.raises(FixError) as caught:
        fix_model(model_of(18, graph))
    assert [problem[:18] for problem in caught.value.problems] == [
        "Split (output 'a')",
        "Split (output 'e')",
    ]


@pytest.mark.parametrize(
    ("opset", "message"),
    [
        (18, "named 1 blank or omitted output"),
        (11, "replaced by 2 Slice nodes with sizes computed in the graph"),
    ],
)
def test_a_change_says_only_what_happened(opset, message):
    _, changes = fixed(split_model(18, "n", 2, "num_outputs=3"), opset=opset)
    assert changes[0].message.endswith(message)  # an old onnxruntime needs the sizes too


def test_no_sizes_at_18_on_a_length_that_does_not_divide_is_refused():
    with pytest.raises(FixError, match="does not divide evenly"):
        fix_model(split_model(18, 7, 3))


@pytest.mark.parametrize("is_constant", [True, False])
def test_slice_bounds_of_mixed_types_become_int64(is_constant):
    inputs, constant = ("", ", int32[1] start = {1}") if is_constant else (", int32[1] start", "")
    graph = f"""(float[6] x{inputs}) => (float[?] y) <int64[1] end = {{4}}{constant}> {{
        y = Slice(x, start, end) }}"""
    model, changes = fixed(model_of(13, graph))
    assert str(changes[0]).endswith("bounds as int64")
    feeds = {} if is_constant else {"start": np.array([1], np.int32)}
    assert_outputs(model, [numbered(6)[1:4]], x=numbered(6), **feeds)
