"""The public form of an address: without the parts that can hold a credential. Only that is stored or shown."""

from __future__ import annotations

import re
from typing import Any
from urllib.parse import quote, unquote, unquote_plus, urlsplit

_HIDDEN = "***"
_SHORTEST_SECRET = 8  # a shorter word would also be found where it is no secret
_ADDRESS = re.compile(r"(?i)(?<![a-z0-9+])[a-z0-9+]+://\S+")
# pip's errors name a request by its path and query alone.
_REQUEST = re.compile(r"(with url: [^\s?]*)\?\S+")
# What pip reads from a fragment, and the end of a git branch such as fix#12.
_PUBLIC_FRAGMENT = re.compile(r"(md5|sha\d+)=[0-9a-fA-F]+|(egg|subdirectory)=[\w./,\[\]=-]+|\d{1,6}([/_-][\w./-]*)?")
# As in https://to/ken@example.org/file: a host without a domain, and the real one behind an @.
_HOST_IN_PATH = re.compile(r"[^.@/]*/[^@]*@[\w.-]+\.[A-Za-z]{2,}(:\d+)?/")


def is_garbled(address: str) -> bool:
    """Whether its host cannot be told from its credential, as when a password has a bare / or #."""
    try:
        parts = urlsplit(address)
        host, __ = parts.hostname, parts.port
    except ValueError:
        return True
    if parts.scheme.endswith("file"):
        return False
    is_cut = not parts.path and "@" in parts.query + parts.fragment
    return not host or "%40" in host or is_cut or bool(_HOST_IN_PATH.match(parts.netloc + parts.path))


def public(address: str) -> str:
    """An address that has nothing to hide stays as it is, to the letter: keys are made of it."""
    if address.startswith(("file:///", "git+file:///")) or not re.search("[@?#]|%40", address):
        return address
    if is_garbled(address):
        return f"{address.partition('://')[0]}://{_HIDDEN}"
    parts = urlsplit(address)
    # ssh's user is a name, such as git. Elsewhere it may be a token.
    keeps_user = "ssh" in parts.scheme and parts.password is None
    shown = parts._replace(
        netloc=parts.netloc if keeps_user else parts.netloc.rpartition("@")[2],
        path=re.sub("(?<=://)[^/]*@", "", parts.path),  # a proxy's path may be another address
        query="",
        fragment="&".join(filter(_PUBLIC_FRAGMENT.fullmatch, parts.fragment.split("&"))),
    )
    return address if shown == parts else shown.geturl()


def found(text: str) -> list[str]:
    return _ADDRESS.findall(text)


def hidden(text: str, *used: str) -> str:
    """With every address in its public form. Another program may also repeat a part of one that it has `used`."""
    text = _REQUEST.sub(r"\1", _ADDRESS.sub(lambda address: public(address[0]), text))
    for secret in sorted({each for address in used for each in _secrets(address)}, key=len, reverse=True):
        text = text.replace(secret, _HIDDEN)
    return text


def cleaned(value: Any) -> Any:
    """Anything that JSON can hold, with every address in its public form."""
    if isinstance(value, dict):
        return {name: cleaned(each) for name, each in value.items()}
    if isinstance(value, list):
        return [cleaned(each) for each in value]
    return hidden(value) if isinstance(value, str) and "://" in value else value


def _secrets(address: str) -> set[str]:
    if public(address) == address or is_garbled(address):
        return set()
    parts = urlsplit(address)
    values = (pair.split("=", 1)[-1] for pair in parts.query.split("&"))
    typed = {parts.username or "", parts.password or "", parts.query, *values}
    forms = {form for each in typed for form in (each, unquote(each), unquote_plus(each), quote(unquote(each), ""))}
    return {form for form in forms if len(form) >= _SHORTEST_SECRET and form not in public(address)}
