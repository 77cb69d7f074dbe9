"""OpenCV's `dnn` module, in releases 4 and 5."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..model import Array, TensorType, as_text
from ..samples import Feeds
from .protocol import ModelSource, Session, declining, graph_of

_LACKS = re.compile(
    r"Unsupported operations|Can't create layer|(?i:unsupported data ?type)|data type = "
)


@dataclass(frozen=True)
class OpenCvRuntime:
    install = "pip install opencv-python-headless"

    def version(self) -> str:
        import cv2

        return str(cv2.__version__)

    def load(self, model: ModelSource) -> Session:
        import cv2

        source: Any = (
            str(model)
            if isinstance(model, Path)
            else np.frombuffer(model.SerializeToString(), np.uint8)
        )
        with declining(_LACKS):
            net = cv2.dnn.readNetFromONNX(source)
        ranks = {as_text(o.name): TensorType.of(o.type).rank for o in graph_of(model).output}
        pads_rank = self.version().startswith("4.")

        def run(feeds: Feeds) -> list[Any]:
            with declining(_LACKS):
                for name, value in feeds.items():
                    net.setInput(value, name)
                outputs = net.forward(list(ranks))  # Without names, OpenCV 4 has its own order.
            arrays = [np.empty(0, np.float32) if o is None else o for o in outputs]
            if pads_rank:
                return list(map(_unpadded, arrays, ranks.values(), strict=True))
            return arrays

        return run


def _unpadded(array: Array, rank: int | None) -> Array:
    """OpenCV 4 has no arrays below rank 2, so a vector comes as a column or a row."""
    is_padded = (
        rank in (0, 1) and array.ndim == 2 and (1 in array.shape if rank else array.size == 1)
    )
    return array.reshape([-1] if rank else []) if is_padded else array
