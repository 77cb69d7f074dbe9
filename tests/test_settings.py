"""Importing, the settings and the environment variables."""

import pytest
from oracle import run_python

import onnxsplit

PRINT_THREADS = "import onnxsplit; print(onnxsplit.get_num_threads())"


def test_import_is_light_and_shadows_nothing():
    code = """
import builtins, sys
from onnxsplit import *
assert slice is builtins.slice and split([1, 2])[1] == 2
print(sorted({"onnx", "onnxruntime", "rich"} & set(sys.modules)))
"""
    assert run_python(code) == "[]"


def test_lazy_names():
    assert all(getattr(onnxsplit, name) for name in ("backend", "check_model", "fix_model"))
    assert "check_node" in dir(onnxsplit)
    assert not hasattr(onnxsplit, "concat")


def test_importing_again_shares_the_process_state():
    code = """
import sys, onnxsplit as first
del sys.modules["onnxsplit"], sys.modules["onnxsplit._core"]
first.set_num_threads(7)
import onnxsplit as second
print(second.get_num_threads(), second.SplitError is first.SplitError)
"""
    assert run_python(code) == "7 True"


def test_thread_count(capsys):
    onnxsplit.set_num_threads(3)
    onnxsplit.show_config()
    shown = capsys.readouterr().out
    assert "threads: 3" in shown
    assert f"instruction set: {onnxsplit.get_config()['isa']}" in shown
    onnxsplit.set_num_threads(10**30)
    assert onnxsplit.get_num_threads() == 256
    with pytest.raises(ValueError, match="at least 1"):
        onnxsplit.set_num_threads(0)
    with pytest.raises(TypeError):
        onnxsplit.set_num_threads(2.0)


def test_thread_count_from_the_environment():
    assert run_python(PRINT_THREADS, ONNXSPLIT_NUM_THREADS="5", OMP_NUM_THREADS="3") == "5"
    assert run_python(PRINT_THREADS, OMP_NUM_THREADS="3,1") == "3"
    warned = run_python(PRINT_THREADS, ONNXSPLIT_NUM_THREADS="many", OMP_NUM_THREADS="3")
    assert "ONNXSPLIT_NUM_THREADS=many is not a positive integer; using 3" in warned


def test_an_unknown_instruction_set_is_warned_about():
    assert "ONNXSPLIT_ISA=sse9 is not one of" in run_python(PRINT_THREADS, ONNXSPLIT_ISA="sse9")
