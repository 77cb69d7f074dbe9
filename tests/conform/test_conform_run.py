"""Running the suite: our backend passes, and each kind of fault is caught."""

import json

import pytest
from runner_program import runner_command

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
        ("Rounds", "slice_13_int64_data", "9223372036854775806"),
        ("Rounds", "slice_13_double_data", "1.0000000009313226"),
    ],
)
def test_small_faults_are_caught(name, fragment, detail):
    results = [r for r in run_faulty(name, fragment).results if "sequence_at" not in r.case.name]
    assert {result.status for result in results} == {"wrong"}
    assert detail in results[0].detail


def test_a_wrong_element_type_is_told_apart_from_wrong_values():
    report = run_faulty("Widens", "slice_13_float_data", "slice_13_string_data_constant")
    assert [result.status for result in report.results] == ["wrong-type"] * 2 + ["rejected"]
    assert "has dtype float64" in report.results[0].detail
    assert not report.ok


def test_refusing_fed_bounds_leaves_the_constant_cases_to_be_judged():
    report = run_faulty("OnlyConstants", "slice_13_step_of_0", "slice_13_positive_step")
    statuses = {(r.case.is_fed, r.case.topic): r.status for r in report.results}
    assert statuses == {
        (True, "step of 0"): "unsupported",
        (True, "positive step"): "unsupported",
        (False, "step of 0"): "passed",
        (False, "positive step"): "rejected",
    }
    assert causes(report)[-1] == ("unsupported", "sizes or bounds as run-time inputs")


@pytest.mark.parametrize(
    ("name", "cause", "passes"),
    [("NoSequenceOutput", "a sequence as an output", True), ("OneNode", "SequenceAt", False)],
)
def test_either_way_to_read_a_sequence_is_judged_without_the_other(name, cause, passes):
    report = run_faulty(name, "splittosequence_11_shorter", "splittosequence_11_wrong_sum")
    assert causes(report) == [("unsupported", cause)]
    for result in report.results:
        assert (result.status == "passed") == (("sequence_at" in result.case.name) == passes)


def test_a_command_is_a_runtime(capsys):
    arguments = ["--command", runner_command("run {model} {inputs} {outputs}")]
    assert main(["conform", *arguments, "--match", "11_wrong_sum_one_size_constant"]) == 0
    assert capsys.readouterr().out == "OK: command passes 1 of 1 cases\n"


def test_a_converter_passes_no_case_that_it_only_loads():
    cases = all_cases("split_18_wrong_sum_short") + all_cases("split_18_one_output")
    report = run_suite(cases=cases, command=runner_command("exit 0 {model}"))
    assert report.counts["loaded"] == len(cases)
    assert report.summary.startswith("LOADED: command passes 0 of 4 cases and loads 4")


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
        (["--command", "runner"], "needs {model}"),
        (["--backend", "onnx.reference", "--device", "CUDA"], "--device is for"),
        (["--match", "no such case"], "no case has"),
    ],
)
def test_bad_usage_gets_one_line(arguments, message, capsys):
    assert main(["conform", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
