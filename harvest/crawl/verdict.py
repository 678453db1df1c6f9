"""Whether a crawl as a whole is good enough to replace the last good one."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from harvest.crawl.changes import TEMPORARY_REDIRECTS
from harvest.crawl.frontier import Frontier, History
from harvest.crawl.outline import Content, Outline, Outlines, content_of
from harvest.crawl.snapshot import Snapshot
from harvest.crawl.topics import Topic
from harvest.errors import HarvestError
from harvest.recognise.barriers import names_login

MIN_PAGES = 5
ANY_RUN = 100  # the max_loss that accepts every run

_MIN_REPEATS = 3
_LOGIN = "a login form"
_LOGIN_ADVICE = "; the login has expired, or the config needs a [login]"


class BadRunError(HarvestError):
    def __init__(self, cause: str, max_loss: int = ANY_RUN) -> None:
        advice = _LOGIN_ADVICE if _LOGIN in cause else ""
        super().__init__(f"{cause}{advice}. Nothing was replaced; -a max_loss={max_loss} accepts such a run")


class Verdict:
    """Made when the frontier has drained, from the outlines of the site's would-be pages."""

    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._outlines = Outlines(frontier)
        self._answers = self._pages = self._errors = 0
        self._failures: Counter[str] = Counter()
        self._repeats: Counter[str] = Counter()  # pages by notice; on one path, only those that say so
        self._diverted: Counter[str] = Counter()  # temporary redirects by target
        paths: set[int] = set()
        for url, outline in self._all():
            self._answers += 1
            self._pages += outline.kind == "page"
            self._errors += outline.kind == "error"
            content = outline.content
            if outline.is_failure:
                self._failures[_failure(outline)] += 1
            elif outline.location and outline.status in TEMPORARY_REDIRECTS:
                self._diverted[outline.location.partition("?")[0]] += 1
            elif content.notice:
                # Copies of one short page under other parameters are duplicates, not a notice.
                path = hash((content.notice, url.partition("?")[0]))
                self._repeats[content.notice] += content.says_outage or not content.summary or path not in paths
                paths.add(path)

    def _all(self) -> Iterator[tuple[str, Outline]]:
        return ((url, Outline.unpack(packed)) for url, packed in self._frontier.facts(Topic.OUTLINE))

    def check_that_any_answers(self) -> None:
        """The hosts of a list fail one by one. If all do, the fault lies more likely with this machine."""
        if self._failures.total() == self._answers:
            usual = self._failures.most_common(1)[0][0] if self._failures else "forbidden by robots.txt"
            raise BadRunError(f"none of the URLs could be read ({usual})")

    def check_by_itself(self) -> None:
        if 2 * (failed := self._failures.total()) > self._answers:
            usual = self._failures.most_common(1)[0][0]
            raise BadRunError(
                f"{failed:,} URLs answered with a server error or a refusal ({usual}), of {self._answers:,}"
            )
        notices = Counter(self._notice(url, outline) for url, outline in self._all())
        # Each page of a healthy site may link to the login form with its own address to return to.
        own_forms = sum(each.content.is_login and names_login(url) for url, each in self._all())
        notices[_LOGIN] -= own_forms
        total = self._pages + self._diverted.total() - own_forms
        for notice, count in notices.most_common(2):
            is_whole_site = count == self._answers == 1 and self._is_outage_notice()
            if notice and 2 * count > total and (count >= MIN_PAGES or is_whole_site):
                raise BadRunError(f"{count:,} of {total:,} pages are {notice}")

    def check_for_content(self) -> None:
        """For an audit, to which errors and copies are findings, but which would find nothing wrong with a notice."""
        notices: Counter[str] = Counter()
        outages = 0
        for content in (outline.content for _, outline in self._all()):
            outages += content.says_outage
            if content.is_login or content.says_outage or (content.notice and not content.summary):
                notices[_LOGIN if content.is_login else _described(content)] += 1
        is_all = notices.total() == self._pages and not self._errors
        if notices and (is_all or (outages >= MIN_PAGES and 2 * outages > self._pages)):
            notice, count = notices.most_common(1)[0]
            raise BadRunError(f"{count:,} of {self._pages:,} pages are {notice}")

    def _is_outage_notice(self) -> bool:
        return all(outline.content.says_outage for _, outline in self._all())

    def _notice(self, url: str, outline: Outline) -> str | None:
        """What the URL shows in place of content, if anything."""
        is_diverted = (
            outline.status in TEMPORARY_REDIRECTS
            and self._diverted[(outline.location or "").partition("?")[0]] >= _MIN_REPEATS
        )
        if outline.location:
            outline = self._outlines.get(self._outlines.chain(url)[-1]) or outline
        content = outline.content
        if content.is_login:
            return _LOGIN
        if content.notice and (is_diverted or content.says_outage or self._repeats[content.notice] >= _MIN_REPEATS):
            return _described(content)
        return None

    def check_against(
        self, history: History, max_loss: int, admits: Callable[[str], bool], sitemap: str | None
    ) -> None:
        """`sitemap` names one that could not be read."""
        total, lost, unreached = 0, {}, set()
        alike: defaultdict[str, list[str]] = defaultdict(list)
        for url in history.last_pages():
            total += 1
            outline = self._outlines.get(url)
            if outline and (cause := self._loss(url, outline)):
                if _was_content(history.previous(url), outline):
                    lost[url] = cause
            elif outline and (cause := _collapse(url, outline, history)):
                lost[url] = cause
            elif admits(url) and (
                not self._frontier.knows(url) or self._frontier.fact(Topic.UNLINKED, url) is not None
            ):
                unreached.add(url)
            elif outline and outline.content.template:
                alike[outline.content.template].append(url)
        for urls in alike.values():
            lost |= self._lost_to_one_template(urls, history)
        causes = Counter(lost.values())
        if sitemap:
            causes[f"out of reach, as the sitemap {sitemap} cannot be used"] = len(unreached)
        else:
            causes["out of reach behind those"] = _count_behind(list(lost), unreached, history)
        if (count := causes.total()) >= max(min(MIN_PAGES, total), 1) and 100 * count > max_loss * total:
            why = ", ".join(f"{number:,} {cause}" for cause, number in causes.most_common(3) if number)
            message = f"{count:,} of the last good run's {total:,} pages are lost ({why})"
            raise BadRunError(message, math.ceil(100 * count / total))

    def _lost_to_one_template(self, urls: list[str], history: History) -> dict[str, str]:
        """A notice may name the address or number the request. It shows in that different pages have become alike."""
        now = self._outlines.get(urls[0])
        if len(urls) < _MIN_REPEATS or not now:
            return {}
        before = {url: each.document for url in urls if (each := history.previous(url)) and _content_before(each)}
        others = {url: content_of(document, url).template for url, document in before.items() if document}
        others = {url: each for url, each in others.items() if each != now.content.template}
        were_different = len(set(others.values())) >= max(_MIN_REPEATS, len(others) / 2)
        return dict.fromkeys(others, f"are {_described(now.content)}") if were_different else {}

    def _loss(self, url: str, outline: Outline) -> str | None:
        if notice := self._notice(url, outline):
            return f"are {notice}"
        last = self._outlines.get(self._outlines.chain(url)[-1]) if outline.location else outline
        if last and last.kind == "error":
            return f"give {_failure(last)}"
        target = (outline.location or "").partition("?")[0]
        if outline.status in TEMPORARY_REDIRECTS and self._diverted[target] >= _MIN_REPEATS:
            return f"redirect for now to {target}"
        return None


