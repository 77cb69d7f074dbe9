"""The cases themselves, and their export."""

import json

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from onnxsplit import SplitError, backend
from onnxsplit.cli import main
from onnxsplit.conform import all_cases, export, export_cases

CASES = all_cases()
VALID = [case for case in CASES if case.outputs is not None]


def test_there_are_enough_cases_with_distinct_names():
    assert len({case.name for case in CASES}) == len(CASES)
    assert len(VALID) >= 300
    assert len(CASES) - len(VALID) >= 100


@pytest.mark.parametrize(
    ("op_type", "first"), [("Split", 1), ("SplitToSequence", 11), ("Slice", 1)]
)
def test_every_opset_and_element_type_is_covered(op_type, first):
    cases = [case for case in VALID if case.op_type == op_type]
    assert {c.opset for c in cases} == set(range(first, onnx.defs.onnx_opset_version() + 1))
    covered = {case.model.graph.input[0].type.tensor_type.elem_type for case in cases}
    names = {f"tensor({onnx.TensorProto.DataType.Name(code).lower()})" for code in covered}
    assert names == set(onnx.defs.get_schema(op_type).inputs[0].types)


def test_valid_cases_are_valid_onnx():
    for case in VALID:
        onnx.checker.check_model(case.model)


def test_no_case_rests_on_what_the_spec_does_not_decide():
    for case in CASES:
        node, rank = case.model.graph.node[0], case.inputs[0].ndim
        values = case.feeds | {
            t.name: numpy_helper.to_array(t) for t in case.model.graph.initializer
        }
        values |= {a.name: np.array(a.ints) for a in node.attribute if a.ints}
        if "axes" in values:
            assert len({axis % rank for axis in values["axes"]}) == len(values["axes"]), case.name
        elif case.op_type == "Slice" and case.opset >= 10:
            assert values["starts"].size >= rank, case.name
        elif case.op_type == "SplitToSequence" and np.ndim(values.get("split")) == 1:
            assert values["split"].all(), case.name


def test_every_fed_case_has_a_constant_twin():
    names = {case.name for case in CASES if not case.is_fed}
    assert {f"{case.name}_constant" for case in CASES if case.is_fed} <= names


def test_the_suite_is_the_same_each_time():
    assert [case.model for case in all_cases()] == [case.model for case in CASES]


def _read(path, is_sequence):
    if is_sequence:
        return numpy_helper.to_list(onnx.SequenceProto.FromString(path.read_bytes()))
    return numpy_helper.to_array(onnx.load_tensor(path))


def _as_lists(value):
    if isinstance(value, list | tuple):
        return [_as_lists(item) for item in value]
    content = value.tolist() if value.dtype == object else np.asarray(value).tobytes()
    return [value.shape, value.dtype, content]


def test_exported_files_are_enough_to_test_a_runtime(tmp_path, capsys):
    assert main(["conform", "--export", str(tmp_path / "new" / "cases")]) == 0
    assert f"wrote {len(CASES)} cases" in capsys.readouterr().out
    root = tmp_path / "new" / "cases"
    entries = json.loads((root / "manifest.json").read_text())["cases"]
    assert {p.name for p in root.iterdir()} == {"manifest.json", *(e["path"] for e in entries)}
    assert len(entries) == len(CASES)
    for entry in entries:
        model = onnx.load(root / entry["path"] / "model.onnx")
        data = root / entry["path"] / "test_data_set_0"
        inputs = [_read(data / f"input_{i}.pb", False) for i in range(len(model.graph.input))]
        if entry["must_reject"]:
            assert not list(data.glob("output_*"))
            with pytest.raises(SplitError):
                backend.run_model(model, inputs)
        else:
            expected = [
                _read(data / f"output_{i}.pb", output.type.HasField("sequence_type"))
                for i, output in enumerate(model.graph.output)
            ]
            assert _as_lists(backend.run_model(model, inputs)) == _as_lists(expected), entry


def test_export_takes_an_empty_folder_and_leaves_a_used_one_alone(tmp_path, capsys):
    arguments = ["conform", "--export", str(tmp_path), "--match", "split_18_empty_last_part"]
    assert main([*arguments, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["total"] == 6
    (tmp_path / "manifest.json").write_text("mine")
    assert main(arguments) == 2
    assert "not an empty folder" in capsys.readouterr().err
    assert (tmp_path / "manifest.json").read_text() == "mine"


def test_a_failed_export_leaves_no_cases(tmp_path, monkeypatch):
    write = export._write_case

    def fill_the_disk(case, folder):
        if case is CASES[2]:
            raise OSError(28, "No space left on device")
        write(case, folder)

    monkeypatch.setattr(export, "_write_case", fill_the_disk)
    with pytest.raises(ValueError, match="No space left"):
        export_cases(CASES, tmp_path)
    assert not list(tmp_path.iterdir())
