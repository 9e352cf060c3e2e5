import os

import pytest

from lab.fleet import Fleet


@pytest.fixture(scope="module")
def fleet_of(request):
    """Starts fleets that live until the test file ends: fleet_of([image, ...], options=[...], variables={...})."""
    fleets = []

    def start(images, **settings):
        name = f"{request.path.parent.name}-{request.path.stem.removeprefix('test_')}-{os.getpid()}-{len(fleets)}"
        fleets.append(Fleet(name.replace("_", "-")))
        return fleets[-1].up(images, **settings)

    yield start
    for fleet in fleets:
        fleet.down()
