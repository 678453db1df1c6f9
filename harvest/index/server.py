"""The search page, its JSON route, and the script of the search box."""

import asyncio
import math
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote, urlencode

from aiohttp import web

from harvest.errors import HarvestError
from harvest.extract.urls import is_web_url
from harvest.formats.templating import asset, template
from harvest.formats.values import as_link
from harvest.index.results import Match, Results, link_to
from harvest.index.searching import MAX_QUERY_LENGTH, QueryError, SiteIndex
from harvest.index.static import box_script

PAGE_SIZE = 10
MAX_PAGE = 100

# More would only take turns at Python's lock. A request that waits is dropped if its visitor types on.
_THREADS = 3
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; img-src data:; "
        "form-action 'self'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


@dataclass
class _Outcome:
    query: str
    page: int = 1
    answer: Results = field(default_factory=Results)
    status: int = 200
    problem: str = ""

    @property
    def last_page(self) -> int:
        return min(math.ceil(self.answer.total / PAGE_SIZE), MAX_PAGE)


def search_app(index: SiteIndex, base_url: str = "", origins: Collection[str] = ()) -> web.Application:
    """`base_url` goes before those documents' names that are no URLs. Pages of `origins` may read the JSON route."""
    handlers = _Handlers(index, base_url, origins)
    box = box_script(is_static=False)
    app = web.Application()
    app.add_routes([web.get("/", handlers.as_page), web.get("/search.json", handlers.as_json)])
    app.add_routes([_script("/search.js", box), _script("/page.js", asset("search-page.js"))])
    return app


def _script(path: str, source: str) -> web.RouteDef:
    async def send(request: web.Request) -> web.Response:
        headers = _HEADERS | {"Cache-Control": "max-age=3600", "Access-Control-Allow-Origin": "*"}
        return web.Response(text=source, content_type="text/javascript", headers=headers)

    return web.get(path, send)


class _Handlers:
    def __init__(self, index: SiteIndex, base_url: str, origins: Collection[str]) -> None:
        self._index, self._base_url, self._origins = index, base_url, origins
        self._threads = ThreadPoolExecutor(_THREADS)

    async def as_page(self, request: web.Request) -> web.Response:
        outcome = await self._search(request, request.query.get("page"))
        if 0 < outcome.last_page < outcome.page:
            outcome = await self._search(request, str(outcome.last_page))
        html = template("search.html").render(
            **vars(outcome),
            last=outcome.last_page,
            site_name=self._index.about.site_name,
            site_url=self._index.about.site_url or self._base_url,
            max_length=MAX_QUERY_LENGTH,
            address_of=lambda number: f"?{urlencode({'q': request.query.get('q', ''), 'page': number})}",
            href=_href,
        )
        body = html.encode(errors="replace")
        return web.Response(
            body=body, status=outcome.status, content_type="text/html", charset="utf-8", headers=_HEADERS
        )

    async def as_json(self, request: web.Request) -> web.Response:
        outcome = await self._search(request, request.query.get("page"))
        answer, headers = outcome.answer, _HEADERS | {"Vary": "Origin"}
        if (origin := "*" if "*" in self._origins else request.headers.get("Origin", "")) in self._origins:
            headers["Access-Control-Allow-Origin"] = origin
        if outcome.problem:
            return web.json_response({"error": outcome.problem}, status=outcome.status, headers=headers)
        hits = [each.as_json() | (_marks(each) if "marks" in request.query else {}) for each in answer.matches]
        result = {"query": outcome.query, "corrected": answer.corrected, "total": answer.total, "page": outcome.page}
        return web.json_response(result | {"hits": hits, "excluded": answer.excluded}, headers=headers)

    async def _search(self, request: web.Request, page: str | None) -> _Outcome:
        # A space at the end says that the last word is complete.
        typed, page = request.query.get("q", "").lstrip(), page or "1"
        outcome = _Outcome(typed.rstrip()[:MAX_QUERY_LENGTH])
        if not (page.isascii() and page.isdigit() and len(page) < 9 and 1 <= int(page) <= MAX_PAGE):
            return _Outcome(outcome.query, status=400, problem=f"page must be a number from 1 to {MAX_PAGE}")
        outcome.page = int(page)
        try:
            outcome.answer = await asyncio.get_running_loop().run_in_executor(
                self._threads, self._index.search, typed, PAGE_SIZE, (outcome.page - 1) * PAGE_SIZE
            )
        except QueryError as error:
            return _Outcome(outcome.query, status=400, problem=str(error))
        except HarvestError as error:
            # The reason names paths, which are for the log and not for visitors.
            request.app.logger.error("%s", error)
            return _Outcome(outcome.query, status=503, problem="the index cannot be read at the moment")
        outcome.answer = replace(outcome.answer, matches=[*map(self._published, outcome.answer.matches)])
        return outcome

    def _published(self, match: Match) -> Match:
        if not self._base_url or "://" in match.url:
            return match
        return replace(match, url=f"{self._base_url.rstrip('/')}/{quote(match.url.removeprefix('./').lstrip('/'))}")


def _marks(match: Match) -> dict[str, Any]:
    return {"marks": {"headline": match.headline, "snippet": match.snippet}}


def _href(url: str, anchor: str = "") -> str:
    """Nothing for a URL that is not http(s). The name of a file is one relative to this page."""
    link = as_link(url)
    return link_to(link, anchor) if link and (is_web_url(link) or ":" not in link.partition("/")[0]) else ""
