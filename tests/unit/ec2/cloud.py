"""moto on loopback, a stand-in for EC2, and the real amazon.aws collection."""

import fcntl
import json
import os
import subprocess
import sys
import tempfile
import urllib.request
import zipfile
from contextlib import contextmanager
from pathlib import Path

import boto3
import pytest
from moto.server import ThreadedMotoServer

from lab import engine
from lab.fleet import ansible_environment

INVENTORY = engine.CHECKOUT / "inventories" / "ec2"
REGION = "us-east-1"
_BUNDLE = "ansible==12.3.0"  # holds amazon.aws 10.1.2


def amazon_aws():
    """A collections path with amazon.aws alone. On PyPI it comes only in a bundle of a hundred collections."""
    folder = engine.STATE / "software" / _BUNDLE.replace("==", "-")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock, tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            subprocess.run(
                [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", scratch, _BUNDLE], check=True
            )
            with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
                wanted = [name for name in wheel.namelist() if name.startswith("ansible_collections/amazon/aws/")]
                wheel.extractall(f"{scratch}/unpacked", wanted)
            Path(scratch, "unpacked").rename(folder)
    return folder


@contextmanager
def running():
    """While it runs, this process and its children know no other endpoint and no real credentials."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "EC2_", "MOTO_"))]:
            patch.delenv(name)
        settings = {
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "BOTO_CONFIG": os.devnull,
            "AWS_REGION": REGION,
            "no_proxy": f"127.0.0.1,{os.environ.get('no_proxy', '')}",
        }
        for name, value in settings.items():
            patch.setenv(name, value)
        server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        server.start()
        endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        patch.setenv("AWS_ENDPOINT_URL", endpoint)
        try:
            yield Cloud(endpoint)
        finally:
            server.stop()


class Cloud:
    def __init__(self, endpoint):
        self.endpoint = endpoint
        self._session = boto3.Session(region_name=REGION)
        self.ec2 = self._session.client("ec2", endpoint_url=endpoint)
        self._image = self.ec2.describe_images()["Images"][0]["ImageId"]

    def network(self, block):
        return self.ec2.create_vpc(CidrBlock=block)["Vpc"]["VpcId"]

    def subnet(self, network, block, zone="a"):
        return self.ec2.create_subnet(VpcId=network, CidrBlock=block, AvailabilityZone=REGION + zone)["Subnet"][
            "SubnetId"
        ]

    def group(self, network, name):
        """As EC2 makes it: nothing comes in, and everything goes out to 0.0.0.0/0."""
        return self.ec2.create_security_group(VpcId=network, GroupName=name, Description=name)["GroupId"]

    def allow_itself(self, group, low, high):
        rule = {"IpProtocol": "tcp", "FromPort": low, "ToPort": high, "UserIdGroupPairs": [{"GroupId": group}]}
        self.ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=[rule])

    def launch(self, subnet, group, tags, public=None, **options):
        """`public` is a loopback address: those that moto makes up belong to someone."""
        tagged = [{"ResourceType": "instance", "Tags": [{"Key": key, "Value": value} for key, value in tags.items()]}]
        settings = {"InstanceType": "c5.large", "SubnetId": subnet, "SecurityGroupIds": [group], **options}
        made = self.ec2.run_instances(ImageId=self._image, MinCount=1, MaxCount=1, TagSpecifications=tagged, **settings)
        instance = made["Instances"][0]["InstanceId"]
        if public:
            allocation = self.ec2.allocate_address(Domain="vpc", Address=public)["AllocationId"]
            self.ec2.associate_address(InstanceId=instance, AllocationId=allocation)
        return instance

    def user(self, name, policy):
        """The environment variables of a new user who has this policy alone."""
        iam = self._session.client("iam", endpoint_url=self.endpoint)
        iam.create_user(UserName=name)
        iam.put_user_policy(UserName=name, PolicyName=name, PolicyDocument=json.dumps(policy))
        key = iam.create_access_key(UserName=name)["AccessKey"]
        return {"AWS_ACCESS_KEY_ID": key["AccessKeyId"], "AWS_SECRET_ACCESS_KEY": key["SecretAccessKey"]}

    @contextmanager
    def enforcing_policies(self):
        self._free_requests(b"0")
        try:
            yield
        finally:
            self._free_requests(b"inf")

    def _free_requests(self, count):
        request = urllib.request.Request(f"{self.endpoint}/moto-api/reset-auth", count, {"Content-Type": "text/plain"})
        urllib.request.urlopen(request).close()


def ansible(program, *arguments, **variables):
    """Runs one of Ansible's programs with amazon.aws. The output holds the warnings too, in their order."""
    environment = {**ansible_environment(), "ANSIBLE_FORCE_COLOR": "false", "PYTHONUNBUFFERED": "1", **variables}
    environment["ANSIBLE_COLLECTIONS_PATH"] += f":{amazon_aws()}"
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run([program, *map(str, arguments)], env=environment, text=True, check=False, **streams)
