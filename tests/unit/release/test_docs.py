from tests.hosts.horovod import results, test_matrix
from tests.hosts.launch import test_libraries, training


def test_horovods_table_shows_the_result_of_every_row():
    page = results.PAGE.read_text()
    assert page == results.page(), "run python -m tests.hosts.horovod.results"
    assert page.count(" | conda-forge | ") + page.count(" | wheel | ") == len(test_matrix.ROWS)


def test_the_table_of_libraries_shows_the_result_of_every_run():
    page = training.PAGE.read_text()
    assert page == training.page(), "run python -m tests.hosts.launch.training"
    assert all(f"| {library} " in page for library in test_libraries.LIBRARIES)
