"""The search page and its JSON route."""

import asyncio
import math
from urllib.parse import quote, urlencode

from aiohttp import web

from harvest.errors import ConfigError, HarvestError
from harvest.index.searching import MAX_QUERY_LENGTH, Answer, SiteIndex
from harvest.web.templating import template

PAGE_SIZE = 10
MAX_PAGE = 100

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


def search_app(index: SiteIndex, base_url: str = "") -> web.Application:
    """`base_url` goes before those documents' names that are no URLs."""

    async def search(request: web.Request) -> tuple[str, int, Answer, tuple[int, str]]:
        """The query, the page, the answer, and the status with its reason."""
        query, page = request.query.get("q", "").strip(), request.query.get("page") or "1"
        if not (page.isascii() and page.isdigit() and len(page) < 9 and 1 <= int(page) <= MAX_PAGE):
            return query, 1, Answer(), (400, f"page must be a number from 1 to {MAX_PAGE}")
        try:
            answer = await asyncio.to_thread(index.search, query, PAGE_SIZE, (int(page) - 1) * PAGE_SIZE)
        except HarvestError as error:
            if isinstance(error, ConfigError) and len(query) > MAX_QUERY_LENGTH:
                return query[:MAX_QUERY_LENGTH], 1, Answer(), (400, str(error))
            # The reason names paths, which are for the log and not for visitors.
            request.app.logger.error("%s", error)
            return query, 1, Answer(), (503, "the index cannot be read at the moment")
        for match in answer.matches:
            if base_url and "://" not in match.url:
                match.url = f"{base_url.rstrip('/')}/{quote(match.url.removeprefix('./').lstrip('/'))}"
        return query, int(page), answer, (200, "")

    async def as_page(request: web.Request) -> web.Response:
        query, page, answer, (status, problem) = await search(request)
        last = min(math.ceil(answer.total / PAGE_SIZE), MAX_PAGE)
        html = template("search.html").render(
            query=query,
            page=page,
            last=last,
            answer=answer,
            problem=problem,
            max_length=MAX_QUERY_LENGTH,
            address_of=lambda number: f"?{urlencode({'q': query, 'page': number})}",
        )
        return web.Response(
            body=html.encode(errors="replace"),
            status=status,
            content_type="text/html",
            charset="utf-8",
            headers=_HEADERS,
        )

    async def as_json(request: web.Request) -> web.Response:
        query, page, answer, (status, problem) = await search(request)
        hits = [match.as_json() for match in answer.matches]
        result = {"query": query, "corrected": answer.corrected, "total": answer.total, "page": page, "hits": hits}
        return web.json_response({"error": problem} if problem else result, status=status, headers=_HEADERS)

    app = web.Application()
    app.add_routes([web.get("/", as_page), web.get("/search.json", as_json)])
    return app
