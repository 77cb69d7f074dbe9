"""Sequences that grow in loops and branches, written as TorchScript exports Python lists."""

from itertools import product

import numpy as np
import pytest
from fix_helpers import fixed, model_of, nodes_of, numbered, op_types, results

from onnxsplit import fix_model

STACK = "y = ConcatFromSequence <axis=0, new_axis=1> (t)"
CAT = "y = ConcatFromSequence <axis=1> (t)"
EMPTY, SEEDED = "s = SequenceEmpty()", "s = SequenceConstruct(x)"


def loop(lines, start="s", end="t", turns="n"):
    """`lines` take the sequence from `{end}_in` to `{end}_out`, and have the item `{end}_x`."""
    return f"""{end} = Loop({turns}, go, {start}) <body = turn
        (int64 {end}_i, bool {end}_on, seq(float[]) {end}_in)
        => (bool {end}_more, seq(float[]) {end}_out) {{
        {end}_more = Identity({end}_on)  {end}_f = Cast <to=1> ({end}_i)
        {end}_x = Add(x, {end}_f)  {lines} }}>"""


def branch(condition, start, item, end):
    return f"""{end} = If({condition}) <
        then_branch = a () => (seq(float[]) longer) {{ longer = SequenceInsert({start}, {item}) }},
        else_branch = b () => (seq(float[]) same) {{ same = Identity({start}) }}>"""


def graph(rank, *lines):
    return model_of(
        16,
        f"""(float[a, b] x, int64 n) => (float{f"[{', '.join('?' * rank)}]" if rank else ""} y)
        <bool go = {{1}}, int64 zero = {{0}}, int64 one = {{1}}, int64 last = {{-1}},
         int64[1] from = {{0}}, int64[1] columns = {{1}}> {{ {" ".join(lines)} }}""",
    )


APPEND = "t_out = SequenceInsert(t_in, t_x)"
RAGGED = "k = Unsqueeze(t_i, from)  w = Slice(t_x, from, k, columns)"
SOMETIMES = "odd = Mod(t_i, two)  c = Cast <to=9> (odd)"
TWO = "two = Add(one, one)"
CASES = {
    "append": graph(3, EMPTY, loop(APPEND), STACK),
    "append, joined on another axis": graph(2, SEEDED, loop(APPEND), CAT),
    "prepend": graph(3, EMPTY, loop("t_out = SequenceInsert(t_in, t_x, zero)"), STACK),
    "count": graph(0, EMPTY, loop(APPEND), "k = SequenceLength(t)  y = Cast <to=1> (k)"),
    "pick behind a first item": graph(2, SEEDED, loop(APPEND), "y = SequenceAt(t, one)"),
    "read the last item": graph(
        3,
        SEEDED,
        loop("p = SequenceAt(t_in, last)  w = Add(p, t_x)  t_out = SequenceInsert(t_in, w)"),
        STACK,
    ),
    "append in some turns": graph(
        3, EMPTY, TWO, loop(SOMETIMES + branch("c", "t_in", "t_x", "t_out")), STACK
    ),
    "append in a branch": graph(2, SEEDED, "c = Less(n, one)", branch("c", "s", "x", "t"), CAT),
    "nested loops": graph(
        3,
        EMPTY,
        loop(loop("u_out = SequenceInsert(u_in, u_x)", "t_in", "u", "t_i") + "t_out = Identity(u)"),
        STACK,
    ),
    "two loops": graph(
        3, EMPTY, loop("u_out = SequenceInsert(u_in, u_x)", "s", "u"), loop(APPEND, "u"), STACK
    ),
    "append to the rows": graph(
        2,
        "s = SplitToSequence <keepdims=0> (x)  sum = ReduceSum <keepdims=0> (x, from)",
        loop("w = Add(sum, t_f)  t_out = SequenceInsert(t_in, w)"),
        STACK,
    ),
    "ragged": graph(2, EMPTY, loop(f"{RAGGED}  t_out = SequenceInsert(t_in, w)"), CAT),
    "ragged, with one more after": graph(
        2,
        EMPTY,
        loop(f"{RAGGED}  t_out = SequenceInsert(t_in, w, zero)"),
        "u = SequenceInsert(t, x)  y = ConcatFromSequence <axis=-1> (u)",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_tensors_give_the_same_outputs_and_failures(name):
    model, _ = fixed(CASES[name], plain=True)
    assert not [op_type for op_type in op_types(model) if "Sequence" in op_type]
    shapes = [(3, 5), (1, 1), (0, 2), (2, 0)]
    samples = [{"x": numbered(*s), "n": np.array(n)} for s, n in product(shapes, (0, 1, 2, 5))]
    expected = list(results(CASES[name], samples, optimize=False))
    assert sum(output is not None for output in expected) >= len(samples) / 2
    for optimize in (False, True):
        actual = results(model, samples, optimize)
        for feeds, before, after in zip(samples, expected, actual, strict=True):
            np.testing.assert_array_equal(after, before, f"{optimize}, {feeds}", strict=True)


def test_one_item_for_each_turn_is_a_scan_output():
    (node,) = nodes_of(fix_model(CASES["append"], plain=True).model, "Loop")
    assert (len(node.input), len(node.output)) == (2, 1)


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (loop("t_out = SequenceErase(t_in)") + STACK, "does more to a sequence than add"),
        (loop("t_out = SequenceInsert(t_in, t_x, t_i)") + STACK, "does more to a sequence"),
        (loop(APPEND, "s") + "u = SequenceErase(t)  y = SequenceAt(u, zero)", "edits it"),
        (
            loop(f"{RAGGED}  t_out = SequenceInsert(t_in, w)") + "y = SequenceAt(t, one)",
            "its items may differ in shape, and SequenceAt",
        ),
    ],
    ids=["erase", "insert inside", "erase after", "pick from ragged items"],
)
def test_a_sequence_that_stays_gets_its_reason(lines, reason):
    model = graph(3 if STACK in lines else 2, SEEDED, lines)
    result = fix_model(model, plain=True)
    assert "SequenceConstruct" in op_types(result.model)
    assert any(w.startswith("Loop") and reason in w for w in result.warnings), result.warnings
