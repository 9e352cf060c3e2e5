"""What in a fleet's place on EC2 would stop or slow MPI: security groups and zones."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network
from typing import Any

from ...module_utils._base.phrases import some

Ports = tuple[int, int]

_SSH = (22, 22)
_UNPRIVILEGED = (1024, 65535)  # ranks and launchers never listen below
_NAMED = 3  # how many hosts a warning names, and how many warnings of one kind are shown
_some = functools.partial(some, limit=_NAMED)


@dataclass(frozen=True)
class Interface:
    host: str
    groups: frozenset[str]
    address: IPv4Address | None = None


@dataclass(frozen=True)
class Instance:
    name: str
    region: str
    zone: str
    primary: Interface
    efa: tuple[Interface, ...]

    @property
    def groups(self) -> frozenset[str]:
        return self.primary.groups.union(*(each.groups for each in self.efa))


@dataclass(frozen=True)
class _Direction:
    key: str
    name: str
    towards: str


_DIRECTIONS = (_Direction("IpPermissions", "inbound", "from"), _Direction("IpPermissionsEgress", "outbound", "to"))


@dataclass(frozen=True)
class _Rule:
    ports: Ports
    every_protocol: bool
    groups: frozenset[str]
    networks: tuple[IPv4Network, ...]
    has_prefix_list: bool

    def names(self, peer: Interface) -> bool:
        by_address = peer.address is not None and any(peer.address in network for network in self.networks)
        return by_address or not self.groups.isdisjoint(peer.groups)


def instance(name: str, variables: Mapping[str, Any]) -> Instance | None:
    """From the variables that aws_ec2 gives a host, under any hostvars_prefix and hostvars_suffix."""
    for prefix, found, suffix in (variable.partition("network_interfaces") for variable in variables):
        if found and f"{prefix}placement{suffix}" in variables:
            return _instance(name, variables[f"{prefix}placement{suffix}"], variables[f"{prefix}{found}{suffix}"])
    return None


def zone_warnings(fleet: Sequence[Instance]) -> list[str]:
    zones = defaultdict(list)
    for each in fleet:
        zones[each.zone].append(each.name)
    if len(zones) < 2:
        return []
    where = "; ".join(f"{zone}: {_some(names)}" for zone, names in sorted(zones.items()))
    effect = "EFA does not work" if any(each.efa for each in fleet) else "Traffic is slower and is charged for"
    return [
        f"The hosts span {len(zones)} availability zones ({where}). {effect} between zones. "
        "Launch them in one subnet, in a cluster placement group."
    ]


def group_warnings(
    fleet: Sequence[Instance], described: Iterable[Mapping[str, Any]], port_range: Sequence[int] = ()
) -> list[str]:
    """`described` is what DescribeSecurityGroups says of the fleet's groups."""
    by_id = {group["GroupId"]: group for group in described}
    needed = [_SSH, (port_range[0], port_range[1]) if port_range else _UNPRIVILEGED]
    warnings = []
    for direction in _DIRECTIONS:
        rules = {name: list(_rules(group.get(direction.key, ()))) for name, group in by_id.items()}
        warnings += _first(list(_tcp([each.primary for each in fleet], rules, direction, needed)))
        warnings += _first(list(_efa([efa for each in fleet for efa in each.efa], rules, direction)))
    return warnings


def _instance(name: str, placement: Mapping[str, Any], interfaces: Sequence[Mapping[str, Any]]) -> Instance | None:
    def read(interface: Mapping[str, Any]) -> Interface:
        address = interface.get("private_ip_address")  # an efa-only interface has none
        groups = frozenset(str(group["group_id"]) for group in interface["groups"])
        return Interface(name, groups, IPv4Address(str(address)) if address else None)

    def position(interface: Mapping[str, Any]) -> tuple[int, int]:
        return interface["attachment"].get("network_card_index", 0), interface["attachment"]["device_index"]

    if not interfaces:  # a terminated instance
        return None
    efa = tuple(read(each) for each in interfaces if each.get("interface_type") in ("efa", "efa-only"))
    primary = read(min(interfaces, key=position))
    return Instance(name, str(placement["region"]), str(placement["availability_zone"]), primary, efa)


