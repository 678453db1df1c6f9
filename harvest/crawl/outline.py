"""A few figures on each answer, by which it is compared with the other answers of its run."""

import re
from typing import NamedTuple, Protocol, Self
from urllib.parse import quote, unquote

import orjson

from harvest.crawl.topics import Topic
from harvest.extract.document import LINK, Document
from harvest.extract.markup import one_line
from harvest.extract.urls import redirect_chain
from harvest.recognise.barriers import MAX_NOTICE_LENGTH, BarrierKind, barrier_of
from harvest.recognise.likeness import Sketch, digest_of, identity_of, references_that_tell, word_sketch
from harvest.recognise.listings import may_be_listing
from harvest.recognise.noise import stable_text
from harvest.recognise.views import relations_of

_ID = re.compile(r"\b[^\W\d]*\d\w*")


class Content(NamedTuple):
    digest: str = ""  # equal for identical pages
    sketch: Sketch = ()
    notice: str = ""  # of a page short enough to be a notice: equal for those that say the same
    summary: str = ""  # of such a page, for messages
    says_outage: bool = False
    is_login: bool = False
    template: str = ""  # equal for pages with one text; short ones may differ in numbers, ids and their own address
    barrier: str = ""  # what it seems to be in place of a page
    barrier_words: str = ""
    is_dead_end: bool = False  # it has no link that may be followed
    may_be_listing: bool = False
    subject: str = ""  # equal for the views of one file
    plain: str = ""  # the URL of the page of which it may be a variant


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
    """Those of one run."""

    def __init__(self, frontier: _Facts) -> None:
        self.fact = frontier.fact

    def get(self, url: str) -> Outline | None:
        packed = self.fact(Topic.OUTLINE, url)
        return Outline.unpack(packed) if packed else None

    def chain(self, url: str) -> list[str]:
        """Its redirects, as far as they are known."""
        return redirect_chain(url, lambda each: outline.location if (outline := self.get(each)) else None)


def content_of(document: Document, url: str) -> Content:
    main, barrier = document.main_text, barrier_of(document)
    kind, words = barrier or ("", "")
    content = Content(identity_of(document), word_sketch(main), barrier=kind, barrier_words=words)
    subject, plain = relations_of(document, url)
    content = content._replace(subject=subject, plain=plain)
    has_links = any(link.kind == LINK and link.url != url for link in document.links)
    content = content._replace(
        is_dead_end=not has_links or "nofollow" in document.robots, may_be_listing=may_be_listing(document, url)
    )
    content = content._replace(
        says_outage=kind in {BarrierKind.OUTAGE, BarrierKind.CAPTCHA}, is_login=kind is BarrierKind.LOGIN
    )
    if len(main) > 4 * MAX_NOTICE_LENGTH or len(text := one_line(main)) > MAX_NOTICE_LENGTH:
        return content._replace(template=digest_of(main))
    said, general = stable_text(f"{document.title} {text}"), stable_text(text)
    path, references = "/" + url.split("/", 3)[-1], references_that_tell(document)
    for own in (url, path, unquote(path), quote(path, "")):
        general = general.replace(own, "") if len(own) > 1 else general
    template = digest_of(_ID.sub("", general.removeprefix(document.title)), *references)
    notice = template if content.says_outage else digest_of(said, *references)
    summary = one_line(text if text.startswith(document.title) else f"{document.title} {text}")[:60]
    return content._replace(notice=notice, summary=summary, template=template)
