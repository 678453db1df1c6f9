"""The jobs page, and that harvest status agrees with it."""

import time
from pathlib import Path

import pytest
from loopback import page, result_list
from programs import free_port, harvest
from scheduling import listing_job, site_job, statuses, write_config

from harvest.config.files import Config
from harvest.errors import ConfigError
from harvest.jobs.config import check_job, find_jobs, named_jobs
from harvest.jobs.history import JobFolder, JobRecord
from harvest.jobs.locks import Lock
from harvest.jobs.schedule import is_due, statuses_of


def test_each_trouble_has_its_kind(serve):
    site = serve({"/": result_list([1, 2]), "/down": (500, {}, ""), "/home": page(text="fig")})
    listing_job("gone", f"{site.url}/gone")
    listing_job("down", f"{site.url}/down")
    listing_job("silent", f"http://127.0.0.1:{free_port()}/")
    listing_job("typo", site.url, "timout = 1h")
    listing_job("unwritable", site.url, more="[actions]\natom = configs/typo.ini/a.atom")
    write_config("capped", Path("configs/gone.ini").read_text().replace("/gone", "/\nmax = 1"))
    harvest("run", status=1)
    troubles = {name: job["trouble"] for name, job in statuses(1).items()}
    assert troubles == {
        "capped": "a limit cut the last run short",
        "down": "the site answers with a server error",
        "gone": "the page is gone",
        "silent": "the site does not answer",
        "typo": "the config has a mistake",
        "unwritable": "a file cannot be written or read",
    }
    shown = Path("feeds/index.html").read_text()
    assert all(each[1:] in shown for each in troubles.values()) and shown.count("Next try due <time") == 5
    assert "5 in trouble" in shown and "Working" not in shown and str(Path.cwd()) not in shown


def test_a_retry_is_still_trouble():
    site_job("site", "http://127.0.0.1:9/")
    now, folder = time.time(), JobFolder("site")
    failed = {"error": "down", "failures": 1, "failing_since": now - 400, "finished_at": now - 400}
    folder.save(JobRecord(attempt="a", started_at=now, succeeded_at=now - 500, **failed))
    with Lock(folder.lock_file).held():
        (status,) = statuses_of(find_jobs(), now)
    assert (status.health, status.is_healthy, status.since) == ("retrying", False, now - 400)


def test_the_page_works_where_it_is_served_and_knows_its_age(serve, browser):
    site = serve({"/": result_list([1, 2], title="&lt;b&gt;Figs {}")})
    listing_job("news", site.url, more="[actions]\natom = feeds/news.atom\nhtml = feeds/box/a#b.html\ncsv = out/a.csv")
    harvest("run", "--base-url", "https://feeds.test/all/")
    Path("feeds/news.atom").unlink()
    harvest("run")
    assert "https://feeds.test/all/news.atom" in Path("feeds/feeds.opml").read_text() and len(site.asked) == 2

    names = {"/at/": "index.html", "/at/news.atom": "news.atom", "/at/box/a%23b.html": "box/a#b.html"}
    served = serve({path: Path("feeds", name).read_bytes() for path, name in names.items()})
    view = browser.new_page()
    view.clock.install()
    view.goto(f"{served.url}/at/")
    links = view.locator(".files a").evaluate_all("links => links.map(link => link.href)")
    assert links == [served.url + path for path in list(names)[1:]]
    assert view.get_by_role("link", name="<b>Figs 1").get_attribute("href") == f"{site.url}/item/1"
    text = view.inner_text("main")
    assert "Working" in text and "CSV (not published)" in text and "out of date" not in text

    view.clock.fast_forward("03:00:00")
    text = view.inner_text("main")
    assert "out of date. It was written 3 hours ago" in text and "1 in trouble" in text
    assert "Overdue" in text and "Working" not in text


def test_one_file_has_one_writer():
    for name, file in {"a": "feeds/b.atom", "c": "feeds/{name}.atom"}.items():
        listing_job(name, "http://127.0.0.1:9/", more=f"[actions]\natom = ./{file}")
    listing_job("b", "http://127.0.0.1:9/", more="")
    a, b, c = find_jobs()
    assert "also written by the job b" in a.error and "also written by the job a" in b.error and not c.error
    assert named_jobs(["b"]) == [b]
    Path("configs/a.ini").unlink()
    assert is_due(find_jobs()[0], JobRecord(digest=b.digest, failures=3, finished_at=time.time()), time.time())
    with pytest.raises(ConfigError, match=r"feeds/d\.jsonl is named twice"):
        check_job(Config.parse("[options]\nhost = a.test\n[job]\nevery = 1d\nreport = feeds/d.jsonl", "d.ini"))
