"""Any `onnx.backend`: a module with `prepare`, or a class in one."""

import pkgutil
import sys
from dataclasses import dataclass
from typing import Any

from ..model import required_inputs
from ..samples import Feeds
from .protocol import ModelSource, Session, as_proto


@dataclass(frozen=True)
class ModuleRuntime:
    """`name` is `package.module` or `package.module:Class`."""

    name: str
    device: str = "CPU"
    install = ""

    def version(self) -> str:
        self._backend()
        module = self.name.partition(":")[0]
        owners = sys.modules[module], sys.modules[module.partition(".")[0]]
        return next((str(o.__version__) for o in owners if hasattr(o, "__version__")), "")

    def load(self, model: ModelSource) -> Session:
        proto = as_proto(model)
        prepared, names = self._backend().prepare(proto, self.device), required_inputs(proto.graph)

        def run(feeds: Feeds) -> list[Any]:
            outputs = prepared.run([feeds[name] for name in names])
            if not isinstance(outputs, list | tuple):
                raise TypeError(f"it returns a {type(outputs).__name__}, not a list of outputs")
            return list(outputs)

        return run

    def _backend(self) -> Any:
        backend = pkgutil.resolve_name(self.name if ":" in self.name else f"{self.name}:")
        if not callable(getattr(backend, "prepare", None)):
            raise TypeError("it has no prepare(model, device), so it is not an onnx.backend")
        return backend
