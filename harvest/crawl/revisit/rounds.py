"""Once no link is left: the second visits, first of the URLs with a sign, then of a sample, then of all others."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from heapq import nsmallest
from itertools import chain
from typing import Any, NamedTuple

import orjson

from harvest.crawl.frontier import HELD, Frontier, History
from harvest.crawl.news import NewsDesk
from harvest.crawl.revisit.marks import Marks
from harvest.crawl.revisit.signs import Reason, Signs, spread
from harvest.crawl.topics import Topic
from harvest.extract.sitemaps import LASTMOD

# If over this percentage of the pages without a sign have changed or failed, all are asked for. So many tell that.
MAX_SURPRISES, SAMPLE_SIZE = 20, 20
# Of a small site this share is enough, as long as none of it differs.
SAMPLE_SHARE = 0.2
# It starts the key of a second visit in the frontier.
AGAIN = "again "


class Waiting(NamedTuple):
    """A URL between its two visits."""

    role: int
    context: str
    last: dict[str, Any]  # its snapshot's `revisit`
    content: str = ""  # a page's digest
    may_be_listing: bool = False


class Rounds:
    def __init__(self, signs: Signs, marks: Marks, frontier: Frontier, history: History, max_loss: int) -> None:
        self._signs, self._marks = signs, marks
        self._frontier, self._history = frontier, history
        self._max_surprises = min(max_loss, MAX_SURPRISES)
        self._is_first_round = True
        self._traced: dict[str, set[str]] = defaultdict(set)
        self._remarks: list[str] = []
        self.redated: Counter[bool] = Counter()  # the pages with a new lastmod, by whether they are unchanged

    def next_round(self) -> bool:
        """Add second visits. False if all have been made."""
        desk = NewsDesk(self._history, self._frontier)
        self._look_for_lie(desk)
        self._signs.gather()
        chosen = self._with_signs() or self._to_be_sure(desk) or {url: None for url, _ in self._waiting()}
        votes = defaultdict(list)
        for url, reason in chosen.items():
            votes[reason.name if reason else ""].append((AGAIN + url, 1, HELD))
        for name, batch in votes.items():
            self._frontier.add(batch, name)
        return bool(chosen)

    def _waiting(self) -> Iterator[tuple[str, Waiting]]:
        for url, packed in self._frontier.facts(Topic.WAITING):
            if not self._frontier.knows(AGAIN + url):
                yield url, Waiting(*orjson.loads(packed))

    def _with_signs(self) -> dict[str, Reason | None]:
        gone, changed = map(self._untraced, (Topic.GONE, Topic.CHANGED))
        found: dict[str, Reason | None] = {}
        for url, waiting in self._waiting():
            # Since its first visit, the run may have been interrupted for days.
            reason = self._signs.of_its_own(url, waiting.last, self._marks.of(url)) if self._is_first_round else None
            if reason := reason or self._signs.from_others(url, waiting.last, waiting.content):
                found[url] = reason
            elif self._refers_to(url, gone):
                found[url] = Reason.TARGET
            elif waiting.may_be_listing and self._refers_to(url, changed):
                found[url] = Reason.LISTED
        self._is_first_round = False
        return found

    def _untraced(self, topic: str) -> set[str]:
        """Those that no earlier round has looked for among the stored links."""
        urls = {url for url, _ in self._frontier.facts(topic)} - self._traced[topic]
        self._traced[topic] |= urls
        return urls

    def _refers_to(self, url: str, targets: set[str]) -> bool:
        page = self._history.previous(url) if targets else None
        return bool(page and page.summary and not targets.isdisjoint(chain(*page.summary.references)))

    def _to_be_sure(self, desk: NewsDesk) -> dict[str, Reason | None]:
        """The verdict takes a spared page for a sound one. That holds only if the pages which did answer are sound."""
        sample = [self._differs(url, desk) for url, _ in self._frontier.facts(Topic.SAMPLED)]
        is_doubtful = 100 * sum(sample) > self._max_surprises * len(sample)
        if is_doubtful and len(sample) >= SAMPLE_SIZE:
            if everything := [url for url, _ in self._waiting()]:
                self._remarks = [f"all were asked for, as {sum(sample):,} of {len(sample):,} had changed or failed"]
            return dict.fromkeys(everything, Reason.DOUBT)
        # In the order of their URLs, the pages would all come from one part of the site.
        pages = [(each.last["asked_at"], spread(url), url) for url, each in self._waiting() if each.content]
        enough = SAMPLE_SIZE if any(sample) else min(math.ceil(SAMPLE_SHARE * (len(pages) + len(sample))), SAMPLE_SIZE)
        return {url: Reason.SAMPLE for *_, url in nsmallest(enough - len(sample), pages)}

    def _look_for_lie(self, desk: NewsDesk) -> None:
        for url, lastmod in () if self._signs.has_new_lie else self._frontier.facts(Topic.SUSPECT):
            if self._marks.of(url).get(LASTMOD) == lastmod.decode() and self._differs(url, desk):
                self._signs.note_lie(url)
                return

    def _differs(self, url: str, desk: NewsDesk) -> bool:
        """By the final word on its change, for which a list that has only shifted is none."""
        snapshot, previous = desk.tonight(url), self._history.previous(url)
        if snapshot and snapshot.summary and previous and snapshot.record["change"] == "changed":
            desk.settle(snapshot, previous)
        return not snapshot or snapshot.record["change"] != "unchanged"

    def count_spared(self) -> tuple[int, int, int]:
        """The pages, those among them without a lastmod, and the other URLs."""
        kinds = Counter(kind for _, kind in self._frontier.facts(Topic.SPARED))
        return kinds[b"dated"] + kinds[b"undated"], kinds[b"undated"], kinds[b"file"]

    def remarks(self) -> list[str]:
        """For the run's outcome."""
        pages, undated, files = self.count_spared()
        counts = f"{pages:,} page{'s' * (pages != 1)}" + f" and {files:,} file{'s' * (files != 1)}" * bool(files)
        caveat = f" ({undated:,} of the pages without a lastmod)" * bool(undated)
        remarks = [] if self._signs.is_first_run else [f"{counts} not asked for{caveat}", *self._remarks]
        if (idle := self.redated[True]) >= max(SAMPLE_SIZE, pages):
            remarks.append(f"the sitemap gave {idle:,} unchanged pages a new lastmod")
        return [*remarks, distrust] if (distrust := self._signs.distrust()) else remarks
