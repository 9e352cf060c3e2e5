"""HPC-X cannot be downloaded by a test. Every test here uses a stand-in: a real Open MPI and UCX in its layout."""

import functools
import hashlib
import http.server
import json
import re
import threading

import pytest

from lab import images
from tests.hosts import manifest, stand_ins
from tests.hosts.support import changes, failure, proven, steps, variables

pytestmark = pytest.mark.long

SITE, VERIFY = "rankzero.stack.site", "rankzero.stack.verify"
NAMES = ("node1", "node2")


@pytest.fixture(scope="module")
def polluted(fleet_of):
    return fleet_of([images.polluted()] * 2, variables={"rankzero_components": []})


@pytest.fixture(scope="module")
def web_server():
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=stand_ins.hpcx_archive().parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def first_run(polluted, web_server, tmp_path_factory):
    archive = stand_ins.hpcx_archive()
    chosen = {
        "mpi": "HPC-X",
        "hpcx_source": f"{web_server}/{archive.name}?signature=secret",
        "hpcx_sha256": hashlib.sha256(archive.read_bytes()).hexdigest(),
        "store": tmp_path_factory.mktemp("store"),
    }
    return proven(polluted.playbook(SITE, *variables(**chosen, hpcx_accept_license=True)))


@pytest.fixture(scope="module")
def pair(polluted, first_run):
    return polluted


def test_from_a_url_once_the_licence_is_accepted(pair, first_run):
    assert "Stack: HPC-X 2.25.1" in first_run
    assert "MPI over TCP (eth0)" in first_run
    assert "secret" not in pair.root("node1", "cat /opt/rankzero/receipt.json")
    assert pair.root("node2", "cat /opt/rankzero/hostfile").startswith("node1 slots=")


def test_a_users_own_program_gets_the_multi_threaded_ucx_on_every_host(pair):
    """With no option, and with no help from the remote shell."""
    pair.ssh("node2", "mv .bashrc bashrc")
    done = pair.ssh("node1", "mpiexec -H node1,node2 /opt/rankzero/current/proof/allreduce")
    pair.ssh("node2", "mv bashrc .bashrc")
    assert len(re.findall(r"sum=3 .*\tucx=/opt/rankzero/pkgs/hpcx-\w+/hpcx/ucx/mt/lib/", done.stdout)) == 2, done


def test_no_text_file_names_the_vendors_build_folder(pair):
    assert pair.root("node2", "grep -rIl /build-result /opt/rankzero/current/mpi/hpcx || true") == ""
    assert "/build-result" in pair.root("node2", "grep -aho /build-result /opt/rankzero/current/mpi/lib/libopen-pal.so")


def test_other_users_get_the_launcher_but_not_its_variables(pair):
    script = "printenv OPAL_PREFIX; mpiexec --allow-run-as-root -n 1 printenv OPAL_PREFIX"
    assert re.fullmatch(r"/opt/rankzero/pkgs/hpcx-\w+/ompi", pair.root("node1", f"bash -lc '{script}'"))


def test_doctor_finds_no_error(pair):
    done = pair.playbook("rankzero.stack.doctor")
    assert done.returncode == 0, done.stdout


def test_the_proof_notices_a_foreign_ucx(pair):
    pair.root("node2", "cp -rL /opt/rankzero/current/mpi/ucx/lib /tmp/ucx")
    preload = "export LD_PRELOAD=/tmp/ucx/libucp.so.0"
    pair.ssh("node2", f"cp .bashrc /tmp/bashrc; sed -i '/^case/i {preload}' .bashrc")
    done = pair.playbook(VERIFY, "--tags=proof")
    pair.ssh("node2", "cat /tmp/bashrc > .bashrc")
    assert re.match(r"(?s)node2: .*It mapped /tmp/ucx/libucp.so.0, not the UCX in", failure(done, "node1"))


