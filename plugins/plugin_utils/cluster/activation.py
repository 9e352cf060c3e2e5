"""The files, links and marked blocks that make a generation the active one, and the hosts one cluster.

They follow from a receipt and the members alone, so `members` and `rollback` need not plan the stack again.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from ...module_utils import formats
from ...module_utils.changes import Entry
from ...module_utils.paths import escape
from ...module_utils.stack import hostfiles, receipt, ssh_key
from ...module_utils.stack.receipt import Receipt
from . import membership, tuning
from .environment import HEADER, Environment, network_script, sourcing
from .membership import Member

Share = Mapping[str, Any]  # see share.py


def entries(own: Share, members: Sequence[Member], check_mode: bool) -> list[dict[str, Any]]:
    """For the `switch` module."""
    active, user = own["receipt"], own["account"]["name"]
    settings, writes = active["settings"], own["writer"] == own["name"]
    found = [*_prefix(active, members), *_trial(own["trial"], members)] if writes else []
    found += _for_everyone(own) if settings["activation"] == "system" else []
    found += _for_the_user(own) if settings["activation"] != "module" else []
    found += [Entry(**each) for each in own["outposts"]]
    found += _cluster(own, members) if members else []
    if writes:  # last, so that it describes only what is in place
        found.append(Entry("file", receipt.path(settings["prefix"]), formats.dumps({**active, "members": members})))
    if check_mode and own["ground"]["new_account"]:  # there is no such user yet to look at them
        found = [entry for entry in found if entry.owner != user]
    found = found if own["as_root"] else [replace(entry, owner=user) for entry in found]
    return [{**asdict(entry), "path": escape(entry.path)} for entry in found]


def _prefix(active: Receipt, members: Sequence[Member]) -> list[Entry]:
    settings, prefix = active["settings"], active["settings"]["prefix"]
    files = _entry_points(active, members)
    if settings["launcher"] == "ssh" and members:
        files[f"{prefix}/hostfile"] = hostfiles.text(members, active["mpi"]["family"])
        files |= {f"{prefix}/hostfile.{family}": hostfiles.text(members, family) for family in ("mpich", "openmpi")}
    if membership.installs_trust(settings, members):
        pinned = (f"{each['name']} {key}\n" for each in members for key in each["host_keys"])
        files[f"{prefix}/ssh/known_hosts"] = "".join(pinned)
        files[f"{prefix}/ssh/config"] = HEADER + "".join(_ssh_settings(prefix, each) for each in members)
    current = Entry("link", f"{prefix}/current", active["generation"])
    return [current, *(Entry("file", path, text) for path, text in files.items())]


def _entry_points(active: Receipt, members: Sequence[Member]) -> dict[str, str]:
    """The network is there for every kind of MPI, since a job may pin a generation with another."""
    settings, generation = {**active["settings"], "user": active["user"]}, active["generation"]
    prefix, flavour = settings["prefix"], active["mpi"]["flavour"]
    own = [each for each in members if each["name"] in active["hosts"]]
    for_tools = {each: tuning.for_mpi(each, settings, members, own) for each in tuning.FLAVOURS}
    for_jobs = {each: found | tuning.for_pytorch(settings, members) for each, found in for_tools.items()}
    module = Environment(**{**active["environment"], "defaults": active["environment"]["defaults"] | for_jobs[flavour]})

    def script(defaults: Mapping[str, str]) -> str:
        return Environment(defaults=defaults).script(prefix)

    return {
        **{network_script(prefix, each): HEADER + script(found) for each, found in for_jobs.items()},
        f"{prefix}/env.sh": f"{HEADER}. {generation}/env.sh\n",
        f"{prefix}/tools.sh": f"{HEADER}. {generation}/tools.sh\n{script(for_tools[flavour])}",
        f"{prefix}/modulefiles/rankzero": module.module("The MPI stack of rankzero.stack"),
    }


def _trial(tried: Receipt | None, members: Sequence[Member]) -> list[Entry]:
    """A generation that is built but not active. Its folder looks like a prefix, so that it is proven like one."""
    if tried is None:
        return []
    folder = receipt.trial(tried["settings"]["prefix"])
    return [
        Entry("link", f"{folder}/current", tried["generation"]),
        Entry("file", f"{folder}/env.sh", f"{HEADER}. {tried['generation']}/env.sh\n"),
        Entry("file", receipt.path(folder), formats.dumps({**tried, "members": members})),
    ]


def _for_everyone(own: Share) -> list[Entry]:
    settings = own["receipt"]["settings"]
    tools = sourcing(f"{settings['prefix']}/tools.sh")
    found = [Entry("file", "/etc/profile.d/zz-rankzero.sh", HEADER + tools)]
    if settings["conflicts"] != "shadow":
        loader = f"{HEADER}{own['receipt']['generation']}/loader\n"
        found.append(Entry("file", "/etc/ld.so.conf.d/000-rankzero.conf", loader))
    if own["system_bashrc"]:
        found.append(Entry("block", own["system_bashrc"], tools, position="guard"))
    return found


def _for_the_user(own: Share) -> list[Entry]:
    """Also at the end of each file, so that the stack wins over whatever the file sets."""
    account, text = own["account"], sourcing(f"{own['receipt']['settings']['prefix']}/env.sh")
    places = {
        "bash": [(".bashrc", "guard"), (".bashrc", "end"), (account["profile"], "end")],
        "zsh": [(".zshenv", "end"), (".zlogin", "end")],
    }
    return [
        Entry("block", f"{account['home']}/{name}", text, owner=account["name"], position=position)
        for name, position in places[account["shell"]]
    ]


def _cluster(own: Share, members: Sequence[Member]) -> list[Entry]:
    settings, ssh, user = own["receipt"]["settings"], f"{own['account']['home']}/.ssh", own["account"]["name"]
    found = []
    if names := "".join(f"{each['address']} {each['name']}\n" for each in members if membership.needs_name(each)):
        found.append(Entry("block", "/etc/hosts", names))
    if memlock := next(each["memlock"] for each in members if each["name"] == own["name"]):
        found.append(Entry("file", "/etc/security/limits.d/zz-rankzero.conf", f"{HEADER}{user} - memlock {memlock}\n"))
    if not membership.installs_trust(settings, members):
        return found
    holders: dict[str, list[Member]] = {}
    for each in members:
        holders.setdefault(each["public_key"], []).append(each)
    trusted = "".join(
        f'from="{",".join(each["address"] for each in sharers)}" {key} rankzero@{sharers[0]["name"]}\n'
        for key, sharers in holders.items()
    )
    return [
        *found,
        Entry("directory", ssh, mode=0o700, owner=user),
        Entry("block", f"{ssh}/config", f"Include {settings['prefix']}/ssh/config\n", 0o600, user, "start"),
        Entry("block", f"{ssh}/authorized_keys", trusted, 0o600, user),
    ]


def _ssh_settings(prefix: str, member: Member) -> str:
    settings = {
        "HostName": member["address"],
        "Port": member["port"],
        "User": member["user"],
        "HostKeyAlias": member["name"],
        "IdentityFile": ssh_key.path(prefix),
        "UserKnownHostsFile": f"{prefix}/ssh/known_hosts",
        "StrictHostKeyChecking": "yes",
        "UpdateHostKeys": "no",
    }
    lines = "".join(f"    {name} {value}\n" for name, value in settings.items())
    return f"Host {member['name']} {member['address']}\n{lines}"
