"""Which of a page's references a crawl follows, which it only checks for the audit, and which it keeps out."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache

from harvest.config.options import SiteOptions
from harvest.crawl.causes import Exclusion
from harvest.crawl.frontier import EXTRA, LINKED, SITEMAP, Facts, Vote
from harvest.crawl.kinds import split_url
from harvest.crawl.scope import Scope
from harvest.crawl.snapshot import Snapshot
from harvest.crawl.summaries import references_of
from harvest.crawl.topics import Topic
from harvest.extract.document import Document, Link
from harvest.extract.urls import authority_of, is_web_url
from harvest.recognise.harm import HarmGuard

_MAX_REMEMBERED = 50_000


class LinkPolicy:
    def __init__(self, options: SiteOptions, home: str, guard: HarmGuard | None, *, is_audited: bool) -> None:
        """`home` is the URL at which the start URL ended. `guard` is given where requests carry credentials."""
        self.home = home
        homes = options.urls or [options.base_url or options.host, options.base_url or home]
        self.scope = Scope(options.scope, homes, options.allow, options.deny, is_list=bool(options.urls))
        self._options = options
        self._guard = guard
        self._is_audited = is_audited
        self._link_role = lru_cache(maxsize=20_000)(self._role_of_link)
        self._noted: set[tuple[str, str]] = set()

    def votes_of_page(self, snapshot: Snapshot, facts: Facts) -> list[Vote]:
        """Links in their order, and then media."""
        assert snapshot.summary
        url, references = snapshot.record["url"], snapshot.summary.references
        if self._guard and snapshot.document:
            references = references_of(
                (each for each in snapshot.document.links if not self._is_harmful(each, facts)), url
            )
        followed, unfollowed = references.followed, references.nofollow
        limit, depth = self._options.depth, snapshot.record["depth"]
        if self._options.sitemap == "only" or (limit is not None and depth >= limit):
            for target in filter(self.scope.admits_page, followed):
                self._keep_out(target, Exclusion.SITEMAP if self._options.sitemap == "only" else Exclusion.DEPTH, facts)
            return []
        # An edit form, a history or the like: its nofollow hides no content.
        is_tool = snapshot.record["noindex"] and snapshot.summary.is_nofollow and "?" in url and url != self.home
        for target in filter(self._link_role, unfollowed):
            self._keep_out(target, Exclusion.REL_NOFOLLOW, facts)
        if snapshot.summary.is_nofollow and self._options.obey_nofollow:
            for target in followed:
                if self._link_role(target) == LINKED:
                    self._keep_out(target, Exclusion.REL_NOFOLLOW if is_tool else Exclusion.NOFOLLOW, facts)
            followed, unfollowed = {}, [*followed, *unfollowed]
        if self._is_audited:
            for target in references.assets:
                self.check_later(target, facts)
            for target in (*references.declared, *filter(self._link_role, unfollowed)):
                is_generated = is_tool and len(split_url(target)[2]) > 1 and self.scope.is_on_site(target)
                if target != url:
                    self.check_later(target, facts, Topic.TO_SAMPLE if is_generated else Topic.TO_CHECK_IF_ROOM)
        votes = [(target, count, role) for target, count in followed.items() if (role := self._link_role(target))]
        votes += [(target, count, EXTRA) for target, count in references.embedded.items() if self.may_ask(target)]
        if len(votes) < len(followed) + len(references.embedded):
            for target in (followed.keys() | references.embedded.keys()) - {target for target, _, _ in votes}:
                if (Topic.KEPT_OUT, target) not in self._noted:
                    self._keep_out(target, self.scope.rule_against(target), facts)
        return votes

    def votes_of_sitemap(self, url: str, sitemap: Document, facts: Facts) -> list[Vote]:
        """A sitemap on another host may name more of its kind there."""
        votes: list[Vote] = []
        for link in sitemap.links:
            if link.element == "sitemapindex":
                if self.scope.is_on_site(link.url) or authority_of(link.url) == authority_of(url):
                    votes.append((link.url, 1, SITEMAP))
            elif not self.scope.admits_page(link.url):
                self._keep_out(link.url, self.scope.rule_against(link.url), facts)
            elif not self.refuses_url(link.url, facts):
                votes.append((link.url, 1, LINKED))
        return votes

    def votes_of_redirect(self, source: str, target: str, facts: Facts) -> list[Vote]:
        """These come from a redirect that is not followed."""
        on_site = self.scope.is_on_site
        if not is_web_url(target) or self.refuses_url(target, facts):
            return []
        if on_site(source) and not on_site(target):
            return [(target, 1, EXTRA)] if self.may_ask(target) else []
        if not on_site(source):
            self.check_later(target, facts)
        return []

    def follows_redirect(self, source: str, target: str, role: int) -> bool:
        if role == LINKED:
            return self.scope.admits_page(target)
        on_site = self.scope.is_on_site
        return on_site(source) and on_site(target) and not self.scope.denies(target)

    def may_ask(self, url: str) -> bool:
        """For a URL that is not followed further."""
        return (self._options.external == "check" or self.scope.is_on_site(url)) and not self.scope.denies(url)

    def refuses_url(self, url: str, facts: Facts) -> bool:
        is_refused = bool(self._guard and self.scope.is_on_site(url) and self._guard.refuses_url(url))
        if is_refused:
            self._keep_out(url, Exclusion.HARMFUL, facts)
        return is_refused

    def check_later(self, url: str, facts: Facts, topic: str = Topic.TO_CHECK) -> None:
        if self._is_audited and (topic, url) not in self._noted and self.may_ask(url):
            self._note(topic, url, facts)

    def _is_harmful(self, link: Link, facts: Facts) -> bool:
        is_refused = bool(self._guard and self.scope.is_on_site(link.url) and self._guard.refuses(link))
        if is_refused:
            self._keep_out(link.url, Exclusion.HARMFUL, facts)
        return is_refused

    def _role_of_link(self, url: str) -> int:
        if self.scope.admits_page(url):
            return LINKED
        return EXTRA if not self.scope.is_on_site(url) and self.may_ask(url) else 0

    def _keep_out(self, url: str, rule: Exclusion, facts: Facts) -> None:
        self._note(Topic.KEPT_OUT, url, facts, rule.encode())

    def _note(self, topic: str, url: str, facts: Facts, value: bytes = b"") -> None:
        """Most pages name the same stylesheets, which need be stored only once."""
        if (topic, url) not in self._noted:
            if len(self._noted) > _MAX_REMEMBERED:
                self._noted.clear()
            self._noted.add((topic, url))
            facts[topic, url] = value


def count_inlinks(pages: Iterable[tuple[str, Iterable[str]]], moved: Mapping[str, str]) -> Counter[str]:
    """For each URL, the number of other pages that link to it. A link also counts for where its target has `moved`."""
    counts: Counter[str] = Counter()
    for url, links in pages:
        targets = set(links)
        targets |= {moved[target] for target in targets if target in moved}
        counts.update(targets - {url})
    return counts
