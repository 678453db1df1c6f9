"""The site spider: a polite crawl that visits the most-linked pages first."""

import string
from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from scrapy import Request, signals
from scrapy.exceptions import DownloadConnectionRefusedError
from scrapy.http import Response
from twisted.python.failure import Failure

from harvest.arguments import parse_options
from harvest.components.context import context_of
from harvest.components.failures import Disallowed, Unfetchable, describe
from harvest.components.meta import RENDER, SAMPLE
from harvest.components.robots import RobotsMiddleware
from harvest.config.files import Config
from harvest.config.options import SiteOptions
from harvest.crawl.frontier import LINKED, RECHECK, SITEMAP, URGENT, Lease, Visit, Vote
from harvest.crawl.snapshot import Snapshot
from harvest.errors import HarvestError, SiteUnavailableError
from harvest.exporters.tables import site_feed_defaults
from harvest.extract.reading import HTML_TYPES
from harvest.extract.urls import authority_of, join, normalise, origin_of, resolve
from harvest.items import Resource
from harvest.pipelines import NtvPipeline, StemPipeline
from harvest.pipelines.state import StatePipeline
from harvest.spiders.base import HarvestSpider
from harvest.spiders.keeping import open_frontier
from harvest.spiders.outages import OutageWatch
from harvest.spiders.visits import Origin, as_stale, compare, failed, is_outage, read_answer
from harvest.spiders.votes import MAX_SITEMAP_SIZE, Ballot
from harvest.storage.redis_frontier import RedisFrontier
from harvest.storage.runs import timestamp

_TEMPORARY_REDIRECTS = {302, 303, 307}
_REDIRECTS = {301, 308, *_TEMPORARY_REDIRECTS}


