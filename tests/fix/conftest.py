import contextlib

import pytest

from onnxsplit.child import Child
from onnxsplit.fix import api


@pytest.fixture(scope="module", autouse=True)
def _share_one_child():
    """Starting a child process takes far longer than fixing one of these models."""
    with Child() as child, pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "Child", lambda timeout: contextlib.nullcontext(child))
        yield
