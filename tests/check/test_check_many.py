"""Several files and folders, and the options that decide the status."""

import json
from pathlib import Path

import onnx
import pytest
from check_helpers import model_of

from onnxsplit.cli import main

MODELS = {
    "good.onnx": "g (float[n] x) => () { a, b = Split<num_outputs = 2>(x) }",
    "sub/WARNS.ONNX": "g (float[7] x) => () { a, b = Split<num_outputs = 2>(x) }",
    "sub/hidden.onnx": "g (float[7] x) => () { y = custom.Op(x)  a = Split<num_outputs = 1>(y) }",
    "sub/wrong.onnx": "g (float[5] x) => () { a, b, c, d = Split<num_outputs = 4>(x) }",
    ".venv/wrong.onnx": "g (float[5] x) => () { a = Split(x) }",
}


@pytest.fixture(autouse=True)
def _models(tmp_path, monkeypatch, share_child):
    monkeypatch.chdir(tmp_path)
    for name, text in MODELS.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(model_of(text).SerializeToString())
    Path("broken.onnx").write_text("words")
    Path("config.json").write_text("{}")


def test_a_folder_gets_one_summary_and_an_unreadable_file_stops_nothing(capsys):
    assert main(["check", "."]) == 2
    out, err = capsys.readouterr()
    assert err == "onnxsplit: broken.onnx: not an ONNX model\n"
    assert out.startswith("good.onnx: OK: 1 node")
    assert out.endswith("FAILED: 5 models; 1 unreadable, 1 failed, 1 incomplete, 2 ok\n")


def test_json_has_one_object_a_line(capsys):
    assert main(["check", "sub", "absent.onnx", "--json"]) == 2
    reports = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert [(Path(r["model"]).name, r["ok"], r["status"]) for r in reports] == [
        ("WARNS.ONNX", True, 0),
        ("hidden.onnx", False, 3),
        ("wrong.onnx", False, 1),
        ("absent.onnx", False, 2),
    ]


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("sub", 1),
        ("sub --ignore negative-last-part", 3),
        ("sub --ignore negative-last-part --ignore skipped", 0),
        ("good.onnx sub/hidden.onnx", 3),
        ("good.onnx --strict", 0),
        ("sub/WARNS.ONNX --strict", 1),
        ("sub/WARNS.ONNX --strict --ignore uneven-parts", 0),
        ("good.onnx sub/WARNS.ONNX --dim n=4", 0),
        ("good.onnx sub/WARNS.ONNX --dim m=4", 2),
    ],
)
def test_the_status(arguments, status):
    assert main(["check", *arguments.split()]) == status


def test_an_unknown_code_and_an_empty_folder_are_bad_usage(capsys):
    assert main(["check", "good.onnx", "--ignore", "frozen-size"]) == 2
    assert "did you mean 'frozen-sizes'?" in capsys.readouterr().err
    Path("empty").mkdir()
    assert main(["check", "empty"]) == 2
    assert "holds no ONNX model" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["M.ONNXTXT", "m.onnxtxt", "m.JSON"])
@pytest.mark.parametrize("start", ["", "\ufeff"])
def test_text_formats_in_any_letter_case(name, start):
    text_format = onnx.serialization.registry.get_format_from_file_extension(
        Path(name).suffix.lower()
    )
    text = onnx.serialization.registry.get(text_format).serialize_proto(
        model_of(MODELS["good.onnx"])
    )
    Path(name).write_text(start + text.decode(), "utf-8", newline="\r\n")
    assert main(["check", name]) == 0


def test_a_binary_model_under_a_text_name():
    assert main(["check", str(Path("good.onnx").rename("good.json"))]) == 0
