"""A page as plain data. harvest.extract.reading makes one from bytes."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple, Self

# What a reference is for
LINK = "link"  # a visitor goes there: <a>, <area>, a frame or a refresh
MEDIA = "media"  # an image, video or audio, which gets a record
ASSET = "asset"  # anything else that the page loads: scripts, stylesheets, icons, url() in CSS
META = "meta"  # for machines: canonical, hreflang, feeds, og:image, a sitemap's entries


class Link(NamedTuple):
    """A reference to an http(s) URL. Equal ones of a page are one, with their number in `times`."""

    url: str  # absolute and normalised, without the fragment
    fragment: str
    href: str  # as written
    text: str  # its words or else its alt, title or label; for hreflang, the language
    element: str
    rel: str  # in lower case
    kind: str = LINK
    line: int = 0  # of the first appearance; 0 if unknown
    times: int = 1
    hints: str = ""  # attributes that tell what following it does, such as class and data-method

    @property
    def is_nofollow(self) -> bool:
        return "nofollow" in self.rel


class Cut(NamedTuple):
    """A place in a section's text that matters to the search index."""

    offset: int
    role: str  # a letter from below, in upper case where that thing ends
    anchor: str = ""


TERM = "t"  # of a definition list or a table's row, if it starts no section
TERMS = "l"  # the list or the row; only its end is noted
SEARCHED = "b"  # data-pagefind-body
UNSEARCHED = "x"  # data-pagefind-ignore


class Section(NamedTuple):
    """The text from one heading to the next, or to the edge of a menu or sidebar."""

    heading: str
    anchor: str  # the fragment that leads here, or ""
    level: int  # 1 to 6; 7 for a definition with an id; 0 for text without a heading of its own
    text: str  # it starts with the heading
    is_main: bool = True
    cuts: tuple[Cut, ...] = ()


@dataclass
class Document:
    title: str = ""
    description: str = ""
    keywords: str = ""
    body: str = ""  # a line break sets each block apart
    _: KW_ONLY
    lang: str | None = None
    canonical: str | None = None  # absolute, but not always http(s)
    robots: list[str] = field(default_factory=list)  # the directives for harvest, from meta tags and headers
    links: list[Link] = field(default_factory=list)
    anchors: list[str] = field(default_factory=list)  # ids, and the names of <a>
    sections: list[Section] = field(default_factory=list)  # the body in order, without ruby readings and edit links
    json_ld: list[str] = field(default_factory=list)  # each script's source
    images_without_alt: list[str] = field(default_factory=list)  # each src, as written
    has_base: bool = False
    has_main_css: bool = False  # the user's selector has matched
    has_h1: bool = False
    has_login_form: bool = False
    markdown: str | None = None  # of the main content, where it was asked for

    @property
    def main_text(self) -> str:
        return "\n".join([each.text for each in self.sections if each.is_main]) or self.body

    def as_json(self) -> dict[str, Any]:
        sections = [(*each[:-1], *map(tuple, each.cuts)) for each in self.sections]
        return vars(self) | {"links": [*map(tuple, self.links)], "sections": sections}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        document = cls(**values)
        document.links = list(map(Link._make, document.links))
        document.sections = [
            Section._make((*each[:5], tuple(map(Cut._make, each[5:])))) for each in values.get("sections", ())
        ]
        return document
