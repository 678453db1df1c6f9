"""What a crawl does once it has run out of links. Each step may add work, and can be repeated after a crash."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, islice

from harvest.crawl.answers import Origin
from harvest.crawl.causes import Exclusion
from harvest.crawl.checks import sample_of
from harvest.crawl.frontier import CHECK, HELD, RECHECK, SITEMAP, check_key
from harvest.crawl.plan import Plan
from harvest.crawl.topics import Topic
from harvest.crawl.verdict import ANY_RUN, Verdict
from harvest.errors import HarvestError

logger = logging.getLogger(__name__)

_BATCH = 5000


class Ending:
    def __init__(self, plan: Plan, *, needs_content: bool = False) -> None:
        """With `needs_content`, a site of nothing but notices fails whatever `max_loss` is."""
        self._needs_content = needs_content
        self._plan = plan
        self._frontier = plan.frontier
        # A step that returns True is repeated.
        self._steps: list[Callable[[], bool | None]] = [
            *((plan.revisits.marks.release_votes, plan.revisits.rounds.next_round) if plan.revisits else ()),
            *(self._recheck, self._judge_run, self._release_records, self._check_references),
        ]

    def is_complete(self) -> bool:
        """Raises HarvestError if the run is not fit to be published."""
        while self._frontier.is_drained():
            if not self._steps:
                return True
            if not self._steps[0]():
                del self._steps[0]
        return False

    def _keys(self, topic: str) -> Iterator[list[str]]:
        keys = (key for key, _ in self._frontier.facts(topic))
        return iter(lambda: list(islice(keys, _BATCH)), [])

    def _recheck(self) -> None:
        """Only asking tells a removed page from one that merely lost its links."""
        if not self._frontier.recall("home"):
            raise HarvestError(f"the request for {self._plan.options.host} was dropped by a middleware")
        is_capped = bool(self._frontier.waiting())
        self._frontier.note("is_capped", is_capped)
        if self._plan.history and not is_capped and self._plan.options.depth != 0:
            links = self._plan.links
            urls = [url for url in self._plan.history.unseen_pages() if links.scope.admits_page(url)]
            votes = [(url, 1, RECHECK) for url in urls if not links.refuses_url(url, {})]
            self._frontier.add(votes, Origin(depth=1).pack())

    def _judge_run(self) -> None:
        plan = self._plan
        if self._needs_content:
            Verdict(self._frontier).check_for_content()
        if plan.options.max_loss == ANY_RUN or (plan.options.folder and not plan.history):
            return
        verdict = Verdict(self._frontier)
        if plan.options.urls:
            verdict.check_that_any_answers()
            return
        if plan.history:
            bad = [
                url for url, is_guess in self._frontier.facts(Topic.BAD_SITEMAPS) if not is_guess or self._was_read(url)
            ]
            verdict.check_against(
                plan.history, plan.options.max_loss, plan.links.scope.admits_page, min(bad, default=None)
            )
        verdict.check_by_itself()

    def _was_read(self, sitemap: str) -> bool:
        return bool(self._plan.history and self._plan.history.previous(sitemap, is_check=True))

    def _release_records(self) -> None:
        for urls in list(self._keys(Topic.HELD)):
            self._frontier.add([(f"held {url}", 1, HELD) for url in urls], Origin(depth=1).pack())

    def _check_references(self) -> None:
        if not self._plan.history:
            return
        for urls in list(self._keys(Topic.TO_CHECK)):
            self._plan.add_checks(urls)
        is_capped = self._frontier.recall("is_capped")
        sample, others = sample_of(self.unvisited(Topic.TO_SAMPLE))
        if others and not is_capped:
            logger.warning(
                "of the links with several parameters on pages that say noindex and nofollow, "
                "%d are checked as a sample, and %d are not",
                *(len(sample), others),
            )
        wanted = chain((url for url, _ in self._frontier.facts(Topic.TO_CHECK_IF_ROOM)), sample)
        unknown = (url for url in wanted if not (is_capped and self._frontier.knows(url)))
        self._plan.add_checks(list(islice(unknown, self._plan.options.max if is_capped else None)))
        if not self._plan.options.sitemap:
            named = filter(self._plan.links.may_ask, self._frontier.recall("sitemaps") or ())
            self._frontier.add([(check_key(url), 1, SITEMAP | CHECK) for url in named], Origin(depth=1).pack())

    def forgotten_pages(self) -> list[str]:
        """Earlier runs' pages that robots.txt, the scope or the list no longer admits."""
        history, scope = self._plan.history, self._plan.links.scope
        unseen = history.unseen_pages() if history and not self._frontier.waiting() else []
        return [url for url in unseen if self._plan.options.depth == 0 or not scope.admits_page(url)] + [
            url for url, _ in self._frontier.facts(Topic.EXCLUDED)
        ]

    def unvisited(self, topic: str) -> list[str]:
        return [url for url, _ in self._frontier.facts(topic) if not self._frontier.knows(url)]

    def kept_out(self) -> Iterator[tuple[str, str]]:
        """Each URL that a rule has kept the crawl from, with that rule."""
        yield from ((url, rule.decode()) for url, rule in self._frontier.facts(Topic.EXCLUDED) if rule)
        links = self._frontier.facts(Topic.KEPT_OUT)
        yield from ((url, rule.decode()) for url, rule in links if not self._frontier.knows(url))

    def count_kept_out(self) -> Counter[str]:
        """It warns if nofollow has kept the crawl from more pages than it visited."""
        counts = Counter(rule for _, rule in self.kept_out())
        unfollowed = 0 if self._frontier.waiting() else counts[Exclusion.NOFOLLOW]
        if unfollowed and not any(islice(self._frontier.facts(Topic.OUTLINE), unfollowed, None)):
            logger.warning(
                "the crawl ended early: its pages say nofollow, so %d links were not followed; "
                "the site's owner can give -a obey_nofollow=no",
                unfollowed,
            )
        if names := self._plan.pages.facets.useless_parameters():
            logger.warning(
                "some parameters seem only to sort or filter; to save their requests, write: ignore_params = %s",
                ", ".join(names),
            )
        return counts
