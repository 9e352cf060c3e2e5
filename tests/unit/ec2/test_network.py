"""The warnings, from data in the shapes that aws_ec2 and DescribeSecurityGroups give."""

import random
from ipaddress import ip_address, ip_network

import pytest

from plugins.plugin_utils._ec2.network import group_warnings, instance, zone_warnings


def interface(address, groups, kind="interface", device=0, card=0):
    return {
        "groups": [{"group_id": group} for group in groups],
        "interface_type": kind,
        "attachment": {"device_index": device, "network_card_index": card},
        **({"private_ip_address": address} if address else {}),
    }


def host(number, groups=("sg-a",), zone="a", kind="interface", more=()):
    interfaces = [*more, interface(str(ip_address("10.0.0.0") + number), groups, kind)]
    placement = {"region": "us-east-1", "availability_zone": f"us-east-1{zone}"}
    return instance(f"h{number}", {"placement": placement, "network_interfaces": interfaces})


def rule(peer, low=None, high=None, protocol="tcp"):
    kinds = {
        "sg": ("UserIdGroupPairs", "GroupId"),
        "pl": ("PrefixListIds", "PrefixListId"),
        "::": ("Ipv6Ranges", "CidrIpv6"),
    }
    key, field = kinds.get(peer[:2], ("IpRanges", "CidrIp"))
    ports = {"IpProtocol": "-1"} if low is None else {"IpProtocol": protocol, "FromPort": low, "ToPort": high or low}
    return {**ports, key: [{field: peer}]}


def group(name, inbound, outbound=None):
    leaving = [rule("0.0.0.0/0")] if outbound is None else outbound
    return {"GroupId": name, "IpPermissions": inbound, "IpPermissionsEgress": leaving}


PAIR = [host(1), host(2)]


@pytest.mark.parametrize(
    ("inbound", "closed"),
    [
        ([rule("sg-a")], None),
        ([rule("sg-a", 0, 65535, protocol="6")], None),
        ([rule("10.0.0.0/16")], None),
        ([rule("10.0.0.1/32"), rule("10.0.0.2/32")], None),
        ([rule("0.0.0.0/0", 22), rule("sg-a", 1024, 40000), rule("10.0.0.0/8", 40001, 65535)], None),
        ([], "22, 1024-65535 from h1, h2"),
        ([rule("0.0.0.0/0", 22)], "1024-65535 from h1, h2"),
        ([rule("sg-a", 1024, 65535)], "22 from h1, h2"),
        ([rule("sg-a", 0, 40000), rule("sg-a", 40002, 65535)], "40001 from h1, h2"),
        ([rule("10.0.0.1/32")], "22, 1024-65535 from h2"),
        ([rule("sg-a", 0, 65535, protocol="udp"), rule("sg-a", -1, protocol="icmp")], "22, 1024-65535 from h1, h2"),
        ([rule("sg-other"), rule("::/0"), rule("203.0.113.0/24")], "22, 1024-65535 from h1, h2"),
        ([rule("pl-1", 22)], "1024-65535 from h1, h2"),
    ],
)
def test_inbound_rules(inbound, closed):
    found = [warning.partition(", so jobs")[0] for warning in group_warnings(PAIR, [group("sg-a", inbound)])]
    assert found == ([f"The security groups of h1, h2 (sg-a) block inbound TCP {closed}"] if closed else [])


def test_outbound_rules():
    (warning,) = group_warnings(PAIR, [group("sg-a", [rule("sg-a")], [rule("0.0.0.0/0", 443)])])
    assert "block outbound TCP 22, 1024-65535 to h1, h2" in warning


def test_a_port_range_needs_only_that_range_and_ssh():
    groups = [group("sg-a", [rule("sg-a", 22), rule("sg-a", 50000, 50200)])]
    assert group_warnings(PAIR, groups, [50000, 50200]) == []
    assert "TCP 50201-50300 from" in group_warnings(PAIR, groups, [50000, 50300])[0]
    assert "TCP 1024-49999, 50201-65535 from" in group_warnings(PAIR, groups, [])[0]


def test_a_prefix_list_is_unknown_rather_than_blocked():
    (warning,) = group_warnings(PAIR, [group("sg-a", [rule("sg-a", 22), rule("pl-1")])])
    assert "allow inbound TCP 1024-65535 from h1, h2 only if a prefix list" in warning


def test_a_host_need_not_admit_itself():
    fleet = [host(1, ["sg-a"]), host(2, ["sg-b"])]
    assert group_warnings(fleet, [group("sg-a", [rule("sg-b")]), group("sg-b", [rule("sg-a")])]) == []


