"""tract, through its Python package."""

import functools
import os
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..model import Array
from ..samples import Feeds
from .protocol import ModelSource, NoSupportError, Session, as_file, declining

_LACKS = re.compile(r"Unimplemented\(|Unknown DatumType")


@dataclass(frozen=True)
class TractRuntime:
    install = "pip install tract"

    def version(self) -> str:
        return str(_package().version())

    def load(self, model: ModelSource) -> Session:
        with as_file(model) as path, declining(_LACKS):
            parsed = _package().onnx().load(path)
            names = [parsed.input_name(index) for index in range(parsed.input_count())]
            return functools.partial(_run, parsed.into_model().into_runnable(), names)


@functools.cache
def _package() -> Any:
    os.environ["RUST_BACKTRACE"] = "0"  # Tracing an error takes far longer than running a node.
    import tract

    return tract


def _run(runnable: Any, names: list[str], feeds: Feeds) -> list[Any]:
    arrays = [np.asarray(feeds[name]) for name in names]
    if lacking := [array.dtype for array in arrays if array.dtype.kind not in "biuf"]:
        raise NoSupportError(f"tract's Python package takes no arrays of dtype {lacking[0]}")
    return list(map(_to_array, runnable.run(arrays)))


def _to_array(tensor: Any) -> Array:
    package = _package()
    try:
        return np.asarray(tensor.to_numpy())
    except package.TractError as error:
        if "TDim" not in str(error):
            raise
    # What comes from a shape has a type of tract's own, where the model has int64.
    return np.asarray(tensor.convert_to(package.DatumType.I64).to_numpy())
