"""Whether an answer leads elsewhere, and whether that leads anywhere."""

from harvest.crawl.answers import Answer, Task
from harvest.crawl.causes import Cause
from harvest.crawl.changes import TEMPORARY_REDIRECTS
from harvest.crawl.frontier import CHECK, LINKED
from harvest.crawl.outline import Outlines
from harvest.crawl.snapshot import Snapshot
from harvest.extract.document import LINK
from harvest.extract.urls import authority_of
from harvest.recognise.noise import stable_url

REDIRECTS = frozenset({301, 308, *TEMPORARY_REDIRECTS})


def location_of(task: Task, answer: Answer, snapshot: Snapshot) -> str | None:
    """The target of a redirect, or of a start page that does nothing but refresh to another host."""
    if answer.status in REDIRECTS:
        return answer.location
    if task.origin.depth or not snapshot.document:
        return None
    links = [each for each in snapshot.document.links if each.kind == LINK]
    if any(authority_of(each.url) == authority_of(task.url) and each.url != task.url for each in links):
        return None
    return next((each.url for each in links if each.rel == "refresh" and each.url != task.url), None)


def chain_of(task: Task) -> tuple[str, ...]:
    return (*task.origin.redirects, task.url)


def is_worth_repeating(task: Task, answer: Answer, target: str, *, is_respelled: bool) -> bool:
    """The site insists on what normalising removes, such as a session id; or it wants its new cookie shown."""
    is_wanted = (is_respelled and target == task.url) or answer.sets_cookies
    return target in chain_of(task) and not task.is_repeated and is_wanted


def fault_of(task: Task, target: str, outlines: Outlines, max_redirects: int) -> Cause | None:
    chain = chain_of(task)
    if target in chain or (not task.lease.role & CHECK and task.url in outlines.chain(target)):
        return Cause.REDIRECT_LOOP
    return Cause.TOO_MANY_REDIRECTS if len(chain) > max_redirects else None


def may_be_random(task: Task, answer: Answer, target: str) -> bool:
    """Whether only asking again tells it from a link such as "Random page", which would make each crawl differ."""
    if answer.status not in TEMPORARY_REDIRECTS or answer.sets_cookies or task.first_target:
        return False
    previous = task.previous
    is_as_before = previous and previous.record["location"] == target
    return task.lease.role == LINKED and bool(task.origin.depth) and not is_as_before


def is_random(task: Task, target: str) -> bool:
    return bool(task.first_target) and stable_url(task.first_target) != stable_url(target)
