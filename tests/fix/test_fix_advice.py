"""Advice is never a dead end: if a finding advises `fix`, then `fix` cures it."""

import re

import pytest
from fix_helpers import model_of

from onnxsplit import FixError, fix_model
from onnxsplit.check import check_loaded
from onnxsplit.check.codes import known_codes
from onnxsplit.check.findings import _CURES
from onnxsplit.isolation import Child
from onnxsplit.model import load_model

CONSTANTS = """int64[2] s = {2, 4}, int64[1] b = {1}, int64[1] e = {3}, int64 one = {1},
    int32[2] narrow = {2, 4}, int64[1, 2] wide = {2, 4}, int64 five = {5}"""
# The code, the opset, the length of x, and nodes that make y.
CASES = [
    ("sizes-attribute", 13, 6, "y, z = Split <split=[2, 4]> (x)"),
    ("sizes-attribute", 13, 7, "y, z = Split <split=[2, 4]> (x)"),
    ("sizes-attribute", 13, 6, "y, z = Split <split=[2, 4]> (x, fed)"),
    ("sizes-input", 11, 6, "y, z = Split(x, s)"),
    ("sizes-input", 11, "n", "y, z = Split(x, fed)"),
    ("sizes-input", 9, "n", "y, z = Split(x, fed)"),
    ("num-outputs-attribute", 17, 7, "y, z = Split <num_outputs=2> (x)"),
    ("num-outputs-attribute", 11, "n", "y, z = Split <num_outputs=2> (x)"),
    ("num-outputs-attribute", 9, "n", "y, z = Split <num_outputs=2> (x)"),
    ("num-outputs-attribute", 17, 5, "y, z, u, v = Split <num_outputs=4> (x)"),
    ("sizes-and-num-outputs", 18, 6, "y, z = Split <num_outputs=2> (x, s)"),
    ("sizes-and-num-outputs", 18, 6, "y, z = Split <num_outputs=3> (x, s)"),
    ("no-sizes", 18, 6, "y, z = Split(x)"),
    ("no-sizes", 18, 7, "y, z = Split(x)"),
    ("no-sizes", 18, "n", "y, z = Split(x)"),
    ("bounds-attribute", 13, 6, "y = Slice <starts=[1], ends=[3]> (x)"),
    ("bounds-attribute", 13, "n", "y = Slice <axes=[0]> (x, b, e)"),
    ("bounds-attribute", 13, 6, "y = Slice <ends=[4]> (x, b, e)"),
    ("bounds-input", 9, 6, "y = Slice(x, b, e)"),
    ("bounds-input", 9, 6, 'y = Slice(x, b, e, "", e)'),
    ("not-1d", 13, 6, "y = Slice(x, one, five)"),
    ("not-1d", 13, 6, "y, z = Split(x, wide)"),
    ("not-1d", 13, 6, "q = SplitToSequence(x, wide)  y = SequenceAt(q, one)"),
    ("index-type", 13, 6, "y, z = Split(x, narrow)"),
    ("index-type", 1, 6, "y, z = Split(x, s)"),
    ("data-type", 13, 6, "t = SequenceConstruct(one, five)  y, z = Split(x, t)"),
    (
        "data-type",
        13,
        6,
        "t = SequenceConstruct(one, five)  q = SplitToSequence(x, t)  y = SequenceAt(q, one)",
    ),
    ("blank-outputs", 13, 6, '"", y = Split(x)'),
    ("uneven-parts", 18, 7, "y, z = Split <num_outputs=2> (x)"),
    ("uneven-parts", 18, 6, "u = local.Custom(x)  y, z = Split <num_outputs=2> (u)"),
    ("empty-last-part", 18, 6, "y, z, w, v = Split <num_outputs=4> (x)"),
    ("onnxruntime-crashed", 18, 6, '"", y = Split <num_outputs=2> (x)'),
    ("onnxruntime-rejected", 18, 6, "y, z = Split <num_outputs=3> (x)"),
    (
        "onnxruntime-rejected",
        13,
        6,
        "q = SplitToSequence <keepdims=0> (x, five)  y = SequenceAt(q, one)",
    ),
    (
        "onnxruntime-mismatch",
        13,
        6,
        "q = SplitToSequence <keepdims=0> (x, one)  t = SequenceAt(q, one)  y = Reshape(t, b)",
    ),
    ("stated-shape", 13, 6, "u, y = Split(x)"),
]


@pytest.fixture(scope="module")
def check():
    with Child() as child:
        yield lambda model: check_loaded(load_model(model), child)


@pytest.mark.parametrize(("code", "opset", "length", "nodes"), CASES)
def test_fix_does_what_the_advice_says_and_no_more(check, code, opset, length, nodes):
    stated = ", float[7] u" if nodes.startswith("u") else ""
    graph = f"(float[{length}] x, int64[2] fed) => (float[?] y) <{CONSTANTS}{stated}> {{ {nodes} }}"
    model = model_of(opset, graph)
    model.producer_name = "pytorch"
    findings = check(model).findings
    # Which valid nodes onnxruntime gets wrong depends on its release.
    assert code in [finding.code for finding in findings] or code.startswith("onnxruntime-")
    advice = re.findall(r"`onnxsplit fix(?: --opset (\d+))?`", str([f.message for f in findings]))
    if advice:
        report = check(fix_model(model, opset=int(max(advice) or 0) or None).model)
        assert report.ok, report
        assert not any("onnxsplit fix" in finding.message for finding in report.findings)
    elif any(finding.severity == "error" for finding in findings):
        with pytest.raises(FixError):
            fix_model(model)


def test_every_code_that_can_advise_fix_has_a_case():
    assert set(_CURES) <= {code for code, *_ in CASES} <= set(known_codes())
