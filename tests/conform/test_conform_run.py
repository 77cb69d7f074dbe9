"""Running the suite: our backend passes, and each kind of fault is caught."""

import json

import pytest

from onnxsplit.cli import main
from onnxsplit.conform import all_cases, run_suite

CASES = all_cases()


def run_faulty(name, *fragments, **options):
    cases = [case for case in CASES if any(fragment in case.name for fragment in fragments)]
    return run_suite(f"conform_backends:{name}", cases, **options)


def causes(report):
    return [(group.status, group.cause) for group in report.groups]


def test_our_backend_passes_every_case(capsys):
    assert main(["conform", "--backend", "onnxsplit.backend"]) == 0
    (line,) = capsys.readouterr().out.splitlines()
    assert line.startswith("OK: onnxsplit.backend")
    assert line.endswith(f"passes {len(CASES)} of {len(CASES)} cases")


def test_wrong_sizes_and_accepted_nodes_are_grouped_by_cause():
    report = run_faulty("ArraySplit", "even_num_outputs", "negative_last_part")
    assert not report.ok
    # Its plainest case fails, but a wrong answer is never put down to that.
    assert causes(report)[:2] == [
        ("wrong", "uneven num_outputs"),
        ("accepted", "negative last part"),
    ]
    assert report.groups[0].where == "Split 18"


@pytest.mark.parametrize(
    ("name", "fragment", "detail"),
    [
        ("AddsZero", "split_18_special_floats", "-0.0"),
        ("ShortSequence", "splittosequence_11_shorter_last_part_9_by_4", "2 parts"),
        ("Widens", "slice_13_float_data", "float64"),
    ],
)
def test_small_faults_are_caught(name, fragment, detail):
    results = run_faulty(name, fragment).results
    assert {result.status for result in results} == {"wrong"}
    assert detail in results[0].detail


def test_rejecting_everything_passes_nothing(capsys):
    arguments = ["--backend", "conform_backends:RejectsAll", "--match", "split_18"]
    assert main(["conform", *arguments]) == 1
    out = capsys.readouterr().out
    assert "passes 0 of" in out
    assert "opset 18 (" in out
    assert "no [bold]\\x1b[31mkernels" in out


def test_declining_a_case_is_not_passing_it():
    report = run_faulty("LacksComplex", "complex64_data")
    assert causes(report) == [("unsupported", "complex64 data")]
    assert not report.ok


@pytest.mark.parametrize(("name", "detail"), [("Dies", "status 7"), ("Hangs", "no answer")])
def test_a_crash_or_hang_is_a_result_and_the_run_goes_on(name, detail):
    first, second = run_faulty(name, "negative_last_part", timeout=2).results
    assert (first.status, second.status) == ("crashed", "passed")
    assert detail in first.detail


@pytest.mark.parametrize("backend", [[], ["--backend", "onnx.reference"]])
def test_other_runtimes_run(backend, capsys):
    assert main(["conform", *backend, "--match", "split_18_explicit_sizes", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["counts"]["passed"] == report["total"] == len(report["cases"]) == 12
    assert report["version"]


def test_a_backend_in_the_working_folder_is_found(tmp_path, monkeypatch):
    (tmp_path / "my_runtime.py").write_text("from onnxsplit.backend import prepare\n")
    monkeypatch.chdir(tmp_path)
    assert run_suite("my_runtime", CASES[:3]).counts["passed"] == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--backend", "no_such_backend"], "No module named 'no_such_backend'"),
        (["--backend", "json"], "not an onnx.backend"),
        (["--match", "no such case"], "no case has"),
    ],
)
def test_bad_usage_gets_one_line(arguments, message, capsys):
    assert main(["conform", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
