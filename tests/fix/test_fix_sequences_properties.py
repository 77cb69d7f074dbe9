"""Random graphs around a sequence give the same outputs in onnxruntime, and fail alike."""

import random

import numpy as np
import pytest
from fix_helpers import model_of, numbered, op_types, results

from onnxsplit import fix_model

SPLITS = {
    "rows": ("", "keepdims=0"),
    "ones": ("", "keepdims=1"),
    "chunk": (", two", "keepdims=1"),
    "fed chunk": (", chunk", "keepdims=1"),
    "even": (", even", "keepdims=0"),
    "uneven": (", uneven", "keepdims=1"),
    "fed pair": (", pair", "keepdims=1"),
    "fed sizes": (", sizes", "keepdims=1"),
}
LOOP = """{start}
    t, total = Loop(count, go, first, zero) <body = turn
        (int64 i, bool on, seq(float[]) acc, int64 sum) => (bool more, seq(float[]) next, int64 add)
        {{ item = SequenceAt(s, i)  w = Neg(item)  next = SequenceInsert(acc, w)
           add = Add(sum, i)  more = {more} }}>"""


def graph_of(rng):
    """The model, and what its input's shape is at two free lengths."""
    rank, kind = rng.randint(1, 3), rng.choice(list(SPLITS))
    axis, item_rank = rng.randrange(-rank, rank), rank - (kind == "rows")
    dims = [rng.choice([3, "m"]) for _ in range(rank)]
    dims[axis] = rng.choice([4, "n"])
    stacks = not item_rank or rng.random() < 0.5
    along = rng.randrange(-item_rank - stacks, item_rank + stacks)
    if kind in ("uneven", "fed pair", "fed sizes") or ("chunk" in kind and rng.random() < 0.4):
        stacks, along = False, axis
    join = f"y = ConcatFromSequence <axis={along}, new_axis={int(stacks)}>"
    start = rng.choice(["first = SequenceEmpty()", "first = SequenceConstruct(head)"])
    loop = LOOP.format(start=start, more=rng.choice(["Identity(on)", "Less(i, at)"]))
    reader = rng.choice(
        [
            f"y = SequenceAt(s, {rng.choice(['zero', 'one', 'minus', 'at', 'at'])})",
            "y = Cast <to=1> (count)",
            f"{join} (s)",
            f"{join} (s)",
            f"t = SequenceInsert(s, head)  u = SequenceInsert(t, head, zero)  {join} (u)",
            f"{loop} {join} (t)",
            f"{loop} {join} (t)",
        ]
    )
    head = "picked = SequenceAt(s, minus)  head = Abs(picked)" * ("head" in reader)
    count = "count = SequenceLength(s)" * ("count" in reader)
    y_rank = item_rank + stacks if join in reader else 0 if "Cast" in reader else item_rank
    y = f"float[{', '.join('?' * y_rank)}]" if y_rank else "float"
    graph = f"""(float[{", ".join(map(str, dims))}] x, int64 at, int32 chunk, int64[2] pair,
                 int64[k] sizes) => ({y} y)
        <int64 zero = {{0}}, int64 one = {{1}}, int64 two = {{2}}, int64 minus = {{-1}},
         int64[2] even = {{2, 2}}, int32[3] uneven = {{1, 0, 3}}, bool go = {{1}}> {{
        s = SplitToSequence <axis={axis}, {SPLITS[kind][1]}> (x {SPLITS[kind][0]})
        {head} {count} {reader} }}"""
    return model_of(rng.choice([13, 18] if "Loop" in reader else [11, 13, 18]), graph), dims, axis


def feeds_of(rng, dims, axis):
    lengths = {"n": rng.choice([0, 1, 3, 4, 4, 4, 6]), "m": rng.choice([0, 1, 2, 2])}
    shape = [lengths.get(dim, dim) for dim in dims]
    cut, misfit = rng.randint(-1, shape[axis]), rng.choice([0, 0, 0, 0, 1, -1])
    sizes = [cut, shape[axis] - cut + misfit]
    return {
        "x": numbered(*shape),
        "at": np.array(rng.randint(-3, 3)),
        "chunk": np.array(rng.choice([-1, 0, 1, 2, 2, 3, 9]), np.int32),
        "pair": np.array(sizes),
        "sizes": np.array(sizes + [0] * rng.randint(0, 2)),
    }


@pytest.mark.parametrize("seed", range(24))
def test_no_sequence_is_left_and_nothing_else_changes(seed):
    rng = random.Random(seed)
    model, dims, axis = graph_of(rng)
    options = rng.choice([{}, {}, {"to_slice": True}, {"plain": True}])
    result = fix_model(model, **options)
    assert not any("Sequence" in op_type for op_type in op_types(result.model)), result.warnings
    samples = [feeds_of(rng, dims, axis) for _ in range(80)]
    expected = list(results(model, samples, optimize=False))
    for optimize in (False, True):
        actual = results(result.model, samples, optimize)
        for feeds, before, after in zip(samples, expected, actual, strict=True):
            case = f"{optimize}, {feeds | {'x': feeds['x'].shape}}"
            assert (after is None) == (before is None), case
            np.testing.assert_array_equal(after, before, case, strict=True)
