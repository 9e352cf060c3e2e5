"""A copy of the store that hosts download from by themselves: a folder in S3, or on any web server."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit

from ansible.module_utils.urls import open_url

from ...module_utils._base.errors import Refusal
from . import credentials

_VALID_SECONDS = 12 * 3600


class RemoteStore:
    """A web server. The user fills it, or lets it serve the store's folder."""

    def __init__(self, url: str) -> None:
        self.url = url

    def __str__(self) -> str:
        return self.url

    def has(self, name: str) -> bool:
        address = credentials.added(self.address(name), "store_url")
        try:
            open_url(address, method="HEAD", timeout=15, force_basic_auth=True).close()
        except OSError as error:
            if isinstance(error, HTTPError) and error.code == HTTPStatus.NOT_FOUND:
                return False
            raise self._refusal(error, "Correct rankzero_store_url, or start that server.") from None
        return True

    def offer(self, name: str, file: Path) -> bool:
        """Returns whether it uploaded the file."""
        return False

    def address(self, name: str) -> str:
        return f"{self.url}/{quote(name)}"

    def check(self) -> None:
        """Only the hosts need to reach it."""

    def _refusal(self, error: Exception, remedy: str) -> Refusal:
        return Refusal(f"{self} cannot be used.", credentials.hidden(f"{error}."), remedy, "localhost")


class _Bucket(RemoteStore):
    """The controller uploads what is missing, and signs the addresses, so hosts need no credentials."""

    def has(self, name: str) -> bool:
        place = self._place(name)
        with self._explaining():
            listed = self._client.list_objects_v2(Bucket=place["Bucket"], Prefix=place["Key"], MaxKeys=1)
        return place["Key"] in (each["Key"] for each in listed.get("Contents", ()))

    def offer(self, name: str, file: Path) -> bool:
        """An object is never overwritten: another lock file may pin it."""
        if self.has(name):
            return False
        with self._explaining():
            self._client.upload_file(str(file), **self._place(name))
        return True

    def address(self, name: str) -> str:
        with self._explaining():
            return str(self._client.generate_presigned_url("get_object", self._place(name), _VALID_SECONDS))

    def check(self) -> None:
        self.has("artifacts")

    @functools.cached_property
    def _client(self) -> Any:
        import boto3
        from botocore.config import Config

        config = Config(signature_version="s3v4", connect_timeout=10, retries={"max_attempts": 1})
        region = os.environ.get("AWS_REGION")  # boto3 by itself reads only AWS_DEFAULT_REGION
        client = boto3.client("s3", region, config=config)
        if client.meta.endpoint_url.endswith(".amazonaws.com"):
            # Otherwise signed addresses name the global host, which does not know the newer regions.
            return boto3.client("s3", region, config=config.merge(Config(s3={"addressing_style": "virtual"})))
        return client

    def _place(self, name: str) -> dict[str, str]:
        parts = urlsplit(self.url)
        return {"Bucket": parts.netloc, "Key": f"{parts.path}/{name}".lstrip("/")}

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            from boto3.exceptions import Boto3Error
            from botocore.exceptions import BotoCoreError, ClientError
        except ImportError as error:
            raise self._refusal(error, "Install boto3 into the Python environment that Ansible runs in.") from None
        try:
            yield
        except (Boto3Error, BotoCoreError, ClientError) as error:
            remedy = "Check the bucket, AWS_REGION and the credentials. examples/ec2/iam-store.json has the policy."
            raise self._refusal(error, remedy) from None


def at(url: str) -> RemoteStore | None:
    return (_Bucket if url.startswith("s3:") else RemoteStore)(url) if url else None
