"""Each operator whose form or meaning changed moves exactly, or is refused."""

import itertools
import re

import numpy as np
import pytest
from fix_helpers import fixed, model_of, op_types, run
from onnx import defs, helper

from onnxsplit import FixError, fix_model
from onnxsplit.fix.opsets.changelog import is_recorded

IMAGE = "float[n, 2, h, w] x"
CUBE = "float[a, b, c] x"
# No trial uses these lengths.
LENGTHS = {"a": [2, 0], "b": [9, 1, 0], "c": [11, 0], "n": [2], "h": [9, 30], "w": [10, 23]}


def graph_of(opset, inputs, nodes, constants=""):
    """The output `y` is cast to float and flattened, so that one declaration fits all."""
    ends = "t = Cast <to=1> (y)  values = Flatten <axis=0> (t)  shape = Shape(y)"
    outputs = "float[1, ?] values, int64[?] shape"
    return model_of(opset, f"({inputs}) => ({outputs}) <{constants}> {{ {nodes}  {ends} }}")


def all_feeds(model):
    types = {value.name: value.type.tensor_type for value in model.graph.input}
    symbols = sorted({dim.dim_param for kind in types.values() for dim in kind.shape.dim} - {""})
    rng = np.random.default_rng(0)
    for lengths in itertools.product(*(LENGTHS[symbol] for symbol in symbols)):
        chosen = dict(zip(symbols, lengths, strict=True))
        yield {
            name: rng.normal(0, 3, [chosen.get(d.dim_param, d.dim_value) for d in kind.shape.dim])
            .round(1)
            .astype(helper.tensor_dtype_to_np_dtype(kind.elem_type))
            for name, kind in types.items()
        }


def assert_same(original, model):
    compared = 0
    for feeds in all_feeds(original):
        try:
            expected = run(original, **feeds)
        except Exception:  # the promise covers only the inputs that the original runs
            continue
        for actual, wanted in zip(run(model, **feeds), expected, strict=True):
            assert (actual.shape, actual.dtype) == (wanted.shape, wanted.dtype)
            np.testing.assert_allclose(actual, wanted, rtol=1e-4, atol=1e-4)
        compared += bool(expected[0].size)
    assert compared


def case(source, targets, inputs, nodes, constants=""):
    return [
        pytest.param(source, target, inputs, nodes, constants, id=f"{source}-{target}-{nodes[:50]}")
        for target in targets
    ]


def scales(height, width):
    return f"float[4] s = {{1, 1, {height}, {width}}}"


