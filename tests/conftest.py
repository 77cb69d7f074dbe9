import sys

import pytest
from hypothesis import HealthCheck, settings

import onnxsplit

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


@pytest.fixture(autouse=True)
def _restore_thread_count():
    count = onnxsplit.get_num_threads()
    yield
    onnxsplit.set_num_threads(count)
