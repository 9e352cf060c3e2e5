"""Random steps on one fleet, and what has to hold after each. A failure shows the steps that led to it."""

import random
import re
from dataclasses import dataclass, field

from tests.hosts import manifest
from tests.hosts.operations import workplace
from tests.hosts.operations.workplace import MEMBERS, PREFIX, PRUNE, RESTORE, RIGHT, ROLLBACK, SITE, SOLVER, VERIFY
from tests.hosts.support import variables

NAMES = ("node1", "node2", "node3")
WITH_SOLVER = ("node1", "node2")
OTHER = "/opt/other"
TOKEN = "s3cr3t-t0k3n"
_OWN_LINE = "# a line of my own"
_STEPS = {
    "site": 5,
    "limited_site": 2,
    "second_prefix": 2,
    "join_or_leave": 3,
    "failing_proof": 3,
    "add_a_file": 2,
    "damage": 2,
    "verify": 2,
    "members": 1,
    "rollback": 3,
    "prune": 2,
    "restore": 2,
}
# What the users have of a stack.
_STATE = "readlink {0}/current; cat {0}/hostfile {0}/receipt.json {0}/ssh/config | cksum"
_SYSTEM = (
    "ls -d /usr/local/mpi /usr/bin/mpi*; ldconfig -p | grep libmpi; cksum /etc/hosts ~trainer/.bashrc /etc/profile.d/*"
)