def _collapse(url: str, outline: Outline, history: History) -> str | None:
    """How a page that still answers has stopped being of use."""
    if outline.kind != "page" or (outline.is_indexable and not outline.content.is_dead_end):
        return None
    if not ((previous := history.previous(url)) and previous.summary and _content_before(previous)):
        return None
    if not outline.is_indexable and not previous.record["noindex"]:
        return "say noindex"
    had_links = previous.summary.references.followed and not previous.summary.is_nofollow
    return "link to nothing" if outline.content.is_dead_end and had_links else None


def _failure(outline: Outline) -> str:
    if not outline.status:
        return "no answer"
    return f"HTTP {outline.status}" + (", but its reader died" if outline.is_failure and outline.status < 300 else "")


def _described(content: Content) -> str:
    return (
        f"the notice {content.summary!r}" if content.summary else "empty" if content.notice else "one and the same text"
    )


def _content_before(previous: Snapshot | None) -> Content | None:
    """What was already stale, a copy or a login form cannot be lost again."""
    if not previous or previous.record.get("duplicate_of") or previous.record.get("change") == "stale":
        return None
    return previous.summary.content if previous.summary and not previous.summary.content.is_login else None


def _was_content(previous: Snapshot | None, now: Outline) -> bool:
    before = _content_before(previous)
    return bool(before and not (now.kind == "page" and before.notice == now.content.notice))


def _count_behind(lost: list[str], unreached: set[str], history: History) -> int:
    """How many unreached pages the lost ones used to lead to."""
    before = len(unreached)
    while lost and unreached:
        previous = history.previous(lost.pop())
        for url in previous.summary.references.listed() if previous and previous.summary else ():
            if url in unreached:
                unreached.remove(url)
                lost.append(url)
    return before - len(unreached)
