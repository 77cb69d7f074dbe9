import json
import os
import re
import subprocess
import sys

import numpy as np
import onnx
import pytest
from check_helpers import model_of

from onnxsplit.cli import main

MODEL = """g (float[batch, 6] x) => () <int64[2] s = {1, 1}> {
    [fine] a, b = Split<axis = 1, num_outputs = 2>(x)
    [frozen] c, d = Split(x, s)
    e = Slice(x, s, s) }"""


@pytest.fixture
def path(tmp_path):
    onnx.save(model_of(MODEL), tmp_path / "m.onnx")
    return str(tmp_path / "m.onnx")


def test_warnings_come_first_and_leave_the_status_at_0(path, capsys):
    assert main(["check", path]) == 0
    out, err = capsys.readouterr()
    assert out.index("batch=2 (implied") < out.index("'frozen'") < out.index("'fine'")
    assert "Slice (output 'e')" in out
    assert "opset 18, float[batch=2, 6], axis 1 -> 3, 3" in out
    assert out.endswith("\nOK: 3 nodes, 0 errors, 1 warning; onnxruntime: 3 match\n")
    assert ("\x1b" in out, err) == (False, "")


def test_json_with_an_input_file(path, tmp_path, capsys):
    np.save(tmp_path / "x=.npy", np.ones((3, 6), "f"))
    assert main(["check", path, "--json", "--input", f"x={tmp_path / 'x=.npy'}"]) == 1
    report = json.loads(capsys.readouterr().out)
    assert report["dims"] == {"batch": {"value": 3, "source": "input"}}
    assert [(n["name"], n["op_type"], n["onnxruntime"]) for n in report["nodes"]] == [
        ("fine", "Split", "match"),
        ("frozen", "Split", "rejected"),
        ("", "Slice", "match"),
    ]
    finding = report["nodes"][1]["findings"][0]
    assert (finding["severity"], finding["code"]) == ("error", "sizes-sum")


def test_unreadable_files_get_one_line_and_status_2(path, tmp_path, capsys):
    np.save(tmp_path / "pickle.npy", np.array([{}]))
    for arguments, cause in [
        ([str(tmp_path / "new\nline")], r"new\nline: "),
        ([path, "--input", f"x={path}"], "m.onnx: not a complete .npy file"),
        ([path, "--input", f"x={tmp_path / 'pickle.npy'}"], "pickle.npy: not a complete"),
        ([path, "--dim", "n=1"], "no dimension 'n'"),
    ]:
        assert main(["check", *arguments]) == 2
        out, err = capsys.readouterr()
        assert (out, err.count("\n"), cause in err) == ("", 1, True)


@pytest.mark.parametrize("option", ["--dim=batch", "--dim=n=-1", "--input=x", "--timeout=0"])
def test_bad_usage(path, option, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["check", path, option])
    assert "expected" in capsys.readouterr().err


@pytest.mark.parametrize("arguments", [["--help"], ["check", "--help"]])
def test_help_has_examples(arguments, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(arguments)
    assert "examples:\n  onnxsplit check model.onnx" in capsys.readouterr().out


def test_names_stay_text_in_any_encoding(tmp_path):
    model = model_of(MODEL)
    model.graph.node[0].name = "[red]:smile:\x1b[2J\n分[/x]"
    onnx.save(model, tmp_path / "m.onnx")
    command = [sys.executable, "-m", "onnxsplit", "check", tmp_path / "m.onnx"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    result = subprocess.run(command, capture_output=True, text=True, env=environment, check=True)
    assert r"Split '[red]:smile:\x1b[2J\n\u5206[/x]'" in result.stdout


def test_a_long_list_of_healthy_nodes_is_cut_unless_asked_for(tmp_path, capsys):
    nodes = " ".join(f"a{i}, b{i} = Split(x)" for i in range(30))
    onnx.save(model_of(f"g (float[4] x) => () {{ {nodes} }}", 13), tmp_path / "m.onnx")
    main(["check", str(tmp_path / "m.onnx")])
    assert "... and 18 more" in capsys.readouterr().out
    main(["check", str(tmp_path / "m.onnx"), "--all"])
    assert capsys.readouterr().out.count("Split (output") == 30


def test_a_terminal_gets_colour_and_lines_that_fit(tmp_path, capsys, monkeypatch):
    model = model_of(MODEL)
    model.graph.node[0].name = "/layer" * 20 + "/fine"
    onnx.save(model, tmp_path / "m.onnx")
    monkeypatch.delenv("NO_COLOR", raising=False)
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": "90"}.items():
        monkeypatch.setenv(name, value)
    main(["check", str(tmp_path / "m.onnx")])
    plain, colours = re.subn(r"\x1b\[[0-9;]*m", "", capsys.readouterr().out)
    assert colours > 0
    assert max(map(len, plain.splitlines())) <= 90
    assert re.search(r"\n\nmatch  Split '\.\.\.\S+/fine'  opset 18", plain)
