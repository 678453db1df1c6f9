"""Each piece of content has one home. Which pages only show it again is known once every page has been read."""

from collections.abc import Callable
from functools import cached_property, lru_cache, partial

from harvest.crawl.duplicates import are_alike
from harvest.crawl.frontier import Frontier
from harvest.crawl.outline import Content, Outline, Outlines
from harvest.crawl.packing import unpack
from harvest.crawl.snapshot import Snapshot
from harvest.crawl.topics import Topic
from harvest.recognise.listings import is_listing, is_repeated_in
from harvest.recognise.views import adds_nothing, adds_only_rows, rank_as_home, revision_of

_MAX_REMEMBERED = 256


class Homes:
    def __init__(self, frontier: Frontier, tonight: Callable[[str], Snapshot | None] | None) -> None:
        """`tonight` gives this run's pages, if the crawl has a state."""
        self._frontier = frontier
        self._outlines = Outlines(frontier)
        self._has_state = bool(tonight)
        self._tonight = tonight or self._held
        self._page = lru_cache(_MAX_REMEMBERED)(self._tonight)

    def must_wait(self, content: Content) -> bool:
        """Whether the page may turn out to be a view or a listing."""
        if content.subject or not self._has_state:
            return bool(content.subject)
        return content.may_be_listing or self.may_be_variant(content)

    def may_be_variant(self, content: Content) -> bool:
        """A script such as index.php is seldom a page without its parameters."""
        if not (self._has_state and content.plain):
            return False
        return "." not in content.plain.rpartition("/")[2] or self._frontier.knows(content.plain)

    def home_of(self, snapshot: Snapshot, outline: Outline) -> str | None:
        """That of a file is its own home."""
        url, document = snapshot.record["url"], snapshot.document
        if home := self._homes.get(outline.content.subject):
            page = self._page(home)
            # Where every address has an id of its own, those ids may as well name different things.
            is_same_file = revision_of(home) in {"", revision_of(url)}
            if is_same_file and page and document and is_repeated_in(document.main_text, page.record["text"]):
                return home
        plain = self._plain_page(outline.content)
        if plain and plain.summary and plain.document and document and adds_nothing(document, url, plain.document):
            return plain.record["url"] if are_alike(outline.content, plain.summary.content) else None
        return None

    def is_listing(self, snapshot: Snapshot, outline: Outline) -> bool:
        url, document = snapshot.record["url"], snapshot.document
        if not (self._has_state and document):
            return False
        if outline.content.may_be_listing:
            return is_listing(document, url, partial(self._text_of, url, outline.content))
        plain = self._plain_page(outline.content)
        return bool(plain and plain.document and adds_only_rows(document, url, plain.document, self._listed_page))

    def _plain_page(self, content: Content) -> Snapshot | None:
        """None if the two are known as copies anyway."""
        plain = self._outlines.get(content.plain) if self._has_state and content.plain else None
        is_home = plain and plain.is_indexable and not plain.canonical and plain.content.digest != content.digest
        page = self._page(content.plain) if is_home else None
        return page if page and not page.is_skipped else None

    @cached_property
    def _homes(self) -> dict[str, str]:
        """For each file's subject."""
        best: dict[str, tuple[str, str]] = {}
        for url, held in self._frontier.facts(Topic.HELD):
            packed_outline, _, packed = held.partition(b"\n")
            outline = Outline.unpack(packed_outline)
            if (subject := outline.content.subject) and outline.is_indexable and not outline.canonical:
                record = unpack(packed).record
                if not record.is_skipped:
                    ranked = rank_as_home(url, record["title"] or "", record["depth"]), url
                    best[subject] = min(ranked, best.get(subject, ranked))
        return {subject: url for subject, (_, url) in best.items()}

    def _held(self, url: str) -> Snapshot | None:
        held = self._frontier.fact(Topic.HELD, url)
        return unpack(held.partition(b"\n")[2]) if held else None

    def _text_of(self, listing: str, content: Content, url: str) -> str:
        """Of two pages that repeat each other, one must remain. So a listing or a copy of this one has no text."""
        page = self._tonight(self._outlines.chain(url)[-1])
        # The later pages of a thread may quote the first, to which their headings link.
        if not page or page.record.is_listing or url == content.plain:
            return ""
        is_copy = page.summary and (page.summary.content.digest == content.digest or page.summary.canonical == listing)
        return "" if is_copy else page.record["text"] or ""

    def _listed_page(self, url: str) -> tuple[str, str]:
        """Its title and text, if it is sure to remain in the index."""
        page = self._page(self._outlines.chain(url)[-1])
        if not (page and page.summary) or page.record["noindex"] or page.is_skipped:
            return "", ""
        names_another = page.summary.canonical not in {None, page.record["url"]}
        return ("", "") if names_another else (page.record["title"] or "", page.record["text"] or "")


def why_copy(snapshot: Snapshot) -> str:
    """For a record that has `duplicate_of`."""
    summary, record = snapshot.summary, snapshot.record
    if summary and summary.canonical not in {None, record["url"]}:
        return "it names a canonical page that is much like it"
    if summary and summary.content.subject:
        return "it shows the same file, at another revision or in another view"
    if summary and summary.content.plain == record["duplicate_of"]:
        return "it is a variant of that page, and adds nothing to it"
    return "its main content is the same"


def why_listing(snapshot: Snapshot) -> str:
    content = snapshot.summary and snapshot.summary.content
    if content and content.plain and not content.may_be_listing:
        return f"all that it adds to {content.plain} stands on the pages that it links to"
    return "most of its text stands on the pages that its headings link to"
