"""The search spider: any site's results, by the rules of an INI file."""

import shlex
from collections.abc import AsyncIterator, Iterator, Mapping
from hashlib import blake2b
from pathlib import Path
from typing import Any

from scrapy import Request
from scrapy.http import Response
from scrapy.settings import BaseSettings

from harvest.components.download.revalidation import REVALIDATED
from harvest.components.meta import RENDER
from harvest.config.actions import check_field_names
from harvest.config.files import Config
from harvest.errors import ConfigError, LayoutChangedError
from harvest.extract.urls import origin_of
from harvest.formats.dataset import infer_wk_names
from harvest.items import Hit
from harvest.listings.blanks import EXPECTED_ROLES, BlankFields
from harvest.listings.extractor import Extractor
from harvest.listings.options import SearchOptions
from harvest.listings.paging import Paging
from harvest.listings.requests import DEFAULT_MAX, PageRequest, SiteQuery
from harvest.listings.tracking import ACCEPT_ADVICE, doubt_about_hits
from harvest.recognise.barriers import SHELL_ADVICE, is_shell
from harvest.spiders.hits import HitSpider, Steps
from harvest.spiders.responses import result_page
from harvest.storage.seen import SeenHits

# The key under which the state keeps the URLs of the result pages
_PAGES = "pages"