TO_224 = "d = Shape(x)  f = Cast <to=1> (d)  s = Div(size, f)"
MOVES = [
    *case(10, [11, 13, 19], IMAGE, "y = Resize(x, s)", scales(0.6, 0.6)),
    *case(10, [11], IMAGE, "y = Resize(x, s)", scales(1.7, 2)),
    *case(10, [11, 18], IMAGE, "y = Resize(x, s)", scales(0.5, 1.04)),
    *case(10, [13], IMAGE, 'y = Resize <mode="linear"> (x, s)', scales(0.6, 1.5)),
    *case(10, [13], IMAGE, f"{TO_224}  y = Resize(x, s)", "float[4] size = {2, 2, 14, 14}"),
    *case(9, [7, 10, 11, 13], IMAGE, "y = Upsample(x, s)", scales(1.5, 2)),
    *case(7, [9, 13], IMAGE, 'y = Upsample <mode="linear", scales=[1.0, 1.0, 2.0, 1.5]> (x)'),
    *case(
        18,
        [10],
        IMAGE,
        'y = Resize <coordinate_transformation_mode="asymmetric", nearest_mode="floor"> (x, , s)',
        scales(2, 2),
    ),
    *case(11, [13], IMAGE, "y = Resize(x, e, e, s)", "float[0] e = {}, int64[4] s = {2, 2, 5, 40}"),
    *(
        move
        for op_type in ("Softmax", "LogSoftmax", "Hardmax")
        for move in (
            *case(11, [13, 14], CUBE, f"y = {op_type}(x)"),
            *case(13, [11], CUBE, f"y = {op_type} <axis=1> (x)"),
        )
    ),
    *case(11, [13], "float[a, 3, 4] x", "y = Softmax(x)"),
    *case(11, [13], "float[a, 3, 4] x", "y = Softmax <axis=0> (x)"),
    *case(13, [9], CUBE, "y = Softmax(x)"),
    *case(10, [11, 13], CUBE, "y = Clip <min=-1.0> (x)"),
    *case(13, [9], CUBE, 'y = Clip(x, "", "")'),
    *case(11, [13], IMAGE, "y = MeanVarianceNormalization(x)"),
    *case(13, [10], CUBE, "y = Clip(x, , top)", "float top = {1.5}"),
    *case(13, [11], "int64[b] x", "y = Clip(x, low, top)", "int64 low = {-1}, int64 top = {2}"),
    *case(
        13, [11], "int64[a, b] x, int64[b] z", "m = Max(x, z)  y = Min(m, top)", "int64 top = {2}"
    ),
    *case(13, [11], CUBE, "y = Pow(x, two)", "int64 two = {2}"),
    *case(10, [11, 18], CUBE, "y = Pad <pads=[0, 1, 2, 0, 0, 1], value=1.5> (x)"),
    *case(18, [10], CUBE, "y = Pad(x, p, v)", "int64[6] p = {0, 1, 2, 0, 0, 1}, float v = {1.5}"),
    *case(9, [11], IMAGE, "y, i = TopK <k=2> (x)"),
    *case(11, [9], IMAGE, "y, i = TopK <axis=-2> (x, k)", "int64[1] k = {2}"),
    *case(11, [13, 18], CUBE, "s = ReduceSum <axes=[1]> (x)  y = ReduceMax <axes=[-1]> (s)"),
    *case(18, [9, 13], "float[2, 3, 4] x", "y = ReduceL2 <keepdims=0> (x, k)", "int64[1] k = {-2}"),
    *case(
        18,
        [11],
        "float[2, 3] x",
        "y = ReduceSum <noop_with_empty_axes=1> (x, k)",
        "int64[0] k = {}",
    ),
    *case(13, [9], CUBE, "u = Unsqueeze(x, k)  y = Squeeze(u, k)", "int64[2] k = {-1, 1}"),
    *case(13, [11], CUBE, "y = Squeeze(x, k)", "int64[1] k = {1}"),
    *case(9, [13], CUBE, "y, unread = Dropout <ratio=0.3> (x)"),
    *case(13, [9], CUBE, "y = Dropout(x, r)", "float r = {0.3}"),
    *case(13, [9], "float[a, 3] x, float[3, 2] z", "y = Gemm(x, z)"),
    *case(
        9,
        [13],
        "float[2, 3] x",
        "y = Scatter <axis=1> (x, i, u)",
        "int64[1, 2] i = {2, 0}, float[1, 2] u = {7, 8}",
    ),
    *case(13, [11], CUBE, "y = GatherND <batch_dims=0> (x, i)", "int64[1, 2] i = {1, -1}"),
    *case(
        21,
        [10, 13],
        CUBE,
        "q = QuantizeLinear <axis=0> (x, s, z)  y = DequantizeLinear(q, s, z)",
        "float s = {0.25}, int8 z = {3}",
    ),
    *case(21, [13], CUBE, "y = QuantizeLinear <output_dtype=3> (x, s)", "float s = {0.25}"),
    *case(
        13,
        [16],
        "float[2, 2, h, w] x",  # onnxruntime 1.24 reads past a batch that lacks the index
        "y = RoiAlign <output_height=2> (x, r, i)",
        "float[1, 4] r = {1, 1, 6, 5}, int64[1] i = {1}",
    ),
    *case(16, [20], f"{IMAGE}, float[n, 3, 3, 2] z", 'y = GridSample <mode="bicubic"> (x, z)'),
    *case(20, [16], f"{IMAGE}, float[n, 3, 3, 2] z", "y = GridSample(x, z)"),
    *case(17, [20], "float[2, h, 4, 1] x", "y = DFT(x)"),
    *case(20, [17], "float[2, h, 4, 1] x", "y = DFT(x)"),
    *case(22, [11], IMAGE, "y = MaxPool <kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1> (x)"),
    *case(19, [11], IMAGE, "y = AveragePool <kernel_shape=[2, 2], dilations=[1, 1]> (x)"),
    *case(
        18, [11], "float[2, 3] x, float[3, 2] z", "d = Shape(z)  y = Reshape <allowzero=1> (x, d)"
    ),
    *case(18, [11], CUBE, "y = Shape <start=-2> (x)"),
    *case(18, [11], CUBE, "k = Constant <value_floats=[2.0]> ()  y = Mul(x, k)"),
    # Operators that the target lacks
    *case(17, [11, 13], "float[a, b, 4] x, float[4] z", "y = LayerNormalization(x, z, z)"),
    *case(
        17, [13], "float[a, 3, 4] x, float[3, 4] z", "n, m, y = LayerNormalization <axis=1> (x, z)"
    ),
    *case(20, [11, 17], CUBE, "y = Gelu(x)"),
    *case(20, [9], CUBE, 'y = Gelu <approximate="tanh"> (x)'),
    *case(18, [11], CUBE, "m = Mish(x)  y = HardSwish(m)"),
    *case(16, [11], "float[a, b] x, float[b] z", "y = LessOrEqual(x, z)"),
    *case(15, [11], "float[b] x, int32[1] z", "y = CastLike(x, z)"),
    *case(
        21, [13], "float[n, 4, h] x, float[4] z", "y = GroupNormalization <num_groups=2> (x, z, z)"
    ),
]


@pytest.mark.parametrize(("source", "target", "inputs", "nodes", "constants"), MOVES)
def test_the_outputs_stay_the_same(source, target, inputs, nodes, constants):
    original = graph_of(source, inputs, nodes, constants)
    model, _ = fix_model(original, opset=target)
    assert model.opset_import[0].version == target
    assert_same(original, model)


