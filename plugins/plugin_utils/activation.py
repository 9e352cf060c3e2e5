"""The files, links and marked blocks that make a generation the active one, and the hosts one cluster."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from ..module_utils import formats
from ..module_utils.changes import Entry
from ..module_utils.paths import escape
from ..module_utils.stack import ground, receipt
from . import membership
from .environment import HEADER
from .membership import Member

Plan = Mapping[str, Any]


def entries(plan: Plan, host: str, public_keys: Mapping[str, str]) -> list[dict[str, Any]]:
    """For the `switch` module. Members that are absent from this run keep the keys that the receipts hold."""
    own = plan["hosts"][host]
    keys = {name: public_keys.get(each["writer"]) for name, each in plan["hosts"].items()}
    members = [{**each, "public_key": keys.get(each["name"]) or each["public_key"]} for each in plan["members"]]
    settings, user, writes = own["settings"], own["account"]["name"], own["writer"] == host
    found = _prefix(own, members) if writes else []
    if settings["activation"] == "system":
        found += _for_everyone(own, plan["hosts"][own["writer"]]["generation"]["path"])
    found += _for_the_user(own) if settings["activation"] != "module" else []
    found += [Entry(**each) for each in own["outposts"]]
    found += _cluster(own, members, next(each for each in members if each["name"] == host))
    if writes:  # last, so that it describes only what is in place
        found.append(
            Entry("file", receipt.path(settings["prefix"]), formats.dumps({**own["receipt"], "members": members}))
        )
    if plan["check_mode"] and own["ground"]["new_account"]:  # there is no such user yet to look at them
        found = [entry for entry in found if entry.owner != user]
    found = found if own["as_root"] else [replace(entry, owner=user) for entry in found]
    return [{**asdict(entry), "path": escape(entry.path)} for entry in found]


def _prefix(own: Plan, members: Sequence[Member]) -> list[Entry]:
    settings, files = own["settings"], dict(own["entry_points"])
    if settings["launcher"] == "ssh":
        files["hostfile"] = receipt.hostfile(members, own["receipt"]["mpi"]["family"])
        files |= {f"hostfile.{family}": receipt.hostfile(members, family) for family in ("mpich", "openmpi")}
    if membership.installs_trust(settings, members):
        files["ssh/known_hosts"] = "".join(f"{each['name']} {key}\n" for each in members for key in each["host_keys"])
        files["ssh/config"] = HEADER + "".join(_ssh_settings(settings["prefix"], each) for each in members)
    current = Entry("link", f"{settings['prefix']}/current", own["generation"]["path"])
    return [current, *(Entry("file", f"{settings['prefix']}/{name}", text) for name, text in files.items())]


def _for_everyone(own: Plan, generation: str) -> list[Entry]:
    tools = _sourcing(own, "tools.sh")
    found = [Entry("file", "/etc/profile.d/zz-rankzero.sh", HEADER + tools)]
    if own["settings"]["conflicts"] != "shadow":
        found.append(Entry("file", "/etc/ld.so.conf.d/000-rankzero.conf", f"{HEADER}{generation}/loader\n"))
    if own["system_bashrc"]:
        found.append(Entry("block", own["system_bashrc"], tools, position="guard"))
    return found


def _for_the_user(own: Plan) -> list[Entry]:
    """Also at the end of each file, so that the stack wins over whatever the file sets."""
    account = own["account"]
    places = {
        "bash": [(".bashrc", "guard"), (".bashrc", "end"), (account["profile"], "end")],
        "zsh": [(".zshenv", "end"), (".zlogin", "end")],
    }
    return [
        Entry("block", f"{account['home']}/{name}", _sourcing(own, "env.sh"), owner=account["name"], position=position)
        for name, position in places[account["shell"]]
    ]


def _sourcing(own: Plan, name: str) -> str:
    script = f"{own['settings']['prefix']}/{name}"
    return f"if [ -r {script} ]; then . {script}; fi\n"


def _cluster(own: Plan, members: Sequence[Member], member: Member) -> list[Entry]:
    found, ssh, user = [], f"{own['account']['home']}/.ssh", own["account"]["name"]
    if names := "".join(f"{each['address']} {each['name']}\n" for each in members if membership.needs_name(each)):
        found.append(Entry("block", "/etc/hosts", names))
    if member["memlock"]:
        limit = f"{HEADER}{user} - memlock {member['memlock']}\n"
        found.append(Entry("file", "/etc/security/limits.d/zz-rankzero.conf", limit))
    if not membership.installs_trust(own["settings"], members):
        return found
    origins = ",".join(sorted({each["address"] for each in members}))
    holders = {each["public_key"]: each["name"] for each in reversed(members)}
    trusted = "".join(f'from="{origins}" {key} rankzero@{name}\n' for key, name in reversed(holders.items()))
    return [
        *found,
        Entry("directory", ssh, mode=0o700, owner=user),
        Entry("block", f"{ssh}/config", f"Include {own['settings']['prefix']}/ssh/config\n", 0o600, user, "start"),
        Entry("block", f"{ssh}/authorized_keys", trusted, 0o600, user),
    ]


def _ssh_settings(prefix: str, member: Member) -> str:
    settings = {
        "HostName": member["address"],
        "Port": member["port"],
        "User": member["user"],
        "HostKeyAlias": member["name"],
        "IdentityFile": ground.key_file(prefix),
        "UserKnownHostsFile": f"{prefix}/ssh/known_hosts",
        "StrictHostKeyChecking": "yes",
        "UpdateHostKeys": "no",
    }
    lines = "".join(f"    {name} {value}\n" for name, value in settings.items())
    return f"Host {member['name']} {member['address']}\n{lines}"
