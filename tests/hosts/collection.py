"""The collection outside the checkout, with Ansible's stock settings."""

import json
import os
import subprocess
import sys
from pathlib import Path

import yaml


def run(*command, cwd, **settings):
    plain = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
    env = {**plain, "PATH": f"{Path(sys.executable).parent}:{plain['PATH']}", **settings}
    done = subprocess.run(command, cwd=cwd, env=env, input="", capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def examples(**settings):
    """As ansible-doc shows them, by "module NAME" or "role NAME". A module's tasks are put into a play."""

    def shown(kind):
        command = ("ansible-doc", "--json", "--type", kind)
        names = json.loads(run(*command, "--list", "rankzero.stack", cwd="/", **settings).stdout)
        described = json.loads(run(*command, *names, cwd="/", **settings).stdout)
        return {f"{kind} {name.rpartition('.')[2]}": each for name, each in described.items()}

    play = {"hosts": "mpi_cluster", "gather_facts": False, "become": True}
    modules = {name: [{**play, "tasks": [*yaml.safe_load(each["examples"])]}] for name, each in shown("module").items()}
    roles = {name: yaml.safe_load(each["entry_points"]["main"]["examples"]) for name, each in shown("role").items()}
    return modules | roles
