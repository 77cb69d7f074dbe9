from contextlib import nullcontext

import pytest
from check_helpers import model_of

from onnxsplit.check import check_loaded
from onnxsplit.cli import check as check_command
from onnxsplit.isolation import Child
from onnxsplit.model import load_model

# Takes onnxruntime's place, and runs `sabotage(feeds, outputs)` after each run of the real one.
SABOTEUR = """
import os, sys, time
sys.path.remove(os.path.dirname(__file__))
del sys.modules["onnxruntime"]
import onnxruntime

def run(self, names, feeds, real=onnxruntime.InferenceSession.run):
    outputs = real(self, names, feeds)
    shape = feeds["x0"].shape
    {sabotage}
    return outputs

onnxruntime.InferenceSession.run = run
"""


@pytest.fixture(scope="session")
def check_child():
    with Child() as child:
        yield child


@pytest.fixture
def check(check_child):
    """`check_model` on a model's text, in a shared child, which saves most of the time."""

    def check(model, opset=18, inputs=None, dims=None):
        model = model_of(model, opset) if isinstance(model, str) else model
        return check_loaded(load_model(model), check_child, inputs, dims)

    return check


@pytest.fixture
def replace_onnxruntime(tmp_path, monkeypatch):
    """Have new children import a module with this source, or a sabotaged onnxruntime."""

    def replace(source=None, sabotage=None):
        folder = tmp_path / "runtime"
        folder.mkdir()
        (folder / "onnxruntime.py").write_text(source or SABOTEUR.format(sabotage=sabotage))
        monkeypatch.syspath_prepend(folder)

    return replace


@pytest.fixture
def share_child(check_child, monkeypatch):
    """Have the command use the shared child."""
    monkeypatch.setattr(check_command, "started_child", lambda *_: nullcontext(check_child))
