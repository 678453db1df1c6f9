"""The check command: its exit status, its outputs, what it ignores and what it remembers."""

import csv
import json
import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from checking import check, write_site
from checking import sound_page as page
from programs import ROOT, free_port, harvest, read_jsonl

from harvest import Crawler
from harvest.errors import ConfigError, HarvestError

RULE = """
from harvest.audit import Fault, page_rule, site_rule

@page_rule("no-draft", "error", title="Drafts", reason="They are unfinished.", remedy="Finish them.")
def no_draft(page, document):
    if "draft" in page["text"]:
        yield Fault("says draft")

@site_rule("has-imprint", "warning", title="No imprint", reason="The law asks for one.", remedy="Write it.")
def has_imprint(site):
    if not any(page.title == "Imprint" for page in site.pages):
        yield Fault("no page is the imprint")
"""


@pytest.fixture
def public():
    return write_site(
        {"/": page("Home", "a.html", "gone.html", "gone.html#x"), "/a.html": page("A", "/#lost", "/café")}
    )


def test_a_finding_says_where_to_edit(public):
    assert next(each for each in check(public).findings if each["href"] == "gone.html") == {
        "rule": "broken-link",
        "severity": "error",
        "url": "http://localhost/gone.html",
        "page": "http://localhost/",
        "text": "to gone.html",
        "href": "gone.html",
        "count": 2,
        "message": "no such file",
        "new": True,
        "file": "public/index.html",
        "line": 4,
    }
    assert 'public/a.html:3  /#lost  "to /#lost"' in check(public, json=False).out


def test_exit_statuses(public):
    write_site({"/": page("Home"), "/orphan.html": page("Orphan")}, "warned")
    statuses = [
        check(folder, "--fail-on", level).status
        for folder in (public, "warned")
        for level in ("error", "warning", "never")
    ]
    assert statuses == [3, 3, 0, 0, 3, 0]
    assert "Checked 2 pages: 3 errors" in harvest("check", public, status=3).stdout
    harvest("check", f"http://127.0.0.1:{free_port()}/", status=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pubic"], "neither a folder nor"),
        ([""], "neither a folder nor"),
        (["public/a.html"], "is no folder"),
        (["file:///etc"], "not an http or https URL"),
        (["public", "--fail-on", "new"], "add -a state=DIR"),
        (["public", "--base-url", "docs"], "base_url"),
        (["public", "--ignore", "none.txt"], "none.txt: No such file"),
        (["public", "--rules", "none"], "none: cannot load its rules"),
        (["public", "-a", "maxx=1"], "did you mean max"),
        (["http://127.0.0.1:1/", "--base-url", "https://example.org/"], "is for a folder"),
    ],
)
def test_bad_arguments(public, arguments, message):
    with pytest.raises(ConfigError, match=message):
        check(*arguments)


def test_a_whole_site_is_checked_however_much_is_broken(serve):
    pages = {f"/{number}": page(number, f"/{number + 1}") for number in range(220)}
    site = serve(pages | {"/": page("Home", *pages)})
    assert check(site.url, "-a", "state=state").of("error") == [("broken-link", "/219", "/220")]
    site.routes = {"/": site.routes["/"]}
    result = check(site.url, "-a", "state=state")
    assert (result.status, len(result.of("error"))) == (3, 220)


def test_nofollow_pages_end_the_check_unless_the_start_page_is_one(serve):
    nofollow = "<meta name=robots content=nofollow>"
    site = serve({"/": page("Home", "/a"), "/a": page("A", "/b", "/gone", head=nofollow), "/b": page("B", "/deep")})
    result = check(site.url)
    assert [*result.messages("broken-link")] == ["/gone"]
    assert "1 page can be reached only through pages that say nofollow" in result.err
    site.routes["/"] = page("Home", "/a", head=nofollow)
    for _ in range(2):
        assert sorted(check(site.url, "-a", "state=state").messages("broken-link")) == ["/deep", "/gone"]


def test_one_edit_is_one_cause():
    pages = {f"/{number}/": page(number, "/menu", "relative") for number in range(70)}
    folder = write_site(pages | {"/": page("Home", *pages, *(f"/old/{number}" for number in range(30)))})
    causes = [line for line in check(folder, json=False).out.splitlines() if line[:2] == "  " and line[2] != " "]
    assert causes[1:] == [
        "  /menu: no such file, on 70 pages",
        '  href="relative", on 70 pages',
        "  30 on public/index.html",
    ]


