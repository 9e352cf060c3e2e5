"""How the other hosts reach this one."""

from __future__ import annotations

import contextlib
import fcntl
import ipaddress
import os
import re
import shutil
import socket
import struct
from pathlib import Path

from .._base.errors import Refusal
from .._model.facts import Sshd
from . import commands

_SIOCGIFADDR, _SIOCGIFNETMASK = 0x8915, 0x891B
_OUR_BLOCKS = re.compile(r"(?ms)^# >>> rankzero .*?^# <<< rankzero [^\n]*")
_NOT_OUTWARD = ("docker", "podman", "veth", "virbr", "br-", "cni", "lxcbr", "lxdbr")


def address(chosen: str) -> dict[str, str]:
    """The interface, its IPv4 address and its network: the chosen one, else the default route's, else the first."""
    found = addresses()
    outward = [name for name in found if name != "lo" and not name.startswith(_NOT_OUTWARD)]
    if chosen and chosen not in found:
        raise Refusal(
            f"rankzero_interface names {chosen!r}, which has no IPv4 address here.",
            f"The interfaces that lead to other hosts are {', '.join(outward) or 'none'}.",
            "Set rankzero_interface to one of them for this host, or leave it unset.",
        )
    routes = [line.split() for line in Path("/proc/net/route").read_text().splitlines()[1:]]
    defaults = [route[0] for route in sorted(routes, key=lambda route: int(route[6])) if route[7] == "00000000"]
    name = chosen or next((name for name in (*defaults, *outward) if name in outward), "lo")
    with_mask = ipaddress.ip_interface(f"{found.get(name, '127.0.0.1')}/{_ask(name, _SIOCGIFNETMASK) or 8}")
    return {"interface": name, "address": str(with_mask.ip), "network": str(with_mask.network)}


def addresses() -> dict[str, str]:
    return {name: found for __, name in socket.if_nameindex() if (found := _ask(name, _SIOCGIFADDR))}


def own_names() -> list[str]:
    """The names that this machine takes for itself, whatever the inventory means by them."""
    local_addresses, names = set(addresses().values()), {socket.gethostname(), socket.gethostname().partition(".")[0]}
    with contextlib.suppress(FileNotFoundError):
        for line in _OUR_BLOCKS.sub("", os.fsdecode(Path("/etc/hosts").read_bytes())).splitlines():
            fields = line.partition("#")[0].split()
            if fields and (fields[0] in local_addresses or fields[0].startswith("127.")):
                names.update(fields[1:])
    return sorted(name.lower() for name in names if name.isascii())


def ssh_server() -> Sshd:
    """sshd's port, its public host keys (none if there is no sshd), and whether it applies PAM's limits."""
    sshd = shutil.which("sshd", path=commands.SYSTEM_PATH)
    settings = (_asked_of_sshd(sshd) or _seen_of_sshd()) if sshd else []
    files = [Path(f"{value}.pub") for name, value in settings if name == "hostkey"]
    return {
        "port": next((int(value) for name, value in settings if name == "port"), 22),
        "host_keys": [" ".join(file.read_text().split()[:2]) for file in files if file.exists()],
        "pam": ("usepam", "yes") in settings,
    }


def _asked_of_sshd(sshd: str) -> list[tuple[str, str]]:
    """-T needs root, and a folder in /run that an sshd on a socket lacks until it has run. -G is in 9.3 and later."""
    for option in ("-T", "-G") if os.geteuid() == 0 else ():
        if lines := commands.run([sshd, option]).stdout.splitlines():
            return [line.partition(" ")[::2] for line in lines]
    return []


def _seen_of_sshd() -> list[tuple[str, str]]:
    keys = [("hostkey", str(file.with_suffix(""))) for file in sorted(Path("/etc/ssh").glob("ssh_host_*.pub"))]
    return [*keys, *(("port", port) for port in os.environ.get("SSH_CONNECTION", "").split()[3:])]


def _ask(interface: str, request: int) -> str | None:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        try:
            answer = fcntl.ioctl(probe, request, struct.pack("256s", interface.encode()))
        except OSError:
            return None
    return socket.inet_ntoa(answer[20:24])
