"""The command, and what it does to files."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from fix_helpers import assert_outputs, fixed, model_of, nodes_of, numbered, run, split_model
from onnx import TensorProto, helper, numpy_helper

from onnxsplit import fix_model
from onnxsplit.cli import main
from onnxsplit.model import store

WEIGHTS = numbered(700)


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def weighted(scale=1):
    graph = """(float[700] x) => (float[?] y) {
        sum = Add(x, w)
        a, y = Split(sum, sizes) }"""
    model = model_of(11, graph)
    model.graph.initializer.append(numpy_helper.from_array(WEIGHTS * scale, "w"))
    model.graph.initializer.append(numpy_helper.from_array(np.array([600, 100]), "sizes"))
    return model


def save_external(model, path, location):
    onnx.save(model, path, save_as_external_data=True, location=location, size_threshold=0)


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_weighted(path, scale=1):
    assert_outputs(path, [WEIGHTS[600:] * scale], x=np.zeros(700, np.float32))


def test_the_command_as_users_run_it():
    onnx.save(split_model(17, 7, 3, "num_outputs=3"), "in.onnx")
    command = [sys.executable, "-m", "onnxsplit", "fix", "in.onnx", "-o", "oüt [1].onnx"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Split 'cut': num_outputs=3 -> sizes 3, 3, 1 as an input" in done.stdout
    assert done.stdout.splitlines()[-1].startswith("OK: 1 change, 0 warnings; wrote o")
    assert "\x1b" not in done.stdout
    assert not done.stderr
    assert {path.name for path in Path().iterdir()} == {"in.onnx", "oüt [1].onnx"}


def test_a_refusal_writes_nothing_and_names_stay_text(capsys):
    model = split_model(18, 5, 4, "num_outputs=4")
    model.graph.node[0].name = "[bold]\x1b[2J"
    onnx.save(model, "in.onnx")
    Path("out.onnx").write_text("earlier")
    before = snapshot()
    assert main(["fix", "in.onnx", "-o", "out.onnx"]) == 1
    out = capsys.readouterr().out
    assert "Split '[bold]\\x1b[2J'" in out
    assert out.endswith("FAILED: 1 problem; nothing was written\n")
    assert snapshot() == before


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("in.onnx", "input files"),
        ("link.onnx", "input files"),
        ("weights.bin", "input files"),
        ("x.npy", "input files"),
        (".", "regular file"),
        ("missing/out.onnx", "does not exist"),
        ("out.json", "as text"),
        ("out.ort", "its own format"),
        ("\udcff.onnx", "valid UTF-8"),
    ],
)
def test_an_output_that_would_lose_something_is_refused(output, message, capsys):
    save_external(weighted(), "in.onnx", "weights.bin")
    os.link("in.onnx", "link.onnx")
    np.save("x.npy", WEIGHTS)
    before = snapshot()
    assert main(["fix", "in.onnx", "-o", output, "--input", "x=x.npy"]) == 2
    assert message in capsys.readouterr().err
    assert snapshot() == before


def test_external_data_stands_alone_beside_the_output():
    Path("source").mkdir()
    save_external(weighted(), "source/in.onnx", "weights.bin")
    before = snapshot()
    assert main(["fix", "source/in.onnx", "-o", "out.onnx"]) == 0
    assert before.items() <= snapshot().items()
    shutil.rmtree("source")
    assert {path.name for path in Path().iterdir()} == {"out.onnx", "out.onnx.data"}
    onnx.checker.check_model("out.onnx", full_check=True)
    assert_weighted("out.onnx")


def test_no_data_file_is_ever_overwritten():
    save_external(weighted(), "in.onnx", "out.onnx.data")
    save_external(weighted(2), "other.onnx", "other.bin")
    before = snapshot()
    for _ in range(2):
        assert main(["fix", "in.onnx", "-o", "out.onnx"]) == 0
    assert set(snapshot()) - set(before) == {Path("out.onnx"), Path("out.onnx.1.data")}
    Path("out.onnx").rename("kept.onnx")
    assert main(["fix", "other.onnx", "-o", "out.onnx"]) == 0
    assert before.items() <= snapshot().items()
    assert_weighted("kept.onnx")
    assert_weighted("out.onnx", 2)


def test_a_failed_write_leaves_the_old_output_whole(monkeypatch, capsys):
    save_external(weighted(), "in.onnx", "weights.bin")
    Path("out.onnx").write_text("earlier")
    before = snapshot()

    def fill_the_disk(path, location):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(store, "_point_to", fill_the_disk)
    assert main(["fix", "in.onnx", "-o", "out.onnx"]) == 2
    assert "No space left" in capsys.readouterr().err
    assert snapshot() == before


def test_a_replaced_output_keeps_its_permissions():
    onnx.save(weighted(), "in.onnx")
    Path("out.onnx").touch(0o600)
    mode = Path("out.onnx").stat().st_mode
    assert main(["fix", "in.onnx", "-o", "out.onnx"]) == 0
    assert Path("out.onnx").stat().st_mode == mode


def test_fix_model_loads_the_weights_of_a_path():
    save_external(weighted(), "in.onnx", "weights.bin")
    model, _ = fix_model(Path("in.onnx"))
    Path("weights.bin").unlink()
    assert_weighted(model)


def test_a_model_too_large_for_one_file_is_verified_through_external_data(monkeypatch):
    monkeypatch.setattr(store, "_INLINE_LIMIT", 100)
    result = fixed(weighted())
    assert result.verified[-1].endswith("in onnxruntime with optimisations on and off")
    assert_weighted(result.model)


@pytest.mark.parametrize("options", [{}, {"to_slice": True}, {"opset": 12}])
def test_names_metadata_and_other_nodes_are_kept(options):
    model = weighted()
    model.doc_string, model.producer_name, model.model_version = "doc", "maker", 7
    model.graph.doc_string = "graph doc"
    model.graph.initializer.append(numpy_helper.from_array(np.ones(2), "unused"))
    model.graph.value_info.append(helper.make_tensor_value_info("sum", TensorProto.FLOAT, [700]))
    for owner in (model, model.graph, *model.graph.node):
        owner.metadata_props.add(key="origin", value="test")
    for node in model.graph.node:
        node.name, node.doc_string = f"my {node.op_type}", "node doc"
    result, _ = fixed(model, **options)
    heir = next(node for node in nodes_of(result) if node.name == "my Split")
    assert (heir.doc_string, heir.metadata_props[0].value) == ("node doc", "test")
    assert result.graph.node[0] == model.graph.node[0]
    del model.graph.initializer[1]
    for kept in (model, result):
        kept.graph.ClearField("node")
        kept.ClearField("opset_import")
    assert result == model


@pytest.mark.slow
def test_a_model_over_2_gib():
    count = 2**28 + 2**20
    graph = """(int64[7] i) => (float[?] y) {
        p = Gather(u, i)  q = Gather(v, i)  sum = Add(p, q)
        a, y = Split <num_outputs=2> (sum) }"""
    model = model_of(18, graph)
    with Path("weights.bin").open("wb") as file:
        for number, name in enumerate("uv", 1):
            tensor = model.graph.initializer.add(name=name, dims=[count], data_type=1)
            tensor.data_location = TensorProto.EXTERNAL
            fields = {"location": "weights.bin", "offset": file.tell(), "length": count * 4}
            for key, value in fields.items():
                tensor.external_data.add(key=key, value=str(value))
            file.seek(count * 4 * number - 4)
            file.write(np.float32(number).tobytes())
    onnx.save(model, "in.onnx")
    assert main(["fix", "in.onnx", "-o", "out.onnx", "--opset", "13"]) == 0
    assert run("out.onnx", i=np.full(7, count - 1))[0].tolist() == [3, 3, 3]
    result = fix_model(onnx.load("in.onnx"))
    assert "same outputs" in result.verified[-1]
    assert len(result.model.graph.initializer[1].raw_data) == count * 4


def test_training_graphs_keep_their_external_data_and_the_constants_they_read():
    Path("source").mkdir()
    Path("source/state.bin").write_bytes(WEIGHTS.tobytes())
    model = weighted()
    algorithm = model.training_info.add().algorithm
    algorithm.node.append(helper.make_node("Identity", ["sizes"], ["copy"]))
    state = algorithm.initializer.add(name="state", dims=[700], data_type=TensorProto.FLOAT)
    state.data_location = TensorProto.EXTERNAL
    state.external_data.add(key="location", value="state.bin")
    Path("source/in.onnx").write_bytes(model.SerializeToString())
    assert main(["fix", "source/in.onnx", "-o", "out.onnx"]) == 0
    shutil.rmtree("source")
    result = onnx.load("out.onnx", load_external_data=False)
    (state,) = result.training_info[0].algorithm.initializer
    np.testing.assert_array_equal(numpy_helper.to_array(state, "."), WEIGHTS)
    assert [tensor.name for tensor in result.graph.initializer] == ["w", "sizes"]