class SearchSpider(HitSpider):
    name = "search"
    options: SearchOptions
    _field_keys: Mapping[str, str] = {}

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        super().update_settings(settings)
        # Many sites keep a search in the session.
        settings.set("COOKIES_ENABLED", True, "spider")

    def configure(self, config: Config, arguments: dict[str, Any]) -> None:
        if not config.name:
            raise ConfigError("config: the site's INI file is missing, as in -a config=omega")
        query = SiteQuery.read(config, arguments, self.secrets, 0 if self.is_job else DEFAULT_MAX)
        self.options = options = query.options
        extractor = Extractor(config, options)
        query.check()
        for name, option in query.likely_typos().items():
            place = config["options"][name].place if name in config["options"] else ""
            self.logger.warning(
                "%s%s is sent to the site; did you mean %s? If it is the site's, write options = %s=...",
                *(place, name, option, name),
            )
        # A subclass may add fields of its own.
        if type(self).process_hit is HitSpider.process_hit:
            check_field_names(config, extractor.fields)
        self.paging = Paging(query, extractor)
        self._field_keys, self._types = extractor.field_keys, extractor.types
        self.detail_reader = extractor.detail_reader
        first = query.request()
        self.start_url = options.search_url
        # Without the secrets, so that a new API key does not make every hit new.
        self.source = blake2b(
            self.secrets.as_written(f"{first.url} {first.body!r}").encode(), digest_size=16
        ).hexdigest()
        self.file_name_parts["query"] = options.query
        name = Path(config.name).stem
        is_shareable = first.method == "GET" and not self.secrets.is_in(first.url)
        self.feed_defaults = {
            "title": f"{name}: {options.query}" if options.query else name,
            "link": first.url if is_shareable else f"{origin_of(first.url)}/",
        }

    async def start(self) -> AsyncIterator[Request]:
        assert self.paging.request
        yield self._request(self.paging.request)

    def _request(self, page: PageRequest) -> Request:
        self._trace(f"{page.method} {page.url}")
        headers = {"Content-Type": page.content_type, "Accept": page.accept}
        return Request(
            page.url,
            method=page.method,
            body=page.body,
            headers={name: value for name, value in headers.items() if value},
            meta={RENDER: bool(self.options.render), REVALIDATED: True},
            errback=self.download_failed,
        )

    def use_state(self, seen: SeenHits | None) -> None:
        super().use_state(seen)
        if seen and not self.settings.getbool("HARVEST_ACCEPT"):
            self.paging.earlier_pages = {*(seen.detail(_PAGES) or {}).get("urls", ())}
        self._links: list[str | None] = []
        self._linked: set[str] = set()  # from the pages with unknown hits, be it in a row or not
        roles = infer_wk_names(list(self._field_keys)) | self.feed_defaults["wk_names"]
        expected = {roles[role] for role in EXPECTED_ROLES if role in roles}
        self._blanks = BlankFields(self._field_keys, expected | (seen.usual_fields() if seen else set()))

    def parse(self, response: Response, **kwargs: Any) -> Iterator[Hit | Request] | AsyncIterator[Hit | Request]:
        return self.output_of(self._page(response))

    def _page(self, response: Response) -> Steps:
        with self.outcome.guard():
            hits = self._read(response)
            if not self.paging.was_redirected_to_hit:
                self._blanks.note(hits)
            self._links += [hit["url"] for hit in hits] if self.seen else []
            stops_here = self.options.stop_at_known and self.are_known(hits)
            yield from self.numbered(hits)
            if self.paging.request and not stops_here and not self.is_full:
                yield self._request(self.paging.request)
            else:
                self._judge(is_whole=not self.paging.request)
                self._report()
                stopped_early = stops_here and self.paging.request is not None
                yield from self.finish(stopped_early=stopped_early, is_short=self.paging.expects_more())

    def _judge(self, *, is_whole: bool) -> None:
        if not self.seen:
            return
        if is_whole or not self.paging.earlier_pages:
            self.seen.add_detail(_PAGES, {"urls": self.paging.later_pages})
        is_plain_list = self._links and not self.paging.was_redirected_to_hit
        if is_plain_list and not self.settings.getbool("HARVEST_ACCEPT"):
            known = [hit["url"] for hit in self.seen.last_listed()]
            if problem := doubt_about_hits(known, self._links, self._linked):
                raise LayoutChangedError(f"{problem}. {self._repair_advice()}. {ACCEPT_ADVICE}")

    def _read(self, response: Response) -> list[Hit]:
        if response.status // 100 != 2:
            self.paging.refused(response.status)
            return []
        page = result_page(response, self.options.search_encoding)
        try:
            hits = self.without_credentials(self.paging.read(page))
        except LayoutChangedError as error:
            needs_scripts = not (self.options.render or page.is_json) and is_shell(page.text, page.words())
            advice = f"The page {SHELL_ADVICE}" if needs_scripts else self._repair_advice()
            raise LayoutChangedError(f"{error.args[0]}. {advice}") from error
        if self.seen and not (self.seen.is_first_run or self.are_known(hits)):
            self._linked |= page.links
        return hits

    def number(self, hit: Hit) -> None:
        if self.seen and self._blanks.lost:
            earlier = self.seen.earlier(hit)
            hit.update({name: earlier[name] for name in self._blanks.lost if earlier.get(name) and not hit.get(name)})
        super().number(hit)
        self._trace(str({name: value for name, value in hit.items() if name not in {"raw", "content"}}))

    def _report(self) -> None:
        if not self.paging.request and self.paging.expects_more():
            # Sites that cap their results do this too, so it is no failure.
            self.logger.warning("paging ended early: the site claims %s results", self.paging.count)
            self.outcome.remarks.append(f"the site claims {self.paging.count:,}")
        if blank := self._blanks.keys:
            rules = " and ".join(dict.fromkeys(blank.values()))
            effect = "; known hits keep their values" if self.seen and self._blanks.lost else ""
            self.logger.warning("%s found nothing in any row%s. %s", rules, effect, self._repair_advice())
            self.outcome.remarks.append(f"no {' or '.join(blank)} found")

        if unread := self._types.unread:
            self.outcome.remarks.append(", ".join(f"{count:,} unreadable {name}" for name, count in unread.items()))

    def _what_is_left(self) -> str:
        if not (self.is_full and self.paging.request):
            return super()._what_is_left()
        if (claimed := self.paging.count or 0) > self.options.max:
            return f"about {claimed - self.options.max:,} hits"
        return " and ".join(filter(None, [super()._what_is_left(), "further pages"]))

    def _repair_advice(self) -> str:
        if not self.options.state:
            return f"To try the rules, run: {shlex.join(['harvest', 'validate', self.config.name, '--page', 'URL'])}"
        query = ["--query", self.options.query] if self.options.query else []
        return f"To mend the rules, run: {shlex.join(['harvest', 'learn', '--repair', self.config.name, *query])}"

    def _trace(self, text: str) -> None:
        log = self.logger.info if self.options.search_debug or self.options.search_parse_debug else self.logger.debug
        log("%s", text)
