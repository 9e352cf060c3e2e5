"""The collection does the same job outside the checkout, with stock settings."""

import pytest

from lab import checkout, images
from tests.hosts.collection import run
from tests.hosts.support import changes


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Folders with the collection from an archive and from a git URL, both made from the tracked files."""
    folder = tmp_path_factory.mktemp("installed")
    checkout.copy(folder / "source")
    commit = "git init -q && git add -A && git -c user.name=test -c user.email=test@localhost commit -qm test"
    run("sh", "-c", commit, cwd=folder / "source")
    run("ansible-galaxy", "collection", "build", "source", cwd=folder)
    origins = {"archive": next(folder.glob("*.tar.gz")), "git": f"git+file://{folder}/source"}
    for name, origin in origins.items():
        run("ansible-galaxy", "collection", "install", origin, cwd=folder, ANSIBLE_COLLECTIONS_PATH=str(folder / name))
    return folder


def site(fleet, folder, *arguments):
    command = ["ansible-playbook", "-i", fleet.inventory, "rankzero.stack.site", *arguments]
    return run(*command, cwd=folder, ANSIBLE_COLLECTIONS_PATH=str(folder))


def test_one_host_is_a_fleet_and_both_installations_agree(fleet_of, installed, tmp_path):
    variables = {"rankzero_components": [], "rankzero_store": str(tmp_path), "rankzero_slots": 2}
    fleet = fleet_of([images.polluted()], variables=variables)
    first = site(fleet, installed / "archive")
    assert "C allreduce: 2 ranks on 1 host, sum 3" in first.stdout
    assert "Result: proven." in first.stdout
    second = site(fleet, installed / "git")
    assert changes(second) == 0
    assert "Result: proven." in second.stdout


@pytest.mark.long
def test_the_default_stack_from_the_archive(fleet_of, installed):
    fleet = fleet_of([images.polluted()] * 2)
    assert "DDP training over MPI: 2 ranks on 2 hosts" in site(fleet, installed / "archive").stdout
    assert changes(site(fleet, installed / "git")) == 0
