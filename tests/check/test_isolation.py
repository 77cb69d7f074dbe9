import operator
import os
import pkgutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import pytest
from check_helpers import count_then_abort

from onnxsplit.isolation import Child, describe_exit
from onnxsplit.runtimes import plain_message


def test_one_process_answers_many_calls_and_survives_errors_and_prints(check_child):
    pid = check_child.call(os.getpid).value
    failed = check_child.call(int, "x")
    assert (failed.status, failed.exception) == ("raised", "ValueError")
    assert check_child.call(sys.exit, 3).exception == "SystemExit"
    assert check_child.call(threading.Lock).status == "raised"  # cannot be pickled
    assert check_child.call(os.write, 1, b"noise").value == 5
    assert check_child.call(os.getpid).value == pid != os.getpid()


def test_a_crash_is_a_value_and_keeps_what_was_sent():
    items = []
    with Child() as child:
        outcome = child.call(count_then_abort, 3, on_message=items.append)
        assert (outcome.status, items) == ("crashed", [0, 1, 2])
        assert child.call(os._exit, 7).message == "exited with status 7"
        assert child.call(operator.add, 1, 2).value == 3


def test_a_hang_is_a_value(check_child):
    outcome = check_child.call(time.sleep, 600, timeout=0.2)
    assert (outcome.status, outcome.message) == ("timeout", "gave no answer within 0.2 s")
    assert check_child.call(operator.add, 1, 2).value == 3


def test_the_working_directory_is_imported_only_on_request(tmp_path, monkeypatch):
    (tmp_path / "pickle.py").write_text("raise SystemExit('imported')")
    (tmp_path / "stray.py").write_text("ANSWER = 42")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", ["", str(tmp_path), *sys.path])
    with Child() as child:
        assert child.call(pkgutil.resolve_name, "stray:ANSWER").exception == "ModuleNotFoundError"
    (tmp_path / "pickle.py").unlink()
    with Child(path=[str(tmp_path)]) as child:
        assert child.call(pkgutil.resolve_name, "stray:ANSWER").value == 42


@pytest.mark.parametrize(("hold_gil", "limit"), [(False, 600), (True, 1)])
def test_a_hung_child_does_not_outlive_its_parent(tmp_path, hold_gil, limit):
    # The parent hands the write end of its stdout on, so the pipe closes when both have ended.
    script = f"""
import subprocess, sys, functools
sys.path.append({str(Path(__file__).parent)!r})
import check_helpers
from onnxsplit.isolation import Child, child as module
module.tempfile.TemporaryFile = lambda: sys.stdout.buffer
child = Child(preload=["check_helpers"])
child.call(check_helpers.touch_and_hang, sys.argv[1], {hold_gil}, timeout={limit})
"""
    file = tmp_path / "started"
    with subprocess.Popen([sys.executable, "-c", script, file], stdout=subprocess.PIPE) as parent:
        while not file.exists() and parent.poll() is None:
            time.sleep(0.01)
        parent.kill()
        parent.communicate(timeout=60)
    assert file.exists()


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), float("inf")])
def test_a_senseless_time_limit_is_refused(timeout):
    with pytest.raises(ValueError, match="timeout must be"):
        Child(timeout)


def test_messages_lose_their_codes_and_source_locations():
    message = (
        "[ONNXRuntimeError] : 1 : FAIL : Non-zero status code returned while running Split node. "
        "Name:'n' Status Message: /src/split.cc:73 onnxruntime::Status f(int) const "
        "n > 0 was false. Bad\nsizes"
    )
    assert plain_message(message) == "Bad sizes"
    assert plain_message("/src/a.h:46 void ort::Check(const std::map<int>&, int) New") == "New"


def test_a_windows_exception_is_named():
    assert describe_exit(3221225477) == "was killed by an access violation (0xC0000005)"


def test_a_kept_argument_is_sent_once_and_again_after_a_crash():
    items = [1, 2, 3]
    with Child() as child:
        assert child.call(list.pop, items, keep_first=True).value == 3
        assert child.call(list.pop, items, keep_first=True).value == 2
        child.call(os.abort)
        assert child.call(list.pop, items, keep_first=True).value == 3


@pytest.mark.parametrize("name", ["ORT_DISABLE_TELEMETRY", "OPENVINO_TELEMETRY_OPTOUT"])
def test_no_runtime_in_the_child_sends_telemetry(name, monkeypatch):
    monkeypatch.delenv(name)
    with Child() as child:
        assert child.call(os.getenv, name).value == "1"


def test_temporary_files_go_with_the_child():
    with Child() as child:
        folder = Path(child.call(tempfile.mkdtemp).value)
        assert folder.is_dir()
    assert not folder.exists()
