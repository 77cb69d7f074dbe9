"""A wrong conversion is caught by running the node alone, whatever the model's runs reach."""

import pytest
from fix_helpers import model_of
from onnx import parser

from onnxsplit import FixError, fix_model
from onnxsplit.fix.opsets import plan
from onnxsplit.fix.opsets.plan import MovePlan

# No run of the whole model takes the first branch.
UNTAKEN = """(float[n, c, h, w] x, float[4] s) => (float[?, ?, ?, ?] y)
    <int64 big = {{10000000000}}> {{
    size = Size(x)
    is_big = Greater(size, big)
    y = If(is_big) <then_branch = t () => (float[?, ?, ?, ?] a) {{ a = {} }},
        else_branch = e () => (float[?, ?, ?, ?] b) {{ b = Neg(x) }}> }}"""


def convert_to(monkeypatch, nodes):
    def wrongly(self, *arguments, real=MovePlan.__init__):
        real(self, *arguments)
        (conversion,) = self.conversions
        conversion.nodes = list(parser.parse_graph(f"g () => () {{ {nodes} }}").node)

    monkeypatch.setattr(MovePlan, "__init__", wrongly)


@pytest.mark.parametrize(
    ("old", "source", "new", "message"),
    [
        pytest.param(
            "Resize(x, s)",
            10,
            'y0 = Resize <coordinate_transformation_mode="asymmetric", '
            'nearest_mode="floor"> (x0, , x1)',
            "differs",
            id="shrinking",
        ),
        pytest.param(
            "Softmax(x)",
            11,
            "f = Flatten(x0)  t = Softmax(f)  d = Shape(x0)  y0 = Reshape(t, d)",
            r"0.*the new form (fails|differs)",
            id="empty",
        ),
        pytest.param(
            "Hardmax <axis=3> (x)",
            11,
            "m = ReduceMax <axes=[3]> (x0)  e = Equal(x0, m)  y0 = Cast <to=1> (e)",
            "differs",
            id="ties",
        ),
        pytest.param(
            "Softmax <axis=3> (x)",
            11,
            "e = Exp(x0)  t = ReduceL1 <axes=[3]> (e)  y0 = Div(e, t)",
            "differs",
            id="large",
        ),
    ],
)
def test_a_nearly_right_conversion_is_refused(monkeypatch, old, source, new, message):
    model = model_of(source, UNTAKEN.format(old))
    assert any("1 other node run alone" in line for line in fix_model(model, opset=13).verified)
    convert_to(monkeypatch, new)
    with pytest.raises(FixError, match=f"then_branch.* run alone on .*{message}"):
        fix_model(model, opset=13)


def test_a_conversion_that_cannot_be_tried_is_refused():
    model = model_of(11, UNTAKEN.format("Softmax <axis=-7> (x)"))  # no data has that axis
    with pytest.raises(FixError, match="cannot be tried"):
        fix_model(model, opset=13)


def test_the_checker_catches_a_node_that_was_passed_over(monkeypatch):
    monkeypatch.setattr(plan, "stays_as_it_is", lambda node, source, target: True)
    model = model_of(11, "(float[3] x) => (float[1, 3] y) { y = Unsqueeze <axes=[0]> (x) }")
    with pytest.raises(FixError, match="would not be valid"):
        fix_model(model, opset=13)


def test_the_whole_model_s_run_catches_a_node_that_was_passed_over(monkeypatch):
    monkeypatch.setattr(plan, "stays_as_it_is", lambda node, source, target: True)
    model = model_of(13, "(float[2, 3] x) => (float[2, 3] y) { y = Softmax <axis=0> (x) }")
    with pytest.raises(FixError, match="differs from the original"):
        fix_model(model, opset=11)
