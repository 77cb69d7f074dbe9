"""Verdicts are observed: these tests give onnxruntime faults of their own."""

import os

import numpy as np
import pytest
from check_helpers import codes, model_of, verdicts

from onnxsplit import check_model
from onnxsplit.check import check_loaded
from onnxsplit.isolation import Child, Outcome
from onnxsplit.model import load_model

THREE = """g (float[2, 3] x, float[4] y, float[6] z) => () {
    a, b = Split<num_outputs = 2>(x)
    c, d = Split<num_outputs = 2>(y)
    e, f = Split<num_outputs = 2>(z) }"""


@pytest.mark.parametrize(
    "dtype", ["float16", "bfloat16", "double", "int8", "uint64", "bool", "string"]
)
def test_element_types(check, dtype):
    report = check(f"g ({dtype}[40, 6] x) => () {{ a, b = Split(x)  c, d = Split(b) }}", 13)
    assert (verdicts(report), report.nodes[1].dtype) == (["match", "match"], dtype)


def test_a_type_that_onnxruntime_lacks_is_no_failure(replace_onnxruntime):
    replace_onnxruntime(
        "__version__ = '0'\n"
        "def set_seed(seed): pass\n"
        "class SessionOptions: pass\n"
        "def InferenceSession(model, *args, **kwargs):\n"
        "    if b'Split' in model: raise RuntimeError('NOT_IMPLEMENTED : no kernel')\n"
        "    return type('Session', (), {'get_outputs': list})\n"
    )
    report = check_model(model_of(THREE))
    assert (report.ok, verdicts(report)) == (True, ["unsupported"] * 3)


def test_mismatches_say_where_and_who_departs(replace_onnxruntime):
    replace_onnxruntime(
        sabotage="""if shape == (2, 3): outputs[1][0, 1:] = 99
    if shape == (4,): outputs[0][0] = -0.0
    if shape == (6,): outputs[0] = outputs[0][:2]"""
    )
    report = check_model(model_of(THREE))
    assert (report.ok, verdicts(report)) == (False, ["mismatch"] * 3)
    value, sign, shape = report.to_dict()["nodes"]
    assert value["difference"] == {"part": 1, "index": [0, 1], "expected": "4.0", "actual": "99.0"}
    assert (sign["difference"]["expected"], sign["difference"]["actual"]) == ("0.0", "-0.0")
    assert shape["detail"] == "part 0 has shape (2,), and the spec gives (3,)"
    assert "departs from the spec" in value["findings"][0]["message"]
    assert "index [0, 1]: it holds 99.0, and the spec gives 4.0" in str(report)


def test_a_crash_or_rejection_hides_no_other_node(replace_onnxruntime):
    replace_onnxruntime(
        sabotage="""if shape == (2, 3): os.abort()
    if shape == (4,): raise RuntimeError("not today")"""
    )
    report = check_model(model_of(THREE))
    assert verdicts(report) == ["crashed", "rejected", "match"]
    assert [f.code for f in report.findings] == ["onnxruntime-crashed", "onnxruntime-rejected"]
    assert report.nodes[1].detail == "not today"


def test_a_hang_hides_no_other_node(replace_onnxruntime):
    replace_onnxruntime(sabotage="if shape == (6,): time.sleep(600)")
    report = check_model(model_of(THREE), timeout=2)
    assert verdicts(report) == ["match", "match", "crashed"]
    assert "no answer within 2 s" in report.nodes[2].detail


def test_a_crash_in_another_operator_is_stepped_around(replace_onnxruntime):
    replace_onnxruntime(sabotage="if shape == (5,): os.abort()")
    model = model_of("""g (float[5] x, float[4] y) => () {
        [bomb] u = NonZero(x)  a = Split<num_outputs = 1>(u)
        v = NonZero(y)  b = Split<num_outputs = 1>(v) }""")
    report = check_model(model)
    assert (report.nodes[1].input_shape, report.nodes[1].onnxruntime) == ((1, 4), "match")
    assert "NonZero 'bomb'" in report.model_findings[0].message


def test_a_crash_in_shape_inference_is_a_finding():
    class CrashingInference(Child):
        def call(self, function, *args, **options) -> Outcome:
            if function.__name__ == "infer":
                return super().call(os.abort)
            return super().call(function, *args, **options)

    with CrashingInference() as child:
        report = check_loaded(load_model(model_of(THREE)), child)
    assert verdicts(report) == ["match"] * 3
    assert [finding.code for finding in report.findings] == ["shape-inference"]


@pytest.mark.parametrize(
    "error", ["ModuleNotFoundError('absent')", "ImportError('DLL load failed')"]
)
def test_static_findings_come_without_onnxruntime(error, replace_onnxruntime):
    replace_onnxruntime(f"raise {error}")
    model = model_of("""g (float[batch, 5] x) => () <int64[2] s = {1, 1}> {
        y = Relu(x)
        a, b = Split(y, s)
        c, d, e, f = Split<axis = 1, num_outputs = 4>(y) }""")
    report = check_model(model, {"x": np.ones((3, 5), "f")})
    assert [codes(node) for node in report.nodes] == [
        ["sizes-sum", "frozen-sizes"],
        ["negative-last-part"],
    ]
    assert verdicts(report) == ["skipped", "skipped"]
    assert "pip install onnxruntime" in str(report)
