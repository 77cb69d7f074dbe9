"""Times one contestant on one workload. It runs in that contestant's own process."""

import ctypes
import functools
import itertools
import mmap
import statistics
import subprocess
import tempfile
import time
import timeit
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import onnxsplit

from .contestants import ARRAY_INTERFACES, PEERS, REPEATED_CONDITIONS, Array, Entry, ours
from .workloads import FRESH_BYTES, Workload

SAMPLE_SECONDS = 0.001
FEWEST_SAMPLES = 3
COLD_SAMPLES = 21


def _check(contestant: str, workload: Workload, x: Array, result: Any) -> None:
    expected = [x[index] for index in workload.indices()]
    parts = list(result) if isinstance(result, list | tuple) else [result]
    parts = parts[0] if isinstance(parts[0], list) else parts
    if contestant == "cv2":  # its planes are always 2-D
        parts = [part.reshape(expected[0].shape) for part in parts]
    if workload.interface == "infer_shapes":
        right = parts == [part.shape for part in expected]
    else:
        right = len(parts) == len(expected) and all(
            map(np.array_equal, parts, expected, strict=True)
        )
    if not right:
        raise AssertionError(f"{contestant} is wrong on {workload}")


def _time_warm(timer: timeit.Timer, seconds: float) -> float:
    timer.timeit(1)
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


@functools.lru_cache(maxsize=1)
def _set_up(contestant: str, workload: Workload) -> Entry:
    """Done once for all rounds. The result is checked before it is timed."""
    inputs = workload.make_inputs()
    entry = PEERS.get(contestant, ours)(workload, inputs[0])
    if entry is None:
        return None
    expression, names = entry
    wrapped = list(map(names.get("wrap", np.asarray), inputs))
    names |= {"x": wrapped[0], "next_input": itertools.cycle(wrapped).__next__}
    _check(contestant, workload, inputs[0], eval(expression, names))
    return f"x = next_input(); {expression}" if len(inputs) > 1 else expression, names


def time_contestant(contestant: str, workload: Workload, seconds: float) -> float | None:
    """The median seconds per call."""
    entry = _set_up(contestant, workload)
    if entry is None:
        return None
    expression, names = entry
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


def _page_aligned_bytes(count: int) -> Array:
    """On Zen 3, memcpy is many times slower between some of the addresses that malloc gives."""
    padded = np.ones(count + mmap.PAGESIZE, np.uint8)
    return padded[-padded.ctypes.data % mmap.PAGESIZE :][:count]


@functools.lru_cache(maxsize=1)
def _memcpy_buffers(workload: Workload) -> tuple[Array, Array]:
    x = replace(workload, condition="warm").make_inputs()[0]
    size = sum(x[index].nbytes for index in workload.indices())
    copies = max(2, FRESH_BYTES // size) if workload.condition == "fresh" else 1
    return _page_aligned_bytes(copies * size).reshape(copies, size), _page_aligned_bytes(size)


def time_memcpy(threads: int, workload: Workload, seconds: float) -> float | None:
    """Copy as many bytes as the outputs hold, on one thread or all, whichever is faster."""
    copies = workload.interface in (*ARRAY_INTERFACES, "out")
    if not copies or workload.condition not in REPEATED_CONDITIONS:
        return None
    sources, target = _memcpy_buffers(workload)
    size = len(target)
    guess = 1e-7 + size / 2e10
    batch = max(1, int(SAMPLE_SECONDS / guess))
    samples = np.empty(max(FEWEST_SAMPLES, int(seconds / (guess * batch))))
    medians = []
    for count in {1, threads}:
        numbers = map(ctypes.c_long, (size, len(sources), count, batch, len(samples)))
        _memcpy_library().time_memcpy(target.ctypes, sources.ctypes, *numbers, samples.ctypes)
        medians.append(float(np.median(samples)))
    return min(medians)
