"""What the site spider says of its run: the warnings, the outcome's remarks and Scrapy's stats."""

from collections import Counter
from typing import Any

from harvest.crawl.causes import Exclusion
from harvest.crawl.ending import Ending
from harvest.crawl.plan import Plan
from harvest.crawl.snapshot import Snapshot
from harvest.crawl.watchlist import WatchList
from harvest.items import Resource
from harvest.spiders.base import HarvestSpider
from harvest.storage.crawls import cap_of


class SiteTally:
    def __init__(self, spider: HarvestSpider, plan: Plan, ending: Ending) -> None:
        self._spider, self._plan, self._ending = spider, plan, ending
        self._listed = WatchList(plan.options.urls, plan.frontier)
        self._main_css_is_unmatched = bool(spider.run_config.content.narrowing.main_css)
        self._changes: Counter[str] = Counter()

    def note(self, snapshot: Snapshot) -> None:
        self._listed.note(snapshot.record)
        if self._main_css_is_unmatched and snapshot.document:
            self._main_css_is_unmatched = not snapshot.document.has_main_css

    def count_change(self, item: Any) -> None:
        """Of an item as the pipelines have left it."""
        if isinstance(item, Resource) and item.get("change") not in {None, "unchanged"}:
            self._changes[item["change"]] += 1

    def note_failed_sources(self) -> None:
        """After the last record, as a job reads them before `report` is called."""
        self._spider.outcome.failed_sources |= self._listed.failures()

    def report(self) -> None:
        outcome, logger = self._spider.outcome, self._spider.logger
        if left := self._plan.frontier.waiting():
            outcome.caps.append(cap_of({"is_capped": True, "max": self._plan.options.max, "waiting": left}))
        for name, cause in outcome.failed_sources.items():
            logger.warning("%s: %s", name, cause)
        if self._main_css_is_unmatched:
            logger.warning("main_css in [content] matches in no page, so the pages were taken whole")
        remarks = [", ".join(f"{count:,} {change}" for change, count in sorted(self._changes.items()))]
        if revisits := self._plan.revisits:
            remarks += revisits.rounds.remarks()
            self._spider.crawler.stats.set_value("harvest/not_asked", revisits.rounds.count_spared()[0])
        if counts := self._ending.count_kept_out():
            remarks.append("kept out: " + ", ".join(f"{count:,} by {rule}" for rule, count in counts.most_common()))
        self._report_kept_out(counts)
        outcome.remarks[:0] = filter(None, remarks)

    def _report_kept_out(self, counts: Counter[str]) -> None:
        stats, logger = self._spider.crawler.stats, self._spider.logger
        for rule, count in counts.items():
            stats.set_value(f"harvest/kept_out/{rule}", count)
        if counts[Exclusion.HARMFUL]:
            stats.max_value("harvest/left_alone", counts[Exclusion.HARMFUL])
        for url, rule in self._ending.kept_out() if self._spider.logs_details else ():
            logger.debug("kept out by %s: %s", rule, url.partition("?")[0] if rule == Exclusion.HARMFUL else url)
