"""Redirects for the requests that do not go through a frontier."""

import string
from urllib.parse import quote

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from harvest.components.download.failures import Unfetchable
from harvest.components.internals import RefererlessRedirects
from harvest.crawl.causes import Cause
from harvest.extract.urls import join


class RedirectMiddleware(RefererlessRedirects):
    """Resolves the target by the WHATWG rules. One that is malformed leaves the redirect as the answer."""

    def process_response(self, request: Request, response: Response) -> Request | Response:  # type: ignore[override]
        if request.meta.get("dont_redirect") or not (location := response.headers.get(b"Location")):
            return response
        if not (target := join(request.url, quote(location, safe=string.punctuation))):
            return response
        response.headers[b"Location"] = target
        try:
            result: Request | Response = super().process_response(request, response)
        except IgnoreRequest as error:
            raise Unfetchable(str(error), Cause.TOO_MANY_REDIRECTS) from error
        return result
