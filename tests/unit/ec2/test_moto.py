"""The shipped inventory and the check, through the real aws_ec2 plugin and boto3. moto stands in for EC2."""

import json
import re
import socket
import sys
from types import SimpleNamespace

import pytest
from moto.core import DEFAULT_ACCOUNT_ID
from moto.ec2 import ec2_backends

from lab import engine
from plugins.plugin_utils._ec2 import api
from plugins.plugin_utils._ec2.network import Instance, Interface
from tests.unit.ec2.cloud import INVENTORY, REGION, ansible

CHECK = {"rankzero.stack.ec2_check": {"port_range": [50000, 50200]}, "run_once": True}
SHOWN = ["group_names", "ansible_host", "ansible_user", "ansible_ssh_common_args", "rankzero_mpi | default('')"]
SHOW = {"ansible.builtin.debug": {"msg": f"{{{{ [{', '.join(SHOWN)}] }}}}"}}


@pytest.fixture(scope="module")
def launched(cloud):
    network = cloud.network("10.0.0.0/16")
    near, far = cloud.subnet(network, "10.0.1.0/24"), cloud.subnet(network, "10.0.2.0/24", "b")
    group = cloud.group(network, "ssh-only")
    cloud.allow_itself(group, 22, 22)
    tags = {"rankzero-cluster": "train", "Name": "GPU worker {{ 1 }}"}
    first = cloud.launch(near, group, tags, "127.0.0.2", PrivateIpAddress="10.0.1.11")
    more = {**tags, "rankzero-user": "ec2-user"}
    second = cloud.launch(far, group, more, "127.0.0.3", PrivateIpAddress="10.0.2.12", InstanceType="c5n.18xlarge")
    cloud.ec2.stop_instances(InstanceIds=[cloud.launch(near, group, tags)])
    cloud.launch(near, group, {"Name": "untagged"})
    cloud.launch(near, group, {"rankzero-cluster": "another"})
    for __ in range(2):
        with_efa = cloud.launch(near, group, {"rankzero-cluster": "efa"})
        # moto's API cannot make an EFA interface.
        ec2_backends[DEFAULT_ACCOUNT_ID][REGION].get_instance(with_efa).nics[0].interface_type = "efa"
    return SimpleNamespace(first=first, second=second, group=group)


@pytest.fixture
def play(tmp_path):
    """None of these tasks connects, and none could: ssh is `false`."""

    def run(tasks, *arguments, inventory=INVENTORY, **variables):
        file = tmp_path / "play.json"
        file.write_text(json.dumps([{"hosts": "mpi_cluster", "gather_facts": False, "tasks": tasks}]))
        settings = {"RANKZERO_CLUSTER": "train", "ANSIBLE_SSH_EXECUTABLE": "false", **variables}
        return ansible("ansible-playbook", "-i", inventory, file, *arguments, **settings)

    return run


def shown(done):
    assert done.returncode == 0, done.stdout
    results = re.findall(r"(?ms)^ok: \[(\S+)\] => (\{.*?^\})", done.stdout)
    return {name: json.loads(result)["msg"] for name, result in results}


def policy(*names):
    files = [json.loads((engine.CHECKOUT / f"examples/ec2/iam-{name}.json").read_text()) for name in names]
    return {**files[0], "Statement": [statement for file in files for statement in file["Statement"]]}


def in_group(group):
    return [Instance("h1", REGION, f"{REGION}a", Interface("h1", frozenset([group])), ())]


def test_the_example_policies_are_enough_for_the_inventory_and_the_check(cloud, launched, play):
    credentials = cloud.user("both", policy("inventory", "check"))
    with cloud.enforcing_policies():
        done = play([CHECK, SHOW], "--check", **credentials)
    common = ["arch_x86_64", "aws_ec2", "mpi_cluster"]
    assert {name: each[:3] for name, each in shown(done).items()} == {
        launched.first: [[*common, "type_c5_large", "zone_us_east_1a"], "127.0.0.2", "ubuntu"],
        launched.second: [[*common, "type_c5n_18xlarge", "zone_us_east_1b"], "127.0.0.3", "ec2-user"],
    }
    zones, ports = re.findall(r"(?m)^\[WARNING\]: (?!Deprecation)(.*)", done.stdout)
    assert f"us-east-1a: {launched.first}; us-east-1b: {launched.second}" in zones
    assert f"({launched.group}) block inbound TCP 50000-50200 from" in ports
    assert "changed=1" not in done.stdout


