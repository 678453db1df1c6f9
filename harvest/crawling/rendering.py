"""Running a page's scripts.

The page is fetched like any other and only then handed to the browser. So robots.txt, scope, redirects, politeness,
the status and the load time are all as they would be without rendering, and media never pass through a browser.
"""

from typing import Protocol, Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import HtmlResponse, Response


class Renderer(Protocol):
    async def render(self, response: HtmlResponse) -> str:
        """Raises Unfetchable if this page cannot be rendered, and HarvestError if none can."""

    async def close(self) -> None: ...


class RenderMiddleware:
    def __init__(self, renderer: Renderer) -> None:
        self._renderer = renderer

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        renderer: Renderer
        if crawler.settings["HARVEST_RENDER"] == "splash":
            from harvest.crawling.splash import SplashRenderer

            renderer = SplashRenderer(crawler)
        elif crawler.settings["HARVEST_RENDER"] == "playwright":
            from harvest.crawling.playwright import PlaywrightRenderer

            renderer = PlaywrightRenderer(crawler)
        else:
            raise NotConfigured
        crawler.signals.connect(renderer.close, signals.spider_closed)
        return cls(renderer)

    async def process_response(self, request: Request, response: Response) -> Response:
        if not (
            request.meta.get("harvest_render") and isinstance(response, HtmlResponse) and response.status // 100 == 2
        ):
            return response
        request.meta["harvest_measured"] = len(response.body), len(response.body)
        html = await self._renderer.render(response)
        headers = response.headers.copy()
        headers["Content-Type"] = "text/html; charset=utf-8"
        return response.replace(body=html.encode(errors="replace"), encoding="utf-8", headers=headers)
