"""`fix --backend` and `fix --command`."""

import shlex

import numpy as np
import onnx
import pytest
import target_helpers as helpers
from fix_helpers import nodes_of, op_types, run
from hypothesis import given, settings
from hypothesis import strategies as st
from runner_program import runner_command
from target_helpers import FAULTS, INT64_MAX, MODELS, UNTAKEN_BRANCH, faulty, feeds_of, parse

from onnxsplit import FixError, check_model, fix_model
from onnxsplit import slice as slice_array
from onnxsplit.cli import main
from onnxsplit.fix.emit import Emitter
from onnxsplit.fix.forms.axis_span import AxisSpan
from onnxsplit.model import Names, TensorType, build_model
from onnxsplit.runtimes import open_target

FROZEN = parse("""(float[n] x) => (float[2] a, float[3] b)
    <int64[2] sizes = {2, 3}> { a, b = Split(x, sizes) }""")


def assert_right_on(backend, original, result, lengths=(3, 4, 7, 8, 9, 20)):
    samples = [feeds_of(original, length) for length in lengths]
    with open_target(backend, 60) as target:
        for feeds, outcome in zip(samples, target.run(result, samples), strict=True):
            expected = run(original, **feeds)
            assert outcome.judge(expected).verdict == "match", outcome
            np.testing.assert_equal(run(result, **feeds), expected)


@pytest.mark.parametrize(("backend", "name"), FAULTS)
def test_a_real_fault_is_cured(backend, name):
    result = fix_model(MODELS[name], backends=[backend])
    assert result.changes
    assert backend in result.verified[-1]
    assert_right_on(backend, MODELS[name], result.model)
    assert check_model(result.model, backends=[backend]).ok


@pytest.mark.targets
def test_one_form_must_suit_every_target():
    """tract takes `num_outputs` and no computed sizes, and OpenVINO the other way round."""
    model, backends = MODELS["dynamic uneven"], ["openvino", "tract"]
    assert fix_model(model, backends=["tract"]).changes == []
    result = fix_model(model, backends=backends)
    for backend in backends:
        assert_right_on(backend, model, result.model)


@pytest.mark.targets
def test_a_move_to_another_opset_takes_forms_that_the_target_does():
    model = MODELS["dynamic uneven"]
    result = fix_model(model, opset=13, dims={"n": 8}, backends=["tract"])
    assert result.model.opset_import[0].version == 13
    assert_right_on("tract", model, result.model)


@pytest.mark.targets
@pytest.mark.parametrize("backend", ["openvino", "tract"])
def test_a_fed_bound_past_32_bits_is_clamped(backend):
    model = parse("(float[6] x, int64[1] s, int64[1] e) => (float[?] y) { y = Slice(x, s, e) }")
    result = fix_model(model, backends=[backend])
    x, pairs = np.arange(6, dtype=np.float32), [(1, INT64_MAX), (1 - 2**40, -2), (2, 2**32 + 3)]
    with open_target(backend, 60) as target:
        results = target.run(
            result.model, [{"x": x, "s": np.array([s]), "e": np.array([e])} for s, e in pairs]
        )
    assert [r.outputs[0].tolist() for r in results] == [x[s:e].tolist() for s, e in pairs]


def test_nodes_that_work_stay_as_they_are():
    model = parse("""(float[4, 6] x) => (float[2, 3] y)
        { [bad] p, q = Split(x) d = Sub(p, q) [good] u, v = Split<axis = -1>(d) y = Sub(u, v) }""")
    result = fix_model(model, backends=[name := faulty(helpers.SplitsColumns)])
    assert [str(change).partition(":")[0] for change in result.changes] == ["Split 'bad'"]
    assert "axis 0 written out" in result.changes[0].message
    assert model.graph.node[2] in result.model.graph.node
    assert fix_model(result.model, backends=[name]).changes == []


def test_a_branch_that_no_run_takes_is_cured_too():
    result = fix_model(UNTAKEN_BRANCH, backends=[name := faulty(helpers.SplitsColumns)])
    feeds = {"x": -feeds_of(UNTAKEN_BRANCH, 1)["x"]}
    with open_target(name, 60) as target:
        (outcome,) = target.run(result.model, [feeds])
    assert outcome.judge(run(UNTAKEN_BRANCH, **feeds)).verdict == "match"


def test_a_target_with_no_split_gets_slices_that_still_fail():
    result = fix_model(FROZEN, backends=[faulty(helpers.NoSplit)])
    assert "Split" not in op_types(result.model)
    assert not any("no longer fail" in warning for warning in result.warnings)
    with pytest.raises(Exception, match="Reshape"):
        run(result.model, x=np.zeros(6, np.float32))


def test_a_target_that_takes_no_guard_is_told_what_no_longer_fails():
    result = fix_model(FROZEN, backends=[faulty(helpers.NoSplitOrReshape)])
    assert op_types(result.model) == {"Constant", "Slice"}
    assert any("no longer fail" in warning for warning in result.warnings)


@pytest.mark.parametrize("name", ["no axis", "flip", "dynamic flip", "dynamic uneven"])
def test_a_target_with_neither_operator_gets_gathers(name):
    result = fix_model(MODELS[name], backends=[backend := faulty(helpers.OnlyGathers)])
    assert nodes_of(result.model, "Gather")
    assert_right_on(backend, MODELS[name], result.model)


