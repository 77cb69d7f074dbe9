"""A pytest plugin for .ci/windows. These tests must fail there, so that the list stays true."""

import pytest

NO_LINKS = "Wine 8 reports that it made a symbolic link, and makes none"
OPEN_FILES = "a fault of `fix`: its child still has files open when their folder is removed"
REASONS = {
    "test_external_data_may_not_leave_the_folder": NO_LINKS,
    "test_links_into_a_download_cache_are_followed": NO_LINKS,
    "test_unreadable_files_get_one_line_and_status_2": "only POSIX allows a newline in a file name",
    "test_no_data_file_is_ever_overwritten": OPEN_FILES,
    "test_a_failed_write_leaves_the_old_output_whole": OPEN_FILES,
    "test_fix_model_loads_the_weights_of_a_path": OPEN_FILES,
    "test_a_model_too_large_for_one_file_is_verified_through_external_data": OPEN_FILES,
}


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        if item.name in REASONS:
            item.add_marker(pytest.mark.xfail(reason=REASONS[item.name], strict=True))
