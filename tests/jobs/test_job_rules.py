"""The [job] section, the schedule, and a job's stored record."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import ROOT
from scheduling import Inbox, write_config

from harvest.config.files import Config
from harvest.errors import ConfigError, HarvestError
from harvest.jobs.alerts import queue_listing
from harvest.jobs.attempts import News, Output, Result
from harvest.jobs.config import Job, JobOptions, check_job, find_jobs, named_jobs
from harvest.jobs.delivery import Notifier
from harvest.jobs.history import Alert, JobFolder, JobRecord
from harvest.jobs.hosts import Needs
from harvest.jobs.overview import remember_base_url, write_overview
from harvest.jobs.schedule import due_at, is_due, is_overdue, statuses_of

SITE = "[options]\nhost = example.org\n"
HOURLY = Job(Path("hourly.ini"), options=JobOptions(every=3600))
NOON = 1_800_000_000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{SITE}[job]\nindex = yes", r"a.ini:3: \[job\] every is missing"),
        (f"{SITE}[job]\nevery = 30", r"a.ini:4: \[job\] every: '30' is not a time"),
        (f"{SITE}[job]\nevery = 0m", "not a time"),
        (f"{SITE}[job]\nevry = 1d", "did you mean every"),
        (f"{SITE}[job]\nevery = 1d\nreport = yes", "is not a file"),
        (f"{SITE}[job]\nevery = 1d\nnotify_on = failures", "did you mean failure"),
        (f"{SITE}[job]\nevery = 1d\nnotify = jsno://token@127.0.0.1", "target 1 is not a URL that Apprise knows$"),
        (f"{SITE}[job]\nevery = 1d\njson://token@127.0.0.1/?a=b", r"\] json://\.\.\. unknown option"),
        (f"{SITE}[job]\nevery = 1d\nnotify_if = price:fell", "notify_on has none"),
        (f"{SITE}[job]\nevery = 1d\nnotify_on = new\nnotify_if = price", r"a.ini:6: .* is not FIELD~PATTERN"),
        (f"{SITE}[job]\nevery = 1d\nstatic_search = yes", "is not a folder"),
        ("[options]\nurl = a.rss\n[job]\nevery = 1d\nindex = yes", "index is only for the site spider"),
    ],
)
def test_a_bad_section_is_named(text, message):
    with pytest.raises(ConfigError, match=message):
        check_job(Config.parse(text, "a.ini"))


def test_the_environment_is_not_needed_for_a_check_or_a_status(monkeypatch):
    write_config("a", text := f"{SITE}[job]\nevery = ${{EVERY}}\nnotify = ${{TARGET}}")
    check_job(Config.parse(text, "a.ini"))
    (job,) = find_jobs()
    assert "EVERY is not set" in job.error
    JobFolder("a").save(JobRecord(digest=job.digest, every=60, finished_at=NOON, succeeded_at=NOON))
    assert statuses_of([job], NOON)[0].is_healthy and statuses_of([job], NOON + 121)[0].is_overdue
    monkeypatch.setenv("EVERY", "1.5 H")
    assert find_jobs()[0].options.every == 5400


@pytest.mark.parametrize(
    ("text", "spider"),
    [
        (SITE, "site"),
        ("[options]\nURL=a", "feed"),
        ("[hit]\na=b", "search"),
        ("[sources]\na=b", "merge"),
        ("[job]\nspider=Feed", "feed"),
    ],
)
def test_the_config_tells_its_spider(text, spider):
    assert Config.parse(text, "a.ini").spider == spider


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_jobs_are_found_however_they_were_saved(encoding):
    write_config("no-job", "not a config")
    write_config("paused", f"{SITE}# [job]\n# every = 1d")
    write_config("typo", f"{SITE}[jbo]\nevery = 1d")
    write_config(".#lock", "[job]")
    Path("configs/Loud.INI").write_bytes(" [ JOB ] \r\n\r\n Every=6H \r\n[options]\r\nhost=a.org".encode(encoding))
    loud, typo = find_jobs()
    assert (loud.name, loud.options.every, loud.error) == ("Loud", 6 * 3600, "")
    assert "unknown section [jbo]" in typo.error
    assert named_jobs(["loud", "configs/Loud.INI"]) == [loud]
    Path("loud.ini").touch()
    with pytest.raises(ConfigError, match="would be the same job"):
        named_jobs(["loud.ini"])


def test_a_merge_takes_turns_with_its_sources():
    write_config("one", "[options]\nurl = https://www.one.test/a.rss")
    write_config("all", "[sources]\na = one\nb = http://two.test/b.rss\nc = all\n[job]\nevery = 1h")
    assert Needs(find_jobs()[0]).hosts == {"one.test", "two.test"}


def test_a_watched_list_takes_turns_at_each_host():
    Path("list.txt").write_text("# Shops\nhttp://one.test/a\n\nhttp://two.test/b\n")
    for value in ("list.txt", "http://one.test/a\nurls = http://two.test/b"):
        write_config("list", f"[options]\nurls = {value}\n[job]\nevery = 1h")
        assert (find_jobs()[0].spider, Needs(find_jobs()[0]).hosts) == ("site", {"one.test", "two.test"})


def test_an_hourly_job_misses_no_hourly_call():
    record = JobRecord(started_at=NOON + 2, finished_at=NOON + 600, succeeded_at=NOON + 600)
    moments = {60: False, 3540: False, 3600: True, -86400: True}
    assert {later: is_due(HOURLY, record, NOON + later) for later in moments} == moments
    assert [is_overdue(HOURLY, record, NOON + 600 + later) for later in (7200, 7201)] == [False, True]


def test_the_pause_after_a_failure_grows():
    pauses = [
        due_at(HOURLY, JobRecord(finished_at=NOON, failures=count), NOON, {}) - NOON for count in (1, 2, 3, 4, 5000)
    ]
    assert pauses == [300, 600, 1200, 1800, 1800]
    assert is_due(HOURLY, JobRecord(finished_at=NOON, failures=4, digest="before the repair"), NOON)


def test_the_last_ten_logs_stay():
    (folder := JobFolder("a")).save(JobRecord())
    logs = [folder.new_log(f"{number:02}") for number in range(12)]
    assert sorted(folder.path.glob("*.log")) == logs[2:]


def test_crawled_text_stays_text_in_an_alert(serve):
    inbox, record, listing = Inbox(serve), JobRecord(), News()
    job = Job(Path("a.ini"), options=JobOptions(notify=f"{inbox.url}?format=html", notify_on=("new",)))
    for _ in range(25):
        listing.add("<img src=x>\r\n@everyone\x1b", "http://site.test/")
    queue_listing(job, record, "new", "hit", listing)
    assert Notifier().deliver(job, record) == [] and inbox.titles[0].replace("&nbsp;", " ").endswith(
        "a has 25 new hits"
    )
    body = inbox.messages[0]["message"].replace("&nbsp;", " ")
    assert body.count("&lt;img src=x&gt; @\u2060everyone") == 20 and "and 5 more" in body and "\x1b" not in body


def test_an_alert_too_long_for_its_service_is_split(serve):
    inbox, record = Inbox(serve), JobRecord(alerts=[Alert("new", "harvest: long", "quince\n" * 5000)])
    assert Notifier().deliver(Job(Path("a.ini"), options=JobOptions(notify=inbox.url)), record) == []
    assert len(inbox.messages) == 2 and sum(each["message"].count("quince") for each in inbox.messages) == 5000


@settings(max_examples=30)
@given(st.text(st.characters(exclude_categories=["Cs"]), min_size=1), st.text("a &<'\"é#?%", min_size=1))
def test_any_title_and_file_name_give_valid_opml(title, name):
    JobFolder("hourly").save(JobRecord(outputs=[Output(f"feeds/{name}", "rss", title)]))
    remember_base_url("http://feeds.test")
    write_overview([HOURLY])
    (outline,) = ElementTree.parse("feeds/feeds.opml").iter("outline")
    assert not set(outline.get("xmlUrl")) & set(' <"#?')


def test_format_1_opens_and_a_newer_one_is_refused():
    shutil.copytree(ROOT / "tests/stored/job-1", (folder := JobFolder("news")).path)
    record, result = folder.load(), Result.load(folder.result_file)
    assert (record.every, record.outputs[1].path, record.alerts[0].event) == (3600, "feeds/news.atom", "new")
    assert (result.hits.count, result.outputs) == (5, record.outputs)
    file = folder.path / "job.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 99}))
    with pytest.raises(HarvestError, match="upgrade harvest"):
        folder.load()
