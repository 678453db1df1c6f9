"""The site spider's table: its pages become rows, which are compared with those of the last run."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import orjson
from scrapy.http import Response

from harvest.components.render.routes import as_browsed
from harvest.config.actions import check_field_names
from harvest.config.options import SiteOptions
from harvest.crawl.answers import Task
from harvest.crawl.causes import OUTAGES, Cause
from harvest.crawl.snapshot import Snapshot, timestamp
from harvest.crawl.verdict import ANY_RUN
from harvest.errors import ConfigError, HarvestError, LayoutChangedError, SiteUnavailableError
from harvest.extract.text import decode
from harvest.formats.changelog import ChangeLog
from harvest.items import Resource, TableRow
from harvest.listings.identity import change_urls, digest
from harvest.listings.page import ResultPage
from harvest.listings.tabulating import PageRow, RowReader
from harvest.listings.tracking import check_table, compared, is_filled
from harvest.listings.twins import match_twins
from harvest.recognise.barriers import BarrierKind
from harvest.spiders.base import HarvestSpider
from harvest.storage.opening import CrawlStore
from harvest.storage.rowstore import RowStore, StoredRow

logger = logging.getLogger(__name__)

_TOPIC = "rows"
_MAX_BLOCKED = 1000
_STATE_COLUMNS = ("change", "diff")


class SiteTable:
    def __init__(self, spider: HarvestSpider, reader: RowReader, store: CrawlStore, folder: Path | None) -> None:
        assert isinstance(spider.options, SiteOptions)
        self._spider, self._reader, self._store = spider, reader, store
        self._max_loss = spider.options.max_loss
        self._has_state = bool(folder)
        self._columns = [*reader.columns, *_STATE_COLUMNS * self._has_state]
        check_field_names(spider.config, self._columns)
        last = RowStore(folder, is_written=bool(store.run), is_private=spider.run_config.is_private)
        self._last = spider.resources.enter_context(closing(last))
        self._tonight = spider.resources.enter_context(closing(RowStore()))
        self._now = timestamp()
        self._log = ChangeLog(TableRow, last.earlier_changes(), is_first_run=not last.summary)
        if store.run:
            spider.keep_changes_in(self._log)
        self._filled = dict.fromkeys(reader.columns, 0)
        self._changes: Counter[str] = Counter()
        self._pages = self._failed_pages = self._conflicts = 0
        # The pages that have stopped working, each with its cause. Others may be linked only from there.
        self._blocked: dict[str, str | None] = {}

    def note(self, task: Task, snapshot: Snapshot, response: Response | None) -> None:
        """Where no body is stored, a page's rows are committed with it, for whoever gives out its record."""
        if response and not self._store.run and self._is_wanted(snapshot):
            rows = self._read(snapshot, response.body)
            task.visit.facts[_TOPIC, task.url] = orjson.dumps(rows, default=list)

    def _is_wanted(self, snapshot: Snapshot) -> bool:
        return snapshot.record["kind"] == "page" and self._reader.has_rows(snapshot.record["url"])

    def _read(self, snapshot: Snapshot, body: bytes) -> list[PageRow] | None:
        """None if the page does not tell which rows it has."""
        encoding, text = decode(body, snapshot.headers.get("content-type"))
        page = ResultPage(snapshot.record["url"], text, encoding)
        try:
            rows = self._reader.read(page)
        except ConfigError:
            raise
        except HarvestError as error:
            logger.warning("no rows from %s: %s", page.url, error)
            return None
        earlier = self._last.of_page(page.url) if self._last.summary else []
        if earlier and "id" not in self._reader.field_keys:
            match_twins(earlier, [row.values for row in rows], page.url, self._reader.columns[2:] or ["url"])
        return None if earlier and _shows_notice(page, earlier, rows) else rows

    def rows_of(self, snapshot: Snapshot) -> Iterator[TableRow]:
        """For a snapshot that has been committed. It is lazy, so that the pages which wait hold no rows."""
        with self._spider.outcome.guard():
            yield from self._rows_of(snapshot)

    def _rows_of(self, snapshot: Snapshot) -> list[TableRow]:
        record, url = snapshot.record, snapshot.record["url"]
        self._spider.outcome.counts[record["kind"]] += 1
        rows = self._found_in(snapshot) if self._reader.has_rows(url) else []
        self._note_if_blocked(snapshot, rows)
        if self._last.summary and rows is not None:
            self._tonight.mark(f"read {url}")
        if not rows:
            return []
        # Pages with one text may still differ in what the rules read, so only equal rows make a copy.
        said = digest(repr([list(row.values.values())[2:] for row in rows]))
        if not self._tonight.mark(said) and record["duplicate_of"]:
            return []
        return [row for each in rows if (row := self._admit(each, url))]

    def _found_in(self, snapshot: Snapshot) -> list[PageRow] | None:
        """None if it has failed."""
        record, url = snapshot.record, snapshot.record["url"]
        rows: list[PageRow] | None = None if _has_failed(record) else []
        if record["kind"] == "page" and self._store.run:
            rows = self._read(snapshot, self._store.run.body(snapshot.body)) if snapshot.body else None
        elif record["kind"] == "page":
            packed = orjson.loads(self._store.frontier.fact(_TOPIC, url) or b"null")
            rows = packed and list(map(PageRow._make, packed))
        self._pages += record["kind"] == "page"
        if rows is None or record.get("change") == "stale":
            self._failed_pages += 1
            # A page that has always refused harvest has no rows to miss.
            if not _has_failed(record) or record["cause"] in OUTAGES:
                self._note_failure(url, record["error"])
        return rows

    def _note_if_blocked(self, snapshot: Snapshot, rows: list[PageRow] | None) -> None:
        record, url = snapshot.record, snapshot.record["url"]
        is_down = _has_failed(record) or (snapshot.summary and snapshot.summary.content.says_outage)
        has_worked = record.get("change") == "changed" or url in self._last.summary.get("blocked", ())
        has_lost_rows = rows is None and self._last.of_page(url)
        if ((is_down and has_worked) or has_lost_rows) and len(self._blocked) < _MAX_BLOCKED:
            self._blocked[url] = record["error"]

    def _note_failure(self, url: str, error: str | None) -> None:
        self._spider.outcome.failed_sources.setdefault("pages of the table", f"{url}: {error or 'it shows no rows'}")

    def _admit(self, found: PageRow, page: str) -> TableRow | None:
        """None for a row that another page has already given."""
        row = TableRow(found.values)
        if self._spider.secrets:
            change_urls(row, self._spider.secrets.without_credentials)
        if self._spider.browser.routes:
            change_urls(row, as_browsed)
        if twin := self._tonight.get(row.id):
            if not compared(twin.unpack(), row, {"url", *found.relative})["diff"]:
                return None
            if "id" in self._reader.field_keys:
                self._conflicts += 1
                return None
        # Two pages may say different things about one link. Each keeps its row, whichever of them comes first.
        if twin or (self._last.summary and "url" in self._reader.field_keys):
            own = digest(f"{row.id} {page}")
            if self._tonight.get(own):
                return None
            row["id"] = own if twin or self._last.get(own) else row.id
        earlier = self._last.get(row.id) if self._last.summary else None
        if earlier and (old := earlier.unpack())["change"] != "removed":
            row.update({name: old[name] for name in found.relative if old.get(name)})
            # A row with an id of its own may move from page to page.
            row.update(compared(old, row, () if "url" in self._reader.field_keys else ("url",)))
        elif self._has_state:
            row.update(change="new", diff=None)
        for name in self._filled:
            self._filled[name] += is_filled(row[name])
        return self._keep(row, page, earlier)

    def _keep(self, row: TableRow, page: str, earlier: StoredRow | None) -> TableRow:
        self._changes[change := row.get("change", "unchanged")] += 1
        changed_at = earlier.changed_at if earlier and change == "unchanged" else self._now
        stored = StoredRow(row.id, page, earlier.first_seen if earlier else self._now, changed_at, orjson.dumps(row))
        self._tonight.add(stored)
        return stored.dress(row)

    def last_rows(self) -> Iterator[TableRow]:
        """Once every page has given its rows: judge the table, and yield the earlier rows that were not found."""
        is_whole = not self._store.frontier.waiting()
        with self._spider.outcome.guard():
            counts = dict(self._filled)
            for stored in self._missing():
                is_cut_off = self._blocked and not self._tonight.has_mark(f"read {stored.page}")
                if is_whole and is_cut_off:
                    self._note_failure(*min(self._blocked.items()))
                if not is_whole or is_cut_off:
                    yield self._keep(row := self._again(stored, "unchanged"), stored.page, stored)
                    self._filled = {name: count + is_filled(row[name]) for name, count in self._filled.items()}
            try:
                self._judge(counts | {"id": self._filled["id"]})
            except HarvestError:
                self._store.frontier.abandon()
                raise
            for stored in self._missing():
                yield self._keep(self._again(stored, "removed"), stored.page, stored)

    def _missing(self) -> Iterator[StoredRow]:
        return (each for each in self._last if not self._tonight.get(each.id) and each.unpack()["change"] != "removed")

    def _again(self, stored: StoredRow, change: str) -> TableRow:
        old = stored.unpack()
        return TableRow({name: old.get(name) for name in self._columns}, change=change, diff=None)

    def _judge(self, counts: dict[str, int]) -> None:
        """`counts` has only tonight's own values, as the rows that were kept would hide an empty column."""
        reader = self._reader
        before = self._last.summary.get("filled")
        # An empty table that was once accepted may stay empty.
        may_be_empty = self._store.run and before and (self._max_loss == ANY_RUN or not before["id"])
        if not counts["url"] and not may_be_empty:
            if self._failed_pages >= max(self._pages, 1):
                raise SiteUnavailableError(f"none of the table's {self._failed_pages:,} pages could be read")
            if not self._pages:
                raise LayoutChangedError("[fields] match fits the URL of no page that the crawl has read")
            rules = " and ".join([key for key in reader.row_keys if not reader.matches[key]] or reader.unmatched)
            raise LayoutChangedError(
                f"{rules or 'auto'} found no row on any of {self._pages:,} pages; "
                f"try: harvest validate {self._spider.config.name} --page URL"
            )
        if self._max_loss != ANY_RUN and before:
            check_table(before, counts, reader.field_keys, self._max_loss)

    def remember(self) -> None:
        outcome, total, unread = self._spider.outcome, self._filled["id"], self._reader.types.unread
        outcome.counts["row"] -= self._changes["removed"]
        if not self._store.shared and total and (unmatched := self._reader.unmatched):
            logger.warning("%s found nothing on any page", " and ".join(unmatched))
        columns = [
            f"{name} {100 * count // total}%" + (f" ({unread[name]:,} unreadable)" if unread[name] else "")
            for name, count in list(self._filled.items())[2:]
            if total
        ]
        for name, count in self._filled.items():
            self._spider.crawler.stats.set_value(f"harvest/filled/{name}", count)
        changes = [f"{count:,} {change}" for change, count in sorted(self._changes.items()) if change != "unchanged"]
        remarks: dict[str, Any] = {
            ", ".join(changes): changes,
            f"filled: {', '.join(columns)}": columns,
            f"{self._failed_pages:,} of the table's pages failed": self._failed_pages,
            f"{self._conflicts:,} rows left out, as others have their ids": self._conflicts,
        }
        outcome.remarks[:0] = [remark for remark, applies in remarks.items() if applies]
        if self._store.run:
            summary = {"run": self._store.run.number, "filled": self._filled, "blocked": [*self._blocked]}
            self._last.replace_with(self._tonight, self._log.kept(), summary)


def _has_failed(record: Resource) -> bool:
    return record["kind"] == "error" and record["cause"] not in {Cause.GONE, Cause.TRAP}


def _shows_notice(page: ResultPage, earlier: list[TableRow], rows: list[PageRow]) -> bool:
    """An outage or a crash may leave the rules a heading to read, or the frame of the page."""
    new = rows[0].values if rows else {}
    old = next((row for row in earlier if row.id == new.get("id")), earlier[0])
    values = [(old[name], new[name]) for name in [*new][2:] if is_filled(old.get(name))]
    if rows[1:] or (rows and all(is_filled(now) for _, now in values)):
        return False
    # A product that is "temporarily unavailable" loses its price too, but keeps its name.
    is_replaced = all(before != now for before, now in values)
    return (is_replaced and page.barrier() not in {None, BarrierKind.MISSING}) or page.shows_crash()