def test_only_the_primary_interface_carries_tcp():
    fleet = [host(n, more=[interface(f"10.9.0.{n}", ["sg-open"], card=1)]) for n in (1, 2)]
    (warning,) = group_warnings(fleet, [group("sg-a", []), group("sg-open", [rule("0.0.0.0/0")])])
    assert "(sg-a) block inbound" in warning


@pytest.mark.parametrize(
    ("inbound", "outbound", "lacking"),
    [
        (rule("sg-a"), rule("sg-a"), []),
        (rule("sg-a"), rule("0.0.0.0/0"), ["outbound"]),
        (rule("sg-a", 0, 65535), rule("sg-a"), ["inbound"]),
        (rule("10.0.0.0/8"), rule("10.0.0.0/8"), ["inbound", "outbound"]),
    ],
)
def test_efa_needs_all_traffic_with_the_group_itself(inbound, outbound, lacking):
    groups = [group("sg-a", [inbound], [outbound])]
    found = group_warnings([host(1, kind="efa"), host(2, kind="efa")], groups)
    assert [warning.partition(" rule that EFA needs")[0].split()[-1] for warning in found] == lacking
    assert group_warnings(PAIR, groups) == []


def test_an_efa_only_interface_has_groups_of_its_own():
    fleet = [host(n, more=[interface(None, ["sg-efa"], "efa-only", device=1)]) for n in (1, 2)]
    assert fleet[0].groups == {"sg-a", "sg-efa"}
    (warning,) = group_warnings(fleet, [group("sg-a", [rule("sg-a")]), group("sg-efa", [rule("sg-efa")])])
    assert "(sg-efa) lack the outbound rule" in warning


def test_zones():
    assert zone_warnings(PAIR) == []
    (warning,) = zone_warnings([*PAIR, host(3, zone="b")])
    assert "2 availability zones (us-east-1a: h1, h2; us-east-1b: h3). Traffic is slower" in warning
    assert "EFA does not work" in zone_warnings([host(1, kind="efa"), host(2, zone="b", kind="efa")])[0]


def test_a_large_fleet_gets_a_few_short_warnings():
    (warning,) = group_warnings([host(n) for n in range(2000)], [group("sg-a", [])])
    assert "from h0, h1, h2 and 1997 more" in warning
    apart = group_warnings([host(n, [f"sg-{n}"]) for n in range(50)], [group(f"sg-{n}", []) for n in range(50)])
    assert len(apart) == 3
    assert apart[-1].endswith("(47 more like this are not shown.)")


def test_the_variables_may_have_a_prefix_and_a_suffix():
    placement = {"region": "us-east-1", "availability_zone": "us-east-1a"}
    variables = {"network_interfaces": "someone else's", "x_placement_y": placement}
    assert instance("h1", variables) is None
    assert instance("h1", {**variables, "x_network_interfaces_y": []}) is None
    assert instance("h1", {**variables, "x_network_interfaces_y": [interface("10.0.0.1", ["sg-a"])]}) == host(1)


def test_it_agrees_with_trying_every_pair_and_port():
    chance = random.Random(1)
    names = ["sg-a", "sg-b", "sg-c"]

    def some_rules():
        peers = chance.choices([*names, "10.0.0.0/31", "10.0.0.2/31", "10.0.0.0/8"], k=chance.randrange(9))
        return [rule(peer, chance.randint(18, 26), chance.randint(26, 32)) for peer in peers]

    def admits(each, peer, port):
        by_group = any(pair["GroupId"] in peer.groups for pair in each.get("UserIdGroupPairs", ()))
        by_address = any(peer.primary.address in ip_network(block["CidrIp"]) for block in each.get("IpRanges", ()))
        return (by_group or by_address) and each["FromPort"] <= port <= each["ToPort"]

    outcomes = set()
    for __ in range(300):
        fleet = [host(n, chance.sample(names, chance.randint(1, 3))) for n in range(chance.randint(2, 4))]
        groups = {name: group(name, some_rules()) for name in names}
        is_open = all(
            any(admits(each, peer, port) for name in own.groups for each in groups[name]["IpPermissions"])
            for own in fleet
            for peer in fleet
            for port in (22, 25, 26, 27, 28, 29)
            if own != peer
        )
        assert (group_warnings(fleet, groups.values(), [25, 29]) == []) == is_open
        outcomes.add(is_open)
    assert outcomes == {True, False}
