"""Running a page's scripts.

The page is fetched like any other and only then handed to the browser. So robots.txt, scope, redirects, politeness,
the status and the load time are all as they would be without rendering, and media never pass through a browser.
"""

import logging
from typing import Self
from urllib.parse import urlsplit

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import HtmlResponse, Response

from harvest.components.context import context_of
from harvest.components.meta import MEASURED, RENDER, UNANSWERED
from harvest.components.outcome import outcome_of
from harvest.components.render.renderer import Renderer
from harvest.components.render.routes import as_browsed, with_routes_as_links

logger = logging.getLogger("harvest")

_CUT_SHORT = "[browser] did not finish on every page"


class RenderMiddleware:
    def __init__(self, renderer: Renderer, crawler: Crawler) -> None:
        self._crawler = crawler
        self._follows_routes = bool((steps := crawler.settings["HARVEST_BROWSER"]) and steps.routes)
        self._secrets = context_of(crawler).run.secrets
        self._renderer = renderer

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        renderer: Renderer
        if crawler.settings["HARVEST_RENDER"] == "splash":
            from harvest.components.render.splash import SplashRenderer

            renderer = SplashRenderer(crawler)
        elif crawler.settings["HARVEST_RENDER"] == "playwright":
            from harvest.components.render.playwright import PlaywrightRenderer

            renderer = PlaywrightRenderer(crawler)
        else:
            raise NotConfigured
        crawler.signals.connect(renderer.close, signals.spider_closed)
        return cls(renderer, crawler)

    async def process_response(self, request: Request, response: Response) -> Response:
        if not (request.meta.get(RENDER) and isinstance(response, HtmlResponse) and response.status // 100 == 2):
            return response
        request.meta[MEASURED] = len(response.body), len(response.body)
        shown = as_browsed(response.url) if self._follows_routes else response.url
        # The scripts may read a key from the address of their page.
        html, unanswered, undone = await self._renderer.render(response.replace(url=self._secrets.reveal_url(shown)))
        html = with_routes_as_links(html, shown) if self._follows_routes else html
        if undone:
            logger.warning("%s: %s", shown, undone)
            remarks = outcome_of(self._crawler).remarks
            remarks += [_CUT_SHORT] * (_CUT_SHORT not in remarks)
        # Those of other sites are mostly advertising and statistics.
        own = [self._secrets.hide(f"{url}: {why}") for url, why in unanswered if _domain(url) == _domain(response.url)]
        request.meta[UNANSWERED] = next(iter(own), None)
        headers = response.headers.copy()
        headers["Content-Type"] = "text/html; charset=utf-8"
        return response.replace(body=html.encode(errors="replace"), encoding="utf-8", headers=headers)


def _domain(url: str) -> list[str]:
    return (urlsplit(url).hostname or "").split(".")[-2:]