def test_files_hold_every_finding_and_text_stays_text():
    text = '=1+1 <b>&"\x1b[2J'
    links = "".join(f"<a href=/{number}>{text.replace('<', '&lt;')}</a>" for number in range(1200))
    folder = write_site({"/": page("Home", body=links + "<img src=/>")})
    result = check(folder, "-o", "out.csv", "-o", "out.jsonl", "-o", "out.XML", json=False)
    assert "\x1b" not in result.out
    assert [each["text"] for each in read_jsonl("out.jsonl")] == [text.replace("\x1b", " ")] * 1200 + [None]
    with open("out.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert (len(rows), rows[0]["text"][:9], rows[0]["line"]) == (1201, "'=1+1 <b>", "2")
    suites = ElementTree.parse("out.XML")
    assert [each.text.count("=1+1 <b>&") for each in suites.iter("failure")] == [1200]
    assert suites.find("testsuite[@name='missing-alt']/testcase/skipped") is not None
    assert suites.find("testsuite[@name='orphan']").get("failures") == "0"


@pytest.mark.parametrize(
    ("lines", "left"),
    [
        ("broken-link", ["/#lost"]),
        ("\ufeff# accepted\r\n\r\n  Broken-Link\t/gone.html  # soon\r\n", ["/#lost", "/caf%C3%A9"]),
        ("/café\n/#lost", ["/gone.html"]),
        ("HTTP://LOCALHOST:80/caf%c3%a9", ["/#lost", "/gone.html"]),
        ("* * /a.html", ["/gone.html"]),
        ("*.html\n/#*", ["/caf%C3%A9"]),
        ("/\n/gone.htm?", ["/#lost", "/caf%C3%A9", "/gone.html"]),
    ],
)
def test_the_ignore_file(public, lines, left):
    Path("ignore.txt").write_text(lines)
    assert sorted(url for _, _, url in check(public, "--ignore", "ignore.txt").of("error")) == left


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("broken-links", "did you mean broken-link"),
        ("h.test", r"https://h.test\*"),
        ("orphan a.html", "starts with"),
        ("{", "--json"),
    ],
)
def test_a_bad_ignore_line_is_named(public, line, message):
    Path("ignore.txt").write_text(f"\n{line}")
    with pytest.raises(ConfigError, match=f"ignore.txt:2: .*{message}"):
        check(public, "--ignore", "ignore.txt")


def test_todays_findings_serve_as_an_ignore_file(public, caplog):
    check(public, "-o", "accepted.jsonl")
    with open("accepted.jsonl", "a") as file:
        file.write("/mended\n")
    write_site({"/b.html": page("B", "/gone.html")})
    result = check(public, "--ignore", "accepted.jsonl", "--base-url", "https://example.org")
    assert result.of("error") == [("broken-link", "/b.html", "/gone.html")]
    assert "3 ignored" in result.err
    assert "accepted.jsonl:4 matches no finding" in caplog.text


def new_in(result):
    return [each["href"] for each in result.findings if each["new"]]


def test_new_is_what_the_run_before_did_not_have(public):
    arguments = public, "-a", "state=state", "--fail-on", "new"
    accepting = public, "-a", "state=state", "--fail-on", "never"
    assert [check(*each).status for each in (arguments, arguments, accepting, arguments)] == [3, 3, 0, 0]
    write_site({"/a.html": "\n\n" + page("A", "/#lost", "/café", "/fresh")})
    for again in (arguments, ("state", "--fail-on", "new"), arguments, arguments):
        result = check(*again)
        assert (result.status, new_in(result)) == (3, ["/fresh"])
        # Reading the state accepts nothing.
        check("state", "-o", "report.html")
    write_site({"/a.html": page("A", "/#lost", "/café")})
    assert check(*arguments).status == 0


def test_a_retry_fails_though_the_first_try_was_cancelled_after_its_crawl(serve):
    site = serve({"/": page("Home", "/old")})
    check(site.url, "-a", "state=state")
    site.routes["/"] = page("Home", "/old", "/fresh")
    Crawler(site.url, delay=0, state="state").crawl()
    assert new_in(check(site.url, "-a", "state=state", "--fail-on", "new")) == ["/fresh"]


