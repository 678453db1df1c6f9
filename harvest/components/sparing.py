"""The answer for a URL that `revisit` spares."""

from scrapy import Request
from scrapy.http import Response

from harvest.components.meta import SPARED


class SparingMiddleware:
    """It stands behind robots.txt, whose new rules hold for such a URL too."""

    def process_request(self, request: Request) -> Response | None:
        return Response(request.url, status=304, request=request) if request.meta.get(SPARED) else None
