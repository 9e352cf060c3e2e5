"""How the other hosts reach this one."""

from __future__ import annotations

import fcntl
import shutil
import socket
import struct
from pathlib import Path
from typing import Any

from .. import commands
from ..errors import Refusal

_SIOCGIFADDR = 0x8915
_FOR_GUESTS = ("docker", "podman", "veth", "virbr", "br-", "cni")


def address(chosen: str) -> tuple[str, str]:
    """The interface and its IPv4 address: the chosen one, else that of the default route, else the first."""
    addresses = {name: found for _, name in socket.if_nameindex() if (found := _address_of(name))}
    if chosen and chosen not in addresses:
        raise Refusal(
            f"rankzero_interface names {chosen!r}, which has no IPv4 address here.",
            f"The interfaces that have one are {', '.join(addresses)}.",
            "Set rankzero_interface to one of them for this host, or leave it unset.",
        )
    routes = [line.split() for line in Path("/proc/net/route").read_text().splitlines()[1:]]
    defaults = [route[0] for route in sorted(routes, key=lambda route: int(route[6])) if route[7] == "00000000"]
    outward = [name for name in addresses if name != "lo" and not name.startswith(_FOR_GUESTS)]
    name = next((name for name in (chosen, *defaults, *outward) if name in addresses), "lo")
    return name, addresses.get(name, "127.0.0.1")


def ssh_server() -> dict[str, Any]:
    """sshd's port and public host keys; no keys if there is no sshd."""
    sshd = shutil.which("sshd", path=commands.SYSTEM_PATH)
    settings = [line.partition(" ")[::2] for line in commands.run([sshd, "-T"]).stdout.splitlines()] if sshd else []
    files = [Path(f"{value}.pub") for name, value in settings if name == "hostkey"]
    return {
        "port": next((int(value) for name, value in settings if name == "port"), 22),
        "host_keys": [" ".join(file.read_text().split()[:2]) for file in files if file.exists()],
    }


def _address_of(interface: str) -> str | None:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        try:
            answer = fcntl.ioctl(probe, _SIOCGIFADDR, struct.pack("256s", interface.encode()))
        except OSError:
            return None
    return socket.inet_ntoa(answer[20:24])
