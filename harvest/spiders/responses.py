"""Scrapy's responses as the plain pages that rules read."""

from scrapy.http import Response

from harvest.components.meta import UNANSWERED
from harvest.extract.text import decode
from harvest.listings.page import ResultPage


def content_type_header(response: Response) -> str:
    return (response.headers.get("Content-Type") or b"").decode("latin-1")


def result_page(response: Response, site_encoding: str | None = None) -> ResultPage:
    content_type = content_type_header(response)
    encoding, text = decode(response.body, content_type, "utf-8" if "json" in content_type else site_encoding)
    return ResultPage(response.url, text, encoding, unanswered=response.meta.get(UNANSWERED))
