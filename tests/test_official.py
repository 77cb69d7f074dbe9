"""ONNX's own backend tests, through its runner."""

import re
import unittest
import warnings

import onnx.backend.test
import pytest
from onnx.backend.test.case.node import collect_testcases
from oracle import assert_same

from onnxsplit import backend

NODE_TESTS = r"^test_(split|slice)(_.*)?_cpu$"
MODEL_TESTS = r"^test_sequence_model[678]_cpu$"


class CountingBackend(backend.Backend):
    """The runner counts some refusals as passes, so count the models that really run."""

    runs = 0

    @classmethod
    def prepare(cls, model, device="CPU", **kwargs):
        prepared = super().prepare(model, device, **kwargs)
        run = prepared.run

        def counted(inputs):
            outputs = run(inputs)
            cls.runs += 1
            return outputs

        prepared.run = counted
        return prepared


@pytest.fixture(scope="module")
def official_tests():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # from building the cases of other operators
        return onnx.backend.test.BackendTest(CountingBackend, __name__).tests


@pytest.mark.parametrize(
    ("pattern", "count"), [(NODE_TESTS, 27), (MODEL_TESTS, 3)], ids=["nodes", "models"]
)
def test_the_runner_passes(official_tests, pattern, count):
    names = [name for name in dir(official_tests) if re.match(pattern, name)]
    CountingBackend.runs = 0
    result = unittest.TestSuite(map(official_tests, names)).run(unittest.TestResult())
    assert (result.errors, result.failures, result.skipped) == ([], [], [])
    assert CountingBackend.runs == result.testsRun >= count


@pytest.mark.filterwarnings("ignore")  # from building the cases of other operators
def test_sequences_have_the_right_length():
    """The runner compares only as many elements as the backend returns."""
    cases = [c for c in collect_testcases(None) if c.name.startswith("test_split_to_sequence")]
    assert len(cases) >= 3
    for case in cases:
        for inputs, outputs in case.data_sets:
            assert_same(backend.run_model(case.model, inputs), outputs)
