import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from check_helpers import codes, verdicts
from onnx.helper import make_node

from onnxsplit import check_node

X = np.arange(6, dtype="f")


@pytest.mark.parametrize(
    ("node", "inputs", "opset", "sizes"),
    [
        (make_node("Split", "x", "ab", num_outputs=2), [X], 18, [3, 3]),
        (make_node("Split", "x", "ab"), [X], 13, [3, 3]),
        (make_node("Split", "x", "ab", split=[2, 4]), [X], 11, [2, 4]),
        (make_node("Split", "xs", "ab"), [X, [1, 5]], 18, [1, 5]),
        (make_node("Split", ["x", ""], "ab"), [X, None], 13, [3, 3]),
        (make_node("Slice", "x", "a", starts=[1], ends=[3]), [X], 1, None),
        (make_node("Slice", ["x", "s", "e", "", "t"], "a"), [X, [0], [5], [2]], 13, None),
    ],
)
def test_the_opset_follows_from_the_form(node, inputs, opset, sizes):
    report = check_node(node, inputs)
    assert (report.ok, verdicts(report), report.findings) == (True, ["match"], [])
    assert (report.nodes[0].opset, report.nodes[0].sizes) == (opset, sizes)


@pytest.mark.parametrize(
    "data",
    [
        X.astype(">f4")[::-1],
        X.astype(ml_dtypes.bfloat16),
        np.array([np.nan, -0.0], "f"),
        np.array(["a", "é"]),
        np.array([b"a", b"b"], object),
        np.ones((4, 3), order="F"),
    ],
)
def test_any_layout_and_type(data):
    assert verdicts(check_node(make_node("Split", "x", "ab"), [data])) == ["match"]


def test_a_broken_rule_is_a_finding():
    report = check_node(make_node("Split", "x", "abcd", "a: b", num_outputs=4), [X[:5]])
    assert not report
    assert (report.nodes[0].name, codes(report.nodes[0])) == ("a: b", ["negative-last-part"])
    report = check_node(make_node("Split", "x", "ab", split=[2, 4]), [X], opset=13)
    assert (codes(report.nodes[0]), verdicts(report)) == (["sizes-attribute"], ["rejected"])
    assert codes(check_node(make_node("Relu", "x", "y"), [X]).nodes[0]) == ["operator"]


def test_wrong_arguments():
    node = make_node("Split", "xs", "ab")
    with pytest.raises(ValueError, match="expected 2 input values"):
        check_node(node, [X])
    with pytest.raises(TypeError, match="list of arrays"):
        check_node(node, X)
    with pytest.raises(TypeError, match="no element type for dtype datetime64"):
        check_node(node, [np.zeros(2, "M8[s]"), [1, 1]])


def test_threads_get_their_own_answers():
    def sizes(n):
        (node,) = check_node(make_node("Split", "x", "ab"), [np.ones(2 * n)]).nodes
        return node.sizes, node.onnxruntime

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(sizes, range(1, 20))) == [([n, n], "match") for n in range(1, 20)]


def test_a_script_needs_no_main_guard_and_never_loads_onnxruntime(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys, numpy, onnx, onnxsplit\n"
        "node = onnx.helper.make_node('Split', 'x', 'ab')\n"
        "report = onnxsplit.check_node(node, [numpy.ones(4)])\n"
        "print(report.nodes[0].onnxruntime, 'onnxruntime' in sys.modules)\n"
    )
    result = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (result.stdout, result.stderr) == ("match False\n", "")


def test_attributes_with_no_recorded_type():
    node = make_node("Slice", "x", "a", starts=[1], ends=[3])
    for attribute in node.attribute:
        attribute.ClearField("type")
    (entry,) = check_node(node, [X]).nodes
    assert (entry.output_shape, codes(entry)) == ((2,), [])


def test_objects_that_are_not_strings_are_not_blamed_on_onnxruntime():
    with pytest.raises(TypeError, match="only strings, not int"):
        check_node(make_node("Split", "x", "ab"), [np.array(["a", 1], object)])
