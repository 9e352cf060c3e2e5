"""Asks EC2 for security groups, within a time limit. boto3 is needed only by those who call this."""

from __future__ import annotations

import importlib
import os
import queue
import sys
import threading
from collections.abc import Sequence
from typing import Any

from .network import Instance

TIME_LIMIT = 10.0


class NoAnswer(Exception):
    """Why the groups could not be read, as a sentence."""


def security_groups(fleet: Sequence[Instance], seconds: float = TIME_LIMIT) -> list[dict[str, Any]]:
    try:
        boto3 = importlib.import_module("boto3")
    except ImportError:
        raise NoAnswer(f"boto3 is not installed for {sys.executable}.") from None
    answers: queue.SimpleQueue[list[dict[str, Any]] | Exception] = queue.SimpleQueue()

    def ask() -> None:
        try:
            answers.put(_describe(boto3.Session(), fleet))
        except Exception as error:  # credential helpers raise what they like, and advice must not stop a run
            answers.put(error)

    # botocore's own timeouts cover neither name look-ups nor credential helpers.
    threading.Thread(target=ask, daemon=True).start()
    try:
        answer = answers.get(timeout=seconds)
    except queue.Empty:
        raise NoAnswer(f"EC2 did not answer within {seconds:g} s.") from None
    if isinstance(answer, Exception):
        raise NoAnswer(_reason(answer))
    return answer


def _describe(session: Any, fleet: Sequence[Instance]) -> list[dict[str, Any]]:
    groups = []
    for region in sorted({each.region for each in fleet}):
        # AWS_URL is amazon.aws's own name for the endpoint; boto3 reads the usual ones.
        client = session.client("ec2", region_name=region, endpoint_url=os.environ.get("AWS_URL") or None)
        wanted = sorted({group for each in fleet if each.region == region for group in each.groups})
        groups += client.describe_security_groups(GroupIds=wanted)["SecurityGroups"]
    return groups


def _reason(error: Exception) -> str:
    code = (getattr(error, "response", None) or {}).get("Error", {}).get("Code")
    if code in ("UnauthorizedOperation", "AccessDenied"):
        return "These credentials lack the permission ec2:DescribeSecurityGroups."
    said = f"{str(error).rstrip('.')}."
    if code == "InvalidGroup.NotFound" or type(error).__name__ == "NoCredentialsError":
        return f"{said} Credentials in the inventory file are not seen here: set AWS_PROFILE."
    return said
