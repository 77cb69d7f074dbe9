"""Times one contestant on one workload. It runs in that contestant's own process."""

import ctypes
import functools
import statistics
import subprocess
import tempfile
import time
import timeit
from pathlib import Path
from typing import Any

import numpy as np

import onnxsplit

from .contestants import ARRAY_INTERFACES, PEERS, Array, ours
from .workloads import Workload

SAMPLE_SECONDS = 0.001
FEWEST_SAMPLES = 5
COLD_SAMPLES = 21


def _check(contestant: str, workload: Workload, x: Array, result: Any) -> None:
    expected = [x[index] for index in workload.indices()]
    parts = list(result) if isinstance(result, list | tuple) else [result]
    parts = parts[0] if isinstance(parts[0], list) else parts
    if workload.interface == "infer_shapes":
        right = parts == [part.shape for part in expected]
    else:
        right = len(parts) == len(expected) and all(map(np.array_equal, parts, expected))
    if not right:
        raise AssertionError(f"{contestant} is wrong on {workload}")


def _time_warm(timer: timeit.Timer, seconds: float) -> float:
    timer.timeit(2)
    batch = max(1, int(SAMPLE_SECONDS / timer.timeit(1)))
    samples: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(samples) < FEWEST_SAMPLES or time.perf_counter() < deadline:
        samples.append(timer.timeit(batch) / batch)
    return statistics.median(samples)


def _time_after_idle(timer: timeit.Timer) -> float:
    samples = []
    for _ in range(COLD_SAMPLES):
        time.sleep(0.01)
        samples.append(timer.timeit(1))
    return statistics.median(samples)


def _time_first(expression: str, names: dict[str, Any]) -> float:
    """Every result is kept, so no call finds memory that an earlier one has freed."""
    onnxsplit.release_memory()  # this trims the C heap too, which NumPy draws on
    kept: list[Any] = []
    timer = timeit.Timer(f"kept.append({expression})", globals=names | {"kept": kept})
    return _time_after_idle(timer)


def time_contestant(contestant: str, workload: Workload, seconds: float) -> float | None:
    """The median seconds per call, after the result has been checked."""
    x = workload.make_input()
    entry = PEERS.get(contestant, ours)(workload, x)
    if entry is None:
        return None
    expression, names = entry
    _check(contestant, workload, x, eval(expression, names))
    if workload.condition == "first":
        return _time_first(expression, names)
    timer = timeit.Timer(expression, globals=names)
    return _time_after_idle(timer) if workload.condition == "idle" else _time_warm(timer, seconds)


@functools.cache
def _memcpy_library() -> ctypes.CDLL:
    source = Path(__file__).with_name("memcpy_limit.c")
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/memcpy_limit.so"
        subprocess.run(
            ["cc", "-O2", "-shared", "-fPIC", "-pthread", source, "-o", library], check=True
        )
        return ctypes.CDLL(library)


def time_memcpy(threads: int, workload: Workload, seconds: float) -> float | None:
    """Copy as many bytes as the outputs hold, on one thread or all, whichever is faster."""
    if workload.interface not in (*ARRAY_INTERFACES, "out") or workload.condition != "warm":
        return None
    x = workload.make_input()
    size = sum(x[index].nbytes for index in workload.indices())
    source, target = np.ones(size, np.uint8), np.ones(size, np.uint8)
    guess = 1e-7 + size / 1e10
    batch = max(1, int(SAMPLE_SECONDS / guess))
    samples = np.empty(max(FEWEST_SAMPLES, int(seconds / (guess * batch))))
    medians = []
    for count in {1, threads}:
        numbers = map(ctypes.c_long, (size, count, batch, len(samples)))
        _memcpy_library().time_memcpy(target.ctypes, source.ctypes, *numbers, samples.ctypes)
        medians.append(float(np.median(samples)))
    return min(medians)
