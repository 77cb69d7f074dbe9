"""How far onnx's inference of an operator's lengths can be taken for certain.

Runtimes broadcast more than onnx does in Einsum and PRelu, and round otherwise in the pools. So an
operator is trusted only if it is listed here. Any other is run alone, and the run decides.
"""

import functools
from collections.abc import Sequence

from onnx import NodeProto

from ..model import Dim, TensorType, attribute_value, schema_at
from .facts import Fact

_TRUSTED = frozenset(
    """
    Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Cast CastLike Ceil Celu Clip Cos Cosh CumSum
    DequantizeLinear Dropout DynamicQuantizeLinear Elu Erf Exp Floor Gelu HardSigmoid HardSwish
    Hardmax Identity IsInf IsNaN LeakyRelu Log LogSoftmax Mish Neg Not QuantizeLinear Reciprocal
    Relu Round Selu Sigmoid Sign Sin Sinh Softmax Softplus Softsign Sqrt Swish Tan Tanh Trilu

    Add And BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less LessOrEqual Max
    Mean Min Mod Mul Or Pow Sub Sum Where Xor

    BatchNormalization Conv ConvInteger GRU Gemm GlobalAveragePool GlobalMaxPool GroupNormalization
    InstanceNormalization LRN LSTM LayerNormalization MatMul MatMulInteger QLinearConv
    QLinearMatMul RMSNormalization RNN

    ArgMax ArgMin ReduceL1 ReduceL2 ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd
    ReduceSum ReduceSumSquare TopK

    Concat Constant ConstantOfShape DepthToSpace Expand Flatten Gather GatherElements GatherND
    NonZero Pad RandomNormal RandomNormalLike RandomUniform RandomUniformLike Reshape
    ScatterElements ScatterND Shape Size SpaceToDepth Squeeze Tile Transpose Unsqueeze

    ConcatFromSequence Optional OptionalGetElement OptionalHasElement SequenceAt SequenceConstruct
    SequenceEmpty SequenceErase SequenceInsert SequenceLength
    """.split()  # noqa: SIM905
)
# onnx knows which of their lengths are fixed, as it does for operators with `strides`.
_ROUNDING = ("CenterCropPad", "DFT", "Range", "Resize", "STFT", "Upsample")


def is_trusted(node: NodeProto) -> bool:
    pads_by_itself = "Conv" in node.op_type and attribute_value(node, "auto_pad", b"")[:1] == b"S"
    return node.op_type in _TRUSTED and not pads_by_itself


def only_rounds(node: NodeProto, opset: int) -> bool:
    """Whether onnx is wrong, if at all, only in how it rounds a length."""
    schema = schema_at(node.op_type, opset)
    return node.op_type in _ROUNDING or (schema is not None and "strides" in schema.attributes)


def confirmed(inferred: Fact, measured: Fact, is_exact: bool) -> Fact:
    """What is left of an inferred type after one run, which may have failed.

    If `is_exact`, the lengths that onnx calls fixed are so, and the run gives their values.
    Otherwise the two must agree, since the run had made-up lengths.
    """
    said, seen = inferred.type.shape, measured.type.shape
    if said is None or (seen is not None and len(seen) != len(said)):
        return Fact(inferred.type._replace(shape=None))

    def length(claim: Dim, real: Dim) -> Dim:
        if is_exact:
            return real if isinstance(claim, int) else claim
        return claim if claim == real else None

    shape = tuple(map(length, said, seen or [None] * len(said), strict=True))
    return Fact(inferred.type._replace(shape=shape))


def without_empty_inputs(node: NodeProto, inputs: Sequence[Fact], joined: Fact) -> Fact:
    """onnxruntime's Concat does not look at the shape of an empty input, so it proves no length."""
    shape = joined.type.shape
    if not shape or any(all(fact.type.concrete_shape({}) or [0]) for fact in inputs):
        return joined
    shared = functools.reduce(TensorType.common, (fact.type for fact in inputs))
    axis = attribute_value(node, "axis", 1) % len(shape)
    dims = list(shared.shape or [None] * len(shape))
    dims[axis] = shape[axis]
    return joined._replace(type=joined.type._replace(shape=tuple(dims)))
