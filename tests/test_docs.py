"""The examples of the README and the docs, with a loopback site standing in for example.org."""

import os
import re
import shutil
import sys
from pathlib import Path
from urllib.request import urlopen

import pytest
from programs import BIN, ROOT, harvest, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|ini|text)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# These install or never end. Other tests run what they do.
NOT_RUN = re.compile(r"^(make|git clone|cd|\. |source|pip|harvest serve).*", re.MULTILINE)
DEMO_SITE = ROOT / "harvest/cli/demo_site"
FEED = "<rss version='2.0'><channel><item><title>Figs</title><link>http://h.test/1</link></item></channel></rss>"


def results(asked):
    query, page = asked.query["q"], int(asked.query.get("page", 1))
    row = '<li class="hit"><a href="/item/{0}">The {1} {0}</a> <span class="day">04/09/2026</span></li>'
    rows = "".join(row.format(6 * page + number, query) for number in range(6))
    more = f'<a class="next" href="?in=news&amp;q={query}&amp;page=2">Next</a>' if page == 1 else ""
    return f'<p class="count">12 results</p><ul>{rows}</ul>{more}' if query in {"fig", "plum"} else "<p>Nothing found"


def examples(page):
    return [] if page.name == "other-projects.md" else BLOCK.findall(page.read_text())


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(kind == "sh" for kind, _ in examples(page))],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_the_examples_run(page, serve):
    site = serve({f"/{file.name}": file.read_text() for file in DEMO_SITE.glob("*.html")})
    site.routes |= {"/": site.routes["/index.html"], "/find": results, "/news.rss": FEED}
    site.routes["/cgit/orchard/log/"] = (ROOT / "tests/pages/cgit.html").read_text()
    shutil.copytree(DEMO_SITE, "public")
    Path("saved.html").write_text(urlopen(f"{site.url}/find?q=fig").read().decode())
    Path("configs").mkdir()
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}", "SCRAPY_SETTINGS_MODULE": "harvest.settings"}
    for kind, written in examples(page):
        code = written.replace("https://example.org", site.url).replace(".venv/bin/", "")
        if kind == "sh":
            run(["bash", "-eo", "pipefail", "-c", NOT_RUN.sub("", code)], env=environment)
        elif kind == "python" and not re.match(r"# \S+\.py\n", code):
            run([sys.executable, "-c", code])
        else:
            with Path(code.split()[1]).open("a") as file:
                file.write(code)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_demo_writes_what_it_names_over_an_earlier_one():
    shutil.copytree(ROOT / "tests/stored/format-1", "feeds/demo/demo-state")  # of another site
    Path("feeds/demo/demo-jobs/configs").mkdir(parents=True)
    Path("feeds/demo/news.ini").touch()
    named = re.findall(r"^  ([\w/-]+\.\w+) ", harvest("demo").stdout, re.MULTILINE)
    assert len(named) == 6
    assert all(Path("feeds/demo", name).stat().st_size for name in named)


def test_the_help_of_crawl_shows_how_to_run_each_spider():
    configs = {each.stem for each in (ROOT / "configs").iterdir()}
    spiders = sorted({*run([BIN / "scrapy", "list"], cwd=ROOT).stdout.split()} - configs)
    assert sorted(re.findall(r"harvest crawl (\w+) -a", harvest("crawl", "--help").stdout)) == spiders
