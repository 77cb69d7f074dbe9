"""`check --backend` and `check --command`."""

import json
import shlex

import numpy as np
import onnx
import pytest
import target_helpers as helpers
from runner_program import runner_command
from target_helpers import FAULTS, MODELS, UNTAKEN_BRANCH, faulty, parse

from onnxsplit import check_model, check_node
from onnxsplit.check import check_loaded
from onnxsplit.cli import main
from onnxsplit.model import load_model
from onnxsplit.runtimes import open_targets

WITH_SIGMOID = parse("""(float[4, 6] x) => (float[2, 6] y) {
    t = Relu(x) p, q = Split<axis = 0>(t) d = Sub(p, q) [gate] g = Sigmoid(d) y = Neg(g) }""")


@pytest.fixture
def check_on(check_child):
    def check_on(model, *backends, command=None):
        with open_targets(backends, command, 60) as targets:
            return check_loaded(load_model(model), check_child, targets=targets)

    return check_on


def verdicts(report, name):
    return [node.backends[name].verdict for node in report.nodes]


def model_message(report):
    (finding,) = report.model_findings
    assert finding.code == "backend-model"
    return finding.message


@pytest.mark.parametrize(("backend", "name"), FAULTS)
def test_a_real_fault_is_found_and_its_node_named(backend, name, check_on):
    report = check_on(MODELS[name], backend)
    assert not report.ok
    (node,) = report.nodes
    assert node.onnxruntime == "match"
    assert node.backends[backend].verdict in ("mismatch", "rejected", "unsupported", "crashed")
    assert f"--backend {backend}" in node.findings[-1].message


@pytest.mark.targets
def test_each_target_gets_its_own_verdict(check_on):
    report = check_on(MODELS["dynamic uneven"], "opencv", "openvino", "tract")
    found = {name: entry.verdict for name, entry in report.nodes[0].backends.items()}
    assert found == {"opencv": "match", "openvino": "rejected", "tract": "match"}
    assert "n=33" in report.nodes[0].backends["openvino"].detail


@pytest.mark.targets
def test_shape_arithmetic_is_not_blamed_for_another_operator(check_on):
    """tract cannot flatten two symbolic axes, nor return a symbolic length."""
    model = parse("""(float[b, n, 4] x) => (float[?, 2] y, float[?] z)
        <int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}> {
        shape = Shape(x) batch = Slice(shape, zero, one) z = ConstantOfShape(batch)
        [flatten] rows = Flatten<axis = 2>(x) y = Slice(rows, zero, two, one) }""")
    report = check_on(model, "tract")
    assert verdicts(report, "tract") == ["match", "match"]
    assert "Flatten 'flatten'. No Split" in model_message(report)


def test_bisection_names_another_operator(check_on):
    report = check_on(WITH_SIGMOID, name := faulty(helpers.WrongSigmoid))
    assert (report.ok, verdicts(report, name)) == (False, ["match"])
    assert "The first node at fault is Sigmoid 'gate'. No Split" in model_message(report)


def test_a_right_model_blames_no_node(check_on):
    """The target splits the wrong axis, but the sum does not depend on it."""
    model = parse("""(float[4, 4] x) => (float y)
        { p, q = Split(x) both = Add(p, q) y = ReduceSum<keepdims = 0>(both) }""")
    report = check_on(model, name := faulty(helpers.SplitsColumns))
    assert (report.ok, verdicts(report, name)) == (True, ["match"])


def test_a_branch_that_no_run_takes_is_judged_alone(check_on):
    report = check_on(UNTAKEN_BRANCH, name := faulty(helpers.SplitsColumns))
    assert report.backends[name].verdict == "match"
    assert (report.ok, verdicts(report, name)) == (False, ["mismatch"])


def test_a_target_is_not_blamed_where_onnxruntime_departs_from_the_spec(check_on):
    report = check_on(helpers.DISPUTED, name := faulty(helpers.Sound))
    assert (report.ok, verdicts(report, name)) == (False, ["match"])
    assert "end it with INT64_MIN" in model_message(report)
    assert "onnxsplit fix" not in str(report)


@pytest.mark.targets
def test_a_quoted_error_leaves_out_the_test_data(check_on):
    report = check_on(MODELS["dynamic end"], "tract")
    assert "for slicing 2,5,F32 on axis 1" in model_message(report)


def test_right_values_in_another_type_match(check_on):
    report = check_on(WITH_SIGMOID, name := faulty(helpers.OnlyFloat64))
    assert report.ok
    assert "float64" in report.backends[name].detail


def test_the_advice_is_a_command_that_cures_the_model(tmp_path, capsys):
    onnx.save(MODELS["no axis"], path := tmp_path / "my model.onnx")
    target = ["--backend", faulty(helpers.NoSplit)]
    assert main(["check", str(path), *target, "--json"]) == 1
    (node,) = json.loads(capsys.readouterr().out)["nodes"]
    assert node["backends"][target[1]] == {
        "verdict": "unsupported",
        "detail": "no kernel for Split",
        "difference": None,
    }
    program, *advice = shlex.split(node["findings"][0]["message"].partition("Run: ")[2])
    assert (program, main(advice)) == ("onnxsplit", 0)
    assert main(["check", advice[3], *target]) == 0


