"""The job user's account on the hosts that lack it, and its limit on locked memory."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from ...module_utils._base.errors import Refusal
from ...module_utils._base.phrases import some
from ...module_utils._model.member import Member
from ...module_utils._model.planned_host import PlannedHost
from ...module_utils._system.memlock import exceeds

_FIRST_UID = 2000  # clear of the accounts that images and installers make next


def new_accounts(fleet: Sequence[PlannedHost], members: Sequence[Member]) -> dict[str, dict[str, Any]]:
    """Host -> the fields of its `Account` step. An account that exists is never renumbered: new ones follow it."""
    lacking = [host for host in fleet if host.facts["account"]["uid"] is None]
    home_makers = {(host.facts["home_identity"], host.settings["user"]): host.name for host in reversed(lacking)}
    found = {}
    for user in {host.settings["user"] for host in lacking}:
        hosts = [host for host in lacking if host.settings["user"] == user]
        new_uid = _uid(hosts, [uid for each in members if each["user"] == user and (uid := each["uid"]) is not None])
        for host in hosts:
            account = host.facts["account"]
            makes_home = account["home_owner"] is None and host.name in home_makers.values()
            found[host.name] = {"name": user, "uid": new_uid, "home": account["home"], "makes_home": makes_home}
    return found


def uid_warning(members: Sequence[Member]) -> str:
    uids = {each["uid"]: each["name"] for each in members if each["user"] == members[0]["user"]}
    if len(uids) <= 1:
        return ""
    places = some(f"{uid} on {name}" for uid, name in uids.items())
    return f"{members[0]['user']} has the uid {places}. It is left so, but shared files will have the wrong owner."


def memlock(host: PlannedHost) -> tuple[str, str]:
    """The limit to set, and why there is none."""
    settings, highest = host.settings, host.facts["highest_memlock"]
    wanted = settings["memlock"] or "unlimited"
    if not settings["manage_limits"] or not host.facts["sshd"]["host_keys"]:
        return "", ""
    if not host.facts["sshd"]["pam"]:
        obstacle, remedy = "sshd applies no limits without UsePAM", "Set `UsePAM yes` in sshd_config"
    elif exceeds(wanted, highest):
        obstacle, remedy = f"not even root can have more than {highest} KiB here", "Raise the container's own limit"
    else:
        return wanted, ""
    if settings["memlock"] or host.facts["fabric"] != "none" or host.fabric == "roce":
        problem = f"The limit on locked memory cannot be {wanted}."
        raise Refusal(
            problem, f"On this host, {obstacle}.", f"{remedy}, or turn rankzero_manage_limits off.", host.name
        )
    return "", obstacle


def _uid(hosts: Sequence[PlannedHost], elsewhere: Sequence[int]) -> int:
    accounts = {host.name: host.facts["account"] for host in hosts}
    taken = {name: {*account["taken_uids"], *account["taken_gids"]} for name, account in accounts.items()}
    home_owners = [account["home_owner"] for account in accounts.values() if account["home_owner"] is not None]
    free = (uid for uid in itertools.count(_FIRST_UID) if not any(uid in ids for ids in taken.values()))
    uid: int = hosts[0].settings["user_uid"] or next(itertools.chain(elsewhere, home_owners, free))
    for name, account in accounts.items():
        problem = f"The user {account['name']} cannot be created with the uid {uid}."
        if account["home_owner"] not in (None, uid):
            cause = f"{account['home']} exists, and belongs to the uid {account['home_owner']}."
            raise Refusal(problem, cause, "Move that folder away, or choose another rankzero_user.", name)
        if uid in taken[name]:
            cause = "A user or a group has that number here, and a new account gets the same one on every host."
            raise Refusal(problem, cause, "Set rankzero_user_uid to a free number, or create the user yourself.", name)
    return uid