class SiteSpider(HarvestSpider):
    name = "site"
    always_counted = ("page", "media", "error")
    options: SiteOptions

    def parse_page(self, response: Response, page: Resource) -> None:
        """Override this to add keys to a page's record."""

    def configure(self, config: Config, arguments: dict[str, Any]) -> None:
        for pipeline, order in ((StemPipeline, 100), (NtvPipeline, 110)):
            self.settings.setdefault_in_component_priority_dict("ITEM_PIPELINES", pipeline, order)
        self.settings.set_in_component_priority_dict("ITEM_PIPELINES", StatePipeline, 10_000)
        given = config.options_with(arguments)
        self.options = parse_options(SiteOptions, {name: self.secrets.expand(given[name], name) for name in given})
        self.start_url = self.options.host
        self.file_name_parts["name"] = authority_of(self.start_url).replace(".", " ").replace(":", " ")
        self.feed_defaults = site_feed_defaults(self.start_url)
        self.is_complete = False
        self._known_ballot: Ballot | None = None
        self._uncommitted: dict[int, tuple[Lease, Visit]] = {}
        self._changes: Counter[str] = Counter()
        self.crawler.signals.connect(self._count_change, signals.item_scraped)
        self._watch = OutageWatch(self.crawler)

    def open_state(self, folder: Path | None) -> None:
        patience = self.settings.getint("HARVEST_LEASE_TIMEOUT")
        self.frontier, self._run = open_frontier(self.options, folder, self.politeness, patience, self.resources)
        is_kept = self._run or self.options.redis
        context_of(self.crawler).advice_when_stopped = (
            "run the same command to go on" if is_kept else "with -a state=DIR a run can be resumed"
        )
        if self._run and self._run.is_resumed:
            self.logger.info("resuming the cut run in %s", folder)
        elif self.options.redis and self.frontier.recall("finished"):
            self.logger.warning("this crawl has finished, so it is only exported again; harvest clear starts it anew")
        self.frontier.add([(self.start_url, 1, LINKED)], Origin().pack())

    async def start(self) -> AsyncIterator[Any]:
        """Every request comes from `next_request`."""
        return
        yield

    def _ballot(self) -> Ballot:
        """The scope, once the start URL has led to a page. Another worker may have been the one to see that."""
        self._known_ballot = self._known_ballot or Ballot(self.options, self.frontier.recall("home"))
        return self._known_ballot

    def next_request(self) -> Request | None:
        lease = self.frontier.lease()
        if not lease:
            return None
        origin = Origin.unpack(lease.context)
        previous = self._previous(lease)
        meta: dict[str, Any] = {"dont_redirect": True, "lease": lease, "origin": origin, "previous": previous}
        if lease.role == LINKED:
            meta |= {SAMPLE: "files", RENDER: bool(self.options.render)}
        elif lease.role & SITEMAP:
            meta |= {"download_maxsize": MAX_SITEMAP_SIZE, "dont_redirect": False}
        else:
            meta |= {SAMPLE: "all", "dont_retry": not self._ballot().scope.is_on_site(lease.url)}
        # What a script puts in a page can change while its source stays the same.
        is_conditional = self._run and self._run.is_comparable and not meta.get(RENDER)
        headers = previous.validators if previous and is_conditional else None
        return Request(lease.url, self._answered, headers=headers, meta=meta, errback=self._failed)

    def _previous(self, lease: Lease) -> Snapshot | None:
        """The last run's record, unless it was a page then and is only measured now, or the other way round."""
        previous = self._run.previous(lease.url) if self._run else None
        if not previous or lease.role == RECHECK:
            return previous
        record = previous.record
        was_measured_page = record["kind"] == "file" and record["content_type"] in HTML_TYPES
        return None if (was_measured_page if lease.role == LINKED else record["kind"] == "page") else previous

    def has_work(self) -> bool:
        if not self.frontier.is_drained():
            return True
        if self._run and not self.frontier.is_capped() and (unseen := self._run.unseen_pages()):
            # Only asking tells a removed page from one that merely lost its links.
            admitted = set(filter(self._ballot().scope.admits_page, unseen))
            self._run.exclude(url for url in unseen if url not in admitted)
            self.frontier.add([(url, 1, RECHECK) for url in unseen if url in admitted], Origin(depth=1).pack())
        self.is_complete = self.frontier.is_drained()
        # A Redis worker has seen only its share.
        if self.is_complete and not self.options.redis and (outage := self._watch.verdict()):
            raise self._giving_up(outage)
        return not self.is_complete

    def _giving_up(self, error: HarvestError) -> HarvestError:
        """Resuming would only repeat tonight's errors, or follow tonight's redirect to a maintenance page."""
        if self._run:
            self._run.abandon()
        return error

    def keep_alive(self) -> None:
        if isinstance(self.frontier, RedisFrontier):
            self.frontier.keep_alive()

    async def _answered(self, response: Response) -> Resource | Request | None:
        meta = response.meta
        lease, origin = meta["lease"], meta["origin"]
        self.logger.debug("%s answered %s", response.url, response.status)
        with self.outcome.guard():
            if lease.role & SITEMAP:
                return self._read_sitemap(lease, origin, response)
            snapshot = read_answer(lease.url, origin, response, may_be_page=lease.role == LINKED)
            if response.status in _REDIRECTS and (location := response.headers.get("Location")):
                return await self._redirected(
                    response, snapshot, join(response.url, quote(location, safe=string.punctuation))
                )
            if snapshot.record["kind"] == "page":
                self.parse_page(response, snapshot.record)
            return await self._conclude(meta, snapshot)
        return None

    async def _failed(self, failure: Failure) -> Resource | None:
        if self.is_fatal(failure):
            return None
        error, meta = failure.value, failure.request.meta  # type: ignore[attr-defined]
        assert error
        lease, origin = meta["lease"], meta["origin"]
        with self.outcome.guard():
            if isinstance(error, Disallowed) and origin.depth:
                self.crawler.stats.inc_value("harvest/forbidden_by_robots")
                if self._run:
                    self._run.exclude([lease.url])
                self.frontier.finish(lease, Visit())
                return None
            if lease.role & SITEMAP and not isinstance(error, Unfetchable):
                raise SiteUnavailableError(f"the sitemap {lease.url}: {describe(error)}")
            return await self._conclude(meta, failed(lease.url, origin, describe(error)), error)
        return None

    async def _redirected(self, response: Response, snapshot: Snapshot, location: str) -> Resource | Request | None:
        assert response.request
        meta, record = response.meta, snapshot.record
        lease, origin = meta["lease"], meta["origin"]
        target = normalise(location)
        chain = (*origin.redirects, lease.url)
        if target == lease.url and not meta.get("respelled") and location != response.url:
            # It differs only in what normalising removes, such as a session id, and the site insists on that.
            return response.request.replace(url=location, meta=meta | {"respelled": True})
        if target in chain or len(chain) > self.settings.getint("REDIRECT_MAX_TIMES"):
            record["error"] = "redirect loop" if target in chain else "too many redirects"
            return await self._conclude(meta, snapshot)

        if lease.role == RECHECK and response.status in _TEMPORARY_REDIRECTS:
            # A page without links that is sent elsewhere for now: maintenance, more likely than a move.
            return self._propose(meta, Visit(snapshot=as_stale(meta["previous"], record)))
        record.update(kind="redirect", error=None, location=target or location)
        if not target or (origin.depth and not self._ballot().follows_redirect(lease.url, target, lease.role)):
            return await self._conclude(meta, snapshot)
        if lease.role == RECHECK:
            return self._propose(meta, Visit(snapshot=snapshot))
        visit = Visit([(target, URGENT, lease.role)], origin._replace(redirects=chain).pack(), snapshot)
        # A target that is visited for other reasons cannot stand for this URL as well.
        snapshot.is_hop = not self.frontier.knows(target)
        return self._propose(meta, visit)

    def _read_sitemap(self, lease: Lease, origin: Origin, response: Response) -> Resource | None:
        if response.status >= 500 or response.status == 429:
            raise SiteUnavailableError(f"the sitemap {lease.url}: HTTP {response.status}")
        try:
            if response.status != 200:
                raise HarvestError(f"HTTP {response.status}")
            self.frontier.finish(lease, Visit(self._ballot().of_sitemap(response.url, response.body), lease.context))
        except HarvestError as error:
            self.logger.warning("the sitemap %s cannot be used: %s", lease.url, error)
            snapshot = failed(lease.url, origin, str(error))
            snapshot.record["status"] = response.status
            return self._propose(response.meta, Visit(snapshot=snapshot))
        return None

    async def _conclude(
        self, meta: dict[str, Any], snapshot: Snapshot, error: BaseException | None = None
    ) -> Resource | None:
        """Turn an answer that is not followed further into its visit."""
        lease, origin, record = meta["lease"], meta["origin"], snapshot.record
        is_unchanged = record["status"] == 304 and meta["previous"]
        is_lasting = isinstance(error, Unfetchable)
        is_failure = is_outage(record) and not is_lasting
        votes: list[Vote] = []
        if not origin.depth:
            if record["kind"] != "page" and not is_unchanged:
                raise self._giving_up(_bad_start(record))
            self.frontier.note("home", lease.url)
            votes = await self._sitemap_votes(lease.url)
        elif self._is_on_home(lease.url, origin):
            is_refused = isinstance(error, DownloadConnectionRefusedError)
            await self._watch.note_answer(self._ballot().home, is_failure=is_failure, is_refused=is_refused)
        if lease.role == RECHECK and not is_failure and record["status"] not in {404, 410}:
            self.frontier.finish(lease, Visit())
            return None
        if self._run:
            snapshot = compare(snapshot, meta["previous"], is_lasting=is_lasting)
        if not origin.depth or self._is_on_home(lease.url, origin):
            self._watch.note_record(snapshot.record)
        votes += self._ballot().of_record(snapshot) if lease.role != RECHECK else []
        children = Origin(origin.depth + 1, (), tuple(snapshot.shape))
        return self._propose(meta, Visit(votes, children.pack(), snapshot))

    def _propose(self, meta: dict[str, Any], visit: Visit) -> Resource | None:
        """The record to yield. The visit takes effect in `commit`, once the pipelines are through with it."""
        assert visit.snapshot
        if self._run and "change" not in visit.snapshot.record:
            compare(visit.snapshot, meta["previous"], is_lasting=True)
        if visit.snapshot.is_hop:
            self.frontier.finish(meta["lease"], visit)
            return None
        record = visit.snapshot.record
        if str(record["error"]).startswith("trap"):
            self.logger.warning("%s is not followed: %s", record["url"], record["error"])
        self._uncommitted[id(record)] = meta["lease"], visit
        return record

    def commit(self, record: Resource, *, keep: bool = True) -> bool:
        if id(record) not in self._uncommitted:
            return True
        lease, visit = self._uncommitted.pop(id(record))
        visit.snapshot = visit.snapshot if keep else None
        return self.frontier.finish(lease, visit)

    def _is_on_home(self, url: str, origin: Origin) -> bool:
        return bool(origin.depth) and authority_of(url) == authority_of(self._ballot().home)

    async def _sitemap_votes(self, home: str) -> list[Vote]:
        if not self.options.sitemap:
            return []
        if isinstance(self.options.sitemap, str):
            return [(self.options.sitemap, URGENT, SITEMAP)]
        robots = self.crawler.get_downloader_middleware(RobotsMiddleware)
        rules = await robots.rules_for(home) if robots else None
        named = [url for each in (rules.sitemaps if rules else ()) if (url := resolve(home, each))]
        on_site = [url for url in named if self._ballot().scope.is_on_site(url)]
        return [(url, URGENT, SITEMAP) for url in on_site or [f"{origin_of(home)}/sitemap.xml"]]

    def _count_change(self, item: Any) -> None:
        if self._run and self._run.number > 1 and isinstance(item, Resource) and item["change"] != "unchanged":
            self._changes[item["change"]] += 1

    def remember(self) -> None:
        options = self.options
        summary = {"start_url": self.start_url, "home": self._ballot().home, "is_capped": self.frontier.is_capped()}
        summary |= {
            "max": options.max,
            "stemmer": options.stemmer,
            "render": options.render,
            "external": options.external,
        }
        if changes := [f"{count:,} {change}" for change, count in sorted(self._changes.items())]:
            self.outcome.remarks.insert(0, ", ".join(changes))
        if summary["is_capped"]:
            self.outcome.remarks.insert(0, f"stopped at max={options.max}")
        if self._run:
            self._run.finish(summary)
        elif options.redis:
            self.frontier.note("finished", summary | {"finished_at": timestamp()})


def _bad_start(record: Resource) -> HarvestError:
    if record["kind"] == "error":
        return SiteUnavailableError(f"{record['url']}: {record['error']}")
    what = f"redirects to {record['location']}" if record["location"] else f"is {record['content_type']}"
    return HarvestError(f"{record['url']} {what}, which is not a web page")
