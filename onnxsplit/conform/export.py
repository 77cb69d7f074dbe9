"""Write cases in the layout of ONNX's own test data, for runtimes in other languages."""

import json
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ..model import InputError
from ..runtimes.value_files import write_pb
from .case import Case

MANIFEST = "manifest.json"


def export_cases(cases: Sequence[Case], directory: str | os.PathLike[str]) -> None:
    """Write a folder for each case and, last, the manifest.

    Raises `ValueError` unless the directory is new or empty, and can be written.
    """
    target = Path(directory)
    try:
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise InputError(f"{target}: it exists and is not an empty folder; choose another")
        target.mkdir(parents=True, exist_ok=True)
        # A full disk or an interrupt then leaves no half of a suite.
        with tempfile.TemporaryDirectory(prefix=".onnxsplit-", dir=target) as scratch:
            for case in cases:
                _write_case(case, Path(scratch, case.folder))
            manifest = {"cases": [case.describe() | {"path": case.folder} for case in cases]}
            Path(scratch, MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
            for name in (*(case.folder for case in cases), MANIFEST):
                Path(scratch, name).rename(target / name)
    except OSError as error:
        raise InputError(f"{target}: cannot write: {error.strerror}") from None


def _write_case(case: Case, folder: Path) -> None:
    data = folder / "test_data_set_0"
    data.mkdir(parents=True)
    (folder / "model.onnx").write_bytes(case.model.SerializeToString())
    graph = case.model.graph
    for kind, infos, values in (
        ("input", graph.input, case.inputs),
        ("output", graph.output, case.outputs or ()),
    ):
        for index, value in enumerate(values):
            write_pb(data / f"{kind}_{index}.pb", value, infos[index].name)
