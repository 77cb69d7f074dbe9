"""Moves the exports of `benchmarks.architectures`, and a Piper voice, to old opsets.

It runs `onnxsplit fix` as a user would, and then the `--static` command that a refusal advises.
The outputs are compared with nothing of onnxsplit's, on data that `fix` has not seen.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

from .markdown import table

# Neither the lengths that the models were traced at, nor those that `fix` starts with.
LENGTHS = [
    {"batch": 3, "height": 96, "width": 160, "seq": 4, "past": 7, "total": 11},
    {"batch": 1, "height": 160, "width": 32, "seq": 9, "past": 0, "total": 9},
]
PIPER_LENGTHS = [{"batch_size": 1, "phonemes": 37}, {"batch_size": 2, "phonemes": 11}]
TOLERANCE = 1e-4
_LEVELS = onnxruntime.GraphOptimizationLevel


def fix(words: list[str], folder: Path) -> list[str]:
    """Returns the problems."""
    command = [sys.executable, "-m", *words, "--json", "-o", str(folder / "fixed.onnx")]
    return json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["problems"]


def feeds_for(model: onnx.ModelProto, lengths: dict[str, int]) -> dict[str, NDArray]:
    random, feeds = np.random.default_rng(1), {}
    for value in model.graph.input:
        kind = value.type.tensor_type
        shape = [
            lengths[dim.dim_param] if dim.dim_param else dim.dim_value for dim in kind.shape.dim
        ]
        if value.name == "scales":  # Piper's noise, speed and more noise
            feeds[value.name] = np.array([0, 1, 0], np.float32)
        elif value.name == "input_lengths":
            feeds[value.name] = np.full(shape, feeds["input"].shape[1])
        elif value.name == "attention_mask":
            feeds[value.name] = np.ones(shape, np.int64)
            feeds[value.name][:, 1:-1:3] = 0
        elif kind.elem_type == onnx.TensorProto.INT64:
            feeds[value.name] = random.integers(100, size=shape)
        else:
            feeds[value.name] = random.standard_normal(shape, np.float32)
    return feeds


def difference(old: Path, new: Path, opset: int) -> float:
    """The largest, as a share of each output's largest value, with optimisations off and on."""
    model = onnx.load(new)
    onnx.checker.check_model(model, full_check=True)
    if {entry.version for entry in model.opset_import if not entry.domain} != {opset}:
        return np.inf
    samples = [feeds_for(model, a | b) for a, b in zip(LENGTHS, PIPER_LENGTHS, strict=True)]
    options, shares = onnxruntime.SessionOptions(), [0.0]
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    for level in (_LEVELS.ORT_DISABLE_ALL, _LEVELS.ORT_ENABLE_ALL):
        options.graph_optimization_level = level
        sessions = [onnxruntime.InferenceSession(path, options) for path in (old, new)]
        for feeds in samples:
            for a, b in zip(*(session.run(None, feeds) for session in sessions), strict=True):
                shares.append(
                    np.abs(a - b).max() / np.abs(a).max() if a.shape == b.shape else np.inf
                )
    return float(np.max(shares))


def outcome(path: Path, opset: int, folder: Path) -> tuple[str, float]:
    way, problems = "yes", fix(["onnxsplit", "fix", str(path), "--opset", str(opset)], folder)
    if problems and (advice := re.search(r"onnxsplit fix .* --static.*", problems[-1])):
        # The advised lengths must get through too, but may leave a cache empty.
        ours = re.sub(r"(\w+)=\d+", lambda dim: f"{dim[1]}={LENGTHS[0][dim[1]]}", advice[0])
        way = "`--static`"
        problems = fix(shlex.split(advice[0]), folder) or fix(shlex.split(ours), folder)
    share = 0.0 if problems else difference(path, folder / "fixed.onnx", opset)
    way = "refused" if problems else way if share <= TOLERANCE else "WRONG"
    print(f"{path.name} to {opset}: {way} {share:.1e}", *problems, file=sys.stderr)
    return way, share


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.old_opsets", description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--opset", nargs="+", type=int, default=[17, 13, 11])
    args, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        for path in args.models:
            ways, shares = zip(*(outcome(path, n, Path(folder)) for n in args.opset), strict=True)
            rows.append([path.stem, *ways, f"{max(shares):.0e}"])
    print(table(["Model", *(f"To {n}" for n in args.opset), "Largest difference"], rows))


if __name__ == "__main__":
    main()