@dataclass
class History:
    fleet: object
    chance: random.Random
    inventory: list = field(default_factory=lambda: list(NAMES[:2]))
    working: dict = field(default_factory=dict)  # prefix -> the hosts of a cluster that was proven, and still is one
    files: list = field(default_factory=list)  # the host, the path and the text of what users have added
    log: list = field(default_factory=list)

    def run(self, steps):
        before = {name: manifest.take(self.fleet, name) for name in NAMES}
        workplace.only(self.fleet, *self.inventory)
        try:
            self._check()
            for step in ["site", *self.chance.choices(list(_STEPS), list(_STEPS.values()), k=steps - 1)]:
                self.log.append(step)
                getattr(self, step)()
                self._check()
            self._end(before)
        finally:
            print(*self.log, sep="\n", flush=True)

    # The steps

    def site(self):
        self._site(PREFIX)

    def second_prefix(self):
        self._site(OTHER)

    def limited_site(self):
        done = self._play(SITE, PREFIX, *self._release(), self._limit(self._some_hosts()))
        self.working.pop(PREFIX, None)
        assert "Result: partial." in done.stdout or len(self.inventory) == 1, done.stdout

    def join_or_leave(self):
        name = self.chance.choice(NAMES)
        self.inventory = sorted(set(self.inventory) ^ {name}) or list(NAMES)
        self.log.append(f"  inventory: {self.inventory}")
        workplace.only(self.fleet, *self.inventory)
        self.chance.choice([self.verify, self.site, self.members])()

    def failing_proof(self):
        host, stage = self.chance.choice(self.inventory), self.chance.choice(["trial", "active"])
        self.log.append(f"  {stage} fails on {host}")
        was = self._state(PREFIX)
        with workplace.failing(self.fleet, host, stage):  # this release is never active, so the run has to switch
            done = self._play(SITE, PREFIX, *variables(**workplace.release(9)))
        assert "Result: failed." in done.stdout, done.stdout
        assert ("every host went back" if stage == "active" else "Nothing was purged") in done.stdout, done.stdout
        if PREFIX in self.working:  # going back also mends what was damaged
            assert self._state(PREFIX) == was

    def add_a_file(self):
        host, text = self.chance.choice(self.inventory), f"work number {len(self.files)}."
        folders = self.fleet.root(host, f"ls -d {PREFIX}/generations/* {PREFIX}/pkgs/* 2>/dev/null; echo /srv").split()
        path = f"{self.chance.choice(folders)}/mine-{len(self.files)}"
        self.fleet.root(
            host, f"echo {text} > {path}; touch -d 2001-01-01 {path}; echo '{_OWN_LINE}' >> ~trainer/.bashrc"
        )
        self.files.append((host, path, text))
        self.log.append(f"  {host}: {path}")

    def damage(self):
        """It has to be noticed, and mended."""
        if self.working.get(PREFIX) != self.inventory:
            return self.site()
        host = self.chance.choice(self.inventory)
        script = self.chance.choice(
            [
                f"sed -i '\\|>>> rankzero end {PREFIX} |,/<<</d' ~trainer/.ssh/authorized_keys",
                f"sed -i '\\|Include {PREFIX}/|d' ~trainer/.ssh/config",
                f"shred --iterations=0 --zero --exact {PREFIX}/current/proof/pairs",
                f"echo node9:1 >> {PREFIX}/hostfile",
                f": > {PREFIX}/ssh/known_hosts",
            ]
        )
        self.log.append(f"  {host}: {script}")
        self.fleet.root(host, script)
        del self.working[PREFIX]
        assert self._play(VERIFY, PREFIX).returncode != 0
        return self.site()

    def verify(self):
        prefix = self._some_prefix()
        was, is_whole = self._state(prefix), self.working.get(prefix) == self.inventory
        done = self._play(VERIFY, prefix)
        assert done.returncode == 0 or not is_whole, done.stdout
        assert self._state(prefix) == was

    def members(self):
        was, had = self._state(PREFIX), self.working.pop(PREFIX, [])
        if self._play(MEMBERS, PREFIX).returncode:
            assert self._state(PREFIX) == was
        elif set(self.inventory) <= set(had):
            self.working[PREFIX] = list(self.inventory)

    def rollback(self):
        limit = [self._limit(self._some_hosts())] if self.chance.random() < 0.4 else []
        was = self._state(PREFIX)
        if self._play(ROLLBACK, PREFIX, *limit).returncode:
            assert self._state(PREFIX) == was
        elif self.working.get(PREFIX) != self.inventory:  # it has also refreshed the members
            self.working.pop(PREFIX, None)

    def prune(self):
        in_place = [(host, path) for host, path, __ in self.files if self._exists(host, path)]
        self._play(PRUNE, self._some_prefix())
        assert [each for each in in_place if not self._exists(*each)] == []

    def restore(self):
        prefix = self._some_prefix()
        hosts = self._some_hosts() if self.chance.random() < 0.6 else self.inventory
        if set(hosts) & set(self.working.get(prefix, ())):
            del self.working[prefix]
        done = self._play(RESTORE, prefix, self._limit(hosts))
        assert done.returncode == 0, done.stdout
        assert [host for host in hosts if self._exists(host, prefix)] == []

    # What holds

    def _check(self):
        for host in WITH_SOLVER:
            assert workplace.carols_ranks(self.fleet, host) == RIGHT, host
            status, output = workplace.login(self.fleet, host, "trainer", f"mpiexec -n 2 {SOLVER}")
            is_refused = status != 0 and " is linked to " in output and not workplace.ranks(output)
            assert is_refused or workplace.ranks(output) == RIGHT, output
        for host, __, text in self.files:
            self.fleet.root(host, f"grep -rqsF --include='mine-*' '{text}' /opt /srv /var/lib/rankzero")
            self.fleet.root(host, f"grep -qF '{_OWN_LINE}' ~trainer/.bashrc")
        for prefix, hosts in self.working.items():
            active = workplace.receipt(self.fleet, hosts[0], prefix)
            option = "-f" if active["mpi"]["family"] == "mpich" else "--hostfile"
            command = f". {prefix}/env.sh && mpiexec {option} {prefix}/hostfile ./program"
            assert workplace.job(self.fleet, self.chance.choice(hosts), active["user"], command, prefix) == hosts

    def _play(self, playbook, prefix, *arguments):
        """Either operator runs it. It leaves the other stack and the job user alone, and means what it says."""
        chosen = {"prefix": prefix, "mirror": f"https://{TOKEN}@mirror.invalid/sources"}
        chosen |= {"activation": "module"} if prefix == OTHER else {}
        has_user = any(workplace.receipt(self.fleet, name, prefix) for name in self.inventory)
        is_partial = any(each.startswith("--limit") for each in arguments)
        as_bob = workplace.AS_BOB if has_user and not is_partial and self.chance.random() < 0.4 else ()
        neighbour = OTHER if prefix == PREFIX else PREFIX
        was = self._state(neighbour, with_system=False)
        done = self.fleet.playbook(playbook, *variables(**chosen), *as_bob, *arguments)
        result = re.search(r"Result: [\w ,]+|$", done.stdout)[0]
        self.log.append(f"  {playbook} {prefix} {' '.join((*as_bob, *arguments))}: {done.returncode} {result}")
        assert done.returncode == 0 or "Remedy: " in done.stdout, done.stdout + done.stderr
        assert "-vvv to see where" not in done.stdout and "Traceback" not in done.stdout, done.stdout
        assert TOKEN not in done.stdout + done.stderr
        assert self._state(neighbour, with_system=False) == was
        receipts = filter(None, (workplace.receipt(self.fleet, name, prefix) for name in NAMES))
        assert {each["user"] for each in receipts} <= {"trainer"}
        if "Result: proven." in done.stdout:
            user, command = workplace.printed(done.stdout)
            for host in self.inventory:
                assert workplace.job(self.fleet, host, user, command, prefix) == self.inventory
            self.working[prefix] = list(self.inventory)
        return done

    def _end(self, before):
        """Everything but the users' files is as it was."""
        self.inventory, self.working = list(NAMES), {}
        workplace.only(self.fleet, *NAMES)
        for name in NAMES:
            self.fleet.root(name, f"! grep -rqs {TOKEN} /opt /var/lib/rankzero /var/log /home")
        for prefix in self.chance.sample([PREFIX, OTHER], 2):
            assert self._play(RESTORE, prefix).returncode == 0
        self._check()
        for name in NAMES:
            self.fleet.root(name, f"sed -i '/{_OWN_LINE}/d' ~trainer/.bashrc; rm -f /srv/mine-*")
            assert manifest.differences(before[name], manifest.take(self.fleet, name)) == []

    # Helpers

    def _site(self, prefix):
        done = self._play(SITE, prefix, *self._release(prefix))
        assert "Result: proven." in done.stdout, done.stdout

    def _release(self, prefix=PREFIX):
        """Only the system's stack may install the toolchain's packages."""
        return variables(**workplace.release(self.chance.choice([0, 0, 1, 2, 3] if prefix == PREFIX else [0, 1])))

    def _some_prefix(self):
        return OTHER if OTHER in self.working and self.chance.random() < 0.5 else PREFIX

    def _some_hosts(self):
        return self.chance.sample(self.inventory, max(1, len(self.inventory) - 1))

    def _limit(self, hosts):
        return f"--limit={','.join(hosts)}"

    def _exists(self, host, path):
        return self.fleet.root(host, f"test -e {path} && echo yes || true") == "yes"

    def _state(self, prefix, with_system=True):
        script = _STATE.format(prefix) + (f"; {_SYSTEM}" if with_system else "")
        return [self.fleet.root(name, f"set +e; ({script}) 2>/dev/null; true") for name in NAMES]
