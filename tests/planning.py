"""Running a crawl's plan on a dict of pages, without Scrapy or a network."""

from pathlib import Path

from harvest.arguments import Given, parse_options
from harvest.config.content import ContentRules
from harvest.config.options import SiteOptions
from harvest.config.runconfig import RunConfig
from harvest.crawl.answers import Answer
from harvest.crawl.causes import Cause
from harvest.crawl.ending import Ending
from harvest.crawl.frontier import SITEMAP
from harvest.crawl.plan import Plan
from harvest.crawl.summaries import read_page_of
from harvest.errors import HarvestError
from harvest.extract.reading import Extras, read
from harvest.extract.sitemaps import read_sitemap
from harvest.extract.urls import join
from harvest.formats.selection import is_wanted
from harvest.storage.opening import CrawlStore

SITE = "http://site.test"
NO_ANSWER = object()


class Crawled(dict):
    """The records by path, in their order. `asked` has the paths of the requests."""

    def changes(self):
        return {path: record.change for path, record in self.items() if record.change not in {None, "unchanged"}}

    def news(self):
        return sorted(path for path, record in self.items() if is_wanted(record, "changes", "atom"))

    def pages(self):
        return [path for path, record in self.items() if record.kind == "page"]


def answer_for(task, routes, rules):
    path = task.request_url.removeprefix(SITE)
    found = routes.get(path, routes.get("*"))
    found = found(path) if callable(found) else found
    if found is NO_ANSWER:
        return Answer(error="connection lost", cause=Cause.BROKEN_ANSWER)
    status, headers, body = found if isinstance(found, tuple) else (404 if found is None else 200, {}, found or "")
    headers = {"content-type": "text/html"} | {name.lower(): value for name, value in headers.items()}
    answer = Answer(status, headers, len(body), is_html=headers["content-type"] == "text/html")
    answer.body = body.encode() if isinstance(body, str) else body
    answer.location = join(task.request_url, headers["location"]) if "location" in headers else None
    try:
        if status == 200 and task.lease.role & SITEMAP:
            answer.page = read_page_of(read_sitemap(body.encode(), task.url), task.url)
        elif status == 200 and headers["content-type"] in task.read_types:
            answer.page = read_page_of(
                read(body.encode(), task.url, headers, Extras(hints=True, narrowing=rules.narrowing)), task.url
            )
    except HarvestError as error:
        answer.error, answer.cause = str(error), Cause.BAD_SITEMAP if task.lease.role & SITEMAP else Cause.UNREADABLE
    return answer


def run_plan(routes, guard=None, concurrency=1, content=None, **arguments):
    options = parse_options(
        SiteOptions,
        {name: Given(value) for name, value in ({"host": "" if "urls" in arguments else SITE} | arguments).items()},
    )
    rules = parse_options(ContentRules, {name: Given(value) for name, value in (content or {}).items()})
    records = Crawled()
    records.asked = []
    with CrawlStore(options, options.state and Path(options.state), concurrency, 60, RunConfig()) as store:
        plan = Plan(options, store.frontier, store.run, guard, reading="plain", content=rules)
        plan.start()
        records.ending = ending = Ending(plan)
        try:
            while not ending.is_complete():
                task = plan.next_task()
                while task.request_url:
                    records.asked += [] if task.is_spared else [task.request_url.removeprefix(SITE)]
                    answer = Answer(304) if task.is_spared else answer_for(task, routes, rules)
                    plan.judge(task, answer, plan.snapshot(task, answer))
                plan.commit(task)
                if (snapshot := task.visit.snapshot) and not (snapshot.is_hop or snapshot.is_check):
                    records[snapshot.record.url.removeprefix(SITE)] = snapshot.record
        except HarvestError:
            store.frontier.abandon()
            raise
        records.kept_out = {url.removeprefix(SITE): rule for url, rule in ending.kept_out()}
        records.harmful = [url for url, rule in records.kept_out.items() if rule == "harm"]
        records.remarks = "; ".join(plan.revisits.rounds.remarks()) if plan.revisits else ""
        ending.count_kept_out()
        store.finish(plan.links.home, ending.forgotten_pages(), ending.kept_out())
    return records


def night(routes, **arguments):
    return run_plan(routes, **{"state": "state", "max": 0} | arguments)
