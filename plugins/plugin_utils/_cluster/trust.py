"""What lets the job user start ranks on the other members: names, limits, keys and ssh's settings.

`folder` is the prefix, or the folder of its trial.
"""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._model.changes import Entry
from ...module_utils._model.host_plan import HostPlan
from ...module_utils._model.member import Member
from ...module_utils._model.settings import Settings
from ...module_utils._system import ssh_key
from .._stack.shell_environment import HEADER
from . import membership


def files(settings: Settings, members: Sequence[Member], folder: str) -> dict[str, str]:
    """Those in `folder`."""
    if not membership.installs_trust(settings, members):
        return {}
    pinned = (f"{each['name']} {key}\n" for each in members for key in each["host_keys"])
    return {
        f"{folder}/ssh/known_hosts": "".join(pinned),
        f"{folder}/ssh/config": HEADER + "".join(_ssh_settings(settings["prefix"], folder, each) for each in members),
    }


def outside(plan: HostPlan, members: Sequence[Member], folder: str) -> list[Entry]:
    settings, ssh, user = plan["receipt"]["settings"], f"{plan['account']['home']}/.ssh", plan["account"]["name"]
    found = []
    if names := "".join(f"{each['address']} {each['name']}\n" for each in members if membership.needs_name(each)):
        # The first line with a name counts, and the active stack may have an address that is no longer right.
        found.append(Entry("block", "/etc/hosts", names, position="end" if folder == settings["prefix"] else "start"))
    if memlock := next((each["memlock"] for each in members if each["name"] == plan["name"]), ""):
        # The last file counts, and a trial's name comes after its stack's.
        file = f"/etc/security/limits.d/zz-rankzero{folder.replace('/', '_')}.conf"
        found.append(Entry("file", file, f"{HEADER}{user} - memlock {memlock}\n"))
    if not membership.installs_trust(settings, members):
        return found
    return [
        *found,
        Entry("directory", ssh, mode=0o700, owner=user),
        Entry("block", f"{ssh}/config", f"Include {folder}/ssh/config\n", 0o600, user, "start"),
        Entry("block", f"{ssh}/authorized_keys", _authorized_keys(members), 0o600, user),
    ]


def _authorized_keys(members: Sequence[Member]) -> str:
    """One line for each key. Hosts that share a prefix have the same."""
    holders: dict[str, list[Member]] = {}
    for each in members:
        is_to_come = each["public_key"] == membership.KEY_TO_COME
        holders.setdefault(each["name"] if is_to_come else each["public_key"], []).append(each)
    return "".join(
        f'from="{",".join(each["address"] for each in peers)}" {peers[0]["public_key"]} rankzero@{peers[0]["name"]}\n'
        for peers in holders.values()
    )


def _ssh_settings(prefix: str, folder: str, member: Member) -> str:
    settings = [
        ("HostName", member["address"]),
        ("Port", member["port"]),
        ("User", member["user"]),
        ("HostKeyAlias", member["name"]),
        ("IdentityFile", ssh_key.path(prefix)),
        ("IdentityFile", ssh_key.waiting_path(prefix)),
        ("UserKnownHostsFile", f"{folder}/ssh/known_hosts"),
        ("StrictHostKeyChecking", "yes"),
        ("UpdateHostKeys", "no"),
    ]
    names = member["address"] if member["is_ambiguous"] else f"{member['name']} {member['address']}"
    return f"Host {names}\n" + "".join(f"    {name} {value}\n" for name, value in settings)
