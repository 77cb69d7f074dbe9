"""`--command`: any program as a runtime."""

import ast
import shlex
import sys
import tempfile
import time

import ml_dtypes
import numpy as np
import onnx
import pytest
from runner_program import runner_command

from onnxsplit.conform import all_cases
from onnxsplit.model import TensorType, build_model
from onnxsplit.runtimes import open_target
from onnxsplit.runtimes.command import CommandRuntime

X = np.arange(6, dtype=np.float32).reshape(2, 3)


def identities(feeds):
    types = {name: TensorType.of_array(value) for name, value in feeds.items()}
    nodes = [onnx.helper.make_node("Identity", [name], [f"{name}_out"]) for name in feeds]
    return build_model(nodes, types, {f"{name}_out": kind for name, kind in types.items()}, 13)


MODEL = identities({"x": X})


def session(arguments, model=MODEL):
    return CommandRuntime.parse(runner_command(arguments)).load(model)


def run_in_child(arguments, timeout=30):
    with open_target("command", timeout, command=runner_command(arguments)) as target:
        return target.run(MODEL, [{"x": X}])[0]


@pytest.mark.parametrize("suffix", [".npy", ".pb"])
def test_values_travel_in_the_order_of_the_graph(suffix):
    feeds = {
        "z": X.T,
        "scalar": np.array(2**63 - 1),
        "half": X.astype(ml_dtypes.bfloat16),
        "text": np.array(["é", ""], object),
        "empty": X[:0],
    }
    run = session(f"echo {suffix} {{model}} {{inputs}} {{outputs}}", identities(feeds))
    for actual, expected in zip(run(dict(sorted(feeds.items()))), feeds.values(), strict=True):
        assert (actual.shape, actual.tolist()) == (expected.shape, expected.tolist())
        assert actual.dtype == expected.dtype or actual.dtype.kind == "U"


def test_a_sequence_comes_back_as_a_pb_file():
    case = all_cases("splittosequence_11_shorter_last_part_9_by_4")[0]
    (parts,) = session("run {model} {inputs} {outputs}", case.model)(case.feeds)
    assert [part.tolist() for part in parts] == [[0, 1, 2, 3], [4, 5, 6, 7], [8]]


def test_a_rust_program_is_asked_for_no_backtrace(monkeypatch):
    monkeypatch.setenv("RUST_BACKTRACE", "1")
    code = "import os, sys; sys.exit('backtrace=' + os.environ['RUST_BACKTRACE'])"
    with pytest.raises(RuntimeError, match="backtrace=0"):
        CommandRuntime((sys.executable, "-c", code, "{model}")).load(MODEL)


def test_the_line_is_split_once_and_no_shell_reads_it(tmp_path, monkeypatch):
    scratch, log = tmp_path / "it's {outputs} $HOME; here", tmp_path / "log"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    run = session(f"record {shlex.quote(str(log))} --in={{model}} 'a b' $HOME * > #1 {{x}}")
    assert run({"x": X}) is run({"x": -X}) is None
    (line,) = log.read_text().splitlines()  # No data reaches it, so it is called once.
    model, *rest = ast.literal_eval(line)
    assert model.startswith(f"--in={scratch}")
    assert model.endswith(".onnx")
    assert rest == ["a b", "$HOME", "*", ">", "#1", "{x}"]
    assert not list(scratch.iterdir())


def test_a_backslash_separates_folders_on_windows(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda program: program)
    monkeypatch.setattr(sys, "platform", "win32")
    words = CommandRuntime.parse(r'"C:\Program Files\run.exe" \\host\w {outputs}\a {model}').words
    assert words == (r"C:\Program Files\run.exe", r"\\host\w", r"{outputs}\a", "{model}")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "needs {model}"),
        (runner_command("run {inputs}"), "needs {model}"),
        ("runner '{model}", "No closing quotation"),
        ("no-such-program {model}", "'no-such-program' is not a program"),
    ],
)
def test_a_malformed_command_is_bad_usage(line, message):
    with pytest.raises(ValueError, match=message), open_target("command", 5, command=line):
        pass


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("write other.npy '' {model} {outputs}", "wrote neither output_0.npy nor output_0.pb"),
        ("write output_0.npy junk {model} {outputs}", "output_0.npy cannot be read"),
        ("write output_0.pb junk {model} {outputs}", "output_0.pb cannot be read"),
    ],
)
def test_missing_or_broken_outputs_are_named(arguments, message):
    with pytest.raises(RuntimeError, match=message):
        session(arguments)({"x": X})


def test_a_status_is_a_refusal_with_the_end_of_what_it_printed():
    result = run_in_child(f"exit 3 {'chatter ' * 900} {{model}} convert.cc:12 lacks Split")
    assert result.status == "rejected"
    assert result.detail.startswith("it exited with status 3: ...")
    assert result.detail.endswith("chatter {model} convert.cc:12 lacks Split")


def test_success_without_outputs_compares_nothing():
    judgement = run_in_child("exit 0 {model} {inputs}").judge([X])
    assert judgement.verdict == "loaded"
    assert "no values were compared" in judgement.detail


def test_a_signal_is_a_crash():
    result = run_in_child("fault {model}")
    assert result.status == "crashed"
    assert result.detail.startswith("it was killed by")


@pytest.mark.parametrize(("seconds", "timeout", "status"), [(0, 30, "loaded"), (600, 4, "crashed")])
def test_no_process_is_left_behind(seconds, timeout, status, tmp_path):
    pulse = tmp_path / "pulse"
    result = run_in_child(f"spawn {shlex.quote(str(pulse))} {seconds} {{model}}", timeout)
    assert result.status == status
    time.sleep(0.2)
    last = pulse.read_text()
    time.sleep(0.5)
    assert pulse.read_text() == last
