"""Prints results as Markdown tables."""

import itertools
import statistics
from collections.abc import Iterable

import numpy as np

from .race import MEMCPY, NO_COPY, Result
from .workloads import Workload


def _microseconds(seconds: float | None) -> str:
    if seconds is None:
        return ""
    value = seconds * 1e6
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def _describe(workload: Workload) -> str:
    text = f"{workload.shape} {np.dtype(workload.dtype).name}"
    if workload.view:
        bounds = ((s.start or "", s.stop or "", s.step or "") for s in workload.view)
        text += f" [{', '.join('{}:{}:{}'.format(*b).removesuffix(':') for b in bounds)}]"
    if workload.order:
        text += f" in order {workload.order}"
    sizes = workload.sizes
    if len(sizes) > 2 and len(set(sizes)) == 1:
        return f"{text}; axis {workload.axis}; {len(sizes)} x {sizes[0]}"
    listed = ", ".join(map(str, sizes[:6])) + (f", ... ({len(sizes)})" if len(sizes) > 6 else "")
    return f"{text}; axis {workload.axis}; {listed}" if sizes else text


def _line(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def _header(cells: list[str]) -> None:
    print()
    _line(cells)
    _line("---" for _ in cells)


def print_header(isas: list[str], peers: list[str]) -> None:
    ratios = [f"{isa} speed-up" for isa in isas]
    _header(["Class", "Workload", "Input", *peers, MEMCPY, NO_COPY, *isas, *ratios])


def print_row(result: Result, isas: list[str], peers: list[str]) -> None:
    workload = result.workload
    times = [_microseconds(result.seconds.get(name)) for name in [*peers, MEMCPY, NO_COPY, *isas]]
    ratios = [f"{result.speedup(isa):.2f}" for isa in isas]
    _line([workload.group, workload.name, _describe(workload), *times, *ratios])


def _share_of(limits: set[str], results: list[Result], isa: str) -> str:
    timed = [result.seconds for result in results if limits <= result.seconds.keys()]
    shares = [sum(seconds[name] for name in limits) / seconds[isa] for seconds in timed]
    return f"{statistics.geometric_mean(shares):.2f}" if shares else ""


def _summary(results: list[Result], isa: str) -> list[str]:
    speedups = [result.speedup(isa) for result in results]
    shares = [_share_of(limits, results, isa) for limits in ({MEMCPY}, {MEMCPY, NO_COPY})]
    return [f"{statistics.geometric_mean(speedups):.2f}", f"{min(speedups):.2f}", *shares]


def print_summary(results: list[Result], isas: list[str]) -> None:
    columns = ("geometric mean", "worst", "of memcpy's speed", "of memcpy and no copy")
    _header(["Class", "Count", *(f"{isa} {column}" for isa in isas for column in columns)])
    groups = [(g, list(rs)) for g, rs in itertools.groupby(results, lambda r: r.workload.group)]
    for name, members in [*groups, ("all", results)]:
        _line([name, str(len(members)), *(c for isa in isas for c in _summary(members, isa))])
