"""Signals, and a standard output that takes nothing."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import onnx
import pytest
from fix_helpers import split_model

from onnxsplit.cli import main

FIX = [sys.executable, "-m", "onnxsplit", "fix", "in.onnx", "-o", "out.onnx"]
CHECK = [*FIX[:3], "check", "in.onnx"]


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(split_model(18, 7, 3, "num_outputs=3"), "in.onnx")


def names():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT"])
def test_a_signal_leaves_nothing_behind(name, tmp_path_factory):
    number, scratch = signal.Signals[name], tmp_path_factory.mktemp("scratch")
    hang = (
        f'{sys.executable} -c \'import sys, time; open("started", "w"); time.sleep(60)\' {{model}}'
    )
    with subprocess.Popen(
        [*FIX, "--command", hang],
        env=os.environ | {"TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # a shell may have it ignored
    ) as process:
        while "started" not in names() and process.poll() is None:
            time.sleep(0.02)
        assert any(name.startswith(".onnxsplit-") for name in names())
        process.send_signal(number)
        assert process.communicate(timeout=30)[1] == b""
    assert process.returncode == 128 + number
    assert (names(), list(scratch.iterdir())) == (["in.onnx", "started"], [])


@pytest.mark.parametrize("command", [FIX, CHECK], ids=["fix", "check"])
def test_a_closed_pipe_leaves_the_status_alone(command):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.posix
@pytest.mark.parametrize(("redirect", "cause"), [(">/dev/full", "No space"), (">&-", "closed")])
@pytest.mark.parametrize(("command", "status"), [(FIX, 0), (CHECK, 2)], ids=["fix", "check"])
def test_an_output_that_takes_nothing_gets_one_line(redirect, cause, command, status):
    shell = ["sh", "-c", f'"$@" {redirect}', "sh", *command]
    done = subprocess.run(shell, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n"), cause in done.stderr) == (status, 1, True)
    assert ("out.onnx" in names()) == (status == 0)


def test_json_for_a_repair_and_for_a_refusal(capsys):
    assert main([*FIX[3:], "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["changes"] == ["Split 'cut': num_outputs=3 -> sizes 3, 3, 1 as an input"]
    assert (report["ok"], report["problems"], report["files"]) == (True, [], ["out.onnx"])
    onnx.save(split_model(18, 5, 4, "num_outputs=4"), "in.onnx")
    assert main([*FIX[3:], "--json"]) == 1
    refusal = json.loads(capsys.readouterr().out)
    assert (refusal["ok"], len(refusal["problems"]), refusal.keys()) == (False, 1, report.keys())


def test_help_loads_no_onnx():
    script = (
        "import sys, onnxsplit.cli as c; c._parser().format_help(); print('onnx' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
