"""What a stored crawl knows of one URL, and what it decided about it."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from w3lib.encoding import html_to_unicode

from harvest.crawl.causes import EXPLANATIONS
from harvest.crawl.differences import edits_between
from harvest.crawl.frontier import check_key
from harvest.crawl.homes import why_copy, why_listing
from harvest.crawl.packing import unpack_summary
from harvest.crawl.revisit.signs import Reason
from harvest.crawl.snapshot import Snapshot
from harvest.errors import ConfigError, HarvestError
from harvest.extract.document import Document
from harvest.extract.narrowing import WHOLE_PAGE
from harvest.extract.reading import Extras, content_type_of, is_text, read
from harvest.extract.sentences import sentences_of_body
from harvest.extract.sitemaps import LASTMOD
from harvest.extract.urls import resolve
from harvest.formats.diffs import diff_as_lines
from harvest.storage.runs import FinishedRun

_LONG_KEYS = {"text", "stems", "links", "markdown"}


class KnownUrl:
    def __init__(self, run: FinishedRun, typed: str) -> None:
        """`typed` may be relative to the start URL."""
        if not (url := resolve(run.summary["start_url"], typed.strip())):
            raise ConfigError(f"{typed!r} is no http(s) URL")
        self.url, self._run = url, run
        self._snapshot = run.snapshot_of(url) or run.snapshot_of(check_key(url))

    def facts(self, *, before: bool = False) -> dict[str, Any]:
        if before:
            document = self._document(before)
            names = "title", "description", "keywords", "lang", "canonical"
            return {"url": self.url, **{name: getattr(document, name) for name in names}, "decisions": []}
        snapshot, linking_page = self._snapshot, self._linking_page()
        decisions = [dict(zip(("decision", "reason", "overruled_by"), each, strict=True)) for each in self._decisions()]
        if not (snapshot or linking_page or self._run.rule_against(self.url)):
            raise HarvestError(f"the crawl has not met {self.url}: no page that it read links there")
        facts: dict[str, Any] = {"url": self.url}
        if snapshot:
            facts |= {key: value for key, value in snapshot.record.items() if key not in _LONG_KEYS}
            facts |= {"fetched_at": snapshot.fetched_at or None, "headers": snapshot.headers}
        return facts | {"linked_from": linking_page, "decisions": decisions}

    def body(self, *, before: bool = False) -> bytes:
        snapshot = self._snapshot
        if snapshot and (digest := snapshot.earlier_body if before else snapshot.body):
            return self._run.body(digest)
        if before and snapshot and snapshot.body:
            raise HarvestError(f"{self.url} has no earlier version: it has not changed since it was first stored")
        advice = "" if self._run.summary.get("has_bodies") else "; an earlier harvest made this crawl, so run it again"
        raise HarvestError(f"no page is stored for {self.url}{advice}")

    def text(self, view: str, *, before: bool = False) -> str:
        """`view` is text, markdown or html."""
        if view == "html" or is_text(content_type_of(self._headers)):
            return html_to_unicode(self._headers.get("content-type"), self.body(before=before))[1]
        document = self._document(before)
        return (view == "markdown" and document.markdown) or document.body

    def last_change(self) -> list[str]:
        """Each edit between the two stored versions, with no regard to noise."""
        old, new = (
            sentences_of_body(self.body(before=each), self.url, self._headers, WHOLE_PAGE) for each in (True, False)
        )
        return diff_as_lines({"edits": [edit._asdict() for edit in edits_between(old, new)]})

    @property
    def _headers(self) -> dict[str, str]:
        return self._snapshot.headers if self._snapshot else {}

    def _document(self, before: bool) -> Document:
        return read(self.body(before=before), self.url, self._headers, Extras(markdown=True))

    def _linking_page(self) -> str | None:
        pages = map(unpack_summary, self._run.packed())
        linking = (url for url, page in pages if page and url != self.url and self.url in chain(*page.references))
        leading = (each.record["url"] for each in self._run.faults() if each.record["location"] == self.url)
        return next(chain(linking, leading), None)

    def _decisions(self) -> Iterator[tuple[str, str, str | None]]:
        """Yield each decision with its reason and the setting that overrules it, if there is one."""
        if rule := self._run.rule_against(self.url):
            yield f"kept out by {rule}", *EXPLANATIONS[rule]
        elif not self._snapshot or self._snapshot.is_check:
            yield "not crawled", "no link that the crawl follows leads to it", None
        if self._snapshot:
            yield from _decisions_about(self._snapshot)


def _decisions_about(snapshot: Snapshot) -> Iterator[tuple[str, str, str | None]]:
    record, summary = snapshot.record, snapshot.summary
    if why := snapshot.revisit.get("why"):
        yield "asked for", Reason[why].value, None
    elif snapshot.revisit:
        since = datetime.fromtimestamp(snapshot.revisit["asked_at"], UTC).isoformat(timespec="seconds")
        lastmod = snapshot.revisit["marks"].get(LASTMOD)
        sign = f"the sitemap still gives the lastmod {lastmod}" if lastmod else "nothing gave a sign of a change"
        yield (f"not asked for since {since}", f"{sign}, and its turn has not come", "a run without revisit")
    if record.get("change") == "stale":
        yield "the last good record stays", f"tonight's answer says nothing about the page: {record['error']}", None
    elif record["error"]:
        yield f"an error ({record['cause']})", record["error"], None
    if record["location"]:
        yield "a redirect", f"it leads to {record['location']}", None
    if original := record["duplicate_of"]:
        yield f"a copy of {original}", why_copy(snapshot), "only=all, which keeps copies in an output"
    if record["noindex"]:
        yield "left out of the index", "it says noindex", None
    if record.is_listing:
        reason = why_listing(snapshot)
        yield "a listing, which is left out of feeds and Markdown", reason, "only=all, or main_css in [content]"
    if record.is_skipped:
        yield (
            "left out of the index and of feeds",
            "a pattern of skip matches it",
            "taking that pattern out of [content]",
        )
    if teller := (record.get("diff") or {}).get("same_as"):
        yield "no entry of its own in the change feed", f"{teller} tells of the same change", None
    for old, new, reason in snapshot.noise:
        yield f"taken for noise: {diff_as_lines({'edits': [{'heading': '', 'old': old, 'new': new}]})[0]}", reason, None
    if summary and summary.is_nofollow:
        yield "its links are not followed", "it says nofollow", "obey_nofollow=no"
    if summary and summary.content.barrier:
        reason = f"it says {summary.content.barrier_words!r}"
        yield f"taken for {summary.content.barrier}", reason, "max_loss=100, if such pages fail the run"
