"""The files, links and marked blocks that make a generation the active one, and the hosts one cluster."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from ..module_utils import formats
from ..module_utils.changes import Entry
from ..module_utils.paths import escape
from ..module_utils.stack import ground, receipt
from .generation import HEADER

Member = Mapping[str, Any]


def entries(plan: Mapping[str, Any], host: str, public_keys: Mapping[str, str]) -> list[dict[str, Any]]:
    """For the `switch` module. Members that are absent from this run keep the keys that the receipts hold."""
    own = plan["hosts"][host]
    members = [{**each, "public_key": public_keys.get(each["name"]) or each["public_key"]} for each in plan["members"]]
    prefix = own["settings"]["prefix"]
    record = Entry("file", receipt.path(prefix), formats.dumps({**own["receipt"], "members": members}))
    found = [*_stack(prefix, own), *_shells(prefix, own), *_cluster(prefix, own, members), record]
    return [{**asdict(entry), "path": escape(entry.path)} for entry in found]


def _stack(prefix: str, own: Mapping[str, Any]) -> list[Entry]:
    generation = own["generation"]["path"]
    # Without this, Hydra's remote end calls the launcher by a host name that it may not know.
    interface = f"export HYDRA_IFACE={own['interface']}\n"
    scripts = ("env.sh", "tools.sh")
    found = [
        Entry("link", f"{prefix}/current", generation),
        *(Entry("file", f"{prefix}/{name}", f"{HEADER}. {generation}/{name}\n{interface}") for name in scripts),
    ]
    if own["settings"]["conflicts"] != "shadow":
        found.append(Entry("file", "/etc/ld.so.conf.d/000-rankzero.conf", f"{HEADER}{generation}/loader\n"))
    return found


def _shells(prefix: str, own: Mapping[str, Any]) -> list[Entry]:
    """Every user gets the tools; the job user also gets the stack's Python, last, so that it wins."""
    tools, everything = (f"if [ -r {prefix}/{name} ]; then . {prefix}/{name}; fi\n" for name in ("tools.sh", "env.sh"))
    account = own["account"]
    found = [Entry("file", "/etc/profile.d/zz-rankzero.sh", HEADER + tools)]
    if own["system_bashrc"]:
        found.append(Entry("block", own["system_bashrc"], tools, position="guard"))
    places = {
        "bash": [(".bashrc", "guard"), (".bashrc", "end"), (account["profile"], "end")],
        "zsh": [(".zshenv", "end"), (".zlogin", "end")],
    }
    for name, position in places[account["shell"]]:
        found.append(Entry("block", f"{account['home']}/{name}", everything, owner=account["name"], position=position))
    return found


def _cluster(prefix: str, own: Mapping[str, Any], members: Sequence[Member]) -> list[Entry]:
    found = [
        Entry("file", f"{prefix}/member", f"{own['receipt']['member']}\n"),
        Entry("file", f"{prefix}/hostfile", receipt.hostfile(members)),
    ]
    if names := "".join(f"{each['address']} {each['name']}\n" for each in members if _needs_name(each["name"])):
        found.append(Entry("block", "/etc/hosts", names))
    if not any(each["host_keys"] for each in members):  # a single host without sshd
        return found
    ssh, user = f"{own['account']['home']}/.ssh", own["account"]["name"]
    pinned = "".join(f"{each['name']} {key}\n" for each in members for key in each["host_keys"])
    origins = ",".join(sorted({each["address"] for each in members}))
    trusted = "".join(f'from="{origins}" {each["public_key"]} rankzero@{each["name"]}\n' for each in members)
    return [
        *found,
        Entry("file", f"{prefix}/ssh/known_hosts", pinned),
        Entry("file", f"{prefix}/ssh/config", HEADER + "".join(_ssh_settings(prefix, each) for each in members)),
        Entry("directory", ssh, mode=0o700, owner=user),
        Entry("block", f"{ssh}/config", f"Include {prefix}/ssh/config\n", 0o600, user, "start"),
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


def _needs_name(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return name != "localhost"
    return False
