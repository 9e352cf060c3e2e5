"""The files, links and marked blocks that make a generation the active one, and the hosts one cluster.

They follow from a receipt and the members alone, so `members` and `rollback` need not plan the stack again.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from ...module_utils._base import digests, formats
from ...module_utils._base.paths import escape
from ...module_utils._build import mpi_runtime
from ...module_utils._model import receipt
from ...module_utils._model.changes import Entry
from ...module_utils._model.host_plan import HostPlan
from ...module_utils._model.member import Member
from ...module_utils._model.receipt import Receipt
from ...module_utils._prefix import hostfiles
from .._stack.generation import WITHOUT_MPI
from .._stack.shell_environment import HEADER, ShellEnvironment, network_script, sourcing
from . import trust, tuning

_NAMES_FOR_MPIEXEC = "RANKZERO_ENVIRONMENT"  # it tells Open MPI to hand these on


def entries(plan: HostPlan, members: Sequence[Member], check_mode: bool) -> list[dict[str, Any]]:
    """For the `switch` module."""
    active = plan["receipt"]
    settings, writes = active["settings"], plan["prefix_owner"] == plan["name"]
    prefix = settings["prefix"]
    found = _folder(active, members, prefix, _entry_points(active, members)) if writes else []
    if settings["activation"] == "system":
        found += _for_everyone(plan)
    if settings["activation"] != "module":
        found += _for_the_user(plan)
    found += [Entry(**each) for each in plan["external_files"]]
    found += trust.outside(plan, members, prefix)
    if writes:  # last, so that it describes only what is in place
        found.append(Entry("file", receipt.path(prefix), formats.dumps({**active, "members": members})))
    return _as_options(plan, found, check_mode)


def is_in_place(plan: HostPlan, members: Sequence[Member]) -> bool:
    """Whether the inspection has shown that the switch would change nothing."""
    if plan["removals"] or plan["stale_cache"]:
        return False
    return plan["entries_in_place"] == digests.key(entries(plan, members, check_mode=False))


def trial_entries(plan: HostPlan, members: Sequence[Member], check_mode: bool) -> list[dict[str, Any]]:
    """The generation beside the active one, in a folder that looks like a prefix, so that it is proven like one.

    Its trust, names and limits are added to those of the active stack. No shell gets it unasked.
    """
    tried = plan["receipt"]
    folder = receipt.trial(tried["settings"]["prefix"])
    found = trust.outside(plan, members, folder)
    if plan["prefix_owner"] == plan["name"]:
        found += _folder(tried, members, folder, {f"{folder}/env.sh": _trial_script(plan, members)})
        found.append(Entry("file", f"{folder}/with-env", _with_env(tried["settings"]["prefix"]), 0o755))
        found.append(Entry("file", receipt.path(folder), formats.dumps({**tried, "members": members})))
    return _as_options(plan, found, check_mode)


def _as_options(plan: HostPlan, found: list[Entry], check_mode: bool) -> list[dict[str, Any]]:
    user = plan["account"]["name"]
    if check_mode and plan["prerequisites"]["new_account"]:  # there is no such user yet to look at them
        found = [entry for entry in found if entry.owner != user]
    found = found if plan["as_root"] else [replace(entry, owner=user) for entry in found]
    return [{**asdict(entry), "path": escape(entry.path)} for entry in found]


def _folder(active: Receipt, members: Sequence[Member], folder: str, scripts: Mapping[str, str]) -> list[Entry]:
    """The prefix, or the folder of its trial."""
    files = {**scripts, **trust.files(active["settings"], members, folder)}
    if active["settings"]["launcher"] == "ssh" and members:
        files[f"{folder}/hostfile"] = hostfiles.text(members, active["mpi"]["family"])
        files |= {f"{folder}/hostfile.{family}": hostfiles.text(members, family) for family in ("mpich", "openmpi")}
    current = Entry("link", f"{folder}/current", active["generation"])
    return [current, *(Entry("file", path, text) for path, text in files.items())]


def _entry_points(active: Receipt, members: Sequence[Member]) -> dict[str, str]:
    """The network is there for every kind of MPI, since a job may pin a generation with another."""
    prefix, generation = active["settings"]["prefix"], active["generation"]

    def network(flavour: str) -> str:
        return HEADER + _with_users(active, ShellEnvironment(defaults=_network(active, members, flavour))).script(
            prefix
        )

    for_mpi = ShellEnvironment(defaults=_for_mpi(active, members, active["mpi"]["flavour"]))
    tools = f". {generation}/tools.sh\n{for_mpi.script(prefix)}"
    return {
        **{network_script(prefix, each): network(each) for each in tuning.FLAVOURS},
        f"{prefix}/env.sh": f"{HEADER}. {generation}/env.sh\n",
        f"{prefix}/tools.sh": HEADER + (sourcing(f"{generation}/{WITHOUT_MPI}") if active.get("other_mpi") else tools),
        f"{prefix}/modulefiles/rankzero": _module(for_jobs(active, members), prefix),
    }


def _module(environment: ShellEnvironment, prefix: str) -> str:
    """Environment Modules does not quote a line break, so the shell would run a value's second line."""
    values = {name: value for name, value in environment.values.items() if "\n" not in value}
    notes = "".join(
        f'if {{[module-info mode load]}} {{ puts stderr "{name} has several lines: source {prefix}/env.sh for it." }}\n'
        for name in sorted(environment.values.keys() - values.keys())
    )
    return replace(environment, values=values).module("The MPI stack of rankzero.stack") + notes


