"""Draws the size sweep: bytes per second against bytes, one panel for each class."""

import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from .race import MEMCPY, NO_COPY, Result


def draw_chart(results: list[Result], isas: list[str], path: Path) -> None:
    groups = list(dict.fromkeys(result.workload.group for result in results))
    figure = Figure(figsize=(5.5 * len(groups), 4), layout="constrained")
    panels = figure.subplots(1, len(groups), sharey=True, squeeze=False)[0]
    for group, panel in zip(groups, panels, strict=True):
        members = [result for result in results if result.workload.group == group]
        sizes = [math.prod(r.workload.shape) * np.dtype(r.workload.dtype).itemsize for r in members]
        for name in (name for name in members[0].seconds if name != NO_COPY):
            rates = [
                n / r.seconds.get(name, math.nan) / 1e9 for n, r in zip(sizes, members, strict=True)
            ]
            style = {"color": "gray", "linestyle": "--"} if name == MEMCPY else {}
            label = f"onnxsplit ({name})" if name in isas else name
            panel.plot(sizes, rates, label=label, linewidth=2.5 if name in isas else 1, **style)
        panel.set(xscale="log", yscale="log", title=f"{group} parts", xlabel="input, bytes")
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("GB/s")
    panels[0].legend()
    figure.savefig(path, dpi=110)
