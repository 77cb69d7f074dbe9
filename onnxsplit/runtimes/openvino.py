"""OpenVINO's CPU device."""

import functools
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

from ..model import Array
from ..samples import Feeds
from .protocol import ModelSource, Session, declining

_LACKS = re.compile(r"Model wasn't fully converted\.\s*Summary|Unsupported (data )?type")
# Left to itself, it computes in bfloat16 or float16 where the CPU has them.
_CONFIG = {"INFERENCE_PRECISION_HINT": "f32"}


@dataclass(frozen=True)
class OpenVinoRuntime:
    install = "pip install openvino"

    def version(self) -> str:
        return str(_package().__version__).partition("-")[0]

    def load(self, model: ModelSource) -> Session:
        source = str(model) if isinstance(model, Path) else model.SerializeToString()
        with declining(_LACKS):
            compiled = _core().compile_model(_core().read_model(source), "CPU", _CONFIG)
        return functools.partial(_run, compiled)


@functools.cache
def _package() -> Any:
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # The import itself would send an event.
    import openvino

    return openvino


@functools.cache
def _core() -> Any:
    return _package().Core()


def _run(compiled: Any, feeds: Feeds) -> list[Any]:
    request = compiled.create_infer_request()  # One that has failed cannot be trusted again.
    with declining(_LACKS):
        # It drops an input that nothing reads, and gives others several names.
        request.infer(
            {
                index: _to_tensor(feeds[name])
                for index, port in enumerate(compiled.inputs)
                for name in port.names & feeds.keys()
            }
        )
    return list(map(_from_tensor, request.output_tensors))


def _to_tensor(array: Array) -> Any:
    if array.dtype == ml_dtypes.bfloat16:
        package = _package()
        return package.Tensor(array.view(np.float16).copy(), array.shape, package.Type.bf16)
    return array.astype(str) if array.dtype == object else array


def _from_tensor(tensor: Any) -> Array:
    types = _package().Type
    if tensor.element_type == types.string:
        return np.array(tensor.str_data, object)
    array = np.array(tensor.data)
    return array.view(ml_dtypes.bfloat16) if tensor.element_type == types.bf16 else array
