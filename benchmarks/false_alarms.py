"""Holds `check --backend` against a plain run, on the exports of `benchmarks.architectures`."""

import argparse
from collections import Counter
from pathlib import Path

import onnx

from onnxsplit.check import check_loaded
from onnxsplit.isolation import DEFAULT_TIMEOUT, Child
from onnxsplit.model import load_model
from onnxsplit.runtimes import OnnxRuntime, Target, open_target
from onnxsplit.samples import make_feeds

from .markdown import table

# Neither the lengths that the models were traced at, nor those that `check` starts with.
LENGTHS = {"batch": 3, "height": 96, "width": 64, "seq": 4, "past": 6, "total": 10}
OUTCOMES = ("run and pass", "false alarms", "fail and are reported", "fail and are missed")


def outcome(path: Path, target: Target, child: Child) -> str:
    feeds = make_feeds(onnx.load(path).graph, {}, LENGTHS)
    (expected,) = Target("onnxruntime", OnnxRuntime(), child).run(path, [feeds])
    runs = target.run(path, [feeds])[0].judge(expected.outputs, 1e-4).verdict == "match"
    report = check_loaded(load_model(path), child, targets=[target])
    if not report.ok:
        blamed = sum(node.backends[target.name].verdict != "match" for node in report.nodes)
        print(f"{path.name}: {blamed} of our nodes do not match; {report.findings[-1].message}")
    return OUTCOMES[not report.ok] if runs else OUTCOMES[2 + report.ok]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.false_alarms", description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--backend", nargs="+", default=["opencv", "openvino", "tract"])
    args, rows = parser.parse_args(), []
    for backend in args.backend:
        with open_target(backend, DEFAULT_TIMEOUT) as target, Child() as child:
            tally = Counter(outcome(path, target, child) for path in args.models)
            rows.append([target.title, *(tally[each] for each in OUTCOMES)])
    print(table(["Runtime", *OUTCOMES], rows))


if __name__ == "__main__":
    main()
