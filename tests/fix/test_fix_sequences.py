"""SplitToSequence that only SequenceAt reads."""

import numpy as np
import pytest
from fix_helpers import assert_outputs, fixed, model_of, numbered, op_types, run, stated_sizes

from onnxsplit import FixError, fix_model

SEQUENCE_OPS = {"SplitToSequence", "SequenceAt"}


def first_and_last(length, split="", attributes="axis=1", inputs="", rank=2, opset=13):
    """`split` is a constant's declaration, and `inputs` those of further inputs."""
    dims = ", ".join("?" * rank)
    return model_of(
        opset,
        f"""(float[2, {length}] x {inputs}) => (float[{dims}] first, float[{dims}] last)
        <int64 zero = {{0}}, int64 minus = {{-1}} {split and ", " + split}> {{
            parts = SplitToSequence <{attributes}> (x {", split" if split or inputs else ""})
            first = SequenceAt(parts, zero)
            last = SequenceAt(parts, minus) }}""",
    )


@pytest.mark.parametrize("opset", [11, 13, 18])
def test_9_by_4_stays_4_4_1(opset):
    model, _ = fixed(first_and_last(9, "int64 split = {4}", opset=opset))
    assert stated_sizes(model) == [[4, 4, 1]]
    assert op_types(model) - {"Constant"} == {"Split"}
    assert not model.graph.initializer
    x = numbered(2, 9)
    assert_outputs(model, [x[:, :4], x[:, 8:]], x=x)


def test_a_dynamic_axis_is_right_for_every_length():
    model, _ = fixed(first_and_last("n", "int32 split = {4}"))
    assert not op_types(model) & SEQUENCE_OPS
    for n in range(1, 14):
        x = numbered(2, n)
        assert_outputs(model, [x[:, :4], x[:, (n - 1) // 4 * 4 :]], x=x)


@pytest.mark.parametrize("length", [3, 500, "n"])
@pytest.mark.parametrize("opset", [11, 13])
def test_keepdims_0_drops_the_axis(length, opset):
    model, _ = fixed(first_and_last(length, attributes="axis=-1, keepdims=0", rank=1, opset=opset))
    assert not op_types(model) & SEQUENCE_OPS
    assert ("Split" in op_types(model)) == (length == 3)
    x = numbered(2, 5 if length == "n" else length)
    assert_outputs(model, [x[:, 0], x[:, -1]], x=x)


@pytest.mark.parametrize(
    ("declared", "split", "edges"),
    [("int32", 4, (4, 8)), ("int64[3]", [2, 4, 3], (2, 6)), ("int32[k]", [1, 0, 3, 5], (1, 4))],
)
def test_a_split_that_only_a_run_knows(declared, split, edges):
    x, split = numbered(2, 9), np.array(split, declared[:5])
    model = first_and_last("n", inputs=f", {declared} split")
    model, _ = fixed(model, inputs={"x": x, "split": split})
    assert not op_types(model) & SEQUENCE_OPS
    assert_outputs(model, [x[:, : edges[0]], x[:, edges[1] :]], x=x, split=split)


def test_to_slice_makes_no_split():
    model, _ = fixed(first_and_last(9, "int64[3] split = {2, 4, 3}"), to_slice=True)
    assert op_types(model) == {"Constant", "Slice"}
    x = numbered(2, 9)
    assert_outputs(model, [x[:, :2], x[:, 6:]], x=x)


def test_branches_may_give_one_name_to_different_positions():
    branch = """b () => (float[?] {0}) {{
        i = Constant <value_int={1}> ()  {0} = SequenceAt(parts, i) }}"""
    graph = f"""(float[n] x, bool c) => (float[?] y) {{
        parts = SplitToSequence(x)
        y = If(c) <then_branch = {branch.format("p", 0)},
                   else_branch = {branch.format("q", 2)}> }}"""
    model, _ = fixed(model_of(13, graph))
    assert_outputs(model, [numbered(4)[:1]], x=numbered(4), c=np.array(True))
    assert_outputs(model, [numbered(4)[2:3]], x=numbered(4), c=np.array(False))


def test_readers_of_one_part_and_readers_in_a_subgraph():
    graph = """(float[9] x, bool c) => (float[?] a, float[?] b, float[?] y)
        <int64 four = {4}, int64 two = {2}, int64 minus = {-1}> {
            parts = SplitToSequence(x, four)
            a = SequenceAt(parts, two)
            b = SequenceAt(parts, minus)
            y = If(c) <then_branch = t () => (float[?] p) { p = SequenceAt(parts, two) },
                       else_branch = e () => (float[?] q) { q = Identity(x) }> }"""
    model, _ = fixed(model_of(13, graph))
    assert not op_types(model) & SEQUENCE_OPS
    assert_outputs(model, [numbered(9)[8:]] * 3, x=numbered(9), c=np.array(True))


@pytest.mark.parametrize(
    ("graph", "reason"),
    [
        ("(float[6] x) => (seq(float[1]) s) { s = SplitToSequence(x) }", "goes to an output"),
        (
            """(float[n] x) => (float[?] y) { s = SplitToSequence(x)  t = SequenceErase(s)
                y = ConcatFromSequence <axis=0> (t) }""",
            "its length is not fixed",
        ),
    ],
)
def test_other_readers_keep_the_sequence(graph, reason):
    model = model_of(13, graph)
    result = fix_model(model)
    assert result.model == model
    assert reason in result.warnings[0]
    with pytest.raises(FixError, match="SplitToSequence"):
        fix_model(model, opset=10)


def test_a_position_past_the_end_is_refused():
    graph = """(float[9] x) => (float[?] y) <int64 four = {4}, int64 i = {-4}>
        { parts = SplitToSequence(x, four)  y = SequenceAt(parts, i) }"""
    with pytest.raises(FixError, match="position -4 of 3 parts"):
        fix_model(model_of(13, graph))


@pytest.mark.parametrize("position", [2, -4])
def test_a_position_that_a_short_input_lacks_still_fails(position):
    graph = f"""(float[n] x) => (float[?] y) <int64 four = {{4}}, int64 i = {{{position}}}>
        {{ parts = SplitToSequence(x, four)  y = SequenceAt(parts, i) }}"""
    model, _ = fixed(model_of(13, graph))
    with pytest.raises(Exception, match="Gather"):
        run(model, x=numbered(8))


def test_keepdims_is_ignored_beside_a_split():
    model, _ = fixed(first_and_last(4, "int64 split = {2}", "axis=1, keepdims=0"))
    x = numbered(2, 4)
    assert_outputs(model, [x[:, :2], x[:, 2:]], x=x)


def test_a_split_of_1_with_keepdims_0_has_two_meanings_unless_pytorch_wrote_it():
    model = first_and_last("n", "int64 split = {1}", "axis=1, keepdims=0")
    result = fix_model(model)
    assert result.model == model
    assert "onnxruntime drops" in result.warnings[0]
    model.producer_name = "pytorch"
    model, changes = fixed(model)
    assert "corrected the stated shape of 'first', 'last'" in changes[0].message
    x = numbered(2, 3)
    assert_outputs(model, [x[:, 0], x[:, -1]], x=x)


def test_a_reader_with_no_output_is_refused_with_a_message():
    model = first_and_last(9)
    model.graph.node.add(op_type="SequenceAt", input=["parts", "zero"])
    with pytest.raises(FixError, match="SequenceAt"):
        fix_model(model)
