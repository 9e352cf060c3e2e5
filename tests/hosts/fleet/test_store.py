"""A store and a lock from one connected host set up a fleet that reaches nothing. moto is a stand-in for S3."""

import json
import re
import shutil
from types import SimpleNamespace

import boto3
import pytest

from lab import engine, images
from tests.hosts import manifest, servers
from tests.hosts.support import changes, failure, proven, steps, variables

pytestmark = pytest.mark.long

SITE, MEMBERS = "rankzero.stack.site", "rankzero.stack.members"
NO_PROOF = "--skip-tags=proof"


@pytest.fixture(scope="module")
def filled(fleet_of, tmp_path_factory):
    """The connected host has its compilers already, so it needs none of the packages that it packs."""
    folder = tmp_path_factory.mktemp("connected")
    places = SimpleNamespace(store=folder / "store", lock=folder / "stack.lock")
    connected = fleet_of([images.polluted()], variables={"rankzero_store": str(places.store)})
    writing = variables(components=[], lock=places.lock, write_lock=True)
    assert changes(connected.playbook(SITE, *writing, NO_PROOF)) > 0
    assert changes(connected.playbook(SITE, *writing, NO_PROOF)) == 0
    connected.down()
    shutil.rmtree(places.store / "sources")
    return places


@pytest.fixture(scope="module")
def fleet(fleet_of, filled):
    chosen = {"rankzero_store": str(filled.store), "rankzero_lock": str(filled.lock), "rankzero_offline": True}
    started = fleet_of([images.base()] * 3, variables={**chosen, "rankzero_slots": 1})
    for host in ("node1", "node2", "node3"):
        servers.cut_off(started, host)
        started.root(host, "! apt-get update -o APT::Update::Error-Mode=any -o Acquire::Retries=0 && ! command -v gcc")
    return started


def test_what_the_lock_does_not_allow_is_refused_before_any_change(fleet, filled):
    before = manifest.take(fleet, "node1")

    def refusal(**chosen):
        return failure(fleet.playbook(SITE, "--limit=node1", *variables(**chosen)), "node1")

    assert "rankzero_components contradicts the lock file" in refusal(components="protobuf")
    (artifact,) = filled.store.glob("artifacts/mpich-*.tar.gz")
    whole = artifact.read_bytes()
    artifact.write_bytes(whole[:-1])
    message = refusal()
    artifact.write_bytes(whole)
    assert re.search(rf"The lock needs artifacts/{artifact.name}.\n.* corrupt", message)
    assert manifest.differences(before, manifest.take(fleet, "node1")) == []


def test_through_the_controller(fleet):
    done = fleet.playbook(SITE, "--limit=node1", NO_PROOF)
    assert changes(done) > 0
    assert (steps(done.stdout, "build"), steps(done.stdout, "unpack")) == ([], ["mpich", "proof"])
    assert fleet.ssh("node1", "echo 'int main() {}' | mpicc -x c - -o /tmp/a && /tmp/a").returncode == 0


def test_from_a_web_server_whose_corrupt_file_comes_through_the_controller(fleet, filled, tmp_path):
    shutil.copytree(filled.store, tmp_path / "served")
    next(tmp_path.glob("served/artifacts/proof-*.tar.gz")).write_bytes(b"<html>Sign in</html>")
    with servers.nginx(fleet, ["node2"], tmp_path / "served", tmp_path) as url:
        done = fleet.playbook(SITE, "--limit=node2", NO_PROOF, *variables(store_url=url))
    assert changes(done) > 0
    served = re.findall(r'"GET /(\w+/[a-z]+)\S* \S+" 200', (tmp_path / "access.log").read_text())
    assert served == ["packages/debian", "artifacts/mpich", "artifacts/proof"]
    assert re.findall(r"(\w+/\w+)-\S+ goes through the controller", done.stderr) == ["artifacts/proof"]


def test_from_s3_as_a_node_that_joins_later(fleet, filled, tmp_path, monkeypatch):
    with servers.moto(fleet, ["node3"], tmp_path) as url:
        account = {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test", "DEFAULT_REGION": "us-east-1"}
        for name, value in {**account, "ENDPOINT_URL": url, "EC2_METADATA_DISABLED": "true"}.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        arguments = ("--limit=node3", NO_PROOF, *variables(store_url="s3://fleet/rankzero", join=False))
        assert "NoSuchBucket" in failure(fleet.playbook(SITE, *arguments), "node3")
        boto3.client("s3").create_bucket(Bucket="fleet")
        done = fleet.playbook(SITE, *arguments, "-v")
    assert changes(done) > 0
    assert "through the controller" not in done.stderr
    assert "X-Amz-Signature" not in done.stdout
    assert len(re.findall(r"GET /fleet/rankzero/\S+X-Amz-Signature", (tmp_path / "moto.log").read_text())) == 3
    assert fleet.root("node3", "find /opt/rankzero -name 'hostfile*' -o -name 'id_*'") == ""
    assert fleet.root("node3", "grep -rlIF $(hostname) /opt/rankzero/*.* /var/lib/rankzero /home || :") == ""


def test_members_makes_them_one_cluster(fleet, filled):
    packages = "find /opt/rankzero/pkgs /opt/rankzero/generations -printf '%p %T@\\n' | sort"
    before = fleet.root("node3", packages)
    assert changes(fleet.playbook(MEMBERS)) > 0
    assert fleet.root("node3", packages) == before
    done = fleet.playbook(SITE)
    assert "3 ranks on 3 hosts" in proven(done)
    assert changes(done) == 0
    (locked,) = json.loads(filled.lock.read_text())["platforms"]
    assert fleet.root("node3", "readlink /opt/rankzero/current/mpi-package").endswith(
        locked["artifacts"]["mpich"]["key"]
    )


def test_members_names_a_lost_host_and_takes_its_trust_away(fleet):
    key = fleet.root("node2", "cut -d' ' -f2 /opt/rankzero/ssh/id_ed25519.pub")
    assert key in fleet.root("node1", "cat ~trainer/.ssh/authorized_keys")
    engine.run("kill", fleet.container("node2"))
    done = fleet.playbook(MEMBERS)
    assert changes(done) > 0
    assert "Lost: node2 (it does not answer)" in done.stdout
    assert fleet.root("node3", "cat /opt/rankzero/hostfile").split() == ["node1:1", "node3:1"]
    assert key not in fleet.root("node1", "cat ~trainer/.ssh/authorized_keys")
    assert changes(fleet.playbook(MEMBERS)) == 0


def test_restore_takes_the_packages_out_again(fleet):
    assert changes(fleet.playbook("rankzero.stack.restore", "--limit=node3")) > 0
    fleet.root("node3", "! command -v gcc && test ! -e /opt/rankzero")


def test_the_default_stack_from_a_web_server_and_a_controller_that_has_only_the_lock(fleet_of, tmp_path):
    pair, lock = fleet_of([images.polluted(), images.base()]), tmp_path / "stack.lock"
    assert changes(pair.playbook(SITE, "--limit=node1", NO_PROOF, *variables(lock=lock, write_lock=True))) > 0
    servers.cut_off(pair, "node2")
    with servers.nginx(pair, ["node2"], engine.STATE / "store", tmp_path) as url:
        done = pair.playbook(SITE, *variables(lock=lock, offline=True, store=tmp_path / "empty", store_url=url))
    assert "Horovod training: 2 ranks on 2 hosts" in proven(done)
    assert steps(done.stdout, "build") == []
    assert [folder.name for folder in (tmp_path / "empty").iterdir()] == ["reports"]
    pair.down()
