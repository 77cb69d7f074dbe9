"""What each version of each operator changed, as read in onnx's changelog up to opset 29.

A version that is in neither `_SAME` nor `_CHANGED`, such as any newer one, is not crossed. One that
is in both needs its step only for a node that uses what it added.
"""

from collections.abc import Callable

from .draft import Draft, Step, unchanged, use_body
from .steps import broadcasting, elements, layers, sampling, settings, softmax, training
from .steps.layers import lacks
from .steps.settings import became_inputs

# Where one version has such an attribute and the next or previous does not, it changes no output:
# it is a hint, or it concerns only a type or an output that the other version lacks.
NO_EFFECT = (
    "consumed_inputs",
    "output_sequence",
    "round_mode",
    "saturate",
    "stash_type",
    "storage_order",
)

_REDUCTIONS = """ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin
    ReduceProd ReduceSumSquare"""
_SOFTMAXES = "Hardmax LogSoftmax Softmax"
_POOLS = "AveragePool LpPool MaxPool"
_TRY = Step(unchanged, unchanged)
_FROM_THE_FRONT = Step(down=settings.axes_from_the_front)
_REDUCE_AXES = Step(became_inputs("axes").up, settings.reduce_axes_to_attribute)

_CHANGED = [
    (4, "Concat", Step(up=settings.state_concat_axis)),
    (5, "Reshape", became_inputs("shape")),
    (6, "Selu", _TRY),
    (
        7,
        "Add And Div Equal Greater Less Mul Or Pow Sub Xor",
        Step(broadcasting.align_from_the_end, broadcasting.ask_for_broadcast),
    ),
    (7, "BatchNormalization Dropout", Step(training.drop_is_test, training.state_is_test)),
    (7, "Gemm", Step(layers.drop_broadcast, layers.state_broadcast)),
    (7, "PRelu", Step(broadcasting.require_plain_slope, broadcasting.require_plain_slope)),
    (8, "Max Mean Min Sum", Step(down=broadcasting.require_equal_shapes)),
    (9, "Upsample", Step(sampling.upsample_scales_to_input, sampling.upsample_scales_to_attribute)),
    (10, "Dropout", Step(training.require_no_mask, training.require_no_mask)),
    (10, "MaxPool", Step(down=layers.drop_unit_dilations)),
    (10, "Slice", Step(down=settings.slice_bounds_to_attributes)),
    (10, "TopK", became_inputs("k")),
    (10, "Upsample", Step(up=sampling.upsample_to_resize)),
    (11, "ArgMax ArgMin Compress Concat Flatten Split Squeeze TopK Unsqueeze", _FROM_THE_FRONT),
    (11, f"{_REDUCTIONS} ReduceSum {_SOFTMAXES} OneHot Slice", _FROM_THE_FRONT),
    (11, "Clip", Step(settings.clip_limits_to_inputs, settings.clip_limits_to_attributes)),
    (11, "ConvTranspose", _TRY),
    (11, "Gemm", Step(down=layers.add_zero_bias)),
    (11, "Pad", Step(settings.pads_to_inputs, settings.pads_to_attributes)),
    (11, "Resize", Step(sampling.state_old_sampling, sampling.require_old_sampling)),
    (11, "Scan", Step(down=settings.scan_axes_from_the_front)),
    (11, "Scatter", Step(up=layers.rename_scatter)),
    (12, "Clip Max Min", Step(down=elements.select_for_integers)),
    (12, "Constant", Step(down=settings.constant_to_tensor)),
    (12, "Dropout", Step(training.ratio_to_input, training.ratio_to_attribute)),
    (12, "Pow", Step(down=elements.cast_exponent)),
    (13, "DequantizeLinear QuantizeLinear", Step(down=elements.require_one_scale)),
    (13, "MeanVarianceNormalization", Step(up=settings.state_axes)),
    (13, "ReduceSum", _REDUCE_AXES),
    (13, "Resize", Step(sampling.omit_empty_scales, sampling.fill_roi_and_scales)),
    (13, _SOFTMAXES, Step(softmax.span_trailing_axes, softmax.keep_to_one_axis)),
    (13, "Split", became_inputs("split")),
    (13, "Squeeze Unsqueeze", became_inputs("axes")),
    (14, "BatchNormalization", Step(training.require_one_output, training.require_one_output)),
    (14, "Reshape", Step(down=layers.drop_allowzero)),
    (15, "Shape", Step(down=settings.shape_then_slice)),
    (16, "RoiAlign", Step(sampling.state_unshifted_rois, sampling.require_unshifted_rois)),
    (18, "LpPool", Step(unchanged, layers.drop_unit_dilations)),
    (18, _REDUCTIONS, _REDUCE_AXES),
    (18, "ScatterElements ScatterND", lacks("reduction", b"max", b"min")),
    (18, "Split", Step(down=settings.split_into_equal_parts)),
    (19, "AveragePool", Step(unchanged, layers.drop_unit_dilations)),
    (19, "Pad", lacks("mode", b"wrap")),
    (19, "Resize", lacks("coordinate_transformation_mode", b"half_pixel_symmetric")),
    (20, "DFT", Step(settings.dft_axis_to_input, settings.dft_axis_to_attribute)),
    (20, "GridSample", Step(sampling.rename_grid_mode_up, sampling.rename_grid_mode_down)),
    (21, "GroupNormalization", Step(use_body, use_body)),
    (21, "QuantizeLinear", Step(down=elements.output_type_from_zero_point)),
    (22, _POOLS, Step(unchanged, layers.require_no_window_in_padding)),
    (24, "Attention", Step(layers.require_unrepeated_mask, layers.require_full_mask)),
    (24, "Cast CastLike", Step(elements.require_same_saturation, elements.require_same_saturation)),
    (28, "BitShift", _TRY),
    (28, "Mod", Step(down=elements.require_truncating_floats)),
    (29, "Gemm", Step(down=layers.require_matrix)),
    (29, "HammingWindow", Step(layers.state_hamming_coefficients, use_body)),
    (29, "MeanVarianceNormalization", Step(unchanged, use_body)),
    (29, "ScatterElements", lacks("reduction", b"mean")),
    (29, "GatherND ScatterND", Step(down=elements.widen_indices)),
]
_STEPS = {
    (op_type, version): step for version, names, step in _CHANGED for op_type in names.split()
}

