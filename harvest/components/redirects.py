"""Redirects for the requests that do not go through a frontier."""

from scrapy import Request
from scrapy.downloadermiddlewares import redirect
from scrapy.http import Response


class RedirectMiddleware(redirect.RedirectMiddleware):
    def handle_referer(self, request: Request, response: Response) -> None:
        """harvest sends no Referer. Scrapy's own middleware warns of that on every run."""
        request.headers.pop("Referer", None)

    def _engine_started(self) -> None:
        pass
