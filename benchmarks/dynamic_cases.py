"""Seeded models in which one of our nodes cuts a symbolic axis."""

import random
from collections.abc import Iterator

import onnx

INT64_MAX = 2**63 - 1
# x has the shape (2, n, 3). Each kind gives an opset, the nodes behind `t`, and their outputs.
Body = tuple[int, str, list[str]]
_LENGTH = "shape = Shape(t) n = Gather(shape, one)"


def _constant(name: str, value: int | list[int]) -> str:
    if isinstance(value, int):
        return f"{name} = Constant<value = int64 {{{value}}}>()"
    return f"{name} = Constant<value = int64[{len(value)}] {{{', '.join(map(str, value))}}}>()"


def _bounds(rng: random.Random) -> tuple[int, int, int]:
    """Those of a Python slice, with open ends as exporters write them."""
    step = rng.choice([1, 1, 1, 2, 3, -1, -2])
    front, back = (0, INT64_MAX) if step > 0 else (-1, rng.choice([-INT64_MAX, -INT64_MAX - 1]))
    start, end = (rng.choice([edge, rng.randint(-8, 8)]) for edge in (front, back))
    return start, end, step


def _constant_slice(rng: random.Random) -> Body:
    rows = [(*_bounds(rng), rng.choice([1, -2]))] + [(1, 3, 1, 2)] * (rng.random() < 0.3)
    names = "starts", "ends", "steps", "axes"
    constants = " ".join(map(_constant, names, map(list, zip(*rows, strict=True)), strict=True))
    return 13, f"{constants} p0 = Slice(t, starts, ends, axes, steps)", ["p0"]


def _computed_slice(rng: random.Random) -> Body:
    edge = f"{_constant('k', [rng.randint(2, 4)])} edge = {rng.choice(['Div', 'Sub'])}(n, k)"
    constants = f"{_constant('zero', [0])} {_constant('step', [rng.choice([1, 1, 2])])}"
    bounds = rng.choice(["zero, edge", "edge, n", "one, edge"])
    return 13, f"{_LENGTH} {edge} {constants} p0 = Slice(t, {bounds}, one, step)", ["p0"]


def _equal_split(rng: random.Random) -> Body:
    parts, opset = [f"p{i}" for i in range(rng.randint(2, 4))], rng.choice([13, 18, 18])
    count = f", num_outputs = {len(parts)}" * (opset == 18)
    return opset, f"{', '.join(parts)} = Split<axis = {rng.choice([1, -2])}{count}>(t)", parts


def _computed_sizes(rng: random.Random) -> str:
    first = rng.choice(["k", "half"])
    order = rng.choice([f"{first}, rest", f"rest, {first}"])
    half = "half = Div(n, k)" * (first == "half")
    k = _constant("k", [rng.randint(2, 4)])
    return f"{_LENGTH} {k} {half} rest = Sub(n, {first}) sizes = Concat<axis = 0>({order})"


def _computed_split(rng: random.Random) -> Body:
    nodes = f"{_computed_sizes(rng)} p0, p1 = Split<axis = 1>(t, sizes)"
    return rng.choice([13, 18]), nodes, ["p0", "p1"]


def _sequence(rng: random.Random) -> Body:
    sizes = rng.choice(["", _constant("sizes", rng.randint(2, 4)), _computed_sizes(rng)])
    nodes = f"{sizes} q = SplitToSequence<axis = 1>({'t, sizes' if sizes else 't'})"
    positions = rng.sample([0, 1, -1], rng.randint(1, 2))
    for i, position in enumerate(positions):
        nodes += f" {_constant(f'at{i}', position)} p{i} = SequenceAt(q, at{i})"
    return rng.choice([13, 18]), nodes, [f"p{i}" for i in range(len(positions))]


_KINDS = (
    _constant_slice,
    _constant_slice,
    _computed_slice,
    _equal_split,
    _computed_split,
    _sequence,
)


def dynamic_models(count: int, seed: int) -> Iterator[onnx.ModelProto]:
    rng = random.Random(seed)
    for number in range(count):
        kind = _KINDS[number % len(_KINDS)]
        opset, nodes, parts = kind(rng)
        one = _constant("one", [1]) * ("one" in nodes)
        outputs = ", ".join(f"float[?, ?, ?] y{part}" for part in parts)
        readers = " ".join(f"y{part} = Neg({part})" for part in parts)
        yield onnx.parser.parse_model(
            f'<ir_version: 8, opset_import: ["": {opset}]> {kind.__name__[1:]}_{number} '
            f"(float[2, n, 3] x) => ({outputs}) {{ t = Relu(x) {one} {nodes} {readers} }}"
        )
