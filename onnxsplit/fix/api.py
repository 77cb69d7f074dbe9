"""Judge, rewrite, verify, and only then hand back or write."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from numpy.typing import ArrayLike
from onnx import ModelProto

from ..analysis import Analysis
from ..isolation import DEFAULT_TIMEOUT, Child
from ..model import (
    InputError,
    LoadedModel,
    Store,
    files_of,
    load_external_data,
    load_model,
    scratch_store,
    store_beside,
)
from ..runtimes import closing_files, open_targets
from .options import FixOptions, checked_opset
from .refusals import refuse_or_warn, refuse_wrong_data_types
from .result import FixReport, FixResult
from .static import require_lengths
from .targets import fix_for_targets
from .verify import verify_model


def fix_model(
    model: ModelProto | str | os.PathLike[str],
    *,
    to_slice: bool = False,
    opset: int | None = None,
    plain: bool = False,
    static: bool = False,
    backends: Sequence[str] = (),
    command: str | None = None,
    inputs: Mapping[str, ArrayLike] | None = None,
    dims: Mapping[str, int] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> FixResult:
    """Return `model, changes`: a new, verified model with all its weights loaded, and the edits.

    `to_slice` replaces every Split with Slice nodes, `opset` moves the model to that opset, and
    `plain` writes each node in the form that most runtimes take. The result must be right on each
    of `backends` and on `command`. `inputs` (by name) and `dims` (lengths of symbolic dimensions)
    choose the first data to verify on; with `static`, their lengths are written into the model.
    `timeout` limits each step in a child process, in seconds.

    Raises `FixError` if the intent is unknown, an operator blocks the move, or the result fails
    verification; and `ValueError` if the model cannot be read or the arguments do not fit it.
    """
    options = FixOptions(to_slice, opset, plain, static, backends, command, inputs, dims, timeout)
    loaded = load_model(model)
    with Child(timeout, preload=["onnxruntime", __name__]) as child, scratch_store(loaded) as store:
        child.start()
        fixed, _, report = _fix(loaded, child, store, options)
    load_external_data(fixed, loaded.data)
    result = FixResult(fixed, report.changes)
    result.verified, result.warnings = report.verified, report.warnings
    return result


def fix_file(
    source: Path, output: Path, child: Child, options: FixOptions, keep: Iterable[Path] = ()
) -> tuple[FixReport, list[Path]]:
    """Write the fixed model, and return the report and the files. `keep` are further inputs."""
    loaded = load_model(source)
    inputs = {*files_of(loaded), *keep}
    try:
        with store_beside(output, loaded, inputs) as store:
            _, staged, report = _fix(loaded, child, store, options)
            return report, store.publish(staged, output, inputs)
    except OSError as error:
        raise InputError(f"{output}: cannot write: {error.strerror}") from None


def _fix(
    model: LoadedModel, child: Child, store: Store, options: FixOptions
) -> tuple[ModelProto, Path, FixReport]:
    options = replace(options, opset=checked_opset(model.proto, options.opset))
    with (
        open_targets(options.backends, options.command, options.timeout) as targets,
        closing_files(child, targets),
    ):
        analysis = Analysis(model, child, options.inputs, options.dims, options.progress)
        if options.static:
            require_lengths(analysis.first_lengths)
        warnings = refuse_or_warn(analysis, options)
        pipeline, on_targets = fix_for_targets(analysis, options, targets, store)
        refuse_wrong_data_types(pipeline.analysis)
        fixed, report = pipeline.model.proto, pipeline.report
        report.warnings[:0] = warnings
        staged = verify_model(analysis, fixed, store, options, report, pipeline.has_converted)
        report.verified += on_targets
    return fixed, staged, report
