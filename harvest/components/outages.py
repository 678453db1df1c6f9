"""A site that dies halfway fails the run at once, where the plan's verdict would come only after every URL."""

from scrapy import Request
from scrapy.crawler import Crawler

from harvest.components.download.failures import describe
from harvest.components.meta import SAMPLE
from harvest.crawl.answers import Answer
from harvest.crawl.causes import OUTAGES, Cause
from harvest.errors import SiteUnavailableError

# After this many failures in a row, the home page is asked whether the whole site has gone.
STREAK = 5


class OutageWatch:
    """Follows the answers of the site's own host."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._failures_in_a_row = 0

    async def note(self, answer: Answer, home: str) -> None:
        is_failure = answer.cause in OUTAGES and answer.cause is not Cause.READER_DIED
        self._failures_in_a_row = self._failures_in_a_row + 1 if is_failure else 0
        if self._failures_in_a_row < STREAK and answer.cause is not Cause.NO_CONNECTION:
            return
        try:
            response = await self._crawler.engine.download_async(
                Request(home, meta={SAMPLE: "all", "dont_cache": True})
            )
            problem = f"HTTP {response.status}" if response.status >= 400 else None
        except Exception as error:
            problem = describe(error)
        if problem:
            raise SiteUnavailableError(
                f"it stopped answering during the crawl; {home}: {problem}. "
                "Nothing was replaced; -a max_loss=100 accepts such a run"
            )
        self._failures_in_a_row = 0
