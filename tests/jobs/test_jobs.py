"""harvest run and harvest status, on this machine."""

import os
import pty
import signal
import subprocess
import threading
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import feedparser
from loopback import page, result_list
from programs import command, harvest, program, run, wait_until
from scheduling import Inbox, let_time_pass, listing_job, site_job, start_run, statuses, write_config

from harvest.jobs.history import JobFolder
from harvest.jobs.locks import Lock

GONE = 404, {}, ""


def subscriptions():
    return {each.get("xmlUrl"): each.get("text") for each in ElementTree.parse("feeds/feeds.opml").iter("outline")}


def test_due_jobs_run_quietly_and_once(serve):
    news, site = serve({"/": result_list([1, 2])}), serve({"/": page("/a", text="quince"), "/a": page(title="Pears")})
    listing_job("news", news.url, more="")
    site_job("orchard", site.url, "report = feeds/{name}.html\nindex = yes")
    write_config("by-hand", f"[options]\nhost = {site.url}/never\n")
    assert [job["outcome"] for job in statuses().values()] == ["never", "never"]

    done = harvest("run")
    assert (done.stdout, done.stderr) == ("", "")
    assert len(feedparser.parse("feeds/news.atom").entries) == 2
    assert "Pears" in Path("feeds/orchard.html").read_text()
    assert site.url in harvest("query", "state/orchard", "quince").stdout
    assert subscriptions() == {Path("feeds/news.atom").absolute().as_uri(): "news"}
    first = statuses()["news"]
    assert list(first)[:5] == ["name", "outcome", "overdue", "finished_at", "error"]
    assert (first["outcome"], first["overdue"], first["error"]) == ("done", False, None)
    assert first["new_at"] == first["succeeded_at"] == first["finished_at"]
    assert "outcome: done: 2 hits" in Path(first["log"]).read_text()

    idle = harvest("run", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "scrapy" not in idle.stderr and "apprise" not in idle.stderr
    for name in ("news", "orchard"):
        let_time_pass(name, 3 * 3600)
    assert "done, overdue" in harvest("status", status=1).stdout
    harvest("run")
    assert (news.asked, site.asked) == (["/", "/"], ["/", "/a"])
    assert statuses()["news"]["new_at"] < first["new_at"]


def test_bad_jobs_do_not_stop_the_others(serve):
    slow, inbox = serve(), Inbox(serve)
    slow.routes["/"] = slow.hang
    listing_job("hangs", slow.url, "timeout = 1s")
    listing_job("gone", serve({"/": GONE}).url)
    listing_job("good", serve({"/": result_list([1])}).url)
    listing_job("bad-rule", slow.url, more="[search]\nnext_css = [[")
    listing_job("damaged", slow.url)
    site_job("no-report", serve({"/": page(text="fig")}).url, "report = configs\nindex = yes")
    write_config("garbled", f"[options]\nwhat is this\n[job]\nevery = 1h\nnotify = {inbox.url}\n")
    Path("jobs/damaged").mkdir(parents=True)
    Path("jobs/damaged/job.json").write_text("{")

    lines = harvest("run", status=1).stderr.splitlines()
    errors = {name: job["error"] for name, job in statuses(1).items()}
    assert errors.pop("good") is None and len(lines) == len(errors) == 6
    assert errors["hangs"] == "stopped after its timeout of 1s"
    assert "404" in errors["gone"]
    assert "bad-rule.ini:" in errors["bad-rule"] and "garbled.ini:2:" in errors["garbled"]
    assert errors["no-report"].startswith("report: ") and harvest("query", "state/no-report", "fig").stdout
    assert "job.json is damaged" in errors["damaged"] and Path("jobs/damaged/job.json").read_text() == "{"
    assert inbox.titles == ["garbled failed"]


def test_jobs_run_together_but_take_turns_at_a_host(serve):
    meeting = threading.Barrier(2, timeout=60)
    shared, other = serve({"*": result_list([1])}), serve({"*": result_list([1])})
    shared.before_answer = other.before_answer = lambda asked: asked.path == "/meet" and meeting.wait()
    listing_job("a", f"{shared.url}/meet", delay=0.4)
    listing_job("b", f"{shared.url}/b", delay=0.4)
    listing_job("c", f"{other.url}/meet")
    harvest("run")
    assert shared.asked == ["/meet", "/b"] and not meeting.broken
    times = [asked.time for asked in shared.log]
    assert [later - earlier for earlier, later in pairwise(times)][1] >= 0.4


def test_overlapping_calls_run_no_job_twice(serve):
    go_on = threading.Event()
    held, free = serve({"*": lambda asked: go_on.wait(60) and result_list([1])}), serve({"*": result_list([1])})
    for name, site in {"a": held, "b": held, "c": free}.items():
        listing_job(name, f"{site.url}/{name}")
    with start_run("--force", "--parallel=1") as first:
        wait_until(lambda: held.asked)
        assert statuses()["a"]["outcome"] == "running"
        with start_run("--force") as second:
            wait_until(lambda: JobFolder("c").load().finished_at)
            assert held.asked == ["/a"]
            go_on.set()
            assert (first.wait(), second.wait(), first.stderr.read(), second.stderr.read()) == (0, 0, "", "")
    assert (held.asked, free.asked) == (["/a", "/b"], ["/c"])


def test_a_killed_call_is_carried_on(serve):
    site, inbox = serve({"/": page("/slow")}), Inbox(serve)
    site.routes["/slow"] = site.hang
    site_job("site", site.url, f"notify = {inbox.url}")
    with start_run() as call:
        wait_until(lambda: "/slow" in site.asked)
        call.kill()
    wait_until(lambda: not Lock(JobFolder("site").lock_file).is_held())
    assert "was stopped" in statuses(1)["site"]["error"]
    site.routes["/slow"] = page()
    harvest("run")
    assert site.asked == ["/", "/slow", "/slow"] and not inbox.messages
    assert statuses()["site"]["summary"].startswith("2 pages")


def test_hits_found_just_before_a_kill_are_still_announced(serve):
    go_on, inbox = threading.Event(), Inbox(serve)
    site = serve({"/": lambda asked: go_on.wait(60) and result_list([1])})
    listing_job("news", site.url, f"notify = {inbox.url}\nnotify_on = new")
    with start_run() as call:
        wait_until(lambda: site.asked)
        call.send_signal(signal.SIGSTOP)
        go_on.set()
        wait_until(lambda: '"finished_at": 1' in JobFolder("news").result_file.read_text())
        call.kill()
    wait_until(lambda: not Lock(JobFolder("news").lock_file).is_held())
    harvest("run")
    assert inbox.titles == ["news has 1 new hit"]


def test_alerts_come_once_and_wait_for_a_target_that_is_down(serve, monkeypatch):
    site, steady, shaky = serve({"/": GONE}), Inbox(serve), Inbox(serve)
    monkeypatch.setenv("SHAKY", shaky.url)
    listing_job("news", site.url, f"notify = {steady.url}\nnotify = ${{SHAKY}}\nnotify_on = failure, recovery, new")
    harvest("run", status=1)
    assert harvest("run").stderr == "" and len(site.asked) == 1
    let_time_pass("news", 301)
    harvest("run", status=1)
    assert steady.titles == shaky.titles == ["news failed"] and "404" in steady.messages[0]["message"]

    site.routes["/"], shaky.is_up = result_list([1, 2], title="&lt;b&gt;${{SHAKY}} {}"), False
    complaint = harvest("run", "news").stderr
    assert "alert was not delivered" in complaint and statuses()["news"]["undelivered_alerts"] == 2
    written = [file for folder in ("jobs", "feeds") for file in Path(folder).rglob("*") if file.is_file()]
    assert not any("s3cr3t" in text for text in [complaint, *map(Path.read_text, written)])

    shaky.is_up = True
    assert harvest("run").stderr == "" and len(site.asked) == 3
    assert steady.titles == shaky.titles == ["news failed", "news has recovered", "news has 2 new hits"]
    entries = [f"<b>${{SHAKY}} {number}\n{site.url}/item/{number}" for number in (1, 2)]
    assert shaky.messages[2]["message"] == "\n\n".join(entries)
    assert statuses()["news"]["undelivered_alerts"] == 0


def test_an_unset_target_is_named_before_any_alert_is_due(serve):
    listing_job("news", serve({"/": result_list([1])}).url, "notify = ${NOT_SET}")
    complaint = harvest("run").stderr
    assert "news: an alert would not be delivered" in complaint and "NOT_SET" in complaint


def test_a_terminal_shows_progress(serve):
    listing_job("news", serve({"/": result_list([1])}).url)
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen(command("harvest", "run"), stderr=theirs, env=os.environ | {"TERM": "xterm"}) as call:
        os.close(theirs)
        with suppress(OSError):
            while data := os.read(ours, 4096):
                shown += data
    os.close(ours)
    assert call.returncode == 0 and b"0/1" in shown and b"news: done: 1 hit" in shown
    assert "outcome: done" in Path(JobFolder("news").load().log).read_text()


def test_the_overview_lists_health_and_no_secret(serve, browser, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2-env")
    site = serve({"/": result_list([1])})
    actions = "[actions]\nrss = 'feeds/a b.rss'\natom = 'feeds/a b.atom'\natom = private/new.atom only=new"
    listing_job("news", f"{site.url}/?key=${{KEY}}", more=f'[feed]\ntitle = <i>"Figs" & co\n{actions}')
    listing_job("gone", f"{site.url}/gone?key=hunter2-plain")
    harvest("run", "--base-url", "https://feeds.test/all", status=1)
    assert subscriptions() == {"https://feeds.test/all/a%20b.atom": '<i>"Figs" & co'}
    assert not any("hunter2" in Path("feeds", name).read_text() for name in ("index.html", "feeds.opml"))

    view = browser.new_page(viewport={"width": 340, "height": 700})
    view.goto(Path("feeds/index.html").absolute().as_uri())
    failed, working = view.locator("tbody tr").all_inner_texts()
    assert "Failed" in failed and "The page is gone" in failed
    assert '<i>"Figs" & co' in working and "Working" in working and "new.atom (not published)" in working
    assert view.get_by_text("RSS").get_attribute("href") == "a%20b.rss"
    assert view.evaluate("document.documentElement.scrollWidth") <= 340

    Path("feeds/index.html").write_text("mine")
    assert "stays as it is" in harvest("run").stderr and Path("feeds/index.html").read_text() == "mine"


def test_newsboat_shows_each_entry_once(serve):
    newsboat = [program("newsboat"), "-u", "urls", "-c", "cache.db", "-C", os.devnull]
    environment = {"HOME": str(Path.cwd()), "LC_ALL": "C.UTF-8"}
    site, published = serve(), serve({"*": lambda asked: Path("feeds" + asked.path).read_bytes()})
    listing_job("both", site.url, more="[actions]\nrss = feeds/{name}.rss\natom = feeds/{name}.atom")
    listing_job("rss", site.url, more="[actions]\nrss = feeds/{name}.rss")
    Path("urls").touch()
    for hits, seen in (([2, 1], 2), ([3, 2], 3), ([1, 4, 3], 4)):
        site.routes["/"] = result_list(hits)
        harvest("run", "--force", "--base-url", published.url)
        run([*newsboat, "-i", "feeds/feeds.opml"], env=environment)
        unread = run([*newsboat, "-x", "reload", "print-unread"], env=environment).stdout
        assert unread.strip() == f"{2 * seen} unread articles"


def test_a_wrong_call_is_refused():
    assert "has a [job] section" in harvest("run", status=2).stderr
    listing_job("news", "http://127.0.0.1:9/")
    assert "did you mean news?" in harvest("run", "nwes", status=2).stderr
    assert "pw" not in harvest("run", "--base-url", "https://me:pw@feeds.test/", status=2).stderr
    assert "a node's URL" in harvest("run", "--scrapyd", "127.0.0.1:6800", status=2).stderr


def test_each_new_finding_is_announced_once(serve):
    site, inbox = serve({"/": page("/gone", "/ignored")}), Inbox(serve)
    Path("ignore.txt").write_text("broken-link /ignored\n")
    site_job("site", site.url, f"notify = {inbox.url}\nnotify_on = findings\nignore = ignore.txt")
    harvest("run")
    site.routes["/"] = page("/gone", "/ignored", "/lost")
    harvest("run", "site")
    first, second = (message["message"] for message in inbox.messages)
    assert f"{site.url}/gone" in first and "/ignored" not in first
    assert inbox.titles[1] == "site has 1 new finding"
    assert second.startswith("broken-link: ") and f"{site.url}/lost" in second


def test_a_merge_announces_its_own_hits_and_shows_a_dead_source(serve, monkeypatch):
    site, inbox = serve({"/": result_list([1, 2])}), Inbox(serve)
    monkeypatch.setenv("KEY", "hunter2")
    listing_job("one", site.url)
    sources = f"[sources]\none = one\ndead = {site.url}/dead.rss?key=${{KEY}}"
    alerts = f"notify = {inbox.url}\nnotify_on = new failure recovery"
    write_config("all", f"[options]\ndelay = 0\n{sources}\n[job]\nevery = 1h\n{alerts}")
    assert harvest("run").stderr.startswith("harvest: all: sources that failed: dead (log: ")
    assert inbox.titles == ["all has a source that failed", "all has 2 new hits"]
    assert (len(subscriptions()), Path("private/all.atom").exists()) == (1, True)
    assert "HTTP 404" in inbox.messages[0]["message"] and "hunter2" not in str(inbox.messages)
    assert "1 source failed" in Path("feeds/index.html").read_text()
    shown = harvest("status", status=1).stdout
    assert "warning: the source dead failed" in shown and "hunter2" not in shown

    let_time_pass("all", 3 * 3600)
    harvest("run")
    job = statuses(status=1)["all"]
    assert (job["outcome"], job["overdue"], job["failing_sources"]) == ("done", True, ["dead"])

    site.routes["/dead.rss?key=hunter2"] = "<rss version='2.0'><channel><title>Back</title></channel></rss>"
    assert harvest("run", "all").stderr == ""
    assert inbox.titles[2:] == ["all has a source that recovered"]
    assert statuses()["all"]["failing_sources"] == []


def test_a_copy_of_a_page_is_no_news(serve):
    page = "<title>Figs</title><p>Figs ripen late, and need a warm wall. <a href=/index.html>Home</a>"
    site, inbox = serve({"/": page, "/index.html": page}), Inbox(serve)
    site_job("site", site.url, f"notify = {inbox.url}\nnotify_on = new")
    harvest("run")
    assert inbox.titles == ["site has 1 new page"]
