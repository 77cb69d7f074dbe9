"""Runs workloads, with a process for each contestant and only one of them at work at a time."""

import multiprocessing
import os
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from importlib.util import find_spec

import onnxsplit

from .contestants import PEERS, REPEATED_CONDITIONS
from .timing import time_contestant, time_memcpy
from .workloads import Workload

MEMCPY = "memcpy"
NO_COPY = "no copy"  # our call with copy=False: what any result of so many arrays costs
# How long a contestant's threads go on spinning. Ours stop within the shorter time.
SETTLE_SECONDS = {"onnxruntime": 0.03, "torch": 0.03, "cv2": 0.01}
SHORTEST_SETTLE = 0.001
# glibc's best state. Otherwise a peer may get new pages in each call, by chance of what it freed
# before, and take up to 30 times as long.
STEADY_HEAP = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**30)}


@dataclass(frozen=True)
class Result:
    workload: Workload
    seconds: dict[str, float]

    def speedup(self, isa: str) -> float:
        return min(t for name, t in self.seconds.items() if name in PEERS) / self.seconds[isa]


def installed_peers() -> list[str]:
    return [name for name in PEERS if find_spec(name.partition(":")[0])]


def _time(pool: ProcessPoolExecutor, name: str, workload: Workload, seconds: float) -> float | None:
    if name == MEMCPY:
        taken = pool.submit(time_memcpy, onnxsplit.get_num_threads(), workload, seconds).result()
    elif name == NO_COPY:
        if workload.interface != "split" or workload.condition not in REPEATED_CONDITIONS:
            return None
        views = replace(workload, interface="views", condition="warm")
        taken = pool.submit(time_contestant, name, views, seconds / 4).result()
    else:
        taken = pool.submit(time_contestant, name, workload, seconds).result()
    time.sleep(SETTLE_SECONDS.get(name, SHORTEST_SETTLE) if taken else 0)
    return taken


def race(
    workloads: list[Workload], isas: list[str], seconds: float, rounds: int
) -> Iterator[Result]:
    """Contestants take turns, round after round, so that drift in the machine hits them alike."""
    context = multiprocessing.get_context("spawn")
    os.environ.update(STEADY_HEAP)
    with ExitStack() as stack:
        pools = {}
        for name in [*isas, *installed_peers(), MEMCPY, NO_COPY]:
            os.environ["ONNXSPLIT_ISA"] = name if name in isas else ""
            pools[name] = stack.enter_context(ProcessPoolExecutor(1, context))
            pools[name].submit(int).result()  # starts the process while the variable is set
        for workload in workloads:
            samples: dict[str, list[float]] = {}
            for round_ in range(rounds):
                for name in list(samples if round_ else pools):
                    if taken := _time(pools[name], name, workload, seconds):
                        samples.setdefault(name, []).append(taken)
            yield Result(workload, {name: statistics.median(t) for name, t in samples.items()})