# These versions added only types, or attributes, inputs and outputs that change nothing while they
# are left out. Left out on purpose: Pad-2, LpPool-2, GlobalLpPool-2, GRU-3, Cast-6, Tile-6,
# Upsample-7 and Scan-9, which changed more and are hardly met.
_SAME = {
    6: """Abs Add BatchNormalization Ceil Clip Div Dropout Elu Exp Floor Gemm HardSigmoid
        InstanceNormalization LeakyRelu Log Max Mean Min Mul Neg PRelu Reciprocal Relu Sigmoid Sqrt
        Sub Sum Tanh""",
    7: "AveragePool GRU LSTM RNN",
    8: "MaxPool",
    9: "BatchNormalization Cast Constant Flatten Gemm Greater Less MatMul PRelu",
    10: "AveragePool",
    11: """AveragePool Constant Conv DepthToSpace Equal Gather If Loop LpPool MaxPool MaxUnpool
        NonMaxSuppression""",
    12: "ArgMax ArgMin Constant GatherND MaxPool ReduceMax ReduceMin",
    13: """Abs Add ArgMax ArgMin Cast Ceil Clip Concat Constant DepthToSpace Div Dropout Equal Erf
        Exp Expand Flatten Floor Gather GatherElements GatherND Gemm Greater Identity If IsNaN LRN
        Less Log Loop MatMul Max Mean Min Mod Mul Neg
        NegativeLogLikelihoodLoss NonZero Pad Pow Reciprocal ReduceL1 ReduceL2 ReduceLogSum
        ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSumSquare Relu Reshape
        ScatterElements ScatterND Shape Sigmoid Sign Size Slice SoftmaxCrossEntropyLoss SpaceToDepth
        Sqrt Sub Sum Tanh Tile Transpose""",
    14: "Add CumSum Div GRU Identity LSTM Mul RNN Relu Reshape Sub",
    15: "BatchNormalization Pow Shape",
    16: """GreaterOrEqual Identity If LeakyRelu LessOrEqual Loop PRelu Scan ScatterElements
        ScatterND Where""",
    18: "OptionalGetElement OptionalHasElement Pad Resize",
    19: """Cast CastLike Constant DequantizeLinear Equal Identity If Loop QuantizeLinear Reshape
        Scan Shape Size""",
    20: "ConstantOfShape IsInf IsNaN ReduceMax ReduceMin",
    21: """Cast CastLike Constant ConstantOfShape DequantizeLinear Flatten Identity If Loop Pad
        QLinearMatMul Reshape Scan Shape Size Squeeze Transpose Unsqueeze""",
    22: """Acos Acosh Asin Asinh Atan Atanh Bernoulli Conv ConvTranspose Cos Cosh DeformConv Det
        Dropout Elu EyeLike GRU GlobalAveragePool GlobalLpPool GlobalMaxPool GridSample HardSigmoid
        HardSwish InstanceNormalization LSTM LpNormalization MaxRoiPool MaxUnpool Mish Multinomial
        NegativeLogLikelihoodLoss RNN RandomNormal RandomNormalLike RandomUniform RandomUniformLike
        RoiAlign Round Selu Sin Sinh Softplus Softsign Tan ThresholdedRelu""",
    23: """Cast CastLike Constant ConstantOfShape DequantizeLinear Flatten Identity If Loop Pad
        QuantizeLinear Reshape Scan Shape Size Squeeze Transpose Unsqueeze""",
    24: """Constant ConstantOfShape DequantizeLinear Flatten Identity If Loop Pad QuantizeLinear
        Reshape Scan Shape Size Squeeze TopK Transpose Unsqueeze SplitToSequence""",
    25: """Attention Cast CastLike Constant ConstantOfShape DequantizeLinear Flatten Identity If
        Loop Pad QuantizeLinear Reshape Scan Shape Size Squeeze Transpose Unsqueeze""",
    27: "Range",
    28: """Cast Celu Compress DepthToSpace DequantizeLinear Einsum OneHot Optional
        OptionalGetElement OptionalHasElement QuantizeLinear ReduceLogSum ReduceLogSumExp
        ReverseSequence SpaceToDepth Unique""",
    29: "CausalConvWithState LinearAttention",
}
_SAME_VERSIONS = {(name, version) for version, names in _SAME.items() for name in names.split()}


def is_recorded(op_type: str, version: int) -> bool:
    return (op_type, version) in _SAME_VERSIONS or (op_type, version) in _STEPS


def step_across(op_type: str, version: int, upwards: bool) -> Callable[[Draft], None] | None:
    """What takes a node into this version from the one before, or back."""
    step = _STEPS.get((op_type, version), Step())
    return step.up if upwards else step.down


def keeps_meaning(op_type: str, version: int, upwards: bool) -> bool:
    """Whether a node that fits both this version and the one before crosses as it is."""
    return (op_type, version) in _SAME_VERSIONS or (
        is_recorded(op_type, version) and step_across(op_type, version, upwards) is None
    )
