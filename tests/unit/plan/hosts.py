"""Facts as host_info returns them, to give the plan as input."""

import json

from plugins.module_utils._model.planned_host import PlannedHost
from plugins.module_utils._scan.model import Scan
from plugins.plugin_utils._cluster import activation
from plugins.plugin_utils._components.target import Target
from plugins.plugin_utils._pip.wheels import Outcome
from plugins.plugin_utils._plan import plan
from plugins.plugin_utils._settings import resolution
from plugins.plugin_utils._stack.stack import Stack

DEBIAN = {
    "release": "debian 12",
    "arch": "x86_64",
    "glibc": "2.36",
    "gcc": "12",
    "cpu": ["avx"],
    "modules": {},
    "adopted": {},
    "own_python": {},
}
PLACES = ("prefix", "builds", "quarantine", "system", "transfers")
ANN = {"name": "ann", "uid": 1000, "home": "/home/ann", "shell": "bash", "profile": ".profile"}


def facts(number, **overrides):
    return {
        "platform": DEBIAN,
        "cmake": "",
        "conda_env": {},
        "editable": {},
        "user_env_owner": "ann",
        "own_python_release": "",
        "mpi_of_own_pytorch": "",
        "instructions": ["avx", "avx2"],
        "has_key": False,
        "public_key": "",
        "stale_cache": False,
        "interrupted": False,
        "previous_damage": "",
        "generations": [],
        "entries_in_place": "",
        "without_digests": [],
        "other_stacks": [],
        "own_names": [f"box-{number}", "localhost"],
        "cores": 2,
        "gpus": [],
        "gpu_hardware": False,
        "cuda_toolkits": {},
        "fabric": "none",
        "rdma_ports": [],
        "aws_libraries": [],
        "missing_folders": [],
        "pmi_plugins": [],
        "account": ANN,
        "home_identity": f"home{number}",
        "as_root": True,
        "has_sudo": False,
        "trusted_hosts": [],
        "highest_memlock": "unlimited",
        "interface": "eth0",
        "address": f"10.0.0.{number}",
        "network": "10.0.0.0/24",
        "sshd": {"port": 22, "host_keys": [f"ssh-ed25519 HOST{number}"], "pam": True},
        "room": {place: {"path": f"/{place}", "device": 1, "free": 10**11} for place in PLACES},
        "prefix_identity": f"disk{number}",
        "missing_packages": ["cmake", "gcc"],
        "system_bashrc": "/etc/bash.bashrc",
        "receipt": None,
        "receipt_sha256": "",
        "installed": [],
        "building": [],
        "scan": Scan([], [], {}, {}, []).to_dict(),
        "cached": {},
        **overrides,
    }


def planned_hosts(*found, **given):
    """node1, node2, ... with these facts, as site sees them."""
    return [PlannedHost(f"node{number}", resolution.for_site(given), each) for number, each in enumerate(found, 1)]


def plan_for(hosts, group=None, purges=True):
    return plan.make(hosts, plan.Run(group or [host.name for host in hosts], purges, may_fetch=False, say=print))


def stack_for(given, lock, platform=None, **more):
    return Stack(Target(resolution.for_site(given), platform or DEBIAN, **more), lambda request: Outcome(lock))


def packages(made, verb, host="node1"):
    """`verb` is to_build or to_unpack."""
    return [each for step in made["hosts"][host]["work"][verb].values() for each in step]


def built(made):
    return {host: [each["name"] for each in packages(made, "to_build", host)] for host in made["hosts"]}


def contents(made, host="node1"):
    """What the activation writes, by path."""
    return {each["path"]: each["content"] for each in activation.entries(made["hosts"][host], made["members"], False)}


def after(made, host="node1"):
    """The receipt that the host has once the plan is carried out."""
    return json.loads(contents(made, host)["/opt/rankzero/receipt.json"])


def package(made, name, host="node1"):
    return next(each for each in packages(made, "to_unpack", host) if each["name"] == name)


def own_python(number=1, python="3.11", cuda="", **versions):
    """A host with the environment /env, which holds these packages."""
    site = f"/env/lib/python{python}/site-packages"
    packages = {name: {"version": version, "sha256": version, "is_tied": False} for name, version in versions.items()}
    places = {"path": "/env", "interpreter": "/env/bin/python", "sites": [site], "site": site}
    described = {**places, "python": python, "has_headers": True, "packages": packages, "cuda": cuda}
    return facts(number, platform={**DEBIAN, "own_python": described})