@pytest.mark.parametrize(("asked", "version"), [(None, "5.0"), (4, "4.1")])
def test_the_layout_with_open_mpi_4_and_5(pair, asked, version):
    chosen = variables(mpi="hpcx", hpcx_source=stand_ins.hpcx_archive(both=True), hpcx_openmpi=asked)
    proven(pair.playbook(SITE, *chosen))
    assert f" {version}." in pair.ssh("node2", "mpiexec --version").stdout
    assert changes(pair.playbook(SITE, "--skip-tags=proof", *chosen)) == 0


def test_a_web_page_in_place_of_the_archive(pair, tmp_path):
    (tmp_path / "hpcx.tbz").write_text("<html>Please accept the licence</html>")
    done = pair.playbook(SITE, *variables(mpi="hpcx", hpcx_source=tmp_path / "hpcx.tbz"))
    assert "A browser may have saved a web page" in failure(done, "node1")
    assert "changed=1" not in done.stdout


def test_switching_rebuilds_exactly_what_depends_on_mpi(fleet_of, tmp_path):
    """The default stack. Its first run takes what the lab's store has, so that only the switch has to compile."""
    fleet = fleet_of([images.polluted()] * 2, variables={"rankzero_prove_torchrun": True})
    before = {name: manifest.take(fleet, name) for name in NAMES}
    first = proven(fleet.playbook(SITE))
    assert "Gloo over TCP (eth0)" in first
    to_hpcx = proven(fleet.playbook(SITE, *variables(mpi="hpcx", hpcx_source=stand_ins.hpcx_archive())))
    assert steps(to_hpcx, "unpack") == ["horovod", "hpcx", "proof", "torch_mpi"]
    assert to_hpcx.count("MPI over TCP (eth0)") == 4
    train = "python /opt/rankzero/current/proof/ranks.py horovod"
    done = fleet.ssh("node1", f"horovodrun --disable-cache -np 2 --hostfile /opt/rankzero/hostfile.openmpi {train}")
    assert done.stdout.count("sum=3 ") == 2, done
    back = proven(fleet.playbook(SITE))
    assert (steps(back, "build"), steps(back, "unpack")) == ([], [])
    assert "OPAL_PREFIX" not in fleet.ssh("node2", "env").stdout
    assert changes(fleet.playbook("rankzero.stack.restore")) > 0
    for name in NAMES:
        assert manifest.differences(before[name], manifest.take(fleet, name)) == []


def test_a_list_of_roles_makes_one_run_and_installs_no_mpich(fleet_of, tmp_path):
    fleet = fleet_of([images.polluted()])
    roles = [f"rankzero.stack.{name}" for name in ("purge", "hpcx", "protobuf", "horovod")]
    (tmp_path / "play.json").write_text(json.dumps([{"hosts": "mpi_cluster", "roles": roles}]))
    output = proven(fleet.playbook(str(tmp_path / "play.json"), *variables(hpcx_source=stand_ins.hpcx_archive())))
    assert (output.count("Plan for the whole fleet"), output.count("Switched, and checked again")) == (1, 1)
    assert "  Horovod training: " in output
    installed = fleet.root("node1", "test ! -e /usr/local/mpi; ls /opt/rankzero/pkgs | cut -d- -f1").split()
    assert installed == ["horovod", "hpcx", "launcher", "proof", "protobuf", "python"]


def test_hosts_whose_mpis_have_different_keys(fleet_of):
    """Debian 12 and 13, each with its own copy in /opt/hpcx: the launcher has to go through `current`."""
    fleet = fleet_of([images.base(), images.base("trixie")], variables={"rankzero_components": []})
    for name in NAMES:
        stand_ins.ngc_image(fleet, name)
    fleet.root("node2", "echo >> /opt/hpcx/ompi/lib/libmpi.so")
    output = proven(fleet.playbook(SITE, *variables(mpi="hpcx")))
    assert len(set(re.findall(r"  (?:build|unpack) (hpcx-\w+)", output))) == 2
    fleet.root("node2", "echo >> /opt/hpcx/ompi/lib/libmpi.so")
    assert changes(fleet.playbook(SITE, *variables(mpi="hpcx"))) > 0  # its trial has to get past `current`
