"""What a spider shares with the components of its crawler."""

from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from scrapy.crawler import Crawler

from harvest.components.download.politeness import Politeness
from harvest.config.runconfig import RunConfig
from harvest.items import Hit, Resource
from harvest.storage.runs import FinishedRun


@dataclass
class RunContext:
    """The spider fills it in before any component is built. Under `scrapy shell` they see these defaults."""

    run: RunConfig = field(default_factory=RunConfig)
    politeness: Politeness = field(default_factory=lambda: Politeness(None, 1))
    feed_defaults: dict[str, Any] = field(default_factory=dict)
    counted_kinds: tuple[str, ...] = ("item",)  # the log's last line names them even if there are none
    expected_items: int = 0  # for the progress bar; 0 if unknown
    advice_when_stopped: str = ""
    earlier_changes: list[Hit | Resource] = field(default_factory=list)  # for change feeds
    stored: FinishedRun | None = None  # what an offline crawl takes its answers from


_contexts: WeakKeyDictionary[Crawler, RunContext] = WeakKeyDictionary()


def context_of(crawler: Crawler) -> RunContext:
    if crawler not in _contexts:
        _contexts[crawler] = RunContext()
    return _contexts[crawler]
