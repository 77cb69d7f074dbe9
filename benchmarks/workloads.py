"""What is timed: the named workloads, and those drawn from a seed."""

import itertools
import math
import random
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

KIB, MIB = 2**10, 2**20
Index = tuple[Any, ...]
ALL = slice(None)
LARGE_BYTES = 48 * MIB
FRESH_BYTES = 128 * MIB  # several times the cache


@dataclass(frozen=True)
class Workload:
    name: str
    shape: tuple[int, ...]
    dtype: str
    axis: int = 0
    sizes: tuple[int, ...] = ()
    interface: str = "split"
    view: Index = ()  # applied to the input; for `slice`, it is the operation
    order: tuple[int, ...] | None = None  # a transposition of the input, after the view
    condition: str = "warm"  # or "fresh" (a new input), "first" (of its size), "idle" (10 ms)
    group: str = ""

    def make_inputs(self) -> list[NDArray[Any]]:
        """One input, or for the condition "fresh" enough of them to fill FRESH_BYTES."""
        count, dtype = math.prod(self.shape), np.dtype(self.dtype)
        copies = max(2, FRESH_BYTES // (count * dtype.itemsize)) if self.condition == "fresh" else 1
        if dtype.kind in "OUT":
            flat = np.array([f"token {i % 5003}" for i in range(count)], dtype)
        else:
            # A prime period shows any misplaced item, and is quick to make at any size.
            period = np.random.default_rng(0).integers(0, 100, 65521).astype(dtype)
            flat = np.resize(period, copies * count)
        order = self.order or range(len(self.shape))
        view = () if self.interface == "slice" else self.view
        return [each[view].transpose(order) for each in flat.reshape(copies, *self.shape)]

    def indices(self) -> list[Index]:
        """The NumPy index of each output."""
        if self.interface == "slice":
            return [self.view]
        lead = (ALL,) * self.axis
        if self.interface == "unbind":
            return [(*lead, i, ...) for i in range(len(self.sizes))]
        ends = np.cumsum(self.sizes).tolist()
        return [(*lead, slice(end - n, end)) for n, end in zip(self.sizes, ends, strict=True)]


def classified(workload: Workload) -> Workload:
    """Put a plain `split` in its class."""
    item = np.dtype(workload.dtype).itemsize
    total = math.prod(workload.shape) * item
    widest_row = max(workload.sizes) * math.prod(workload.shape[workload.axis + 1 :]) * item
    if total <= 16 * KIB or len(workload.sizes) >= 200:
        return replace(workload, group="small")
    if widest_row < 32:
        return replace(workload, group="narrow")
    return replace(workload, group="large" if total > LARGE_BYTES else "wide")


def _split(name: str, shape: tuple[int, ...], dtype: str, axis: int, sizes: list[int]) -> Workload:
    return classified(Workload(name, shape, dtype, axis, tuple(sizes)))


def main_workloads() -> list[Workload]:
    return [
        _split("backend test", (6,), "f4", 0, [2] * 3),
        _split("QKV, one token", (1, 1, 2304), "f4", 2, [768] * 3),
        _split("unbind", (512, 8, 64), "f4", 0, [1] * 512),
        _split("boxes", (8400, 4), "f4", 1, [1] * 4),
        _split("RGB frame", (1080, 1920, 3), "u1", 2, [1] * 3),
        _split("thumbnail", (224, 224, 3), "u1", 2, [1] * 3),
        _split("detector input", (640, 640, 3), "u1", 2, [1] * 3),
        _split("RGBA frame", (720, 1280, 4), "u1", 2, [1] * 4),
        _split("RGB and alpha", (512, 512, 4), "f4", 2, [3, 1]),
        _split("stereo audio", (480000, 2), "i2", 1, [1, 1]),
        _split("columns", (50000, 64), "f4", 1, [1] * 64),
        _split("LSTM gates", (16, 1024), "f4", 1, [256] * 4),
        _split("YOLOv5 decode", (1, 3, 80, 80, 85), "f4", 4, [2, 2, 81]),
        _split("YOLOv8 C2f", (1, 64, 160, 160), "f4", 1, [32, 32]),
        _split("QKV, prefill", (1, 512, 2304), "f4", 2, [768] * 3),
        _split("rotary halves", (1, 32, 512, 128), "f2", 3, [64, 64]),
        _split("grouped QKV", (4, 2048, 6144), "f2", 2, [4096, 1024, 1024]),
        _split("batch", (128, 1024, 1024), "f4", 0, [32] * 4),
    ]


def _as_fresh(workloads: list[Workload]) -> list[Workload]:
    """Inputs under a page are all call and no copy, and large ones are never in the cache."""
    return [
        replace(each, condition="fresh")
        for each in workloads
        if 4 * KIB <= math.prod(each.shape) * np.dtype(each.dtype).itemsize <= LARGE_BYTES
    ]


def fresh_workloads() -> list[Workload]:
    return _as_fresh(main_workloads())


def _through(interface: str, *names: str) -> list[Workload]:
    return [
        replace(workload, interface=interface, group=interface)
        for workload in main_workloads()
        if workload.name in names
    ]


def interface_workloads() -> list[Workload]:
    small = ("backend test", "QKV, one token")
    mixed = (*small, "boxes", "RGB frame", "YOLOv8 C2f", "grouped QKV")
    return [
        *_through("views", *small, "unbind", "YOLOv8 C2f"),
        *(w for name in ("run_node", "prepared", "backend") for w in _through(name, *small)),
        *_through("out", *mixed),
        *_through("tensor", *mixed[:-1]),
        *_through("tensor out", *mixed[:-1]),
        *_through("sequence", *small, "unbind", "boxes", "QKV, prefill"),
        *_through("unbind", "unbind", "boxes", "RGB frame", "columns"),
        *_through("infer_shapes", "QKV, one token"),
        *_through("reference", "backend test", "RGB frame"),
    ]


def layout_workloads() -> list[Workload]:
    frame, back, second = (1080, 1920, 3), slice(None, None, -1), slice(None, None, 2)
    crop = (slice(100, 900), slice(200, 1500))
    slices = [
        ("small", (20, 10, 5), "f4", (slice(0, 3), slice(0, 10))),
        ("crop", frame, "u1", crop),
        ("one channel", frame, "u1", (ALL, ALL, slice(1, 2))),
        ("BGR to RGB", frame, "u1", (ALL, ALL, back)),
        ("mirror", frame, "u1", (ALL, back)),
        ("every second pixel", (1, 3, 640, 640), "f4", (ALL, ALL, second, second)),
        ("reverse", (1000000,), "f4", (back,)),
        ("rotary half", (1, 32, 512, 128), "f2", (ALL, ALL, ALL, slice(64, 128))),
    ]
    views = [
        Workload("cropped frame", frame, "u1", 2, (1, 1, 1), view=crop),
        Workload("every second row", (200000, 6), "f4", 1, (4, 1, 1), view=(second,)),
        Workload("every second column", (2000, 1000), "f4", 1, (200, 300), view=(ALL, second)),
        Workload("reversed rows", (480000, 2), "i2", 1, (1, 1), view=(back,)),
        Workload("transposed", (1500, 1100), "f4", 0, (500, 600), order=(1, 0)),
        Workload("NHWC as NCHW", (4, 224, 224, 8), "f4", 1, (3, 5), order=(0, 3, 1, 2)),
        Workload("NCHW as NHWC", (4, 8, 224, 224), "f4", 3, (3, 5), order=(0, 2, 3, 1)),
        Workload("heads first", (4, 512, 12, 192), "f2", 3, (64,) * 3, order=(0, 2, 1, 3)),
    ]
    text_types = ["O", "U12", "T"]
    return [
        *(Workload(n, s, t, interface="slice", view=v, group="slice") for n, s, t, v in slices),
        *(replace(workload, group="non-contiguous") for workload in views),
        *(
            Workload("strings", shape, dtype, 1, sizes, group="strings")
            for dtype in text_types
            for shape, sizes in (((2, 6), (2, 2, 2)), ((20000, 4), (1, 3)))
        ),
    ]


def _of_size(total: int, item: str, sizes: tuple[int, ...], group: str) -> Workload:
    rows = total // (sum(sizes) * np.dtype(item).itemsize)
    return Workload(f"{total} bytes", (rows, sum(sizes)), item, 1, sizes, group=group)


def cold_workloads() -> list[Workload]:
    return [
        replace(_of_size(total, "f4", (256,) * 4, condition), condition=condition)
        for condition in ("first", "idle")
        for total in (4 * KIB, 64 * KIB, 512 * KIB, 2 * MIB, 8 * MIB, 64 * MIB)
    ]


def size_sweep() -> list[Workload]:
    totals = [2**power for power in range(6, 29, 2)]
    return [
        *(
            Workload(f"{total} bytes", (4, total // 16), "f4", 1, (total // 64,) * 4, group="wide")
            for total in totals
        ),
        *(_of_size(total, "f4", (1,) * 4, "narrow") for total in totals),
    ]


def parts_sweep() -> list[Workload]:
    return [
        Workload(f"{count} parts", shape, "f4", axis, (1,) * count, group=f"axis {axis}")
        for axis in (0, 1)
        for count in (10, 100, 1000, 10000, 100000)
        for shape in [(count, 16) if axis == 0 else (16, count)]
    ]


def _log_uniform(rng: random.Random, low: float, high: float) -> int:
    return max(1, round(math.exp(rng.uniform(math.log(low), math.log(high)))))


def _draw_sizes(rng: random.Random, count: int, longest: int, shortest: int = 1) -> list[int]:
    if rng.random() < 0.5:
        return [_log_uniform(rng, shortest, longest)] * count
    return [_log_uniform(rng, shortest, longest) for _ in range(count)]


def _draw(rng: random.Random, kind: str) -> Workload:
    dtype = rng.choice(["u1", "i2", "f2", "f4", "f4", "f4", "i8", "c16"])
    item = np.dtype(dtype).itemsize
    count, total = _log_uniform(rng, 2, 8), _log_uniform(rng, 32 * KIB, 20 * MIB)
    if kind == "small":
        sizes, total = _draw_sizes(rng, count, 512 // item), _log_uniform(rng, 64, 16 * KIB)
    elif kind == "many":
        sizes = _draw_sizes(rng, _log_uniform(rng, 200, 2000), 1024 // item)
        total = _log_uniform(rng, 16 * KIB, 4 * MIB)
    elif kind == "narrow":
        sizes = _draw_sizes(rng, _log_uniform(rng, 2, 80), rng.choice([1, 31 // item]))
    else:
        sizes = _draw_sizes(rng, count, 64 * KIB // item, 32 // item)
        if rng.random() < 0.25:
            sizes.insert(rng.randrange(count), 1)
        if kind == "large":
            total = _log_uniform(rng, 64 * MIB, 400 * MIB)
    shape = (max(1, total // (sum(sizes) * item)), sum(sizes))
    return _split("random", shape, dtype, 1, sizes)


def random_workloads(seed: int, count: int) -> list[Workload]:
    rng = random.Random(seed)
    kinds = ["small", "narrow", "wide", "large", "many", "narrow", "wide", "small"]
    drawn = [_draw(rng, kinds[i % len(kinds)]) for i in range(count)]
    return sorted(drawn, key=lambda w: ["small", "narrow", "wide", "large"].index(w.group))


def random_fresh(seed: int, count: int) -> list[Workload]:
    return _as_fresh(random_workloads(seed, count))


def _draw_shape(rng: random.Random, items: int) -> tuple[int, ...]:
    rank = rng.randint(2, 5)
    while True:
        shape = [_log_uniform(rng, 2, items ** (1.2 / rank)) for _ in range(rank - 1)]
        if 2 * math.prod(shape) <= items:
            shape.insert(rng.randrange(rank), items // math.prod(shape))
            return tuple(shape)


def _draw_layout(rng: random.Random, kind: str) -> Workload:
    dtype = rng.choice(["u1", "i2", "f4", "f4", "i8"])
    shape = _draw_shape(rng, _log_uniform(rng, 4 * KIB, 4 * MIB))
    steps = [rng.choice([1, 1, 1, -1, 2, 3]) for _ in shape]
    view = tuple(
        slice(rng.choice([0, n // 4]), None, step) if step > 0 else slice(None, None, step)
        for n, step in zip(shape, steps, strict=True)
    )
    if kind == "slice":
        return Workload("random", shape, dtype, interface="slice", view=view, group=kind)
    view = () if kind == "transposed" else view
    orders = list(itertools.permutations(range(len(shape))))
    order = None if kind == "strided" else rng.choice(orders[1:])
    seen = np.broadcast_to(0, shape)[view].transpose(order or orders[0]).shape
    axis = rng.randrange(len(shape))
    parts = np.array_split(np.arange(seen[axis]), min(seen[axis], rng.randint(2, 5)))
    sizes = tuple(map(len, parts))
    return Workload("random", shape, dtype, axis, sizes, view=view, order=order, group=kind)


def random_layouts(seed: int, count: int) -> list[Workload]:
    rng = random.Random(seed)
    kinds = ["transposed", "strided", "transposed", "slice", "strided and transposed"]
    drawn = [_draw_layout(rng, kinds[i % len(kinds)]) for i in range(count)]
    return sorted(drawn, key=lambda w: w.group)