def test_a_fault_of_another_operator_is_a_refusal_that_names_it():
    model = parse("""(float[4, 6] x) => (float[2, 6] y)
        { p, q = Split(x) d = Sub(p, q) [gate] y = Sigmoid(d) }""")
    with pytest.raises(FixError, match="the first node at fault is Sigmoid 'gate'"):
        fix_model(model, backends=[faulty(helpers.WrongSigmoid)])


def test_a_refusal_names_the_node_as_the_original_has_it():
    model = parse("(float[7] x) => (float[4] a, float[3] b) { a, b = Split<num_outputs=2>(x) }", 18)
    with pytest.raises(FixError) as refusal:
        fix_model(model, backends=[faulty(helpers.CannotCut)])
    assert [problem.count("Split (output 'a')") for problem in refusal.value.problems] == [1, 1]
    assert "out of memory" in refusal.value.problems[0]


def test_a_refusal_tells_of_the_attempt_that_got_furthest():
    model = parse("(float[4] x) => (float[2] y) { p, q = Split(x) y = Sigmoid(q) }")
    with pytest.raises(FixError, match="the first node at fault is Sigmoid") as refusal:
        fix_model(model, backends=[faulty(helpers.NoSplitWrongSigmoid)])
    assert "no kernel" not in str(refusal.value)


def test_static_is_advised_only_where_it_gets_through(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(MODELS["dynamic end"], "my model.onnx")
    with pytest.raises(FixError) as refusal:
        fix_model("my model.onnx", backends=[faulty(helpers.OnlyFixedShapes)])
    assert main(shlex.split(refusal.value.problems[-1].partition(": onnxsplit ")[2])) == 0
    assert TensorType.of(onnx.load("fixed.onnx").graph.input[0].type).shape == (2, 32)
    with pytest.raises(FixError, match="out of memory") as refusal:
        fix_model("my model.onnx", backends=[faulty(helpers.CannotCut)])
    assert "--static" not in str(refusal.value)


def test_an_empty_tensor_at_a_length_that_we_chose_is_no_refusal():
    result = fix_model(helpers.MEAN_OF_THE_REST, backends=[faulty(helpers.NoMeanOfOneColumn)])
    assert "gets an empty tensor at n=1" in result.warnings[0]
    assert result.verified[-1].endswith(" at n=2/5/32/33/64")


@pytest.mark.targets
def test_a_refusal_says_why_a_sequence_had_to_stay():
    model = parse("""(float[3, 2] x) => (float[1, 2] y) <int64 one = {1}>
        { parts = SplitToSequence<keepdims = 0>(x, one) y = SequenceAt(parts, one) }""")
    with pytest.raises(FixError, match="left alone, because"):
        fix_model(model, backends=["tract"])


def test_a_refusal_explains_a_slice_with_two_meanings():
    with pytest.raises(FixError, match="end it with INT64_MIN"):
        fix_model(helpers.DISPUTED, backends=[faulty(helpers.Sound)])


def test_a_command_that_takes_no_model_at_all_blames_no_node():
    with pytest.raises(FixError, match=r"bad licence.*a model of one Relu") as refusal:
        fix_model(MODELS["no axis"], command=runner_command("exit 1 {model} bad licence"))
    assert "Split" not in str(refusal.value)


def test_a_converter_is_asked_about_a_model_that_only_it_knows():
    model = parse("(float[4, 6] x) => (float[2, 6] y) { p, q = Split(x) y = vendor.Blend(p, q) }")
    model.opset_import.add(domain="vendor", version=1)
    result = fix_model(model, command=runner_command("refuse Split {model}"))
    assert op_types(result.model) == {"Constant", "Slice", "Blend"}


def test_a_converter_chooses_the_form_but_compares_nothing():
    result = fix_model(MODELS["no axis"], command=runner_command("refuse Split {model}"))
    assert "Split" not in op_types(result.model)
    assert result.verified[-1] == "command takes the result"
    assert "no values were compared" in result.warnings[-1]


BOUNDS = st.integers(-7, 7) | st.sampled_from([INT64_MAX, -INT64_MAX, -INT64_MAX - 1, 2**40])
STEPS = st.sampled_from([1, 2, 3, -1, -2, -5, INT64_MAX, -INT64_MAX - 1])


@settings(max_examples=150)
@given(BOUNDS, BOUNDS, STEPS, st.booleans(), st.booleans(), st.sampled_from([11, 13]))
def test_a_span_takes_what_slice_takes(start, end, step, is_computed, as_slice, opset):
    """Beyond the lengths that `fix` itself tries, so that a form is never refused for a slip."""
    kind = TensorType(1, ("n",))
    emit = Emitter(opset, Names.of(build_model([], {"x": kind}, [], opset)), "span")
    bounds = map(emit.tensor, (start, end)) if is_computed else (start, end)
    span = AxisSpan(emit, "x", 0, emit.length("x", 0), *bounds, step)
    (span.as_slice if as_slice and step > 0 else span.as_gather)("y")
    model = build_model(emit.take(), {"x": kind}, ["y"], opset)
    for length in (0, 1, 2, 6, 9):
        x = np.arange(length, dtype=np.float32)
        np.testing.assert_array_equal(
            run(model, x=x)[0], slice_array(x, [start], [end], [0], [step])
        )
