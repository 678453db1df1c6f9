"""A few figures on each answer, by which it is compared with the other answers of its run."""

import re
from hashlib import blake2b
from typing import NamedTuple, Protocol, Self
from urllib.parse import quote, unquote
from zlib import crc32

import orjson

from harvest.crawl.volatile import stable_text, stable_url
from harvest.extract.document import LINK, MEDIA, Document
from harvest.extract.markup import one_line
from harvest.extract.urls import redirect_chain

TOPIC = "outline"

_SKETCH_SIZE = 48
_SKETCHED_BYTES = 2500
_MAX_NOTICE_LENGTH = 1000
_ID = re.compile(r"\b[^\W\d]*\d\w*")
_OUTAGE = re.compile(
    r"back (soon|shortly)|(down|closed|offline) for|under (maintenance|construction)|^\W*maintenance\W*$"
    r"|(scheduled|undergoing|planned) maintenance|maintenance (mode|in progress)|(service|temporarily) unavailable"
    r"|try again (later|in a)|^just a moment|checking your browser|wartungsarbeiten|en maintenance|en mantenimiento",
    re.IGNORECASE | re.MULTILINE,
)
_LOGIN = re.compile(
    r"\b(log ?[io]n|sign[ -]?[io]n|denied|password|authent|anmeld|connexion|iniciar sesi|acced|вход)", re.IGNORECASE
)


class Content(NamedTuple):
    digest: str = ""  # equal for identical pages
    sketch: tuple[int, ...] = ()  # the lowest hashes of its words, alike for pages that are alike
    notice: str = ""  # of a page short enough to be a notice: equal for those that say the same
    summary: str = ""  # of such a page, for messages
    says_outage: bool = False
    is_login: bool = False
    template: str = ""  # of a short page: equal for those that differ only in numbers, ids and their own address


class Outline(NamedTuple):
    kind: str
    status: int | None
    location: str | None = None
    is_failure: bool = False  # a server error, a refusal or no answer
    is_indexable: bool = False
    canonical: str | None = None  # another page of the crawl's scope
    content: Content = Content()

    def pack(self) -> bytes:
        return orjson.dumps([*self[:-1], tuple(self.content)])

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        *values, content = orjson.loads(packed)
        return cls._make([*values, Content(*content)])


class _Facts(Protocol):
    def fact(self, topic: str, key: str) -> bytes | None: ...


class Outlines:
    """Those of a run, including the ones whose records are still in the pipelines."""

    def __init__(self, frontier: _Facts) -> None:
        self._frontier = frontier
        self.uncommitted: dict[tuple[str, str], bytes] = {}

    def fact(self, topic: str, key: str) -> bytes | None:
        return self.uncommitted.get((topic, key)) or self._frontier.fact(topic, key)

    def get(self, url: str) -> Outline | None:
        packed = self.fact(TOPIC, url)
        return Outline.unpack(packed) if packed else None

    def chain(self, url: str) -> list[str]:
        """Its redirects, as far as they are known."""
        return redirect_chain(url, lambda each: outline.location if (outline := self.get(each)) else None)


def content_of(document: Document, url: str) -> Content:
    main = "\n".join(each.text for each in document.sections if each.is_main) or document.body
    encoded = main.encode(errors="replace")
    # Pictures tell a gallery's pages apart, and links those of a frameset.
    kinds = {MEDIA} if main else {MEDIA, LINK}
    references = [stable_url(link.href or link.url) for link in document.links if link.kind in kinds]
    digest = _digest(encoded, document.title, *references)
    # Its start and its end
    sampled = encoded if len(encoded) < 2 * _SKETCHED_BYTES else encoded[:_SKETCHED_BYTES] + encoded[-_SKETCHED_BYTES:]
    sketch = tuple(sorted(map(crc32, set(sampled.split())))[:_SKETCH_SIZE])
    if len(main) > 4 * _MAX_NOTICE_LENGTH or len(text := one_line(main)) > _MAX_NOTICE_LENGTH:
        return Content(digest, sketch)
    heading = next((each.heading for each in document.sections if each.is_main and each.heading), "")
    says_outage = bool(_OUTAGE.search(f"{document.title}\n{text}"))
    is_login = document.has_login_form and bool(_LOGIN.search(f"{document.title} {heading}"))
    said = stable_text(f"{document.title} {text}")
    path = "/" + url.split("/", 3)[-1]
    general = said
    for own in (url, path, unquote(path), quote(path, "")):
        general = general.replace(own, "") if len(own) > 1 else general
    template = _digest(_ID.sub("", general).encode(errors="replace"), *references)
    notice = template if says_outage else _digest(said.encode(errors="replace"), *references)
    summary = one_line(text if text.startswith(document.title) else f"{document.title} {text}")[:60]
    return Content(digest, sketch, notice, summary, says_outage, is_login, template)


def _digest(text: bytes, *more: str) -> str:
    return blake2b(b"\n".join([text, "\n".join(more).encode(errors="replace")]), digest_size=10).hexdigest()


def resemblance(one: Content, other: Content) -> float:
    """About the share of their words that both have."""
    lowest = sorted({*one.sketch, *other.sketch})[:_SKETCH_SIZE]
    both = set(one.sketch) & set(other.sketch)
    return sum(each in both for each in lowest) / len(lowest) if lowest else float(one.digest == other.digest)
