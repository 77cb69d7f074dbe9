"""Subgraphs and local functions."""

import numpy as np
import pytest
from fix_helpers import (
    assert_outputs,
    fixed,
    model_of,
    numbered,
    op_types,
    parts,
    stated_sizes,
)

from onnxsplit import FixError, fix_model

OPTIONS = [{}, {"to_slice": True}, {"opset": 11}, {"opset": 18}]


@pytest.mark.parametrize("options", OPTIONS)
def test_both_branches_of_an_if(options):
    graph = """(float[7] x, bool c) => (float[?] y) <int64[2] outer = {2, 5}> { y = If(c) <
        then_branch = t () => (float[?] b) { a, b = Split <num_outputs=2> (x) },
        else_branch = e () => (float[?] b) { a, b = Split <num_outputs=2> (x, outer) }> }"""
    model, changes = fixed(model_of(17, graph), **options)
    assert "in then_branch of If" in changes[0].subject
    assert_outputs(model, [numbered(7)[4:]], x=numbered(7), c=np.array(True))
    assert_outputs(model, [numbered(7)[2:]], x=numbered(7), c=np.array(False))


@pytest.mark.parametrize("options", OPTIONS)
def test_a_loop_value_that_shrinks_is_not_frozen(options):
    graph = """(float[20] x) => (float[?] y) <int64 trips = {3}, bool go = {1}> {
        y = Loop(trips, go, x) <body = b (int64 i, bool c, float[?] v) => (bool d, float[?] w) {
            d = Identity(c)
            w, rest = Split <num_outputs=2> (v) }> }"""
    model, _ = fixed(model_of(17, graph), **options)
    assert_outputs(model, [numbered(3)], x=numbered(20))


def test_a_scan_body():
    graph = """(float[t, 7] x) => (float[t, ?] y) { y = Scan(x) <num_scan_inputs=1,
        body = b (float[7] row) => (float[?] c) { a, b, c = Split <num_outputs=3> (row) }> }"""
    model, _ = fixed(model_of(17, graph))
    assert stated_sizes(model) == [[3, 3, 1]]
    assert_outputs(model, [numbered(2, 7)[:, 6:]], x=numbered(2, 7))


TAIL = "tail (v) => (b) { a, b = Split <num_outputs=2> (v) }"


def test_a_function_gets_the_length_of_its_one_call():
    model, _ = fixed(model_of(18, "(float[7] x) => (float[?] y) { y = local.tail(x) }", [TAIL]))
    assert stated_sizes(model) == [[4, 3]]


@pytest.mark.parametrize("options", OPTIONS)
def test_a_function_that_is_called_at_two_lengths(options):
    graph = "(float[15] x) => (float[?] y, float[?] z) { y = local.tail(x)  z = local.tail(y) }"
    model, _ = fixed(model_of(18, graph, [TAIL]), **options)
    assert len(model.functions) == 1
    assert_outputs(model, [numbered(15)[8:], numbered(15)[12:]], x=numbered(15))


@pytest.mark.parametrize("options", OPTIONS)
def test_attributes_that_come_from_the_callers(options):
    functions = [
        "inner <s, k> (v) => (b) { a, b = Split <split: ints = @s, axis: int = @k> (v) }",
        "outer <t> (v) => (w) { w = local.inner <s: ints = @t, k = 1> (v) }",
    ]
    graph = """(float[4, 4] x) => (float[?, ?] p, float[?, ?] q, float[?, ?] r) {
        p = local.outer <t = [1, 3]> (x)
        q = local.outer <t = [3, 1]> (x)
        r = local.inner <s = [2, 2]> (x) }"""
    model, _ = fixed(model_of(13, graph, functions), **options)
    x = numbered(4, 4)
    assert_outputs(model, [x[:, 1:], x[:, 3:], x[2:]], x=x)


def test_a_sound_function_with_differing_calls_is_left_alone():
    function = "f <k> (v) => (b) { a, b = Split <axis: int = @k> (v) }"
    graph = """(float[4, 4] x) => (float[?, ?] p, float[?, ?] q)
        { p = local.f <k = 0> (x)  q = local.f <k = 1> (x) }"""
    model = model_of(13, graph, [function])
    assert tuple(fix_model(model)) == (model, [])


def test_sizes_that_come_from_the_callers():
    function = "f (v, sizes) => (a, b) { a, b = Split(v, sizes) }"
    graph = """(float[6] x) => (float[?] a, float[?] b, float[?] c, float[?] d)
        <int64[2] s = {1, 5}, int64[2] t = {4, 2}> { a, b = local.f(x, s)  c, d = local.f(x, t) }"""
    model, _ = fixed(model_of(11, graph, [function]))
    x = numbered(6)
    assert_outputs(model, parts(x, [1, 5]) + parts(x, [4, 2]), x=x)


def test_a_function_that_nothing_calls():
    graph = "(float[4] x) => (float[4] y) { y = Relu(x) }"
    model, _ = fixed(model_of(17, graph, [TAIL]), to_slice=True)
    assert "Split" not in op_types(model)
    unbound = model_of(13, graph, ["f <k> (v) => (b) { a, b = Split <axis: int = @k> (v) }"])
    assert not fix_model(unbound).changes
    with pytest.raises(FixError, match="in function f"):
        fix_model(unbound, to_slice=True)