def test_sarif_names_file_and_line_and_keeps_its_fingerprints():
    def results(*more):
        check("my site", "-o", "out.sarif", *more)
        return json.loads(Path("out.sarif").read_text())["runs"][0]["results"]

    write_site({"/": page("Home", "gone", "[a](b){0}", "http://[1", "http://[2")}, "my site")
    before = results()
    found = {each["message"]["text"]: each["locations"][0]["physicalLocation"] for each in before}
    assert found["gone: no such file"] == {
        "artifactLocation": {"uri": "my%20site/index.html"},
        "region": {"startLine": 3},
    }
    assert r"\[a\](b){{0}}: no such file" in found
    write_site({"/": "\n" + page("Home", "fresh", "gone", "[a](b){0}", "http://[1", "http://[2")}, "my site")
    old, new = (
        {each["partialFingerprints"]["harvestFinding/v1"] for each in run}
        for run in (before, results("--base-url", "https://example.org"))
    )
    assert (len(old), len(new - old), old - new) == (4, 1, set())


def test_the_pre_commit_hook_is_a_command(public):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert "3 errors" in harvest(*hook["entry"].split()[1:], *hook["args"], status=3).stdout


def test_a_run_that_nobody_audited_still_counts(serve):
    site = serve({"/": page("Home", "/old")})
    Crawler(site.url, delay=0, state="state").crawl()
    site.routes["/"] = page("Home", "/old", "/fresh")
    Crawler(site.url, delay=0, state="state").crawl()
    assert new_in(check("state")) == ["/fresh"]


def test_a_page_that_fails_tonight_is_broken_though_its_record_remains(serve):
    site = serve({"/": page("Home", "/a"), "/a": page("A")})
    assert check(site.url, "-a", "state=state").status == 0
    site.routes["/a"] = 500, {}, ""
    assert check(site.url, "-a", "state=state").messages("broken-link") == {"/a": "HTTP 500"}


def test_a_state_that_cannot_be_written_is_still_read(public, monkeypatch):
    check(public, "-a", "state=state")
    os.remove("state/audits.json")
    # Root may write anywhere.
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    assert len(check("state").of("error")) == 3
    assert not Path("state/audits.json").exists()


@pytest.mark.parametrize(("content", "message"), [("{", "is damaged"), (json.dumps({"format": 3}), "upgrade harvest")])
def test_an_unreadable_history_is_refused_untouched(public, content, message):
    check(public, "-a", "state=state")
    Path("state/audits.json").write_text(content)
    with pytest.raises(HarvestError, match=f"audits.json.* {message}"):
        check("state")
    assert Path("state/audits.json").read_text() == content


def test_a_history_of_format_1_keeps_its_meaning(public):
    check(public, "-a", "state=state")
    run = {"run": 0, "finished_at": "2026-01-01T00:00:00+00:00", "pages": 2, "pages_without_noindex": 2}
    run |= {"counts": {"error": 1, "warning": 0, "note": 0}, "keys": "6fe235d6d3bb39dc"}
    Path("state/audits.json").write_text(json.dumps({"format": 1, "runs": [run]}))
    assert [each["href"] for each in check("state").findings if not each["new"]] == ["gone.html"]


def test_a_state_of_format_1_says_which_rules_need_a_refresh():
    shutil.copytree(ROOT / "tests/stored/format-1", "state")
    result = check("state", "-o", "report.html")
    assert result.of("missing-description")
    assert not result.of("missing-lang", "missing-h1", "broken-fragment")
    assert all(
        "broken-fragment" in text.partition("Crawl again")[2] for text in (result.err, Path("report.html").read_text())
    )


@pytest.mark.parametrize("source", ["project/rules.py", "project.rules"])
def test_a_project_adds_rules(source):
    write_site({"rules.py": RULE}, "project")
    pages = {f"/{number}.html": page(number, body="a draft" * (number == 7)) for number in range(60)}
    folder = write_site(pages | {"/": page("Home", *pages)})
    assert check(folder, "--rules", source).of("error", "warning") == [
        ("has-imprint", "/", "/"),
        ("no-draft", "/7.html", "/7.html"),
    ]
    assert check(folder).findings == []


def test_a_rule_that_fails_fails_the_run(public, monkeypatch):
    Path("rules.py").write_text(RULE.replace('page["text"]', 'page["txt"]'))
    monkeypatch.setenv("HARVEST_RULES", "rules.py")
    with pytest.raises(HarvestError, match=r"the rule no-draft failed on http://localhost/.*KeyError: 'txt'"):
        check(public)
