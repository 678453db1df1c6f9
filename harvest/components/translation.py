"""Between the plan and Scrapy: a task as a request, and a response or a failure as an answer."""

import string
from typing import Any
from urllib.parse import quote

from scrapy.http import HtmlResponse, Response

from harvest.components import meta
from harvest.components.download.failures import KeptOut, cause_of, describe
from harvest.crawl.answers import Answer, Task
from harvest.crawl.causes import cause_of_status
from harvest.crawl.frontier import LINKED, SITEMAP
from harvest.extract.reading import HTML_TYPES, content_type_of
from harvest.extract.sitemaps import MAX_SITEMAP_SIZE
from harvest.extract.urls import join


def request_meta(task: Task, *, renders: bool) -> dict[str, Any]:
    role = task.lease.role
    if role & SITEMAP:
        return {"download_maxsize": MAX_SITEMAP_SIZE, meta.GUARDED: True}
    values: dict[str, Any] = {"dont_redirect": True, "dont_retry": not task.is_on_site}
    values |= {meta.SAMPLE: "files", meta.READ_TYPES: task.read_types} if task.read_types else {meta.SAMPLE: "all"}
    values[meta.RENDER] = renders and role == LINKED and not task.is_spared
    values[meta.SPARED] = task.is_spared
    values[meta.OFF_SITE] = not task.is_on_site
    values[meta.START] = not task.origin.depth
    if task.origin.redirects or task.is_repeated:
        values["redirect_urls"] = list(task.origin.redirects) or [task.url]
    return values


def headers_of(response: Response) -> dict[str, str]:
    return {
        name.decode("latin-1").lower(): b"\n".join(values).decode("latin-1")
        for name, values in response.headers.items()
        if values
    }


def answer_of(response: Response) -> Answer:
    """Its body is not read yet."""
    headers = headers_of(response)
    size, received = response.meta.get(meta.MEASURED) or (len(response.body),) * 2
    content_type = content_type_of(headers)
    location = response.headers.get("Location")
    return Answer(
        response.status,
        headers,
        size,
        received,
        response.meta.get(meta.LOAD_TIME) or 0,
        is_html=content_type in HTML_TYPES or (not content_type and isinstance(response, HtmlResponse)),
        location=(location and join(response.url, quote(location, safe=string.punctuation))) or None,
        sets_cookies=bool(response.meta.get(meta.SET_COOKIES)),
        body=response.body,
        cause=cause_of_status(response.status) if response.status >= 400 else None,
    )


def answer_of_error(error: BaseException) -> Answer:
    return Answer(
        error=describe(error), cause=cause_of(error), exclusion=error.rule if isinstance(error, KeptOut) else None
    )
