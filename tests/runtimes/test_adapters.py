"""The adapters for onnxruntime, OpenCV, OpenVINO and tract, on the real packages."""

import re

import numpy as np
import onnx
import pytest
from target_helpers import parse

from onnxsplit.conform import all_cases, run_suite
from onnxsplit.runtimes import OnnxRuntime, open_target
from onnxsplit.runtimes.table import RUNTIMES

X = np.arange(12, dtype=np.float32).reshape(2, 6) / 7
CURRENT = [
    pytest.param(name, marks=pytest.mark.targets) for name in ("opencv", "openvino", "tract")
]
ALL = [*CURRENT, pytest.param("opencv", marks=pytest.mark.opencv4, id="opencv4")]


@pytest.fixture(scope="module")
def target(request):
    with open_target(request.param, 60) as opened:
        yield opened


def verdict(target, graph, feeds, expected, tolerance=None):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 13]> {graph}')
    judgement = target.run(model, [feeds])[0].judge(expected, tolerance)
    return judgement.verdict, judgement.detail


@pytest.mark.parametrize("target", ALL, indirect=True)
def test_outputs_come_in_the_order_of_the_graph(target):
    graph = """g (float[2, 6] x) => (float[2, 1] z, float[2, 3] a, float[2, 2] m)
        <int64[3] s = {2, 1, 3}> { m, z, a = Split<axis = 1>(x, s) }"""
    assert verdict(target, graph, {"x": X}, [X[:, 2:3], X[:, 3:], X[:, :2]]) == ("match", "")


@pytest.mark.parametrize("target", ALL, indirect=True)
def test_a_vector_stays_a_vector(target):
    graph = "g (float[6] x) => (float[3] a, float[3] b) { a, b = Split<axis = 0>(x) }"
    assert verdict(target, graph, {"x": X[0]}, [X[0, :3], X[0, 3:]]) == ("match", "")


@pytest.mark.parametrize("target", CURRENT, indirect=True)
def test_inputs_go_by_name_and_may_be_unused(target):
    graph = "g (float[2, 6] u, float[2, 6] x, float[2, 6] w) => (float[2, 6] y) { y = Sub(w, x) }"
    assert verdict(target, graph, {"w": 2 * X, "x": X, "u": -X}, [X]) == ("match", "")


@pytest.mark.parametrize("target", CURRENT, indirect=True)
def test_a_shape_comes_back_as_int64(target):
    graph = "g (float[2, 6] x) => (int64[2] s) { s = Shape(x) }"
    assert verdict(target, graph, {"x": X}, [np.array([2, 6])]) == ("match", "")


@pytest.mark.parametrize("target", CURRENT, indirect=True)
def test_float32_is_computed_in_float32(target):
    graph = "g (float[2, 6] x, float[6, 2] w) => (float[2, 2] y) { y = MatMul(x, w) }"
    feeds = {"x": X, "w": X.T.copy()}
    assert verdict(target, graph, feeds, [X @ X.T], 1e-6) == ("match", "")


@pytest.mark.parametrize("target", ALL, indirect=True)
def test_one_load_of_a_file_serves_several_samples(target, tmp_path):
    (case,) = all_cases("slice_13_float_data_constant")
    onnx.save(case.model, tmp_path / "model.onnx")
    x = case.inputs[0]
    first, second = target.run(tmp_path / "model.onnx", [{"x": x}, {"x": -x}])
    assert first.judge([x[:, 1:4]]).verdict == second.judge([-x[:, 1:4]]).verdict == "match"


@pytest.mark.parametrize("target", ALL, indirect=True)
def test_an_unknown_operator_is_unsupported(target):
    graph = "g (float[2, 6] x) => (float[2, 6] y) { y = Unheard(x) }"
    found, detail = verdict(target, graph, {"x": X}, [X])
    assert found == "unsupported"
    assert "Unheard" in detail


@pytest.mark.parametrize("target", ALL, indirect=True)
def test_a_refusal_names_its_cause_and_no_source_file(target):
    (case,) = all_cases("slice_13_lists_of_unlike_lengths_ends_constant")
    (result,) = target.run(case.model, [case.feeds])
    assert result.status == "rejected"
    assert 20 < len(result.detail) < 200
    assert not re.search(r"\.[ch]pp|\.rs|backtrace|in function|Check '", result.detail)


@pytest.mark.targets
@pytest.mark.parametrize(
    ("name", "match", "status"),
    [
        ("opencv", "split_18_default_axis_constant", "wrong"),
        ("opencv", "slice_13_bfloat16_data_constant", "wrong-type"),
        ("openvino", "slice_13_bfloat16_data_constant", "passed"),
        ("openvino", "splittosequence_11_explicit_sizes_sequence_at_constant", "passed"),
        ("tract", "slice_13_extreme_step_backward_constant", "crashed"),
        ("tract", "split_18_explicit_sizes_1d_constant", "passed"),
    ],
)
def test_conform_on_known_cases(name, match, status):
    assert [result.status for result in run_suite(name, all_cases(match)).results] == [status]


@pytest.mark.opencv4
def test_opencv_4_returns_only_float32():
    report = run_suite("opencv", all_cases("slice_13_uint8_data_constant"))
    assert (report.version[0], report.results[0].status) == ("4", "wrong-type")


@pytest.mark.parametrize(
    ("name", "switch"),
    [("openvino", "OPENVINO_TELEMETRY_OPTOUT"), ("onnxruntime", "ORT_DISABLE_TELEMETRY")],
)
def test_a_runtime_is_imported_with_its_telemetry_off(name, switch, tmp_path, monkeypatch):
    stand_in = f"import os\n__version__ = os.environ['{switch}']\nset_seed = print\n"
    (tmp_path / f"{name}.py").write_text(stand_in)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv(switch, "0")
    with open_target(name, 60) as opened:
        assert opened.version == "1"


@pytest.mark.parametrize(
    ("name", "module"), [("opencv", "cv2"), ("openvino", "openvino"), ("tract", "tract")]
)
def test_a_missing_runtime_gets_its_install_line(name, module, tmp_path, monkeypatch):
    (tmp_path / f"{module}.py").write_text("raise ModuleNotFoundError('not here')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ValueError, match=RUNTIMES[name].install), open_target(name, 60):
        pass


def test_a_sequence_from_onnxruntime_does_not_point_into_a_feed():
    model = parse("(float[2] x) => (seq(float[2]) y) { y = SequenceConstruct(x) }")
    x = np.ones(2, np.float32)
    ((item,),) = OnnxRuntime().load(model)({"x": x})
    x[:] = 0
    assert item.tolist() == [1, 1]
