"""The plan of a crawl: a lease becomes a task, and its answer becomes a record and votes.

The caller takes a task, fetches its `request_url`, and gives the answer to `judge`. That may set the task another
request. Otherwise the task's visit is ready, and the caller commits it at once.
"""

from collections.abc import Sequence
from functools import cached_property
from hashlib import blake2b

from harvest.config.browser import BrowserSteps
from harvest.config.content import ContentRules
from harvest.config.options import SiteOptions
from harvest.crawl import redirects
from harvest.crawl.answers import Answer, Origin, Task, snapshot_of
from harvest.crawl.causes import OUTAGES, REFUSALS, Cause, Exclusion
from harvest.crawl.changes import TEMPORARY_REDIRECTS, Changes, replayed
from harvest.crawl.checks import check_votes
from harvest.crawl.frontier import CHECK, HELD, LINKED, RECHECK, SITEMAP, URGENT, Frontier, History, Vote
from harvest.crawl.links import LinkPolicy
from harvest.crawl.outline import Outline, Outlines
from harvest.crawl.pages import PageJudge
from harvest.crawl.replays import Replays, is_remembered, or_stale
from harvest.crawl.revisit.visits import Revisits, is_second_visit
from harvest.crawl.sitemaps import Sitemaps
from harvest.crawl.snapshot import Snapshot
from harvest.crawl.topics import Topic
from harvest.errors import HarvestError, SiteUnavailableError
from harvest.extract.reading import ANY_TEXT, HTML_TYPES, is_text
from harvest.extract.urls import is_web_url, normalise, without_parameters
from harvest.items import Resource
from harvest.recognise.harm import HarmGuard

_AUDITED_TYPES = HTML_TYPES | {"text/css"}


