import numpy as np
import pytest

from onnxsplit.samples import compare

OTHER_NAN = np.array([0x7FC00001], np.uint32).view(np.float32)


@pytest.mark.parametrize(
    ("expected", "actual", "tolerance", "found"),
    [
        (np.array([np.nan, 1]), np.array([np.nan, 1]), 0, ""),
        (np.array([np.nan, 1]), np.array([0.0, 1]), 1e-3, "at index [0]"),
        (np.array([np.inf, 1]), np.array([np.inf, 2]), 1e-3, "at index [1]"),
        (np.array([1.0]), np.array([1.0001]), 1e-3, ""),
        (np.array([1.0]), np.array([1.0001]), 0, "at index [0]"),
        (np.array(10**6), np.array(10**6 + 1), 1e-3, "at index []"),
        (np.array([0.0]), np.array([-0.0]), 0, ""),
        (np.array([0.0]), np.array([-0.0]), None, "it holds -0.0"),
        (np.array([np.nan], np.float32), OTHER_NAN, None, "nan (0x7fc00001)"),
        (np.ones(1), np.ones(1, np.float32), None, "has dtype float32"),
        (np.ones(1), np.zeros(1, np.float32), None, "it holds 0.0"),
        (np.array(["a"], object), np.array(["a"]), None, ""),
        ([np.ones(1)], [], 0, "has 0 parts"),
        ([{"a": 1.0}], [{"a": 2.0}], 0, "it holds 2.0"),
        (None, None, 0, ""),
    ],
)
def test_the_first_difference_is_named(expected, actual, tolerance, found):
    mismatch = compare([expected], [actual], tolerance)
    text = mismatch.describe() if mismatch else ""
    assert found in text
    assert bool(text) == bool(found)
