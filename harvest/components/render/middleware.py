"""Running a page's scripts.

The page is fetched like any other and only then handed to the browser. So robots.txt, scope, redirects, politeness,
the status and the load time are all as they would be without rendering, and media never pass through a browser.
"""

from typing import Self
from urllib.parse import urlsplit

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import HtmlResponse, Response

from harvest.components.context import context_of
from harvest.components.meta import MEASURED, RENDER, UNANSWERED
from harvest.components.render.renderer import Renderer
from harvest.config.secrets import Secrets


class RenderMiddleware:
    def __init__(self, renderer: Renderer, secrets: Secrets) -> None:
        self._secrets = secrets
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
        return cls(renderer, context_of(crawler).run.secrets)

    async def process_response(self, request: Request, response: Response) -> Response:
        if not (request.meta.get(RENDER) and isinstance(response, HtmlResponse) and response.status // 100 == 2):
            return response
        request.meta[MEASURED] = len(response.body), len(response.body)
        # The scripts may read a key from the address of their page.
        html, unanswered = await self._renderer.render(response.replace(url=self._secrets.reveal_url(response.url)))
        # Those of other sites are mostly advertising and statistics.
        own = [self._secrets.hide(f"{url}: {why}") for url, why in unanswered if _domain(url) == _domain(response.url)]
        request.meta[UNANSWERED] = next(iter(own), None)
        headers = response.headers.copy()
        headers["Content-Type"] = "text/html; charset=utf-8"
        return response.replace(body=html.encode(errors="replace"), encoding="utf-8", headers=headers)


def _domain(url: str) -> list[str]:
    return (urlsplit(url).hostname or "").split(".")[-2:]
