import pytest

from tests.unit.ec2.cloud import running


@pytest.fixture(scope="module")
def cloud():
    with running() as started:
        yield started
