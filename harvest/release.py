"""Whether this is the harvest that derived some stored result. A checkout changes more often than its version."""

import sys
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from importlib.resources import files
from importlib.resources.abc import Traversable


@cache
def digest_of_code() -> str:
    digest = sha256(f"{sys.version_info[:2]} {sys.byteorder}".encode())
    for source in _sources(files("harvest")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:32]


def _sources(package: Traversable) -> Iterator[Traversable]:
    for each in sorted(package.iterdir(), key=lambda each: each.name):
        if each.name.endswith((".py", ".js", ".css")):
            yield each
        elif each.name != "__pycache__" and each.is_dir():
            yield from _sources(each)
