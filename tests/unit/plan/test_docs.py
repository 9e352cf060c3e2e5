from tests.hosts.horovod import results, test_matrix


def test_horovods_table_shows_the_result_of_every_row():
    page = results.PAGE.read_text()
    assert page == results.page(), "run python -m tests.hosts.horovod.results"
    assert page.count(" | conda-forge | ") + page.count(" | wheel | ") == len(test_matrix.ROWS)