def test_a_command_with_outputs_is_compared(check_on):
    model = parse("(float[4] x) => (float[2] a, float[2] b) { a, b = Split(x) }")
    report = check_on(model, command=runner_command("run {model} {inputs} {outputs}"))
    assert (report.ok, verdicts(report, "command")) == (True, ["match"])
    command = runner_command("echo .npy {model} {inputs} {outputs}")
    report = check_on(MODELS["no axis"], command=command)
    assert report.backends["command"].verdict == "mismatch"
    assert shlex.join(["--command", command]) in report.nodes[0].findings[0].message


def test_a_command_without_outputs_only_loads(check_on):
    report = check_on(MODELS["no axis"], command=runner_command("exit 0 {model}"))
    assert (report.ok, verdicts(report, "command")) == (True, ["loaded"])
    assert "no values were compared" in str(report)


def test_a_command_that_takes_no_model_at_all_gets_no_advice_to_fix(check_on):
    report = check_on(WITH_SIGMOID, command=runner_command("exit 1 {model} bad licence"))
    assert "a model of one Relu, at opset 13" in model_message(report)
    assert "first node" not in model_message(report)
    assert "Run:" not in str(report)


def test_a_converter_can_refuse_a_model_that_only_it_knows(check_on):
    model = parse("(float[4, 6] x) => (float[2, 6] y) { p, q = Split(x) y = vendor.Blend(p, q) }")
    model.opset_import.add(domain="vendor", version=1)
    report = check_on(model, command=runner_command("refuse Blend {model}"))
    assert "fails on the whole model (" in model_message(report)


def test_a_mistyped_placeholder_is_bad_usage():
    with pytest.raises(ValueError, match=r"the placeholder is \{outputs\}"):
        check_model(WITH_SIGMOID, command=runner_command("run {model} {inputs} {output}"))


def test_an_empty_tensor_at_a_length_that_we_chose_is_only_a_warning():
    backends = [faulty(helpers.NoMeanOfOneColumn)]
    report = check_model(helpers.MEAN_OF_THE_REST, backends=backends)
    assert (report.ok, [finding.code for finding in report.findings]) == (True, ["empty-tensor"])
    assert "ReduceMean (output 'y') gets an empty tensor at n=1" in report.findings[0].message
    report = check_model(helpers.MEAN_OF_THE_REST, dims={"n": 1}, backends=backends)
    assert [finding.code for finding in report.findings] == ["backend-model"]


@pytest.mark.parametrize(
    ("end", "nodes"),
    [("int64[1] end", "e = Identity(end)"), ("int64 end", "e = Unsqueeze(end, s)")],
)
def test_a_bound_that_is_an_input_is_tried_at_its_largest_unless_it_is_given(end, nodes):
    model = parse(f"""(float[6] x, {end}) => (float[?] y) <int64[1] s = {{0}}>
        {{ {nodes} y = Slice(x, s, e) }}""")
    backends = [faulty(helpers.Cuts64BitInputs)]
    report = check_model(model, backends=backends)
    assert f"input 'end'={helpers.INT64_MAX}" in model_message(report)
    assert check_model(model, {"end": np.full([1] * ("[" in end), 4)}, backends=backends).ok


def test_a_bound_that_is_also_a_count_is_not_made_huge(check_on):
    model = parse("""(float[6] x, int64[1] e) => (float[?] y, int64[1] z) <int64[1] s = {0}>
        { y = Slice(x, s, e) z = Neg(e) }""")
    assert check_on(model, faulty(helpers.Cuts64BitInputs)).ok


def test_an_early_node_that_nothing_needs_yet_gets_no_slice_blamed(check_on):
    model = parse("""(float[4] x) => (float[2] y) <int64[1] s = {0}, int64[1] e = {2}> {
        none = SequenceEmpty<dtype = 1>() p = Slice(x, s, e) one = SequenceInsert(none, p)
        y = ConcatFromSequence<axis = 0>(one) }""")
    report = check_on(model, name := faulty(helpers.NoSequenceEmpty))
    assert verdicts(report, name) == ["match"]
    assert "No Split, SplitToSequence or Slice node is to blame" in model_message(report)


def test_check_node_takes_backends():
    node, data = onnx.helper.make_node("Split", ["x"], ["a", "b"]), np.eye(4, dtype=np.float32)
    names = [faulty(helpers.Sound), faulty(helpers.SplitsColumns)]
    report = check_node(node, [data], opset=13, backends=names)
    assert [verdicts(report, name) for name in names] == [["match"], ["mismatch"]]
    assert not report.ok


def test_a_target_that_does_not_load_is_bad_usage():
    with pytest.raises(ValueError, match="cannot load backend no_such_runtime"):
        check_model(WITH_SIGMOID, backends=["no_such_runtime"])
