"""Hosts that already do work: trainer and bob operate them, and carol runs a program of her own on Open MPI."""

import contextlib
import json
import re
import shlex

from lab import engine, images

SITE, VERIFY, MEMBERS, ROLLBACK, PRUNE, RESTORE = (
    f"rankzero.stack.{name}" for name in ("site", "verify", "members", "rollback", "prune", "restore")
)
PREFIX = "/opt/rankzero"
AS_BOB = ("-e", "ansible_user=bob")
SOLVER = "/home/carol/bin/solver-1.2"
RIGHT = ["rank 0 of 2", "rank 1 of 2"]
VARIABLES = {"rankzero_components": [], "rankzero_slots": 1, "rankzero_proof_timeout": 60}

# Every program loads the tripwire. It counts the ranks of the C allreduce, and fails them at their end on request.
_SET_UP = r"""
export DEBIAN_FRONTEND=noninteractive
apt-get install --yes --no-install-recommends zsh
useradd --create-home --shell /bin/bash bob
useradd --create-home --shell /bin/bash carol
echo 'bob ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/bob
cat >/srv/solver.c <<'END'
#include <mpi.h>
#include <stdio.h>
int main(void) {
  int rank, size;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  printf("rank %d of %d\n", rank, size);
  return MPI_Finalize();
}
END
gcc -shared -fPIC -x c - -o /srv/tripwire.so <<'END'
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
__attribute__((destructor)) static void at_end(void) {
  if (strcmp(program_invocation_short_name, "allreduce")) return;
  int is_trial = strstr(program_invocation_name, "/trial/") != NULL;
  FILE *log = fopen("/tmp/ranks", "a");
  if (log) fputs(is_trial ? "trial\n" : "active\n", log), fclose(log);
  if (!access(is_trial ? "/tmp/fail-trial" : "/tmp/fail-active", F_OK)) _exit(3);
}
END
echo /srv/tripwire.so >/etc/ld.so.preload
cp -a /usr/local/mpi /srv/openmpi
"""
_COMPILERS = {
    "stray": "/usr/local/mpi/bin/mpicc",
    "packaged": "/usr/bin/mpicc.openmpi -Wl,--disable-new-dtags,-rpath,/usr/lib/$(gcc -print-multiarch)",
}


def start(fleet_of, *programs, **variables):
    """One host for each of `programs`: the Open MPI that carol's solver is linked to there, or None."""
    image = images.derived("workplace", images.polluted(), _SET_UP)
    fleet = fleet_of([image] * len(programs), variables={**VARIABLES, **variables})
    for number, mpi in enumerate(programs, 1):
        fleet.root(f"node{number}", "cp -r ~trainer/.ssh ~bob/; chown -R bob: ~bob/.ssh")
        if mpi == "packaged":  # the stray one's launcher would come first, and cannot start that
            fleet.root(f"node{number}", "rm /etc/profile.d/mpi.sh")
        if mpi:
            build = f"mkdir ~carol/bin; {_COMPILERS[mpi]} /srv/solver.c -o {SOLVER}; chown -R carol: ~carol"
            fleet.root(f"node{number}", f"{build}; chmod 755 ~carol")
    return fleet


def login(fleet, host, user, command):
    """The status and the output of a command in a login shell."""
    su = ("su", "--login", user, "--command", f"timeout 60 bash -c {shlex.quote(command)}")
    done = engine.attempt("exec", fleet.container(host), *su)
    return done.returncode, (done.stdout + done.stderr).decode()


def ranks(output):
    return sorted(re.findall(r"rank \d+ of \d+", output))


def carols_ranks(fleet, host):
    return ranks(login(fleet, host, "carol", f"mpirun --oversubscribe -n 2 {SOLVER}")[1])


def job(fleet, host, user, command, prefix=PREFIX):
    """The hosts on which the printed command ran the ranks of one world."""
    status, output = login(fleet, host, user, command.replace("./program", f"{prefix}/current/proof/allreduce"))
    found = re.findall(r"(?m)^RANK\t\d+\t(\d+)\tbox-(\d+)\t", output)
    assert status == 0, output
    assert {size for size, __ in found} == {str(len(found))}, output
    return sorted(f"node{number}" for __, number in found)


def printed(output):
    """The user and the command with which a run ends."""
    return re.search(r"(?m)^Start a job as (\w+) on any host: (.*)$", output).groups()


def receipt(fleet, host, prefix=PREFIX):
    return json.loads(fleet.root(host, f"cat {prefix}/receipt.json 2>/dev/null || echo null"))


def only(fleet, *names):
    """Makes these the hosts of the inventory."""
    inventory = json.loads(fleet.inventory.read_text())
    inventory["mpi_cluster"]["hosts"] = {name: {} for name in names}
    fleet.inventory.write_text(json.dumps(inventory))


@contextlib.contextmanager
def failing(fleet, host, stage):
    """The C allreduce fails on this host: that of the `trial`, or that of the `active` stack."""
    fleet.root(host, f"touch /tmp/fail-{stage}")
    try:
        yield
    finally:
        fleet.root(host, f"rm /tmp/fail-{stage}")


def release(number):
    """Variables for one of several stacks that need no compiling."""
    if number == 0:
        return {}
    if number == 1:
        return {"mpi": "existing", "mpi_prefix": "/srv/openmpi", "allow_shadowing": True}
    return {"components": ["toolchain"], "linker": "default", "ccache_size": number}