@pytest.mark.parametrize(
    ("source", "target", "inputs", "nodes", "message"),
    [
        (13, 11, f"{CUBE}, int64[1] k", "y = Squeeze(x, k)", "'axes' must be a constant"),
        (13, 11, CUBE, "y = ArgMax <select_last_index=1> (x)", "no attribute select_last_index"),
        (13, 10, IMAGE + ", float[4] s", "y = Resize(x, , s)", "only as 'asymmetric'"),
        (19, 18, f"{CUBE}, int64[6] p", 'y = Pad <mode="wrap"> (x, p)', "no mode 'wrap'"),
        (18, 17, f"{CUBE}, int64[2] p, int64[1] k", "y = Pad(x, p, , k)", "Pad has no 'axes'"),
        (11, 13, CUBE, "t0, y = Dropout(x)", "its mask is read"),
        (16, 13, f"{IMAGE}, float[1, 4] r, int64[1] i", "y = RoiAlign(x, r, i)", "half a pixel"),
        (
            22,
            21,
            IMAGE,
            "y = MaxPool <kernel_shape=[1, 1], strides=[2, 2], ceil_mode=1> (x)",
            "starts in the padding",
        ),
        (13, 11, "float[a, 2] x, float[2] s", "y = QuantizeLinear(x, s)", "one scale"),
        (13, 11, f"{CUBE}, int64[a, 1] i", "y = GatherND <batch_dims=1> (x, i)", "batch_dims"),
        (14, 13, "int8[a] x", "y = Add(x, x)", "Add takes no int8"),
        (14, 13, CUBE, "y = Trilu(x)", "Trilu does not exist at opset 13"),
        (8, 7, "float[a] x, float[1] z", "y = Sum(x, z)", "cannot broadcast"),
        (7, 5, CUBE, "y = Relu(x)", "Cast-6 is not known to mean"),
    ],
)
def test_what_has_no_equivalent_is_refused(source, target, inputs, nodes, message):
    with pytest.raises(FixError, match=re.escape(message)):
        fix_model(graph_of(source, inputs, nodes), opset=target)


def test_broadcasting_by_axis_moves_up():
    graph = """(float[2, 3, 3] x, float[3] z) => (float[2, 3, 3] y)
        { y = Sub <broadcast=1, axis=1> (x, z) }"""
    model, _ = fix_model(model_of(6, graph), opset=13)
    x, z = np.zeros((2, 3, 3), np.float32), np.float32([1, 2, 3])
    np.testing.assert_array_equal(run(model, x=x, z=z)[0], x - z[:, None])


def test_layer_normalization_keeps_the_variance_of_data_far_from_0():
    graph = "(float[4] x, float[4] z) => (float[4] y) { y = LayerNormalization(x, z) }"
    model, _ = fixed(model_of(17, graph), opset=13)
    (y,) = run(model, x=np.float32([1, 2, 3, 4]) + 10000, z=np.ones(4, np.float32))
    np.testing.assert_allclose(y, np.float32([-3, -1, 1, 3]) / 5**0.5, rtol=1e-4)


@pytest.mark.parametrize("op_type", ["Softmax", "LogSoftmax"])
def test_an_inner_axis_moves_down_at_an_unknown_rank(op_type):
    nodes = f"""d = Shape(x)  keep = Cast <to=9> (d)  lengths = Compress(d, keep)
        s = Reshape(x, lengths)  y = {op_type} <axis=0> (s)"""
    original = graph_of(13, "float[h, w] x", nodes)
    assert_same(original, fix_model(original, opset=11).model)


def test_gemm_goes_below_29_only_at_a_certain_rank():
    inputs = "float[2, 3, 4] x, float[4, 5] z, float[a] k"
    model, _ = fix_model(graph_of(29, inputs, "y = Gemm(x, z)"), opset=21)
    assert "Gemm" not in op_types(model)
    x, z = np.ones((2, 3, 4), np.float32), np.ones((4, 5), np.float32)
    values, shape = run(model, x=x, z=z, k=z[0])
    assert (set(values.ravel()), shape.tolist()) == ({4}, [2, 3, 5])
    nodes = "u = Mul(k, x)  s = Squeeze(u)  y = Gemm(s, z)"
    with pytest.raises(FixError, match=r"Gemm .* rank of its input 'A' is not certain"):
        fix_model(graph_of(29, inputs.replace("[2, 3", "[b, 3"), nodes), opset=21)


def test_each_version_is_recorded_or_left_out_on_purpose():
    versions = {}
    for schema in defs.get_all_schemas_with_history():
        if not schema.domain and schema.since_version <= 29:
            versions.setdefault(schema.name, []).append(schema.since_version)
    steps = [(name, version) for name, found in versions.items() for version in sorted(found)[1:]]
    unread = {f"{name}-{n}" for name, n in steps if not is_recorded(name, n)}
    assert unread == {
        *("Cast-6", "GRU-3", "GlobalLpPool-2", "LpPool-2", "Pad-2", "Scan-9", "Tile-6"),
        *("Upsample-7", "Split-2"),
    }
