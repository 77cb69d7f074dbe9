"""Check, rewrite, verify, and only then hand back or write."""

import operator
import os
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from numpy.typing import ArrayLike
from onnx import ModelProto, defs

from ..check import Report, check_loaded
from ..child import DEFAULT_TIMEOUT, Child
from ..model import InputError, LoadedModel, Progress, given_inputs, load_model, no_progress, placed
from ..operators import model_opsets
from .protos import copy_of
from .result import FixError, FixReport, FixResult
from .rewrite import Rewriter
from .store import Store, check_output, files_of, load_external_data
from .verify import Verifier

# The errors of `check` that a rewrite may cure. If it does not, it or onnx's checker says so.
_CURABLE = {
    "bounds-attribute",
    "bounds-input",
    "data-type",
    "index-type",
    "no-sizes",
    "num-outputs-attribute",
    "opset",
    "sizes-and-num-outputs",
    "sizes-attribute",
    "sizes-input",
}
_UNEVEN = {"uneven-parts", "empty-last-part"}
_LEFT_ALONE = {"frozen-sizes", "slice-bounds"}


@dataclass(frozen=True)
class Options:
    """The arguments of `fix_model`."""

    to_slice: bool = False
    opset: int | None = None
    inputs: Mapping[str, ArrayLike] | None = None
    dims: Mapping[str, int] | None = None
    timeout: float = DEFAULT_TIMEOUT
    progress: Progress = no_progress


def fix_model(
    model: ModelProto | str | os.PathLike[str],
    *,
    to_slice: bool = False,
    opset: int | None = None,
    inputs: Mapping[str, ArrayLike] | None = None,
    dims: Mapping[str, int] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> FixResult:
    """Return `model, changes`: a new, verified model with all its weights loaded, and the edits.

    `to_slice` replaces every Split with Slice nodes, and `opset` moves the model to that opset.
    `inputs` (by name) and `dims` (lengths of symbolic dimensions) choose the first data on which
    the result is verified. `timeout` limits each step in the child process, in seconds.

    Raises `FixError` if the intent is unknown, an operator blocks the move, or the result fails
    verification; and `ValueError` if the model cannot be read or the arguments do not fit it.
    """
    loaded = load_model(model)
    with tempfile.TemporaryDirectory(prefix="onnxsplit-") as folder:
        options = Options(to_slice, opset, inputs, dims, timeout)
        fixed, _, report = _fix(loaded, Store(Path(folder), loaded.data), options)
    load_external_data(fixed, loaded.data)
    result = FixResult(fixed, report.changes)
    result.verified, result.warnings = report.verified, report.warnings
    return result


def fix_file(
    source: Path, output: Path, options: Options, keep: Iterable[Path] = ()
) -> tuple[FixReport, list[Path]]:
    """Write the fixed model, and return the report and the files. `keep` are further inputs."""
    loaded = load_model(source)
    inputs = {*files_of(loaded), *keep}
    try:
        check_output(output, inputs)
        # Beside the output, so that the last step is a rename.
        with tempfile.TemporaryDirectory(prefix=".onnxsplit-", dir=output.parent) as folder:
            store = Store(Path(folder).absolute(), loaded.data)
            _, staged, report = _fix(loaded, store, options)
            return report, store.publish(staged, output, inputs)
    except OSError as error:
        raise InputError(f"{output}: cannot write: {error.strerror}") from None


def _fix(model: LoadedModel, store: Store, options: Options) -> tuple[ModelProto, Path, FixReport]:
    opset = _checked_opset(model.proto, options.opset)
    with Child(options.timeout) as child:
        findings = check_loaded(model, child, options.inputs, options.dims, options.progress)
        _refuse_incurable(findings)
        options.progress("Rewriting", 0, 1)
        fixed = replace(model, proto=copy_of(model.proto))
        uneven = {label for label, _ in _found(findings, _UNEVEN)}
        rewriter = Rewriter(fixed, child, options.to_slice, opset, uneven)
        report = rewriter.run()
        report.warnings[:0] = (f"{label}: {text}" for label, text in _found(findings, _LEFT_ALONE))
        verifier = Verifier(child, store, model.proto, fixed.proto, report, options.progress)
        given = given_inputs(model.proto.graph, options.inputs)
        lengths = {dim: length.value for dim, length in findings.dims.items()}
        staged = verifier.verify(given, lengths, converted=bool(rewriter.converted))
    return fixed.proto, staged, report


def _checked_opset(model: ModelProto, opset: int | None) -> int | None:
    if opset is None:
        return None
    if isinstance(opset, bool):
        raise TypeError("opset must be an integer, got bool")
    opset, newest = operator.index(opset), defs.onnx_opset_version()
    if not 1 <= opset <= newest:
        raise InputError(f"opset {opset} does not exist: this onnx release knows 1 to {newest}")
    if (current := model_opsets(model).get("", opset)) > newest:
        raise FixError(f"model: its opset {current} is newer than this onnx release; upgrade onnx")
    if model.training_info and current != opset:
        raise FixError("model: its training graphs cannot move to another opset")
    return opset


def _found(findings: Report, codes: set[str]) -> list[tuple[str, str]]:
    return [
        (placed(node.label, node.location), finding.message)
        for node in findings.nodes
        for finding in node.findings
        if finding.code in codes
    ]


def _refuse_incurable(findings: Report) -> None:
    codes = [f.code for f in findings.findings if f.severity == "error" and f.code not in _CURABLE]
    if codes:
        problems = (f"{label}: {message}" for label, message in _found(findings, set(codes)))
        raise FixError(*problems, code=codes[0])
