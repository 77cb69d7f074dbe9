"""Counts the models that fail on a runtime, and how many of them `fix --backend` cures.

A model counts as cured only if the written file is right in a run of this script's own.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx

from onnxsplit import FixError
from onnxsplit.conform import all_cases
from onnxsplit.fix import FixOptions, fix_file
from onnxsplit.isolation import DEFAULT_TIMEOUT, Child
from onnxsplit.runtimes import OnnxRuntime, SpecRuntime, Target, open_target, run_here, worst

from .dynamic_cases import dynamic_models
from .markdown import table

LENGTHS = (*range(1, 14), 50)
SETS = ("constant", "dynamic")
OUTCOMES = ("right as it is", "cured", "refused", "as in onnxruntime", "written but wrong")


class Problem(NamedTuple):
    """A valid model, with inputs and the outputs that the spec gives for them."""

    model: onnx.ModelProto
    samples: list[tuple[dict[str, Any], Sequence[Any]]]


def constant_problems() -> Iterator[Problem]:
    for case in all_cases():
        is_plain = not case.is_fed and not case.returns_sequence
        if case.outputs is not None and is_plain and case.inputs[0].dtype == np.float32:
            yield Problem(case.model, [(case.feeds, case.outputs)])


def dynamic_problems(count: int, seed: int) -> Iterator[Problem]:
    inputs = [{"x": np.arange(1, 6 * n + 1, dtype=np.float32).reshape(2, n, 3)} for n in LENGTHS]
    for model in dynamic_models(count, seed):
        runs = ((feeds, run_here(SpecRuntime(), model, feeds)) for feeds in inputs)
        yield Problem(model, [(feeds, run.outputs) for feeds, run in runs if run.ran])


def fault(target: Target, model: onnx.ModelProto, problem: Problem) -> str:
    results = target.run(model, [feeds for feeds, _ in problem.samples])
    pairs = zip(results, problem.samples, strict=True)
    judgement = worst(result.judge(outputs) for result, (_, outputs) in pairs)
    return "" if judgement.verdict == "match" else f"{judgement.verdict}: {judgement.detail}"


def as_onnxruntime_has_it(problem: Problem, child: Child) -> Problem:
    feeds = [feeds for feeds, _ in problem.samples]
    results = Target("onnxruntime", OnnxRuntime(), child).run(problem.model, feeds)
    return Problem(problem.model, [(f, r.outputs) for f, r in zip(feeds, results, strict=True)])


def outcome(target: Target, problem: Problem, child: Child) -> tuple[str, str]:
    if not fault(target, problem.model, problem):
        return "right as it is", ""
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "model.onnx"), Path(folder, "fixed.onnx")
        onnx.save(problem.model, source)
        try:
            fix_file(source, output, child, FixOptions(backends=[target.name]))
        except FixError as error:
            return "refused", error.problems[0]
        fixed = onnx.load(output)
    if not (remaining := fault(target, fixed, problem)):
        return "cured", ""
    is_wrong = fault(target, fixed, as_onnxruntime_has_it(problem, child))
    return "written but wrong" if is_wrong else "as in onnxruntime", remaining


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.cures", description=__doc__)
    parser.add_argument("--backend", nargs="+", default=["opencv", "openvino", "tract"])
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--count", type=int, default=120, help="of the dynamic models")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--match", default="", help="only models so named")
    args = parser.parse_args()
    suites = {"constant": constant_problems(), "dynamic": dynamic_problems(args.count, args.seed)}
    chosen = {s: [p for p in suites[s] if args.match in p.model.graph.name] for s in args.sets}
    rows = []
    for backend in args.backend:
        with open_target(backend, DEFAULT_TIMEOUT) as target, Child() as child:
            for suite, problems in chosen.items():
                tally: Counter[str] = Counter()
                for problem in problems:
                    result, detail = outcome(target, problem, child)
                    tally[result] += 1
                    if detail:
                        print(f"{backend}, {problem.model.graph.name}: {result}: {detail}")
                rows.append([target.title, suite, len(problems), *(tally[o] for o in OUTCOMES)])
    print(table(["Runtime", "Set", "Models", *OUTCOMES], rows))


if __name__ == "__main__":
    main()
