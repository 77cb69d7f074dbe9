"""Check several files and folders with one child process."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..isolation import Child
from ..model import Array, InputError, Progress, is_model_name, load_model, quoted
from ..runtimes import Target
from ..samples import choose_lengths
from .codes import checked_codes
from .model import check_loaded
from .report import Report


@dataclass(frozen=True)
class Unreadable:
    """A file that could not be checked. `error` names it and the cause."""

    model: str
    error: str
    status = 2

    def to_dict(self) -> dict[str, Any]:
        return {"model": self.model, "ok": False, "status": self.status, "error": self.error}


def check_files(
    paths: Sequence[Path],
    child: Child,
    targets: Sequence[Target],
    inputs: Mapping[str, Array],
    dims: Mapping[str, int],
    strict: bool,
    ignore: Iterable[str],
    progress: Progress,
) -> list[Report | Unreadable]:
    """One result for each model. Of several, each takes the inputs and dimensions that it has."""
    codes, results = checked_codes(ignore), list[Report | Unreadable]()
    found, unused = list(dict.fromkeys(_models(paths))), {*inputs, *dims}
    for done, path in enumerate(found):
        if isinstance(path, Unreadable):
            results.append(path)
            continue
        progress(str(path), done, len(found))
        try:
            model = load_model(path)
            names = {value.name for value in model.proto.graph.input}
            names.update(choose_lengths(model.proto.graph, {}, None))
            names |= unused if len(found) == 1 else set()
            unused -= names
            own = (
                {k: v for k, v in inputs.items() if k in names},
                {k: v for k, v in dims.items() if k in names},
            )
            stages = progress if len(found) == 1 else lambda *_: None
            results.append(report := check_loaded(model, child, *own, targets, stages))
            report.strict, report.ignored = strict, codes
        except InputError as error:
            is_named = len(found) == 1 or path.name in str(error)
            results.append(Unreadable(str(path), str(error) if is_named else f"{path}: {error}"))
    if unused and not any(isinstance(result, Unreadable) for result in results):
        raise InputError(f"no model has an input or dimension called {quoted(sorted(unused))}")
    return results


def _models(paths: Sequence[Path]) -> Iterator[Path | Unreadable]:
    """Hidden folders are left out: a .venv holds onnx's own test models."""
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        found: list[Path | Unreadable] = []
        errors: list[OSError] = []
        for folder, folders, files in os.walk(path, onerror=errors.append):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            found += [Path(folder, name) for name in sorted(files) if is_model_name(Path(name))]
        found += [Unreadable(e.filename, f"{e.filename}: {e.strerror}") for e in errors]
        yield from found or [Unreadable(str(path), f"{path}: the folder holds no ONNX model")]
