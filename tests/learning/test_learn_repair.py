"""harvest learn --repair, after a good run and a redesign."""

import json
from argparse import ArgumentParser
from pathlib import Path

import pytest
from loopback import redirect
from programs import crawl, harvest

from harvest import HarvestError, Search
from harvest.api.learn import repair
from harvest.cli import learn as command
from harvest.errors import ConfigError

NAMES = ["Pears", "Plums", "Quinces", "Medlars", "Figs", "Apples", "Cherries", "Walnuts", "Damsons", "Sloes", "Peaches"]
RULES = """\
[search]
next_css = a.next
count_css = #total
no_results_pat = Nothing found

[hit]
# One row for each story
row_css = tr.story
url_css = a.title
title_css = a.title
date_css = td.day
author_css = td.by
author_re = by (\\w+)
"""
OLD = (
    '<p id="total">{total} results</p><table>{rows}</table>',
    '<tr class="story"><td><a class="title" href="/s/{n}">{title}</a></td><td class="day">{day}</td>'
    '<td class="by">by {author}</td></tr>',
    '<a class="next" href="{}">Next</a>',
    "Nothing found",
)
NEW = (
    '<h2 class="sum">{total} results</h2><main>{rows}</main>',
    '<article><p class="who">by {author}</p><h3><a href="/s/{n}">{title}</a></h3><time>{day}</time></article>',
    '<a rel="next" href="{}">→</a>',
    "Sorry, we have none of those",
)
SIDEBAR = "<aside><ul>{}</ul></aside>".format(
    "".join(f'<li><a href="/s/{n}">{NAMES[n]} are ripe</a></li>' for n in range(1, 5))
)


def stories(numbers):
    return [{"n": n, "title": f"{NAMES[n]} are ripe", "day": f"2026-03-{20 - n}", "author": f"Ann{n}"} for n in numbers]


def layout(frame, row, pager, nothing, first=1):
    def answer(asked):
        if asked.query["q"] != "ripe":
            return f"<p>{nothing}.</p>"
        page = int(asked.query.get("page", 1))
        rows = "".join(row.format(**each) for each in stories(range(first, 11))[6 * page - 6 : 6 * page])
        return frame.format(total=11 - first, rows=rows) + pager.format("?q=ripe&page=2") * (page == 1) + SIDEBAR

    return answer


def night(query="ripe"):
    return list(Search("c.ini", delay=0).results(query))


@pytest.fixture
def site(serve):
    return serve({"/find": layout(*OLD)})


def first_night(site, rules=RULES):
    text = f"# Mine\n[options]\nsearch_url = {site.url}/find\nsearch_prefix = q=\nstate = s\ndelay = 0\n\n{rules}"
    Path("c.ini").write_text(f"{text}\n[feed]\ntitle = Orchard\n\n[actions]\nrss = out.rss\n")
    return night()


def mend(capsys):
    command.add_arguments(parser := ArgumentParser())
    command.run(parser.parse_args(["--repair", "c.ini", "--query", "ripe"]))
    return capsys.readouterr().out


def gist(hits):
    return [{name: value for name, value in hit.items() if name not in {"position", "new", "change"}} for hit in hits]


def test_the_failed_run_names_the_command_and_after_it_only_the_new_story_is_new(site):
    before, text = first_night(site), Path("c.ini").read_text()
    site.routes["/find"] = layout(*NEW, first=0)
    assert "harvest learn --repair c.ini --query ripe" in crawl("search", config="c.ini", query="ripe", status=1).stderr
    assert Path("c.ini").read_text() == text
    output = harvest("learn", "--repair", "c.ini", "--query", "ripe").stdout
    assert "-row_css = tr.story\n" in output
    assert "+row_css = article\n" in output
    assert Path("c.ini.bak").read_text() == text
    unchanged = [line for line in text.splitlines() if "_css" not in line and "_pat" not in line]
    assert [line for line in Path("c.ini").read_text().splitlines() if line in unchanged] == unchanged
    after = night()
    assert [hit.title for hit in after if hit.new] == ["Pears are ripe"]
    assert gist(after[1:]) == gist(before)
    assert night("green") == []


