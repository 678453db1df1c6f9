"""The examples of the README and the docs, with a loopback site standing in for example.org.

A page's blocks are taken in order. One that starts with a file's name is added to that file. Commands are run, and the
lines that a `console` block shows must be in their output, where `...` stands for anything.
"""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from urllib.request import urlopen

import pytest
import yaml
from members import Members
from programs import BIN, ROOT, free_port, harvest, run, server

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
GUIDES = [page for page in PAGES if page.parent.name == "guides"]
# These pages need more than a site. The tests of their topics run what they show.
NOT_RUN = {"benchmarks.md", "javascript.md", "other-projects.md", "redis.md", "scrapyd.md"}
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
FILE_NAME = re.compile(r"(?:#|<!--) (\S+\.\w+)(?: -->)?\n")
DEMO_SITE = ROOT / "harvest/cli/demo_site"
FEED = "<rss version='2.0'><channel><item><title>Figs</title><link>http://h.test/1</link></item></channel></rss>"


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(page):
    return BLOCK.findall(page.read_text())


def commands(kind, code):
    """Each command of a block, with its exit status and the lines that it is shown to print."""
    if kind == "console":
        steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)(?:\$ echo \$\?\n(\d+)\n)?", code, re.MULTILINE)
        return [(line, int(status or 0), shown.splitlines()) for line, shown, status in steps]
    if kind == "yaml":
        (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
        hooked = [f"{hook['entry']} {each.replace(',', '')}" for each in re.findall(r"args: \[(.*)\]", code)]
        return [(line, 0, []) for line in (*re.findall(r"\brun: (.*)", code), *hooked)]
    if kind == "crontab":
        return [(line.split(maxsplit=5)[5], 0, []) for line in code.splitlines()]
    return [(line, 0, []) for line in code.splitlines() if kind == "sh"]


def steady(text):
    """The text without the times and the padding, which differ from run to run."""
    return " ".join(re.sub(r"[\d.]+ (s|min|h)\b", "TIME", text).split())


def results(asked):
    query, page = asked.query["q"], int(asked.query.get("page", 1))
    row = '<li class="hit"><a href="/item/{0}">The {1} {0}</a> <span class="day">04/09/2026</span></li>'
    rows = "".join(row.format(6 * page + number, query) for number in range(6))
    more = f'<a class="next" href="?in=news&amp;q={query}&amp;page=2">Next</a>' if page == 1 else ""
    return f'<p class="count">12 results</p><ul>{rows}</ul>{more}' if query in {"fig", "plum"} else "<p>Nothing found"


def public_file(asked):
    file = Path("public", asked.path[1:] or "index.html")
    content_type = {".svg": "image/svg+xml", ".rss": "application/rss+xml"}.get(file.suffix, "text/html")
    return (200, {"Content-Type": content_type}, file.read_bytes()) if file.is_file() else None


class Reader:
    """Follows one page, in a folder that has the demo site in `public`."""

    def __init__(self, url, inbox):
        self.inbox = inbox
        self.environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
        self.stand_ins = {
            "https://example.org": url,
            "mailto://me:password@example.org": inbox.url.replace("http", "json"),
            "/srv/harvest": str(Path.cwd()),
            ".venv/bin/": "",
        }

    def follow(self, kind, code):
        for written, meant in self.stand_ins.items():
            code = code.replace(written, meant)
        if kind in {"ini", "python", "text"} and (named := FILE_NAME.match(code)):
            Path(named[1]).parent.mkdir(exist_ok=True)
            with Path(named[1]).open("a") as file:
                file.write(code)
        elif kind == "python":
            run([sys.executable, "-c", code])
        elif kind == "text" and self.inbox.log:
            assert code.strip() in json.loads(self.inbox.log[-1].body)["message"]
        for line, status, shown in commands(kind, code):
            assert "example.org" not in line, "it needs a stand-in"
            printed = steady(self.type(line, status))
            assert [
                each for each in shown if not all(part in printed for part in map(steady, each.split("...")))
            ] == [], printed

    def type(self, line, status):
        words = shlex.split(line, comments=True)
        if words in (["make", "demo"], ["make", "test"]):
            return ""  # The demo has a test below, and the other is running.
        if words[0] == "export":
            self.environment |= dict(word.split("=", 1) for word in words[1:])
            return ""
        if words[1:2] == ["serve"] or "http.server" in words:
            port = free_port()
            words = [str(port) if word in {"8000", "8080"} else word for word in words]
            with server(words, port, env=self.environment), urlopen(f"http://127.0.0.1:{port}/?q=pear") as answer:
                assert "pears.html" in answer.read().decode()
            return ""
        if words[0] == "harvest" and not {"|", ">", "&&"} & set(words):
            # Forking and dropping the delay save most of the time.
            result = harvest(*words[1:], *["-adelay=0"] * (words[1] == "crawl"), status=status, env=self.environment)
        else:
            result = run(["bash", "-eo", "pipefail", "-c", line], status, env=self.environment)
        return result.stdout + result.stderr


@pytest.mark.parametrize("page", [page for page in PAGES if page.name not in NOT_RUN and blocks(page)], ids=name_of)
def test_the_examples_run(page, serve):
    shutil.copytree(DEMO_SITE, "public")
    if page.name == "login.md":
        site = Members(serve, password="ripe-medlars-42").site
        site.routes["/login"] = site.routes["/enter"]
    else:
        cgit = (ROOT / "tests/pages/cgit.html").read_text()
        site = serve({"*": public_file, "/find": results, "/news.rss": FEED, "/cgit/orchard/log/": cgit})
        Path("saved.html").write_bytes(urlopen(f"{site.url}/find?q=fig").read())
    reader = Reader(site.url, inbox=serve({"*": "Thanks"}))
    for kind, code in blocks(page):
        reader.follow(kind, code)
    is_alerted = any(kind == "text" and not FILE_NAME.match(code) for kind, code in blocks(page)) and page in GUIDES
    assert bool(reader.inbox.log) == is_alerted


@pytest.mark.parametrize("page", GUIDES, ids=name_of)
def test_a_guide_has_no_command_that_nothing_runs(page):
    assert page.name not in NOT_RUN
    for kind, code in blocks(page):
        assert commands(kind, code) or kind in {"ini", "text", "html", "nginx"}, code
        assert kind == "console" or not re.search(r"^\$ ", code, re.MULTILINE), code
    prose = BLOCK.sub("", page.read_text())
    assert (
        re.findall(r"^    \S.*|`(?:harvest \w+|scrapy|python|pipx?|make|git|curl)\s[^`]+`", prose, re.MULTILINE) == []
    )
    typed = {tuple(line.split()[:2]) for block in blocks(page) for line, _, _ in commands(*block)}
    assert set(re.findall(r"`(harvest) (\w+)`", prose)) <= typed


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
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
