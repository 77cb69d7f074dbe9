"""Prints tables of microseconds per call, and the speed-up over the fastest peer."""

import argparse
import platform
from importlib.metadata import packages_distributions, version
from pathlib import Path

import onnxsplit

from . import report, workloads
from .race import installed_peers, race

FIXED_SUITES = {
    "main": workloads.main_workloads,
    "fresh": workloads.fresh_workloads,
    "interfaces": workloads.interface_workloads,
    "layouts": workloads.layout_workloads,
    "cold": workloads.cold_workloads,
    "sizes": workloads.size_sweep,
    "parts": workloads.parts_sweep,
}
DRAWN_SUITES = {
    "random": workloads.random_workloads,
    "random-fresh": workloads.random_fresh,
    "random-layouts": workloads.random_layouts,
}


def parse_arguments() -> argparse.Namespace:
    available = onnxsplit.get_config()["available_isas"]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    suites = [*FIXED_SUITES, *DRAWN_SUITES]
    parser.add_argument("--suite", nargs="+", choices=suites, default=["main"])
    parser.add_argument(
        "--isa", nargs="+", choices=available, default=available[:0:-1] or available
    )
    parser.add_argument("--seed", type=int, default=0, help="for the random suites")
    parser.add_argument("--count", type=int, default=40, help="workloads in a random suite")
    parser.add_argument(
        "--only", default="", help="only workloads with this in their class or name"
    )
    parser.add_argument("--seconds", type=float, default=0.02, help="per contestant and round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="draw the suite `sizes` to this image file")
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    peers = installed_peers()
    packages = packages_distributions()
    libraries = ", ".join(
        f"{name} {version(packages[name][0])}" for name in peers if ":" not in name
    )
    print(f"Python {platform.python_version()}, {libraries}; {onnxsplit.get_num_threads()} threads")
    for suite in options.suite:
        if suite in FIXED_SUITES:
            chosen = FIXED_SUITES[suite]()
        else:
            chosen = DRAWN_SUITES[suite](options.seed, options.count)
        chosen = [each for each in chosen if options.only in f"{each.group} {each.name}"]
        chosen = [each for each in chosen if "torch" in peers or "tensor" not in each.interface]
        if not chosen:
            continue
        columns = [name for name in peers if name != "onnx" or suite == "interfaces"]
        print(f"\n## {suite}")
        report.print_header(options.isa, columns)
        results = []
        for result in race(chosen, options.isa, options.seconds, options.rounds):
            report.print_row(result, options.isa, columns)
            results.append(result)
        report.print_summary(results, options.isa)
        if options.chart and suite == "sizes":
            from .chart import draw_chart  # matplotlib is needed for nothing else

            draw_chart(results, options.isa, options.chart)


if __name__ == "__main__":
    main()
