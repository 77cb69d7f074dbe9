import os
import sys

import pytest
from hypothesis import HealthCheck, settings

import onnxsplit

# Both runtimes report to their makers from the moment that they are imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", OPENVINO_TELEMETRY_OPTOUT="1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
pytest.register_assert_rewrite("oracle")

collect_ignore = [] if sys.platform == "linux" else ["test_linux.py"]


def pytest_collection_modifyitems(items):
    if sys.platform == "win32":
        items[:] = [item for item in items if not item.get_closest_marker("posix")]


@pytest.fixture(autouse=True)
def _restore_thread_count():
    count = onnxsplit.get_num_threads()
    yield
    onnxsplit.set_num_threads(count)