def _rules(permissions: Iterable[Mapping[str, Any]]) -> Iterator[_Rule]:
    for each in permissions:
        every_protocol = each["IpProtocol"] == "-1"
        if every_protocol or each["IpProtocol"] in ("tcp", "6"):
            yield _Rule(
                (0, 65535) if every_protocol else (each["FromPort"], each["ToPort"]),
                every_protocol,
                frozenset(pair["GroupId"] for pair in each.get("UserIdGroupPairs", ())),
                tuple(IPv4Network(block["CidrIp"], strict=False) for block in each.get("IpRanges", ())),
                bool(each.get("PrefixListIds")),
            )


def _sides(
    interfaces: Sequence[Interface], rules: Mapping[str, Sequence[_Rule]]
) -> Iterator[tuple[str, list[_Rule], list[Interface]]]:
    """For each distinct set of groups: its description, its rules, and the peers that those have to admit."""
    owners: dict[frozenset[str], dict[str, None]] = defaultdict(dict)
    for each in interfaces:
        owners[each.groups][each.host] = None
    for groups, hosts in owners.items():
        peers = [each for each in interfaces if len(hosts) > 1 or each.host not in hosts]
        label = f"The security groups of {_some(hosts)} ({', '.join(sorted(groups))})"
        yield label, [rule for group in groups for rule in rules.get(group, ())], peers


def _tcp(
    interfaces: Sequence[Interface], rules: Mapping[str, Sequence[_Rule]], way: _Direction, needed: Sequence[Ports]
) -> Iterator[str]:
    gaps = functools.cache(lambda allowed: _gaps(needed, allowed))
    for label, its_rules, peers in _sides(interfaces, rules):
        listed = tuple(rule.ports for rule in its_rules if rule.has_prefix_list)
        blocked: dict[str, list[Ports]] = {}
        unknown: dict[str, list[Ports]] = {}
        for peer in peers:
            allowed = tuple(rule.ports for rule in its_rules if rule.names(peer))
            if closed := gaps(allowed + listed):
                blocked[peer.host] = closed
            elif doubtful := gaps(allowed):
                unknown[peer.host] = doubtful
        if blocked:
            yield (
                f"{label} block {way.name} TCP {_ports(blocked.values())} {way.towards} {_some(blocked)}, so jobs "
                f"will hang. Put all hosts in one group that allows these ports {way.towards} itself."
            )
        if unknown:
            yield (
                f"{label} allow {way.name} TCP {_ports(unknown.values())} {way.towards} {_some(unknown)} only if a "
                "prefix list holds their private addresses. Prefix lists were not read."
            )


def _efa(interfaces: Sequence[Interface], rules: Mapping[str, Sequence[_Rule]], way: _Direction) -> Iterator[str]:
    """EFA's packets are not IP, so a rule for an address range, even 0.0.0.0/0, does not match them."""
    if len({each.host for each in interfaces}) < 2:
        return
    for label, its_rules, peers in _sides(interfaces, rules):
        admitted = {group for rule in its_rules if rule.every_protocol for group in rule.groups}
        if any(admitted.isdisjoint(peer.groups) for peer in peers):
            yield (
                f"{label} lack the {way.name} rule that EFA needs. Put all EFA interfaces in one group that allows "
                f"all traffic {way.towards} itself; an address range such as 0.0.0.0/0 does not count."
            )


def _gaps(needed: Iterable[Ports], allowed: Sequence[Ports]) -> list[Ports]:
    found = []
    for low, high in needed:
        for start, end in sorted(allowed):
            if low < start <= high:
                found.append((low, start - 1))
            if start <= high:
                low = max(low, end + 1)
        if low <= high:
            found.append((low, high))
    return found


def _ports(gaps: Iterable[Sequence[Ports]]) -> str:
    distinct = sorted({gap for each in gaps for gap in each})
    return _some(str(low) if low == high else f"{low}-{high}" for low, high in distinct)


def _first(warnings: list[str]) -> list[str]:
    if len(warnings) <= _NAMED:
        return warnings
    return [*warnings[: _NAMED - 1], f"{warnings[_NAMED - 1]} ({len(warnings) - _NAMED} more like this are not shown.)"]