class Plan:
    def __init__(
        self,
        options: SiteOptions,
        frontier: Frontier,
        history: History | None = None,
        guard: HarmGuard | None = None,
        *,
        reading: str = "",
        max_redirects: int = 10,
        content: ContentRules | None = None,
        steps: BrowserSteps | None = None,
    ) -> None:
        """`reading` names the code and the options that read pages. With "", every page is read anew after a 304."""
        self.options = options
        self.frontier = frontier
        self.history = history
        self._content = content or ContentRules()
        self.changes = Changes(history, frontier, self._content) if history else None
        self.outlines = Outlines(frontier)
        self._guard = guard
        self._reading = reading
        self._max_redirects = max_redirects
        self.pages = PageJudge(frontier, self.changes, options.depth)
        self.replays = Replays(options, history, reading, self.pages.earlier_spelling)
        steps = steps or BrowserSteps()
        self.revisits = Revisits(options, frontier, history, steps) if history and options.revisit else None
        # A judge that met a page twice would take it for one that says nothing new.
        self._second_visits = PageJudge(frontier, self.changes, options.depth)
        self._linked_types = (_AUDITED_TYPES | {ANY_TEXT} if history else HTML_TYPES) | (
            {"application/pdf"} if options.pdf else set()
        )
        self._links: LinkPolicy | None = None
        self.sitemaps = Sitemaps(options, frontier, history)
        self.unlinked_pages: Sequence[str] = ()  # that the crawl is to visit, as those of a folder

    def start(self) -> None:
        if self.options.urls:
            self.frontier.note("home", self.options.host)
        self.frontier.add([(url, URGENT, LINKED) for url in self.options.urls or [self.options.host]], Origin().pack())
        if self.revisits:
            self.revisits.marks.read_again()

    @property
    def links(self) -> LinkPolicy:
        """Known once the start URL has led to a page. Another worker may have been the one to see that."""
        self._links = self._links or self._policy(self.frontier.recall("home"))
        return self._links

    @cached_property
    def _unaudited_links(self) -> LinkPolicy:
        return LinkPolicy(self.options, self.links.home, self._guard, is_audited=False)

    def _policy(self, home: str) -> LinkPolicy:
        return LinkPolicy(self.options, home, self._guard, is_audited=bool(self.history))

    def next_task(self) -> Task | None:
        if not (leased := self.frontier.lease()):
            return None
        lease = self.revisits.restore(leased) if self.revisits else leased
        # Held records and checks have keys of their own in the frontier, as their URLs may have been visited.
        url = lease.url.rpartition(" ")[2]
        task = Task(lease, Origin.unpack(lease.context), url, url)
        task.previous = self.replays.previous(task)
        if lease.role == HELD:
            task.request_url = ""
            self.pages.release(task)
            return task
        task.is_on_site = lease.role == LINKED or self.links.scope.is_on_site(url)
        if lease.role == LINKED:
            task.read_types = self._linked_types
        elif task.is_on_site:
            task.read_types = (
                _AUDITED_TYPES if lease.role & CHECK else HTML_TYPES if lease.role == RECHECK else frozenset()
            )
        previous, is_stored = task.previous, self.replays.is_stored(task)
        if self.revisits:
            self.revisits.decide(task, leased, can_replay=is_stored)
        if previous and not task.is_on_site and not lease.role & SITEMAP and is_remembered(previous):
            task.request_url = ""
            self._conclude(task, replayed(previous, Resource.blank(url, task.origin.depth), is_stale=False))
        elif previous and is_stored:
            task.validators = self.replays.validators(task, previous)
        return task

    def snapshot(self, task: Task, answer: Answer) -> Snapshot:
        """The first step of judging, after which a spider may add keys to a page's record."""
        role = task.lease.role
        snapshot = snapshot_of(task, answer, may_be_page=role == LINKED, with_markdown=self.options.markdown)
        snapshot.reading = self._reading
        is_kept = answer.page or (
            answer.body and snapshot.record["kind"] == "file" and is_text(snapshot.record["content_type"])
        )
        if self.history and is_kept and (role == LINKED or role & SITEMAP) and not task.first_look:
            snapshot.body = task.visit.digest = blake2b(answer.body, digest_size=16).hexdigest()
            task.visit.body = answer.body
        if problem := self.replays.why_no_answer(task, snapshot):
            snapshot.drop_page()
            snapshot.fail(problem, Cause.BROKEN_ANSWER)
        elif snapshot.record["kind"] == "page":
            self.pages.check_for_trap(task, snapshot)
        return snapshot

    def judge(self, task: Task, answer: Answer, snapshot: Snapshot) -> None:
        """Raises HarvestError if the run cannot go on."""
        asked, task.request_url = task.request_url, ""
        role, record = task.lease.role, snapshot.record
        if role & SITEMAP and self.revisits and self.revisits.marks.take(task, answer, snapshot, self.links):
            return
        if task.first_look:
            self._conclude(task, task.first_look, second_look=(snapshot, answer))
        elif answer.exclusion and (task.origin.depth or self.options.urls):
            self._keep_out(task, snapshot, answer.exclusion)
        elif role & SITEMAP:
            if self.sitemaps.judge(task, answer, snapshot, self.links):
                self._set_result(task, snapshot)
        elif location := redirects.location_of(task, answer, snapshot):
            self._redirect(task, answer, snapshot, asked, location)
        elif role == RECHECK:
            self._judge_recheck(task, answer, snapshot)
        elif task.previous and answer.status == 304 and task.is_conditional:
            self._conclude(task, replayed(task.previous, record, is_stale=False))
        elif self.changes and self.changes.needs_second_look(task, snapshot):
            task.first_look, task.request_url, task.validators = snapshot, asked, {}
        else:
            self._conclude(task, snapshot)

    def _keep_out(self, task: Task, snapshot: Snapshot, rule: Exclusion) -> None:
        task.visit.facts[Topic.EXCLUDED, task.url] = rule.encode()
        if self.history and rule is Exclusion.ROBOTS:
            snapshot.record.update(kind="forbidden", error=None, cause=None)
            snapshot.is_check, task.visit.snapshot = True, snapshot

    def _redirect(self, task: Task, answer: Answer, snapshot: Snapshot, asked: str, location: str) -> None:
        record, visit, role = snapshot.record, task.visit, task.lease.role
        target = normalise(without_parameters(location, self.options.ignore_params) if role == LINKED else location)
        if target and redirects.is_worth_repeating(task, answer, target, is_respelled=location != asked):
            task.is_repeated, task.request_url, task.url = True, location, target
            task.previous, task.validators = self.replays.previous(task), {}
            return
        if fault := redirects.fault_of(task, target or location, self.outlines, self._max_redirects):
            snapshot.fail(fault.replace("_", " "), fault)
            self._conclude(task, snapshot)
            return
        snapshot.drop_page()
        record.update(kind="redirect", error=None, cause=None, location=target or location)
        policy = self.links if task.origin.depth else self._policy(target or task.url)
        if role == RECHECK:
            self._note_outline(task, snapshot)
            # If a page without links is sent elsewhere for now, that is maintenance, unless it leads to a new page.
            has_moved = self.changes and self.changes.desk.is_new_page(target)
            is_stale = answer.status in TEMPORARY_REDIRECTS and not has_moved
            stale = task.previous and is_stale and replayed(task.previous, record, is_stale=True)
            if stale:
                stale.record.update(error=f"HTTP {answer.status}", cause=Cause.HTTP_ERROR.value)
            self._set_result(task, stale or snapshot)
        elif (
            not target
            or role & CHECK
            or (task.origin.depth and not policy.follows_redirect(task.url, target, role))
            or policy.refuses_url(target, visit.facts)
            or redirects.is_random(task, target)
        ):
            self._conclude(task, snapshot)
        elif redirects.may_be_random(task, answer, target):
            task.first_target, task.request_url = target, asked
        else:
            # A target that is visited for other reasons cannot stand for this URL as well.
            snapshot.is_hop = not self.frontier.knows(target)
            visit.votes = [(target, URGENT, role)]
            visit.context = task.origin._replace(redirects=redirects.chain_of(task)).pack()
            self._note_outline(task, snapshot)
            self._set_result(task, snapshot)

    def _judge_recheck(self, task: Task, answer: Answer, snapshot: Snapshot) -> None:
        """A page that still answers, though nothing links to it, gets no record."""
        record = snapshot.record
        if answer.page:
            is_indexable = not answer.page.values["noindex"]
            outline = Outline("page", answer.status, is_indexable=is_indexable, content=answer.page.summary.content)
            task.visit.facts[Topic.OUTLINE, task.url] = outline.pack()
        if record["kind"] == "error" and answer.status != 304:
            self._note_outline(task, snapshot)
            if record["cause"] == Cause.GONE or record["cause"] in OUTAGES:
                self._set_result(task, or_stale(task, snapshot))
                return
        else:
            task.visit.facts.setdefault(
                (Topic.OUTLINE, task.url), Outline("page", answer.status, is_indexable=True).pack()
            )
            task.visit.facts[Topic.UNLINKED, task.url] = b""
        if answer.page and not answer.page.values["noindex"]:
            # The index takes its words from here. Its last record stays, to be compared if it is linked again.
            snapshot.is_check, task.visit.snapshot = True, snapshot
        elif answer.status != 304:
            task.visit.facts[Topic.EXCLUDED, task.url] = b""

    def _conclude(self, task: Task, snapshot: Snapshot, *, second_look: tuple[Snapshot, Answer] | None = None) -> None:
        """For an answer that is not followed further."""
        visit, record = task.visit, snapshot.record
        if not task.origin.depth and not self.options.urls:
            if record["kind"] != "page":
                raise _bad_start(record)
            self.frontier.note("home", task.url)
            visit.votes = self.sitemaps.first_votes(task.url) + [(url, 1, LINKED) for url in self.unlinked_pages]
            if self.revisits:
                visit.votes += self.revisits.marks.first_votes(snapshot, self.sitemaps.urls(task.url), self.links)
        if task.lease.role & CHECK:
            is_css = record["content_type"] == "text/css"
            onward = [link.url for link in snapshot.document.links] if is_css and snapshot.document else []
            onward += [record["location"]] if is_web_url(record["location"] or "") else []
            chain = redirects.chain_of(task) if record["location"] else ()
            visit.votes, visit.context = self._checks(onward), Origin(task.origin.depth, chain).pack()
            snapshot.is_check = True
            self._keep(task, snapshot)
            return
        self._note_outline(task, snapshot)
        snapshot = or_stale(task, snapshot)
        record = snapshot.record
        visit.context = Origin(task.origin.depth + 1, (), tuple(snapshot.shape)).pack()
        self._set_result(task, snapshot, second_look)
        if record["location"]:
            visit.votes += self.links.votes_of_redirect(task.url, record["location"], visit.facts)
        elif record["kind"] == "page":
            judge = self._second_visits if is_second_visit(task.lease) else self.pages
            judge.judge(task, snapshot, self._unaudited_links if task.is_provisional else self.links)
        elif record["content_type"] == "text/css":
            for link in snapshot.document.links if snapshot.document else ():
                self.links.check_later(link.url, visit.facts)

    def _set_result(self, task: Task, snapshot: Snapshot, second_look: tuple[Snapshot, Answer] | None = None) -> None:
        snapshot.record.is_skipped = self._content.skips(task.url)
        if self.changes and "change" not in snapshot.record:
            self.changes.compare(task, snapshot, second_look)
        if self.options.markdown:
            snapshot.record.setdefault("markdown", None)
        self._keep(task, snapshot)

    def _keep(self, task: Task, snapshot: Snapshot) -> None:
        task.visit.snapshot, snapshot.revisit = snapshot, task.revisit
        if self.revisits:
            self.revisits.note(task, snapshot)

    def _note_outline(self, task: Task, snapshot: Snapshot) -> None:
        """For all but pages, whose outline says more."""
        record = snapshot.record
        if task.lease.role & (LINKED | RECHECK) and record["kind"] != "page":
            is_failure = record["cause"] in OUTAGES or record["cause"] in REFUSALS
            outline = Outline(record["kind"], record["status"], record["location"], is_failure)
            task.visit.facts[Topic.OUTLINE, task.url] = outline.pack()

    def _checks(self, urls: Sequence[str]) -> list[Vote]:
        assert self.history
        return check_votes(urls, self.links, self.frontier, self.history)

    def add_checks(self, urls: Sequence[str]) -> None:
        self.frontier.add(self._checks(urls), Origin(depth=1).pack())

    def commit(self, task: Task) -> bool:
        """False if the lease went to another worker."""
        if self.revisits:
            self.revisits.trim(task)
        return self.frontier.finish(task.lease, task.visit)


def _bad_start(record: Resource) -> HarvestError:
    if record["kind"] == "error":
        return SiteUnavailableError(f"{record['url']}: {record['error']}")
    what = f"redirects to {record['location']}" if record["location"] else f"is {record['content_type']}"
    return HarvestError(f"{record['url']} {what}, which is not a web page")
