"""The site spider: a polite crawl that visits the most-linked pages first. harvest.crawl.plan decides its course."""

import inspect
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from scrapy import Request, signals
from scrapy.http import Response
from scrapy.settings import BaseSettings
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.misc import arg_to_iter
from twisted.python.failure import Failure

from harvest.arguments import is_given, parse_options
from harvest.components import meta, stack
from harvest.components.context import context_of
from harvest.components.download.robots import RobotsMiddleware
from harvest.components.download.stand_ins import stored_response
from harvest.components.ordering import AnswerOrder
from harvest.components.outages import OutageWatch
from harvest.components.readers import Readers
from harvest.components.render.routes import as_browsed, as_crawled, has_route
from harvest.components.translation import answer_of, answer_of_error, headers_of, request_meta
from harvest.config.browser import read_browser_steps
from harvest.config.files import Config
from harvest.config.options import SiteOptions
from harvest.crawl.answers import Answer, Origin, Task, snapshot_of
from harvest.crawl.causes import Exclusion
from harvest.crawl.ending import Ending
from harvest.crawl.folder import Folder
from harvest.crawl.frontier import LINKED, Lease
from harvest.crawl.plan import Plan
from harvest.crawl.redirects import REDIRECTS
from harvest.crawl.snapshot import Snapshot
from harvest.crawl.verdict import ANY_RUN
from harvest.errors import ConfigError, HarvestError
from harvest.extract.reading import HTML_TYPES, Extras
from harvest.extract.urls import authority_of, is_plain, origin_of, resolve
from harvest.formats.changelog import ChangeLog
from harvest.formats.spooling import site_feed_defaults
from harvest.items import RESOURCE_KEYS, Record, Resource
from harvest.listings.tabulating import RowReader
from harvest.pipelines import NtvPipeline
from harvest.recognise.barriers import SHELL_ADVICE, is_shell
from harvest.recognise.harm import HarmGuard
from harvest.spiders.base import HarvestSpider
from harvest.spiders.emitting import Emitter
from harvest.spiders.table import SiteTable
from harvest.spiders.tally import SiteTally
from harvest.storage.opening import CrawlStore

_TASK = "harvest_task"


