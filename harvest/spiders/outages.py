"""A site that dies halfway must fail the run, or a file of errors would replace the last good one."""

from scrapy import Request
from scrapy.crawler import Crawler

from harvest.components.failures import describe
from harvest.components.meta import SAMPLE
from harvest.errors import SiteUnavailableError
from harvest.items import Resource

# After this many failures in a row, the home page is asked whether the whole site has gone.
STREAK = 5
# Unlike a 500, these are about the server and not about one page.
_UNAVAILABLE = {429, 502, 503, 504}
_MIN_UNAVAILABLE = 4


class OutageWatch:
    """Follows the answers of the site's own host."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._failures_in_a_row = 0
        self._pages = 0
        self._unavailable = 0

    async def note_answer(self, home: str, *, is_failure: bool, is_refused: bool) -> None:
        self._failures_in_a_row = self._failures_in_a_row + 1 if is_failure else 0
        if self._failures_in_a_row < STREAK and not is_refused:
            return
        try:
            response = await self._crawler.engine.download_async(Request(home, meta={SAMPLE: "all"}))
            problem = f"HTTP {response.status}" if response.status >= 400 else None
        except Exception as error:
            problem = describe(error)
        if problem:
            raise SiteUnavailableError(f"it stopped answering during the crawl; {home}: {problem}")
        self._failures_in_a_row = 0

    def note_record(self, record: Resource) -> None:
        self._pages += record["kind"] == "page"
        self._unavailable += record["kind"] == "error" and record["status"] in _UNAVAILABLE

    def verdict(self) -> SiteUnavailableError | None:
        """For a site too small for a streak, or one whose home page comes from a cache."""
        if self._unavailable < max(_MIN_UNAVAILABLE, 2 * self._pages):
            return None
        return SiteUnavailableError(
            f"{self._unavailable} URLs answered 429, 502, 503 or 504, against {self._pages} good"
        )
