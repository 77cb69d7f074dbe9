"""What a model is meant to compute, even where no runtime takes it."""

from dataclasses import dataclass
from typing import Any

from onnx import NodeProto

from .. import __version__
from .._core import SplitError
from ..model import Flattening, flatten, load_model
from ..samples import Feeds
from .interpreter import Interpreter
from .kernels import Kernels
from .protocol import ModelSource, Session


@dataclass(frozen=True)
class SpecRuntime:
    """The `Interpreter` as a runtime. A node that breaks a rule raises `SplitError`."""

    install = ""

    def version(self) -> str:
        return __version__

    def load(self, model: ModelSource) -> Session:
        return _Session(flatten(load_model(model)))


class _Session(Interpreter):
    def __init__(self, flattening: Flattening) -> None:
        super().__init__(flattening.flat, Kernels(flattening.flat, exact_opset=True))
        self.sources = flattening.sources

    def __call__(self, feeds: Feeds) -> list[Any]:
        self.values = {self.flat.names[name]: value for name, value in feeds.items()}
        return self.run_graph(self.graphs[0])

    def evaluate(self, node: NodeProto, inputs: list[Any]) -> list[Any]:
        try:
            return super().evaluate(node, inputs)
        except SplitError as error:
            label = self.sources[int(node.name)].label
            error.args = (str(error).replace(f"{node.op_type} 'node'", label, 1),)
            raise
