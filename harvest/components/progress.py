"""What a person sees during a run: a bar on a terminal, a line now and then elsewhere."""

import asyncio
import logging
import sys
from typing import Any, Self

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.logformatter import LogFormatter, LogFormatterResult

from harvest.components.context import context_of
from harvest.components.outcome import outcome_of

logger = logging.getLogger("harvest")

LINE_INTERVAL = 10


class Progress:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not crawler.settings.getbool("HARVEST_PROGRESS"):
            raise NotConfigured
        progress = cls(crawler)
        crawler.signals.connect(progress._start, signals.spider_opened)
        crawler.signals.connect(progress._stop, signals.spider_closed)
        return progress

    def _start(self, spider: Spider) -> None:
        settings = self._crawler.settings
        has_terminal = sys.stderr.isatty() and settings.getbool("LOG_ENABLED") and not settings["LOG_FILE"]
        self._task = asyncio.create_task(self._draw_bar(spider) if has_terminal else self._log_lines())

    def _stop(self) -> None:
        self._task.cancel()

    async def _log_lines(self) -> None:
        while True:
            await asyncio.sleep(LINE_INTERVAL)
            logger.info("so far: %s", outcome_of(self._crawler).tally())

    async def _draw_bar(self, spider: Spider) -> None:
        from rich import progress
        from rich.console import Console

        outcome = outcome_of(self._crawler)
        terminal = sys.stderr
        handlers = [each for each in logging.root.handlers if isinstance(each, logging.StreamHandler)]
        handlers = [each for each in handlers if each.stream is terminal]
        columns = progress.BarColumn(), progress.TextColumn("{task.description}"), progress.TimeElapsedColumn()
        console = Console(file=terminal, soft_wrap=True)
        with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("", total=context_of(self._crawler).expected_items or None)
            try:
                # rich has put its own stream there, which prints above the bar.
                for handler in handlers:
                    handler.setStream(sys.stderr)
                while True:
                    done = outcome.counts["page"] + outcome.counts["hit"]
                    bar.update(task, completed=done, description=outcome.tally())
                    await asyncio.sleep(0.1)
            finally:
                for handler in handlers:
                    handler.setStream(terminal)


class QuietLogFormatter(LogFormatter):
    """Scrapy's lines for each request and item would show secrets, and take time even when nobody reads them."""

    def crawled(self, *args: Any, **kwargs: Any) -> LogFormatterResult:
        return None  # type: ignore[return-value]

    scraped = crawled

    def dropped(self, item: Any, exception: BaseException, *args: Any, **kwargs: Any) -> LogFormatterResult:
        return {"level": logging.DEBUG, "msg": "dropped an item: %s", "args": (exception,)}
