"""Hold `fix` to its three promises on random graphs, at shapes that it did not use.

ONNXSPLIT_SEEDS=START:STOP runs other seeds; with -s the counts are printed.
"""

import os
import random
from collections import Counter

import numpy as np
import onnxruntime
from fix_helpers import split_model
from random_graphs import OPSETS, RandomModel

from onnxsplit import FixError, fix_model
from onnxsplit.runtimes import open_target

SEEDS = range(*map(int, os.environ.get("ONNXSPLIT_SEEDS", "0:60").split(":")))
LENGTHS = [0, 0, 1, 2, 3, 4, 5, 6, 6, 7, 8, 9, 12, 12, 24]
OFF, ON = (
    onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL,
    onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL,
)


def runner(model, level):
    """A function that gives the outputs, or the error's text."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    options.graph_optimization_level = level
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    except Exception as error:
        return lambda x, message=f"does not load: {error}": message

    def run(x):
        try:
            return session.run(None, {"x": x})
        except Exception as error:
            return str(error)

    return run


EMPTY_LAST_PART = runner(split_model(18, "n", 3, "num_outputs=3"), OFF)(np.zeros(2, np.float32))
TAKES_EMPTY_LAST_PART = not isinstance(EMPTY_LAST_PART, str)


def agree(expected, actual, tolerance):
    return not isinstance(actual, str) and all(
        a.shape == b.shape and np.allclose(a, b, tolerance, tolerance, equal_nan=True)
        for a, b in zip(expected, actual, strict=True)
    )


def is_old_refusal(message):
    """Older releases refuse `num_outputs` with an empty last part, which is valid."""
    return not TAKES_EMPTY_LAST_PART and ("num_outputs" in message or "Cannot split" in message)


def hold_to_promises(seed, counts, isolated):
    rng = random.Random(seed)
    source = RandomModel(rng)
    options = {
        "to_slice": rng.random() < 0.5,
        "plain": rng.random() < 0.4,
        "opset": rng.choice([None, None, *OPSETS[1:]]),
    }
    originals = {level: runner(source.model, level) for level in (OFF, ON)}
    inputs = []
    for _ in range(24):
        shape = [rng.choice(LENGTHS) if isinstance(dim, str) else dim for dim in source.shape]
        inputs.append(np.random.default_rng(seed).standard_normal(shape, np.float32))
    try:
        result = fix_model(source.model, **options)
    except FixError as error:
        # An invalid model may crash onnxruntime.
        ever_runs = any(run.ran for run in isolated.run(source.model, [{"x": x} for x in inputs]))
        counts["refused, though it runs" if ever_runs else "refused, and it never runs"] += 1
        if ever_runs:
            print(seed, options, str(error)[:300])
        return
    counts["changed" if result.changes else "unchanged"] += 1
    if any(change.subject != "model" for change in result.changes):
        assert any("run alone" in line for line in result.verified)
    tolerance = 1e-5 * any("converted" in change.message for change in result.changes)
    for level, original in originals.items():
        fixed = runner(result.model, level)
        for x in inputs:
            expected, actual = original(x), fixed(x)
            where = f"seed {seed}, {options}, {level}, shape {x.shape}: {expected} and {actual}"
            if not isinstance(expected, str):
                # The optimiser has faults of its own, which a result need not repeat.
                plain = originals[OFF](x)
                assert agree(expected, actual, tolerance) or (
                    isinstance(plain, str) or agree(plain, actual, tolerance)
                ), where
                counts["equal on empty input" if x.size == 0 else "equal"] += 1
            elif "while running Split node" in expected and not is_old_refusal(expected):
                assert isinstance(actual, str), where
                counts["failed as the Split did"] += 1


def test_the_three_promises():
    counts = Counter()
    with open_target("onnxruntime", 60) as isolated:
        for seed in SEEDS:
            hold_to_promises(seed, counts, isolated)
    print(dict(counts))
    assert counts["changed"] > 0.5 * len(SEEDS) > 4 * counts["refused, though it runs"]
    assert min(counts[key] for key in ("equal", "equal on empty input", "failed as the Split did"))
