import contextlib

import pytest

from onnxsplit.fix import api
from onnxsplit.isolation import Child, Outcome


@pytest.fixture(scope="module", autouse=True)
def _share_one_child():
    """Starting a child process takes far longer than fixing one of these models."""
    with Child() as child, pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "Child", lambda timeout, preload: contextlib.nullcontext(child))
        yield


@pytest.fixture
def in_this_process(monkeypatch):
    """Run a function here and not in the child, so that a test can patch what it uses."""

    def keep_here(wanted):
        def call(self, function, *args, real=Child.call, **options):
            if function is wanted:
                return Outcome("returned", function(*args))
            return real(self, function, *args, **options)

        monkeypatch.setattr(Child, "call", call)

    return keep_here