def test_without_the_permission_it_says_so_and_goes_on(cloud, launched, play):
    credentials = cloud.user("inventory-only", policy("inventory"))
    bastion = ["-e", "ec2_via=bastion", "-e", "ec2_bastion=me@gate.invalid"]
    with cloud.enforcing_policies():
        done = play([CHECK, SHOW], "--limit", "zone_us_east_1a", *bastion, **credentials)
    assert "not checked, and the run goes on. These credentials lack the permission ec2:DescribeSec" in done.stdout
    assert "span 2 availability zones" in done.stdout  # although --limit leaves one host
    ((__, address, __, options, mpi),) = shown(done).values()
    assert (address, options.split()[-1], mpi) == ("10.0.1.11", "ProxyJump=me@gate.invalid", "")


def test_instances_with_efa_keep_the_mpi_of_aws(launched, play):
    done = play([CHECK, SHOW], "-e", "ec2_via=private", RANKZERO_CLUSTER="efa")
    assert [mpi for *__, mpi in shown(done).values()] == ["existing"] * 2
    assert re.findall(r"lack the (\w+) rule that EFA needs", done.stdout) == ["inbound", "outbound"]


def test_other_inventories_do_not_load_boto3(cloud, play, tmp_path):
    (tmp_path / "boto3.py").write_text(f"open({str(tmp_path / 'loaded')!r}, 'w')")
    check = {"rankzero.stack.ec2_check": None, "run_once": True}
    done = play([check], inventory=INVENTORY.with_name("static"), PYTHONPATH=str(tmp_path))
    assert (done.returncode, "WARNING" in done.stdout) == (0, False), done.stdout
    assert not (tmp_path / "loaded").exists()


@pytest.mark.long
@pytest.mark.parametrize(
    ("arguments", "variables", "message"),
    [
        ([], {"RANKZERO_CLUSTER": ""}, "Set RANKZERO_CLUSTER to"),
        ([], {"AWS_REGION": ""}, "Set AWS_REGION to"),
        ([], {"RANKZERO_CLUSTER": "efa"}, "This instance has no public address."),
        (["-e", "ec2_via=pubilc"], {}, "Set ec2_via to public, private, bastion or ssm."),
        (["-e", "ec2_via=bastion"], {}, "'ec2_bastion' is undefined"),
    ],
)
def test_what_is_missing_is_named(launched, play, arguments, variables, message):
    done = play([SHOW], *arguments, **variables)
    assert message in done.stdout
    assert "ok: [" not in done.stdout


@pytest.mark.long
def test_ssm_is_chosen_and_the_job_user_stays(launched, play):
    """The connection plugin is loaded, and opens no session."""
    of_ssm = "ansible_aws_ssm_instance_id, ansible_aws_ssm_timeout, ansible_aws_ssm_region"
    message = f"{{{{ [ansible_connection, {of_ssm}, rankzero_user] }}}}"
    done = play([{"ansible.builtin.debug": {"msg": message}}], "-e", "ec2_via=ssm ec2_ssm_bucket=transfer")
    assert shown(done)[launched.second] == ["amazon.aws.aws_ssm", launched.second, 3600, REGION, "ec2-user"]


@pytest.mark.long
def test_tags_under_their_newer_name(tmp_path):
    """The bundle has no amazon.aws 11.2 yet, so the inventory's expression gets that release's variable directly."""
    (expression,) = re.findall(r"ec2_user: (.*)", (INVENTORY / "cluster.aws_ec2.yml").read_text())
    variables = json.dumps({"aws_ec2_tags": {"rankzero-user": "rocky"}})
    done = ansible("ansible", "localhost", "-m", "debug", "-a", f'var="{expression}"', "-e", variables)
    assert ': "rocky"' in done.stdout


def test_without_credentials(launched, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with pytest.raises(api.NoAnswer, match=r"Unable to locate credentials.*set AWS_PROFILE"):
        api.security_groups(in_group(launched.group))


def test_with_the_credentials_of_another_account(cloud):
    with pytest.raises(api.NoAnswer, match=r"sg-0123.*set AWS_PROFILE"):
        api.security_groups(in_group("sg-0123"))


def test_without_boto3(cloud, monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    with pytest.raises(api.NoAnswer, match="boto3 is not installed"):
        api.security_groups(in_group("sg-0123"))


def test_without_an_answer(cloud, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("AWS_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(api.NoAnswer, match=r"did not answer within 0\.5 s"):
            api.security_groups(in_group("sg-0123"), seconds=0.5)
        silent.settimeout(60)
        silent.accept()[0].close()  # the request has gone here, before the endpoint is unset
