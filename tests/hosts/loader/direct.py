"""Runs the collection's code inside a container without ansible-playbook, at a tenth of the cost."""

import json
import os

import ansible

from lab import engine

MOUNTS = [
    *("--volume", f"{engine.CHECKOUT}/plugins:/mnt/code/plugins:ro"),
    *("--volume", f"{os.path.dirname(ansible.__file__)}:/mnt/code/ansible:ro"),
]
# What lies outside these can change by itself, or is scratch.
MANIFEST = "find /etc /usr/local /opt /home /root /var/cache /var/lib -printf '%p %m %U %s %T@ %l\\n' | sort"


class Host:
    """node1 of a fleet that was started with MOUNTS."""

    def __init__(self, fleet):
        self.fleet = fleet

    def sh(self, script):
        return self.fleet.root("node1", script)

    def python(self, code, user="root"):
        """The value that `code` prints as JSON."""
        done = self._start(user, "-c", code)
        assert done.returncode == 0, done.stderr.decode()
        return json.loads(done.stdout)

    def module(self, name, /, *, as_user="root", check_mode=False, **arguments):
        given = json.dumps({"ANSIBLE_MODULE_ARGS": {**arguments, "_ansible_check_mode": check_mode}})
        done = self._start(as_user, "-m", f"plugins.modules.{name}", stdin=given.encode())
        assert done.stdout.strip().startswith(b"{"), done.stderr.decode()
        return json.loads(done.stdout)

    def _start(self, user, *arguments, stdin=b""):
        where = ["--interactive", "--user", user, "--workdir", "/mnt/code", self.fleet.container("node1")]
        return engine.attempt("exec", *where, "/usr/bin/python3", "-B", *arguments, stdin=stdin)
