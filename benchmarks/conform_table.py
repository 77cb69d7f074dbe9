"""Runs `onnxsplit conform` on each runtime, and rewrites the tables in docs/conform.md."""

import argparse
import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from .markdown import table

PAGE = Path(__file__).parents[1] / "docs" / "conform.md"
BACKENDS = ("onnxruntime", "onnx.reference", "opencv", "openvino", "tract")
GENERATED = re.compile(r"(?s)(?<=<!-- generated -->\n).*(?=<!-- end of generated -->)")

Report = dict[str, Any]


def conform(python: str, backend: str) -> Report:
    command = [python, "-m", "onnxsplit", "conform", "--backend", backend, "--json"]
    run = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if run.returncode not in (0, 1):
        sys.exit(f"conform could not test {backend}")
    return json.loads(run.stdout)


def title(report: Report) -> str:
    return f"{report['backend']} {report['version']}"


def counts(reports: list[Report]) -> str:
    statuses = [s for s in reversed(reports[0]["counts"]) if any(r["counts"][s] for r in reports)]
    rows = [[title(report), *(report["counts"][s] for s in statuses)] for report in reports]
    return table([f"Of {reports[0]['total']:,} cases", *statuses], rows)


def faults(reports: list[Report], must_reject: bool) -> str:
    """A row for each topic on which a runtime has a fault. Element types share one."""
    found: dict[str, list[set[str]]] = defaultdict(lambda: [set() for _ in reports])
    for column, report in enumerate(reports):
        for case in report["cases"]:
            is_fault = case["status"] not in ("passed", "unsupported")
            if is_fault and case["must_reject"] == must_reject:
                is_type = case["topic"].endswith(" data")
                topic = "some types of data" if is_type else case["topic"]
                found[f"{case['op_type']}: {topic}"][column].add(case["status"])
    rows = [[topic, *(", ".join(sorted(cell)) for cell in found[topic])] for topic in sorted(found)]
    return table(["Invalid cases" if must_reject else "Valid cases", *map(title, reports)], rows)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.conform_table", description=__doc__)
    parser.add_argument(
        "--also",
        nargs=2,
        action="append",
        default=[],
        metavar=("PYTHON", "BACKEND"),
        help="add a runtime of another environment, such as an older release",
    )
    runs = [(sys.executable, backend) for backend in BACKENDS] + parser.parse_args().also
    reports = sorted((conform(*run) for run in runs), key=lambda r: BACKENDS.index(r["backend"]))
    tables = counts(reports), faults(reports, False), faults(reports, True)
    text = "\n" + "\n\n".join(tables) + "\n\n"
    PAGE.write_text(GENERATED.sub(lambda _: text, PAGE.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