class SiteSpider(HarvestSpider):
    name = "site"
    always_counted = ("page", "media", "error")
    options: SiteOptions

    def parse_page(self, response: Response, page: Resource) -> Any:
        """Override this to add keys to a page's record. It may be a coroutine, and may yield items and requests."""

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        super().update_settings(settings)
        settings.setdefault_in_component_priority_dict("ITEM_PIPELINES", NtvPipeline, 110)

    def configure(self, config: Config, arguments: dict[str, Any]) -> None:
        given = config.options_with(arguments)
        self._row_reader = RowReader.of(config)
        if self.is_inspected and not given.keys() & {"host", "folder", "urls"}:
            # The URLs are typed by the user, who may well mean a private address.
            given = config.options_with(arguments | {"host": "http://localhost/"})
        if self.is_inspected:
            given = {name: value for name, value in given.items() if name.lower() != "revisit"}
        if any(name.lower() == "urls" and "${" in str(value) for name, (value, _) in given.items()):
            raise ConfigError("urls: a ${NAME} is for one host, so give that URL a config of its own, with host")
        for name, host in given.items():
            if name.lower() == "host" and has_route(str(host.value)):
                if read_browser_steps(config).routes:
                    given[name] = host._replace(value=as_crawled(str(host.value).strip()))
                else:
                    self.logger.warning("host: what follows # is left out; to crawl it, set routes = yes in [browser]")
        self.options = parse_options(SiteOptions, {name: self.secrets.fill_option(given[name], name) for name in given})
        self._has_own_max = is_given(given, "max")
        self._folder = Folder(self.options.folder, self.options.base_url) if self.options.folder else None
        if self._folder:
            self.options = self.options.for_folder(self._folder.start_url, self._folder.base_url)
            if not stack.is_set(self.settings, "HARVEST_PRIVATE_ADDRESSES"):
                self.settings.set("HARVEST_PRIVATE_ADDRESSES", "refuse", "spider")
        if self.options.offline:
            self.options = replace(self.options, render=None, max_loss=ANY_RUN)
        if self.settings.getbool("HARVEST_ACCEPT"):
            self.options = replace(self.options, max_loss=ANY_RUN)
        self.start_url = self.options.host
        self.file_name_parts["name"] = authority_of(self.start_url).replace(".", " ").replace(":", " ")
        self.feed_defaults = site_feed_defaults(self.start_url)

    def open_state(self, folder: Path | None) -> None:
        settings, context = self.settings, context_of(self.crawler)
        formats = {feed.get("format") for feed in settings.getdict("FEEDS").values()}
        if "md" in formats:
            self.options = replace(self.options, markdown=True)
        if (self.is_job or self._row_reader or self.options.urls or "sitemap" in formats) and not self._has_own_max:
            self.options = replace(self.options, max=0)
        options, run = self.options, context.run
        if run.has_credentials and len(set(map(authority_of, options.urls))) > 1:
            raise ConfigError("urls: a login or secret header is for one host, so give each host a config of its own")
        hide = run.secrets.hide_bytes if options.pdf and run.is_private else None
        extras = Extras(
            hints=run.has_credentials, markdown=options.markdown, hide=hide, narrowing=run.content.narrowing
        )
        # What parse_page yields is not stored, so an interrupted run could not bring it back.
        yields = inspect.isgeneratorfunction(self.parse_page) or inspect.isasyncgenfunction(self.parse_page)
        patience = settings.getint("HARVEST_LEASE_TIMEOUT")
        self._store = CrawlStore(options, folder, self.politeness.concurrency, patience, run, resumes=not yields)
        self.resources.enter_context(self._store)
        self.politeness.turns = self._store.shared or self.politeness.turns
        context.advice_when_stopped, context.stored = self._store.advice_when_stopped, self._store.stored
        self._table = self._row_reader and SiteTable(self, self._row_reader, self._store, folder)
        self._has_own_parser = type(self).parse_page is not SiteSpider.parse_page
        self._plan = Plan(
            options,
            self._store.frontier,
            self._store.run,
            HarmGuard(run.login.follow if run.login else ()) if run.has_credentials else None,
            # Nothing tells whether a subclass's code has changed, so its pages are always read again.
            reading=self._store.reading(extras.hints) if self._store.run and not self._has_own_parser else "",
            content=run.content,
            steps=self.browser,
            max_redirects=settings.getint("REDIRECT_MAX_TIMES"),
        )
        self._plan.unlinked_pages = self._folder.page_urls() if self._folder else ()
        self._plan.start()
        self._ending = Ending(self._plan, needs_content=settings.getbool("HARVEST_NEEDS_CONTENT"))
        self._readers = Readers(options, extras, settings["HARVEST_WORKERS"] and settings.getint("HARVEST_WORKERS"))
        self.crawler.signals.connect(self._readers.close, signals.spider_closed)
        self._order = AnswerOrder()
        self._watch = OutageWatch(self.crawler)
        self._tally = SiteTally(self, self._plan, self._ending)
        self._open_tasks: set[Task] = set()
        self._emitter = Emitter(self, keeps_order=bool(self._table))
        self._others: Iterator[Record] | None = None  # of earlier processes and other workers, once the crawl is over
        self._start_sets_cookies: bool | None = None
        self._log: ChangeLog[Resource] | None = None
        if self._store.run and not self._table:
            self._log = ChangeLog(Resource, self._store.run.earlier_changes(), is_first_run=self._store.run.number == 1)
            self.keep_changes_in(self._log)
            if self._store.run.number > 1:
                self.crawler.signals.connect(self._tally.count_change, signals.item_scraped)

    async def start(self) -> AsyncIterator[Any]:
        """Every request comes from `next_request`."""
        return
        yield

    def next_request(self) -> Request | None:
        while not self.is_inspected and self._emitter.has_room:
            if self._others is not None and (record := next(self._others, None)):
                self._emitter.emit([record])
            elif not (task := self._plan.next_task()):
                break
            elif task.request_url:
                self._open_tasks.add(task)
                self._order.enter(task)
                return self._request(task)
            else:
                self._emitter.emit(self._commit(task))
        return None

    def _commit(self, task: Task) -> Iterable[Record]:
        """The record to yield, or its rows. It has been stored by then, so no pipeline can change the state."""
        self._open_tasks.discard(task)
        if not (self._plan.commit(task) and (snapshot := task.visit.snapshot)) or snapshot.is_hop or snapshot.is_check:
            return []
        if self._store.stored and (stored := self._store.stored.snapshot_of(task.url)):
            keys = "change", "changed_at", "diff", "error", "cause"
            snapshot.record.update({key: stored.record.get(key) or snapshot.record.get(key) for key in keys})
            snapshot.record.last_modified = stored.record.last_modified
            snapshot.record.is_listing = stored.record.is_listing
        return self._outputs(snapshot)

    def _outputs(self, snapshot: Snapshot) -> Iterable[Record]:
        self._tally.note(snapshot)
        if self._table:
            return self._table.rows_of(snapshot)
        record = snapshot.record
        if self.browser.routes:
            record = record.copy()
            record.update(url=as_browsed(record.url), links=record.links and list(map(as_browsed, record.links)))
        return [record]

    def _last_outputs(self) -> Iterator[Record]:
        for snapshot in self._plan.frontier.records_of_others():
            yield from () if snapshot.is_hop else self._outputs(snapshot)
        yield from self._table.last_rows() if self._table else ()
        self._tally.note_failed_sources()

    def _request(self, task: Task) -> Request:
        values = request_meta(task, renders=bool(self.options.render)) | {_TASK: task}
        if task.origin.depth:
            if self._start_sets_cookies is None:
                self._start_sets_cookies = bool(self._plan.frontier.recall("start_sets_cookies"))
            values[meta.START_COOKIES] = self._start_sets_cookies
        # Scrapy's escaping is slow. A middleware that changes the URL needs it again.
        values["verbatim_url"] = is_plain(task.request_url)
        request = Request(task.request_url, self._answered, headers=task.validators, meta=values, errback=self._failed)
        del request.meta["verbatim_url"]
        return request

    def has_work(self) -> bool:
        """Scrapy asks this only while its engine is idle."""
        if self.is_inspected or self._emitter.is_busy or self._others is not None:
            return self._emitter.is_busy
        # A task that is still open has lost its request to a middleware.
        for task in list(self._open_tasks):
            task.visit.snapshot = None
            self._commit(task)
        self._order = AnswerOrder()
        try:
            if self._ending.is_complete():
                self._others = self._last_outputs()
                self.next_request()
        except HarvestError:
            self._plan.frontier.abandon()
            raise
        if self._others is None and not self._store.shared:
            self.wake()
        return self._others is None or self._emitter.is_busy

    def keep_alive(self) -> None:
        if not self.is_inspected:
            self._plan.frontier.keep_alive()

    async def _answered(self, response: Response) -> list[Any]:
        task: Task = response.meta[_TASK]
        if self.logs_details:
            self.logger.debug("%s answered %s", response.url, response.status)
        with self.outcome.guard():
            headers = headers_of(response) if response.status == 304 else None
            if headers is not None and (body := self._plan.replays.body_to_read_again(task, headers)) is not None:
                assert response.request and task.previous
                response = stored_response(response.request, task.previous, body, headers)
            with self._order.reading(task):
                await self._readers.read(task, answer := answer_of(response))
            return await self._judged(task, answer, response)
        return []

    async def _failed(self, failure: Failure) -> list[Any]:
        if not self.is_fatal(failure):
            assert failure.value
            task = failure.request.meta[_TASK]  # type: ignore[attr-defined]
            with self.outcome.guard():
                return await self._judged(task, answer_of_error(failure.value), None)
        return []

    async def _judged(self, task: Task, answer: Answer, response: Response | None) -> list[Any]:
        """The task's next request or its record, and what parse_page yields."""
        snapshot, extra = self._plan.snapshot(task, answer), []
        if response and snapshot.record["kind"] == "page" and not (task.first_look or task.is_provisional):
            extra = await self._parse_page(response, snapshot.record)
        is_plain_start = response and not (task.origin.depth or self.options.render or self.options.offline)
        if is_plain_start and is_shell(answer.body.decode("latin-1"), snapshot.record["text"] or ""):
            self.logger.warning("%s %s", task.url, SHELL_ADVICE)
        if self._table:
            self._table.note(task, snapshot, response)
        if answer.exclusion is Exclusion.ROBOTS:
            self.crawler.stats.inc_value("harvest/forbidden_by_robots")
        is_watched = self.options.max_loss != ANY_RUN and not (self.options.urls or task.is_spared)
        try:
            if not task.origin.depth:
                await self._note_start(task, answer)
            elif is_watched and authority_of(task.url) == authority_of(self._plan.links.home):
                await self._watch.note(answer, self._plan.links.home)
            await self._order.wait_for_turn(task)
            self._plan.judge(task, answer, snapshot)
        except HarvestError:
            # Resuming would only repeat tonight's errors, or follow tonight's redirect to a maintenance page.
            if self.crawler.crawling and not self.outcome.error:
                self._plan.frontier.abandon()
            raise
        finally:
            self._order.leave(task)
        if task.request_url:
            return [self._request(task), *extra]
        if not self._table:
            return [*self._commit(task), *extra]
        self._emitter.emit(self._commit(task))
        return extra

    async def _note_start(self, task: Task, answer: Answer) -> None:
        if answer.sets_cookies:
            self._plan.frontier.note("start_sets_cookies", True)
        wants_sitemaps = not self.options.urls and (self.options.sitemap or self._store.run)
        if self._store.stored:
            self._plan.sitemaps.named = self._store.stored.summary["sitemaps"] or ()
            self._plan.frontier.note("robots", self._store.stored.summary.get("robots"))
        elif wants_sitemaps and (answer.status or 400) < 400 and answer.status not in REDIRECTS:
            robots = self.crawler.get_downloader_middleware(RobotsMiddleware)
            if robots or self.options.sitemap:
                with suppress(Exception):
                    robots = robots or RobotsMiddleware(self.crawler)
                    rules = await robots.rules_for(task.url)
                    self._plan.frontier.note("robots", robots.texts.get(origin_of(task.url)))
                    named = (resolve(task.url, each) for each in (rules.sitemaps if rules else ()))
                    self._plan.sitemaps.named = list(filter(None, named))

    async def _parse_page(self, response: Response, page: Resource) -> list[Any]:
        if not self._has_own_parser:
            return []
        words = page["title"], page["text"]
        result = self.parse_page(response, page)
        result = await result if inspect.isawaitable(result) else result
        outputs = as_async_generator(result if inspect.isasyncgen(result) else arg_to_iter(result))
        extra = [each async for each in outputs if each is not page]
        page.update({key: None for key in RESOURCE_KEYS if key not in page})
        if (page["title"], page["text"]) != words:
            page["stems"] = self._readers.stemmer.count(f"{page['title'] or ''} {page['text'] or ''}")
        return extra

    async def parse(self, response: Response, **kwargs: Any) -> list[Any]:
        """One answer outside the plan, as for `scrapy parse` or a request that `parse_page` yields."""
        task = Task(Lease(response.url, LINKED, ""), Origin(), response.url, read_types=HTML_TYPES)
        await self._readers.read(task, answer := answer_of(response))
        record = snapshot_of(task, answer, may_be_page=True, with_markdown=self.options.markdown).record
        return [record, *(await self._parse_page(response, record) if record["kind"] == "page" else [])]

    def remember(self) -> None:
        if self.is_inspected:
            return
        self._tally.report()
        changes = self._log.kept() if self._log else []
        self._store.finish(self._plan.links.home, self._ending.forgotten_pages(), self._ending.kept_out(), changes)
        if self._table:
            self._table.remember()
