"""Where the store listens, and how the other ranks find it."""

from __future__ import annotations

import contextlib
import fcntl
import os
import random
import re
import socket
from pathlib import Path

LOOPBACK = "127.0.0.1"
_ANSWER_SECONDS = 3
_SIOCGIFADDR = 0x8915


def network_identity() -> str:
    """The same for processes that share a loopback. Containers may have one host name and several of those."""
    try:
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {Path('/proc/self/ns/net').readlink()}"
    except OSError:
        return socket.gethostname()


def listen(local_only: bool) -> socket.socket:
    ports = _allowed_ports()
    for port in ports:
        with contextlib.suppress(OSError):
            return socket.create_server((LOOPBACK if local_only else "", port), backlog=socket.SOMAXCONN)
    raise OSError(f"no port from {min(ports)} to {max(ports)} is free")


def _allowed_ports() -> list[int]:
    """Those that MPI is kept to, since a firewall may open no others. Port 0 stands for any."""
    for variable in ("MPIEXEC_PORT_RANGE", "UCX_TCP_PORT_RANGE"):
        if limits := re.fullmatch(r"(\d+)[:-](\d+)", os.environ.get(variable, "")):
            ports = list(range(int(limits[1]), min(int(limits[2]), 65535) + 1))
            # The script may want MASTER_PORT for itself, and has seeded the module's own generator.
            random.SystemRandom().shuffle(ports)
            return sorted(ports, key=lambda port: str(port) == os.environ.get("MASTER_PORT")) or [0]
    return [0]


def own_addresses() -> list[str]:
    """The likeliest first: those of the interfaces chosen for Gloo, then the host's name, then all the rest."""
    chosen = os.environ.get("GLOO_SOCKET_IFNAME", "").split(",")
    others = [name for __, name in socket.if_nameindex() if name not in chosen]
    addresses = [*map(_address_of, chosen), socket.gethostname(), *map(_address_of, others)]
    return [address for address in addresses if address and not address.startswith("127.")]


def _address_of(interface: str) -> str | None:
    with contextlib.suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as handle:
        # The answer is a struct ifreq: 16 bytes of name, 4 of family and port, and the address.
        return socket.inet_ntoa(fcntl.ioctl(handle, _SIOCGIFADDR, interface.encode().ljust(40, b"\0"))[20:24])
    return None


def first_to_answer(addresses: list[str], port: int) -> str:
    """TCPStore would try a single address until its timeout."""
    for address in addresses:
        with contextlib.suppress(OSError), socket.create_connection((address, port), _ANSWER_SECONDS) as connection:
            return str(connection.getpeername()[0])
    raise OSError(f"nothing answers on port {port} of {', '.join(addresses)}")
