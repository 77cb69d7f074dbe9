"""Generated models, each rewrite, and the outputs that NumPy gives."""

import numpy as np
from fix_helpers import assert_outputs, fixed, model_of, numbered, op_types, parts
from hypothesis import assume, given, settings
from hypothesis import strategies as st

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=40)
OPTIONS = st.fixed_dictionaries(
    {"to_slice": st.booleans(), "opset": st.sampled_from([None, 11, 13, 17, 18])}
)


@st.composite
def layouts(draw):
    """An axis, and a function from its length to the shape."""
    rank = draw(st.integers(1, 3))
    axis = draw(st.integers(-rank, rank - 1))
    dims = draw(st.lists(st.integers(1, 3), min_size=rank, max_size=rank))
    return axis, lambda n: [n if i == axis % rank else d for i, d in enumerate(dims)]


def placed(opset, place, shape, count, nodes):
    """A model whose `nodes` make y0, y1, ... from x, in the graph, a branch or a function."""
    names = [f"y{i}" for i in range(count)]
    dims = ", ".join("?" * len(shape))

    def typed(prefix):
        return ", ".join(f"float[{dims}] {prefix}{name}" for name in names)

    outer, functions = ", ".join(f"out_{name}" for name in names), []
    if place == "function":
        functions = [f"f (x) => ({', '.join(names)}) {{ {nodes} }}"]
        nodes = f"{outer} = local.f(x)"
    elif place == "branch":
        branch = f"b () => ({typed('')}) {{ {nodes} }}"
        nodes = f"""c = Constant <value = bool {{1}}> ()
            {outer} = If(c) <then_branch = {branch}, else_branch = {branch}>"""
    inputs, outputs = ", ".join(map(str, shape)), typed("" if place == "graph" else "out_")
    return model_of(opset, f"(float[{inputs}] x) => ({outputs}) {{ {nodes} }}", functions)


PLACES = st.sampled_from(["graph", "branch", "function"])
OPSETS = st.sampled_from([11, 13, 17, 18])


def constant(name, value):
    kind = f"int64[{len(value)}]" if isinstance(value, list) else "int64"
    return f"{name} = Constant <value = {kind} {{{str(value).strip('[]')}}}> ()\n"


def counted_sizes(length, count):
    chunk = -(-length // count)
    return [chunk] * (count - 1) + [length - chunk * (count - 1)]


@SEEDED
@given(
    OPSETS,
    PLACES,
    layouts(),
    st.lists(st.integers(0, 4), min_size=1, max_size=5),
    st.sampled_from(["attribute", "input", "both"]),
    st.booleans(),
    OPTIONS,
)
def test_explicit_sizes(opset, place, layout, sizes, form, is_symbol, options):
    (axis, shape), length = layout, sum(sizes)
    attribute = "" if form == "input" else f", split={sizes}"
    nodes = constant("sizes", sizes) + ", ".join(f"y{i}" for i in range(len(sizes)))
    nodes += f" = Split <axis={axis}{attribute}> (x{'' if form == 'attribute' else ', sizes'})"
    original = placed(opset, place, shape("n" if is_symbol else length), len(sizes), nodes)
    model, _ = fixed(original, **options)
    assert ("Split" in op_types(model)) != options["to_slice"]
    x = numbered(*shape(length))
    assert_outputs(model, parts(x, sizes, axis), x=x)


@SEEDED
@given(OPSETS, PLACES, layouts(), st.integers(1, 5), st.integers(0, 20), st.booleans(), OPTIONS)
def test_num_outputs(opset, place, layout, count, length, is_symbol, options):
    assume(counted_sizes(length, count)[-1] >= 0)
    axis, shape = layout
    nodes = ", ".join(f"y{i}" for i in range(count))
    nodes += f" = Split <axis={axis}, num_outputs={count}> (x)"
    original = placed(opset, place, shape("n" if is_symbol else length), count, nodes)
    model, _ = fixed(original, dims={"n": length} if is_symbol else None, **options)
    for n in (length, 23, 40) if is_symbol else (length,):
        x = numbered(*shape(n))
        assert_outputs(model, parts(x, counted_sizes(n, count), axis), x=x)


@SEEDED
@given(OPSETS, PLACES, layouts(), st.integers(1, 12), st.booleans(), OPTIONS, st.data())
def test_sequences(opset, place, layout, length, is_symbol, options, data):
    (axis, shape), chunk = layout, data.draw(st.integers(1, 5))
    count = -(-length // chunk)
    positions = data.draw(st.lists(st.integers(-count, count - 1), min_size=1, max_size=3))
    nodes = constant("chunk", chunk) + f"s = SplitToSequence <axis={axis}> (x, chunk)\n"
    for i, position in enumerate(positions):
        nodes += constant(f"p{i}", position) + f"y{i} = SequenceAt(s, p{i})\n"
    original = placed(opset, place, shape("n" if is_symbol else length), len(positions), nodes)
    model, _ = fixed(original, **options)
    assert not op_types(model) & {"SplitToSequence", "SequenceAt"}
    for n in range(length, length + (6 if is_symbol else 1)):
        x = numbered(*shape(n))
        pieces = np.split(x, range(chunk, n, chunk), axis)
        assert_outputs(model, [pieces[position] for position in positions], x=x)
