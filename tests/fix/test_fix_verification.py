"""A wrong rewrite must not get through, and what was not verified must be said."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from fix_helpers import fixed, model_of, numbered, split_model, stated_sizes

from onnxsplit import FixError, fix_model
from onnxsplit.fix.emit import Emitter
from onnxsplit.fix.forms.split_parts import SplitParts
from onnxsplit.fix.verify import AloneTrials
from onnxsplit.runtimes import OnnxRuntime, RunResult, Target


@pytest.fixture
def reversed_sizes(monkeypatch):
    split = Emitter.split

    def wrong(self, data, axis, sizes, outputs):
        split(self, data, axis, sizes[::-1], outputs)

    monkeypatch.setattr(Emitter, "split", wrong)


@pytest.fixture
def no_trials(monkeypatch):
    monkeypatch.setattr(AloneTrials, "fault", lambda self, rewrite: "")


@pytest.mark.usefixtures("reversed_sizes")
def test_a_wrong_rewrite_is_passed_over_in_a_branch_that_no_run_takes(monkeypatch):
    graph = """(float[7] x) => (float[?] y) <bool never = {0}> { y = If(never) <
        then_branch = t () => (float[?] b) { a, b = Split <num_outputs=2> (x) },
        else_branch = e () => (float[?] z) { z = Identity(x) }> }"""
    assert "replaced by 2 Slice nodes" in fix_model(model_of(18, graph)).changes[0].message
    monkeypatch.setattr(Emitter, "cut", lambda self, data, *rest: self.identity(data, rest[-1]))
    with pytest.raises(FixError, match="rewrite is wrong"):
        fix_model(model_of(18, graph))


@pytest.mark.usefixtures("reversed_sizes", "no_trials")
@pytest.mark.parametrize("opset", [18, 17], ids=["onnxruntime", "own operators"])
def test_a_wrong_rewrite_is_caught_by_the_whole_model(opset):
    with pytest.raises(FixError, match=r"'y0' has shape \(1,\), and the original gives \(3,\)"):
        fix_model(split_model(opset, 7, 3, "num_outputs=3"))


@pytest.mark.usefixtures("no_trials")
def test_a_frozen_sample_is_caught_at_another_length(monkeypatch):
    monkeypatch.setattr(SplitParts, "chunk", 4)
    with pytest.raises(FixError, match="at n=9"):
        fix_model(split_model(18, "n", 2, "num_outputs=2"), to_slice=True, dims={"n": 8})


def test_each_symbol_is_verified_at_several_lengths_also_from_given_inputs():
    graph = "(float[m, n] x) => (float[?, ?] a, float[?, ?] b) { a, b = Split <num_outputs=2> (x) }"
    result = fix_model(model_of(18, graph), opset=17, inputs={"x": numbered(4, 10)})
    assert result.verified[-1].endswith("optimisations on and off at m=4/5/8, n=10/11/20")
    assert not result.warnings


def test_a_given_input_follows_a_dimension_that_is_a_formula():
    graph = """(float[n] x, float[?] z) => (float[?] a, float[?] b)
        { a, b = Split <num_outputs=2> (z) }"""
    model = model_of(18, graph)
    model.graph.input[1].type.tensor_type.shape.dim[0].dim_param = "n + 1"
    result = fix_model(model, to_slice=True, inputs={"x": numbered(4), "z": numbered(5)})
    assert "n=4/5/8" in result.verified[-1]


def test_a_symbol_that_cannot_vary_is_named():
    graph = """(float[batch, n] x) => (float[?, ?] a, float[?, ?] b)
        { a, b = Split <split=[1, 2]> (x) }"""
    result = fix_model(model_of(11, graph), opset=13)
    assert "only one length of batch," in result.warnings[-1]
    assert "batch=3, n=32/33" in result.verified[-1]


def test_a_model_that_nothing_can_run_is_fixed_with_a_warning():
    graph = """(float[7] x) => (float[?] y) <float[7] made> {
        made = local.Custom(x)
        a, y = Split <num_outputs=2> (made) }"""
    result = fixed(model_of(17, graph))
    assert "sizes computed in the graph" in result.changes[0].message  # 7 is only stated
    assert "were not compared" in result.warnings[0]
    assert "Custom" in result.warnings[0]
    assert "1 rewrite" in result.verified[-1]


def test_random_operators_are_compared_and_keep_their_attributes():
    graph = """(float[7] x) => (float[?] y) {
        a, b = Split <num_outputs=2> (x)
        y = RandomNormalLike(b) }"""
    result = fixed(model_of(18, graph), to_slice=True)
    assert "same outputs" in result.verified[-1]
    assert not result.model.graph.node[-1].attribute


def intercept_onnxruntime(monkeypatch, change):
    def run(self, model, samples, real=Target.run):
        results = real(self, model, samples)
        if not isinstance(self.runtime, OnnxRuntime):
            return results
        return [change(self, model, *pair) for pair in zip(samples, results, strict=True)]

    monkeypatch.setattr(Target, "run", run)


def is_original(model):
    return isinstance(model, Path) and b"num_outputs" in model.read_bytes()


def test_a_difference_that_only_optimisations_bring_is_refused(monkeypatch):
    def misoptimise(target, model, feeds, result):
        is_hit = target.runtime.optimize and isinstance(model, Path) and not is_original(model)
        return replace(result, outputs=[-part for part in result.outputs]) if is_hit else result

    intercept_onnxruntime(monkeypatch, misoptimise)
    with pytest.raises(FixError, match="with optimisations on, output 'y0' first differs"):
        fix_model(split_model(18, 7, 3, "num_outputs=3"))


def test_without_onnxruntime_our_own_operators_verify(monkeypatch):
    missing = RunResult("unsupported", detail="run: pip install onnxruntime")
    intercept_onnxruntime(monkeypatch, lambda target, model, feeds, result: missing)
    result = fix_model(split_model(18, 7, 3, "num_outputs=3"))
    assert result.verified[-1].endswith("own operators")
    assert "pip install" in result.warnings[0]


def test_where_onnxruntime_misreads_the_original_the_spec_wins(monkeypatch):
    def spread_the_remainder(target, model, feeds, result):
        return (
            replace(result, outputs=np.array_split(feeds["x"], 3)) if is_original(model) else result
        )

    intercept_onnxruntime(monkeypatch, spread_the_remainder)
    result = fix_model(split_model(18, 7, 3, "num_outputs=3"))
    assert stated_sizes(result.model) == [[3, 3, 1]]
    assert "depart from the spec" in result.warnings[0]


def test_an_old_fault_elsewhere_is_tolerated_only_if_the_result_runs():
    graph = "(float[7] x) => (float[9] y) { a, b = Split <num_outputs=2> (x)  y = Relu(%s) }"
    result = fix_model(model_of(18, graph % "x"))
    assert "just as the original" in result.warnings[-1]
    assert "onnx's full checker passes" not in result.verified
    with pytest.raises(FixError, match="a fault that fix does not repair"):
        fix_model(model_of(18, graph % "missing"))


def test_dropout_in_training_mode_is_no_difference():
    graph = """(float[64] x) => (float[?] a, float[?] b) <float ratio = {0.5}, bool on = {1}> {
        kept = Dropout(x, ratio, on)
        a, b = Split <num_outputs=2> (kept) }"""
    result = fixed(model_of(18, graph), to_slice=True)
    assert "same outputs" in result.verified[-1]
    assert not result.model.graph.node[0].attribute


def test_a_sequence_input_is_generated():
    graph = """(seq(float[6]) items) => (float[?] a, float[?] b) <int64 zero = {0}> {
        x = SequenceAt(items, zero)
        a, b = Split <num_outputs=2> (x) }"""
    result = fixed(model_of(18, graph), to_slice=True)
    assert "same outputs" in result.verified[-1]


def test_longer_axes_are_tried_if_the_first_are_too_short():
    graph = """(float[n, 3] x) => (float[3] y) <int64 far = {40}> {
        rows = SplitToSequence <keepdims=0> (x)
        y = SequenceAt(rows, far) }"""
    result = fixed(model_of(13, graph))
    assert result.verified[-1].endswith("n=64/65")
    assert not result.warnings


@pytest.mark.parametrize("options", [{}, {"to_slice": True}])
def test_unsorted_nodes_are_sorted_for_the_checker(options):
    graph = "(float[6] x) => (float[?] a, float[?] b) { a, b = Split(z)  z = Neg(x) }"
    result = fixed(model_of(13, graph), **options)
    assert "sorted" in result.changes[0].message
    assert "same outputs" in result.verified[-1]
    assert not result.warnings


@pytest.mark.parametrize(
    ("other_input", "other_output", "other_node", "judge"),
    [
        ("", "seq(float[?]) z", "z = SplitToSequence(x)", "in onnxruntime"),
        (", string[2] s", "string[2] z", "z = Identity(s)", "own operators"),
    ],
    ids=["sequence", "string"],
)
def test_bfloat16_is_compared_beside_other_kinds(other_input, other_output, other_node, judge):
    graph = f"""(float[7] x{other_input}) => (bfloat16[?] a, bfloat16[?] b, {other_output}) {{
        h = Cast <to=16> (x)  a, b = Split <num_outputs=2> (h)  {other_node} }}"""
    result = fixed(model_of(18, graph))
    assert stated_sizes(result.model) == [[4, 3]]
    assert judge in result.verified[-1]


@pytest.mark.parametrize(
    "node",
    [
        """y = Loop(trips, "") <body = b (int64 i, bool go) => (bool on, float[2, 4, 6] row) {
            on = Identity(go)  row = Neg(x) }>""",
        """z = Scan <num_scan_inputs=1, scan_input_directions=[1],
            body = b (float[4, 6] item) => (float[4, 6] row) { row = Neg(item) }> (x)
            y = Unsqueeze <axes=[0]> (z)""",
        *(f"z = {op}(x)  y = Unsqueeze <axes=[0]> (z)" for op in ("Softmax", "LogSoftmax")),
        "z = Hardmax <axis=-2> (x)  y = Unsqueeze <axes=[0]> (z)",
    ],
    ids=["Loop", "Scan", "Softmax", "LogSoftmax", "Hardmax"],
)
def test_faults_of_the_reference_are_not_held_against_the_result(node):
    graph = f"""(float[2, 4, 6] x) => (float[?, ?, ?, ?] a, float[?, ?, ?, ?] b)
        <int64 trips = {{3}}> {{ {node}  a, b = Split <axis=3, num_outputs=2> (y) }}"""
    result = fix_model(model_of(11, graph))
    assert result.warnings == []
    assert "own operators and in onnxruntime" in result.verified[-1]


def test_a_broken_model_with_an_older_softmax_moves_up():
    graph = """(float[2, 4, 6] x) => (float[?, ?, ?] a, float[?, ?, ?] b) {
        y = Softmax <axis=1> (x)  a, b = Split <num_outputs=2> (y) }"""
    assert fixed(model_of(11, graph), opset=13).warnings == []


@pytest.mark.parametrize(
    ("kind", "reader"),
    [
        ("optional(float[?, n])", "y = OptionalGetElement(x)"),
        ("seq(float[?, n])", "y = ConcatFromSequence <axis=0> (x)"),
        (
            "optional(seq(float[?, n]))",
            "s = OptionalGetElement(x) y = ConcatFromSequence <axis=0> (s)",
        ),
    ],
)
def test_sequences_and_optionals_are_generated_at_several_lengths(kind, reader):
    graph = f"""({kind} x) => (float[?, ?] a, float[?, ?] b) {{
        {reader}  a, b = Split <axis=1, num_outputs=2> (y) }}"""
    result = fix_model(model_of(18, graph), to_slice=True)
    assert result.warnings == []
    assert result.verified[-1].endswith(" n=32/33/64")


def test_sizes_that_are_an_input_get_valid_values():
    graph = "(float[n] x, int64[2] s) => (float[?] a, float[?] b) { a, b = Split(x, s) }"
    result = fix_model(model_of(13, graph), to_slice=True)
    assert (result.warnings, result.verified[-1][-13:]) == ([], "at n=32/33/64")


def test_a_failed_run_names_the_node_once():
    graph = """(float[9] x, int64[2] t) => (float[?] a, float[?] b)
        { s = Abs(t)  [cut] a, b = Split(x, s) }"""
    assert "(Split 'cut': sizes" in fix_model(model_of(13, graph), to_slice=True).warnings[0]
