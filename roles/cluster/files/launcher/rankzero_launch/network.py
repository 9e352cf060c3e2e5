"""This host's addresses, its name in the cluster, and ports that no other job has."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import re
import socket
from collections.abc import Mapping
from pathlib import Path

# Below the ports that the kernel hands out, so that no outgoing connection takes one, and below torchrun's 29500.
_USUAL_PORTS = "20000-29399"
_CHOOSE_INTERFACE = ("HYDRA_IFACE", "GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME", "OMPI_MCA_oob_tcp_if_include")
_LOCAL_INTERFACES = ("lo", "docker", "podman", "veth", "virbr", "br-", "cni")
_SIOCGIFADDR = 0x8915
_PREFIX = Path(__file__).parents[3]


def addresses() -> dict[str, str]:
    """By interface, the likeliest to reach the other hosts first."""
    chosen = re.split("[=,]", ",".join(os.environ.get(name, "") for name in _CHOOSE_INTERFACE))
    names = [name for __, name in socket.if_nameindex()]
    found = {}
    for name in sorted(names, key=lambda name: (name not in chosen, name.startswith(_LOCAL_INTERFACES))):
        with contextlib.suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as probe:  # it has no address
            # A struct ifreq: 16 bytes of name, 4 of family and port, and the address.
            found[name] = socket.inet_ntoa(fcntl.ioctl(probe, _SIOCGIFADDR, name.encode().ljust(40, b"\0"))[20:24])
    return found


def host_name() -> str:
    """As the inventory has it, and as the host calls itself if that differs."""
    own_name, own_addresses = socket.gethostname(), addresses().values()
    for receipt in (_PREFIX / "trial/receipt.json", _PREFIX / "receipt.json"):
        with contextlib.suppress(OSError, ValueError):
            for member in json.loads(receipt.read_bytes())["members"]:
                if member["address"] in own_addresses and member["name"] != own_name:
                    return f"{member['name']} ({own_name})"
    return own_name


def allowed_ports(environment: Mapping[str, str]) -> str:
    """The stack sets this variable to a part of rankzero_port_range that MPI does not get."""
    return environment.get("RANKZERO_PORTS", _USUAL_PORTS)


def port_numbers(ports: str) -> range:
    low, high = map(int, ports.split("-"))
    return range(low, high + 1)


def claim_port(ports: str) -> tuple[int, socket.socket]:
    """A free port, and our claim to it. Other jobs respect the claim until it is closed, or this process ends."""
    for port in port_numbers(ports):
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0rankzero-port-{port}")  # a name of the kernel's, with no file to leave behind
            socket.create_server(("", port)).close()
        except OSError:
            claim.close()
        else:
            return port, claim
    raise OSError(f"none of the ports {ports} is free; widen rankzero_port_range")
