"""The copy of the store that hosts download from: a web server on loopback, and moto as a stand-in for S3."""

import functools
import http.server
import threading
from urllib.request import urlopen

import boto3
import pytest

from plugins.module_utils._base.errors import Refusal
from plugins.plugin_utils._store import remote_store
from tests.unit.ec2.cloud import running

NAME = "wheels/torch-2.13.0+cpu #1.whl"


@pytest.fixture
def file(tmp_path):
    (tmp_path / NAME).parent.mkdir()
    (tmp_path / NAME).write_bytes(b"first")
    return tmp_path / NAME


@pytest.fixture(scope="module")
def bucket():
    with running():
        boto3.client("s3").create_bucket(Bucket="fleet")
        yield "s3://fleet"


def download(copy, name):
    with urlopen(copy.address(name)) as response:
        return response.read()


def test_a_web_server_is_asked_and_one_that_is_gone_is_named(file, tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"
        copy = remote_store.at(f"http://{address}")
        assert (copy.has(NAME), copy.has("absent"), copy.offer("absent", file)) == (True, False, False)
        assert download(copy, NAME) == b"first"
        server.shutdown()
    with pytest.raises(Refusal, match=f"http://{address} cannot be used"):
        copy.has(NAME)


@pytest.mark.parametrize("folder", ["", "/rankzero"])
def test_an_object_is_uploaded_once_and_has_a_signed_address(bucket, file, folder):
    copy = remote_store.at(bucket + folder)
    assert copy.offer(NAME, file)
    file.write_bytes(b"second")
    assert not copy.offer(NAME, file)
    assert "X-Amz-Signature" in copy.address(NAME)
    assert download(copy, NAME) == b"first"
    assert not copy.has(NAME[:-1])


def test_a_missing_bucket_is_named(bucket):
    with pytest.raises(Refusal, match="NoSuchBucket"):
        remote_store.at(f"{bucket}-absent").check()


def test_an_address_is_signed_for_the_region(bucket, monkeypatch):
    """Signing calls nobody."""
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    monkeypatch.setenv("AWS_REGION", "eu-south-2")
    address = remote_store.at(bucket).address("a")
    assert address.startswith("https://fleet.s3.eu-south-2.amazonaws.com/a?")
    assert "%2Feu-south-2%2Fs3" in address
