"""A pytest plugin for .ci/windows. These tests must fail there, so that the list stays true."""

import pytest

NO_LINKS = "Wine 8 reports that it made a symbolic link, and makes none"
REASONS = {
    "test_a_link_may_neither_leave_the_folder_nor_loop": NO_LINKS,
    "test_links_into_a_download_cache_are_followed": NO_LINKS,
}


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        if item.name in REASONS:
            item.add_marker(pytest.mark.xfail(reason=REASONS[item.name], strict=True))
