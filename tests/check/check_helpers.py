"""Models for the checker's tests, and functions that those tests call in a child process."""

import ctypes
import os
import time
from pathlib import Path

import onnx

from onnxsplit.isolation import send

IMPORTS = '"": {opset}, "local": 1, "custom": 1'


def model_of(text, opset=18):
    """Parse a graph and its functions. `FUNCTION` stands for a function's header."""
    imports = f"opset_import: [{IMPORTS.format(opset=opset)}]"
    text = text.replace("FUNCTION", f'<domain: "local", {imports}>')
    return onnx.parser.parse_model(f"<ir_version: 9, {imports}> {text}")


def codes(node, severity=None):
    """The codes of a node's findings, less those that depend on onnxruntime's bugs."""
    return [
        finding.code
        for finding in node.findings
        if severity in (None, finding.severity) and not finding.code.startswith("onnxruntime-")
    ]


def verdicts(report):
    return [node.onnxruntime for node in report.nodes]


def count_then_abort(count):
    for number in range(count):
        send(number)
    os.abort()


def touch_and_hang(file, hold_gil):
    Path(file).touch()
    if hold_gil:
        ctypes.pythonapi.PyThread_allocate_lock.restype = ctypes.c_void_p
        lock = ctypes.c_void_p(ctypes.pythonapi.PyThread_allocate_lock())
        for _ in range(2):
            ctypes.pythonapi.PyThread_acquire_lock(lock, 1)
    time.sleep(600)
