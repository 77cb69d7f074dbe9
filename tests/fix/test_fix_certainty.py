"""A length that onnx infers, or that a name suggests, is not always the true one."""

import numpy as np
import pytest
from fix_helpers import assert_outputs, fixed, model_of, numbered, op_types, run, stated_sizes

from onnxsplit import FixError, fix_model

TWO = "(float[?, ?] a, float[?, ?] b)"
HALVES = "a, b = Split <axis=0, num_outputs=2> (u)"


def assert_same(graph, feeds, **options):
    original = model_of(18, graph)
    assert_outputs(fix_model(original, **options).model, run(original, **feeds), **feeds)


@pytest.mark.parametrize("options", [{"to_slice": True}, {"plain": True}, {"opset": 13}])
@pytest.mark.parametrize("node", ['Einsum <equation="bi,bi->bi"> (x, y)', "PRelu(x, y)"])
def test_an_operator_that_broadcasts_more_than_onnx_infers(node, options):
    graph = f"""(float[4, 1] x, float[4, batch] y) => (float[?, ?] a) {{
        u = {node}  a = Split <axis=1, num_outputs=1> (u) }}"""
    assert_same(graph, {"x": numbered(4, 1), "y": numbered(4, 6)}, **options)


def test_concat_takes_no_length_from_an_input_that_may_be_empty():
    graph = f"""(float[6, past] x, float[n, m] y) => {TWO} {{
        u = Concat <axis=1> (x, y)  {HALVES} }}"""
    assert_same(graph, {"x": numbered(6, 0), "y": numbered(10, 2)}, to_slice=True)


def test_two_axes_with_one_name_need_not_be_equal():
    graph = f"""(float[n, 6] x, float[n] y) => {TWO} <int64[1] rest = {{-1}}> {{
        n = Shape(y)  s = Concat <axis=0> (rest, n)  t = Reshape <allowzero=1> (x, s)
        u = Relu(t)  {HALVES} }}"""
    assert_same(graph, {"x": numbered(4, 6), "y": numbered(2)}, to_slice=True)


def test_the_stated_shape_of_a_sequence_input_is_not_enforced():
    graph = f"""(seq(float[6, 2]) x) => {TWO} <int64 first = {{0}}> {{
        u = SequenceAt(x, first)  {HALVES} }}"""
    assert_same(graph, {"x": [numbered(10, 2)]}, to_slice=True)


def test_lengths_still_pass_through_a_rare_operator_on_a_fixed_shape():
    graph = f"""(float[6, 3] x, float[3, 2] y) => {TWO} {{
        u = Einsum <equation="ij,jk->ik"> (x, y)  {HALVES} }}"""
    assert "Shape" not in op_types(fixed(model_of(18, graph), to_slice=True).model)


ROWS = """(float[n] x, int64 turns) => (float[?, ?] rows, float[?] c) {{
    rows = Loop(turns, "") <body = body (int64 i, bool go) => (bool on, float[4] row) {{
        on = Identity(go)  row = Relu(x) }}>
    a, b = Split <axis={axis}, num_outputs=2> ({data})  c = {joined} }}"""


def test_a_loop_of_no_turns_keeps_the_shape_that_its_body_states():
    graph = ROWS.format(axis=0, data="x", joined="Concat <axis=0> (b, a)")
    assert_same(graph, {"x": numbered(4), "turns": np.array(0)}, to_slice=True)
    graph = ROWS.format(axis=1, data="rows", joined='Einsum <equation="ij->j"> (b)')
    with pytest.raises(FixError, match="stated shape of 'row'"):
        fix_model(model_of(18, graph), to_slice=True, dims={"n": 4})


def test_loops_nested_deeply_are_inferred_in_few_steps():
    nodes = "a, b = Split <num_outputs=2> (x)"
    for i in range(24):
        nodes = f"""r{i} = Loop(one, "", zero) <body = g (int64 i{i}, bool c{i}, int64 k{i})
            => (bool d{i}, int64 n{i}) {{ d{i} = Not(c{i})  n{i} = Add(k{i}, one)  {nodes} }}>"""
    graph = f"(float[5] x) => (int64 r{i}) <int64 one = {{1}}, int64 zero = {{0}}> {{ {nodes} }}"
    assert stated_sizes(fix_model(model_of(18, graph)).model) == [[3, 2]]