def test_only_the_rule_that_broke_changes_and_the_file_keeps_its_form(site, capsys):
    first_night(site)
    Path("c.ini").write_bytes(saved := Path("c.ini").read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert "its rules fit" in mend(capsys)
    assert not Path("c.ini.bak").exists()
    site.routes["/find"] = layout(OLD[0], OLD[1].replace('"day"', '"when"'), *OLD[2:])
    mend(capsys)
    assert Path("c.ini").read_bytes() == saved.replace(b"td.day", b"td.when")


def test_links_that_gained_a_parameter_keep_their_ids(site, capsys):
    before = first_night(site)
    site.routes["/find"] = layout(NEW[0], NEW[1].replace("/s/{n}", "/s/{n}?from=list"), *NEW[2:])
    mend(capsys)
    assert gist(night()) == gist(before)


def test_a_pattern_gives_way_to_selectors(site, capsys):
    pattern = '[search]\nnext_css = a.next\n[hit]\nrow = url title\nrow_pat = <<E\n"title" href="(.*?)">(.*?)</a>\nE\n'
    before = first_night(site, pattern)
    site.routes["/find"] = layout(*NEW)
    mend(capsys)
    assert gist(night()) == gist(before)


def test_a_field_that_the_site_no_longer_shows_is_named(site, capsys):
    first_night(site)
    site.routes["/find"] = layout(NEW[0], NEW[1].replace("by {author}", ""), *NEW[2:])
    assert "no author" in mend(capsys)


def test_renamed_keys_in_json(site, capsys):
    def api(items, link, name):
        rows = [{link: f"/s/{each['n']}", name: each["title"], "tag": "x"} for each in stories(range(6))]
        return 200, {"Content-Type": "application/json"}, json.dumps({items: rows})

    site.routes["/find"] = api("items", "link", "name")
    before = first_night(site, "[hit]\nrow_json = items\nurl_json = link\ntitle_json = name\n")
    site.routes["/find"] = api("data", "where", "what")
    mend(capsys)
    assert gist(night()) == gist(before)


def test_the_rules_of_detail(site, capsys):
    def article(name):
        return lambda asked: f'<h1>A story</h1><p class="x">Share</p><p class="{name}">Bed {asked.path}</p>'

    site.routes["*"] = article("bed")
    first_night(site, f"{RULES}[detail]\nplace_css = p.bed\n")
    site.routes["*"] = article("plot")
    assert "+place_css = p.plot" in mend(capsys)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ((503, {}, "Back soon"), "HTTP 503"),
        (f"<h1>Down for maintenance</h1>{SIDEBAR}", "an outage"),
        (f'<h1>One more step</h1><div class="g-recaptcha"></div>{SIDEBAR}', "a captcha"),
        (redirect("/login", 302), "a login page"),
        (f"<h1>Einen Augenblick</h1>{SIDEBAR}", "sidebar"),
        (lambda asked: layout(*NEW)(asked).replace("/s/", "/other/").replace("ripe<", "up<"), "no list with the hits"),
        (lambda asked: layout(*NEW)(asked).replace("/s/", "/story/"), "would turn up as new"),
    ],
)
def test_what_is_no_redesign_is_refused(site, answer, reason):
    first_night(site)
    site.routes |= {"/find": answer, "/login": f"<form><input name=u><input type=password name=p></form>{SIDEBAR}"}
    with pytest.raises(HarvestError, match=reason):
        repair("c.ini", {"RETRY_TIMES": 0}, query="ripe")


def test_it_needs_the_hits_of_that_query(site):
    first_night(site)
    asked = len(site.log)
    with pytest.raises(ConfigError, match="knows no hits"):
        repair("c.ini", {}, query="green")
    assert len(site.log) == asked
