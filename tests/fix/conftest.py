import contextlib

import pytest

from onnxsplit.fix import api
from onnxsplit.isolation import Child


@pytest.fixture(scope="module", autouse=True)
def _share_one_child():
    """Starting a child process takes far longer than fixing one of these models."""
    with Child() as child, pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "Child", lambda timeout, preload: contextlib.nullcontext(child))
        yield
