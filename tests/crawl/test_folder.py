"""A folder that answers URLs."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harvest.crawl.folder import Folder
from harvest.errors import ConfigError, HarvestError

BASE = "https://example.org/docs/"


@pytest.fixture
def folder():
    names = ["index.html", "about.html", "a b/é#.html", "sub/index.htm", "bare/x.css", ".git/x.html", ".hidden.html"]
    for name in [*(f"site/{name}" for name in names), "outside/page.html"]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(name)
    links = {"in.html": "about.html", "out.html": "../outside/page.html", "dead.html": "nothing", "out": "../outside"}
    for name, target in (links | {"loop": ".", "git.html": ".git/x.html"}).items():
        os.symlink(target, f"site/{name}")
    os.mkfifo("site/pipe.html")
    return Folder("site", BASE.rstrip("/"))


def test_every_html_file_is_a_page(folder):
    assert folder.start_url == BASE
    names = ["about.html", "in.html", "", "a%20b/%C3%A9%23.html", "sub/"]
    assert folder.page_urls() == [BASE + name for name in names]
    assert all(folder.answer(url).is_page for url in folder.page_urls())


@pytest.mark.parametrize(
    ("path", "status", "body"),
    [
        ("?x=1", 200, "site/index.html"),
        ("about", 200, "site/about.html"),
        ("in.html", 200, "site/about.html"),
        ("sub", 301, ""),
        *((name, 200, "") for name in ("out.html", "out/page.html", "git.html")),
        *((name, 404, "") for name in ("About.html", "about.html/", "bare/", "bare", "dead.html", "pipe.html")),
        *((name, 404, "") for name in (".hidden.html", ".git/x.html", "..%2Foutside/page.html", "%00", "x" * 999)),
    ],
)
def test_answers(folder, path, status, body):
    answer = folder.answer(BASE + path)
    assert (answer.status, answer.read(1000).decode()) == (status, body)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(["..", "%2e%2e", "/", "%2F", "out", "outside", "loop", "page.html", ".git", "x.html"])))
def test_no_url_reads_a_file_outside(folder, parts):
    assert folder.answer(BASE + "".join(parts)).read(1000) in {b"", b"site/index.html"}


def test_refusals(folder):
    with pytest.raises(HarvestError, match="outside the folder"):
        folder.answer("https://example.org/docs-old/")
    with pytest.raises(ConfigError, match="holds no HTML file"):
        _ = Folder("site/bare").start_url
    with pytest.raises(ConfigError, match="base_url"):
        Folder("site", "file:///tmp")