def _trial_script(plan: HostPlan, members: Sequence[Member]) -> str:
    """It does without the files that only the switch writes: `current`, the network, and the user's .pth file."""
    prefix, environment = plan["receipt"]["settings"]["prefix"], for_jobs(plan["receipt"], members)
    if plan["python_site"]:
        environment = replace(environment, lists={**environment.lists, "PYTHONPATH": [plan["python_site"]]})
    if plan["receipt"]["mpi"]["family"] == "openmpi":
        agent = f"{receipt.trial(prefix)}/with-env"
        agents = {"OMPI_MCA_orte_launch_agent": f"{agent} orted", "PRTE_MCA_prte_launch_agent": f"{agent} prted"}
        environment = replace(environment, defaults={**environment.defaults, **agents})
    return HEADER + environment.script(prefix).replace(f"{prefix}/current", f"{receipt.trial(prefix)}/current")


def _with_env(prefix: str) -> str:
    """For Open MPI's remote daemons. Their shell names the active MPI's folders, and PMIx refuses a mixture."""
    forget = "".join(
        f"case ${{{name}-}} in {prefix}/*) unset {name} ;; esac\n" for name in mpi_runtime.PREFIX_VARIABLES
    )
    return f'#!/bin/sh\n{HEADER}{forget}. {receipt.trial(prefix)}/env.sh\nexec "$@"\n'


def for_jobs(active: Receipt, members: Sequence[Member]) -> ShellEnvironment:
    defaults = active["environment"]["defaults"] | _network(active, members, active["mpi"]["flavour"])
    stack = ShellEnvironment(active["environment"]["lists"], active["environment"]["values"], defaults)
    return _with_users(active, stack)


def _with_users(active: Receipt, stack: ShellEnvironment) -> ShellEnvironment:
    """rankzero_environment wins over the stack's defaults. Like the network, it changes while a generation stays."""
    if not (users := active["settings"].get("environment")):
        return stack
    defaults = {name: value for name, value in stack.defaults.items() if name not in users}
    return ShellEnvironment(stack.lists, {**stack.values, **users, _NAMES_FOR_MPIEXEC: " ".join(users)}, defaults)


def _network(active: Receipt, members: Sequence[Member], flavour: str) -> dict[str, str]:
    return _for_mpi(active, members, flavour) | tuning.for_pytorch(active["settings"], members)


def _for_mpi(active: Receipt, members: Sequence[Member], flavour: str) -> dict[str, str]:
    readers = [each for each in members if each["name"] in active["hosts"]]
    return tuning.for_mpi(flavour, {**active["settings"], "user": active["user"]}, members, readers)


def _for_everyone(plan: HostPlan) -> list[Entry]:
    settings = plan["receipt"]["settings"]
    tools = sourcing(f"{settings['prefix']}/tools.sh")
    found = [Entry("file", "/etc/profile.d/zz-rankzero.sh", HEADER + tools)]
    if settings["conflicts"] != "shadow":
        loader = f"{HEADER}{plan['receipt']['generation']}/loader\n"
        found.append(Entry("file", "/etc/ld.so.conf.d/000-rankzero.conf", loader))
    if plan["system_bashrc"]:
        found.append(Entry("block", plan["system_bashrc"], tools, position="guard"))
    return found


def _for_the_user(plan: HostPlan) -> list[Entry]:
    """Also at the end of each file, so that the stack wins over whatever the file sets."""
    account, text = plan["account"], sourcing(f"{plan['receipt']['settings']['prefix']}/env.sh")
    places = {
        "bash": [(".bashrc", "guard"), (".bashrc", "end"), (account["profile"], "end")],
        "zsh": [(".zshenv", "end"), (".zlogin", "end")],
    }
    return [
        Entry("block", f"{account['home']}/{name}", text, owner=account["name"], position=position)
        for name, position in places[account["shell"]]
    ]
