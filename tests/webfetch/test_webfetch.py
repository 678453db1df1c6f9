"""The writers, and sources."""

import csv
import io
import re
from datetime import date
from pathlib import Path
from xml.etree import ElementTree

import feedparser
import pytest
import rdflib
from hypothesis import given
from hypothesis import strategies as st
from programs import harvest

from harvest import Dataset, HarvestError, Source
from harvest.formats.options import output_options
from harvest.formats.registry import WRITERS
from harvest.formats.wf import read_wf
from harvest.webfetch.sitenews import SiteNews

FRUIT = Dataset(
    ["name", "page", "replies"],
    {"title": "name", "url": "page", "comments": "replies"},
    [[name, f"http://h.test/{name}", replies] for name, replies in (("fig", 10), ("plum", 9), ("pear", 2))],
)
FIG, PLUM, PEAR = (f'<a href="{page}">{name}</a> ({replies})' for name, page, replies in FRUIT.records)
NEWS = """categories: big small
url-prefix: http://h.test/news

posted=20260301
category=small
  A <b>small</b> thing
posted=20260220
category=big
title=Big
  A big thing
posted=20260101
expires=20260102
  Over
"""


def write(name, data, **options):
    return "".join(WRITERS[name](data, output_options(options)))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (
            {"num_links": 2},
            f"<center><table><tr><td valign=top>&#149;&nbsp;{FIG}<br>&#149;&nbsp;{PLUM}</td></tr></table></center>",
        ),
        ({"style": "para,notable", "sort": "replies"}, f"{PEAR}<p>{PLUM}<p>{FIG}"),
        (
            {"style": "ul notable", "filter": "title~^p", "font_size": "-1"},
            f"<ul><font size=-1><li>{PLUM}<li>{PEAR}</font></ul>",
        ),
        ({"style": "para notable", "format": "%name%!", "sort": "-title"}, "plum!<p>pear!<p>fig!"),
        (
            {"style": "ul", "table_sections": 2, "format": "%name%"},
            "<center><table><tr><td valign=top><ul><li>fig<li>plum</ul></td>"
            "<td width=45% valign=top><ul><li>pear</ul></td></tr></table></center>",
        ),
    ],
)
def test_html_styles(options, expected):
    assert "".join(write("html", FRUIT, **options).splitlines()[1:-1]) == expected


@pytest.mark.parametrize("options", [{}, {"format": '<a href="%url%" title=%title%>%summary%</a>'}])
def test_html_keeps_text_as_text(options):
    record = ['é"><script>', " java\tscript:go()", "<i onclick=go()>x</i><script>go()</script>"]
    html = write("html", Dataset(["title", "url", "summary"], records=[record]), **options)
    assert html.isascii()
    assert not re.search("<script|script:|onclick", html)


@given(
    st.lists(st.text(st.characters() | st.sampled_from("\x1b\ud800\uffff<&]>")), min_size=3, max_size=3),
    st.text(max_size=5),
)
def test_every_xml_format_is_well_formed_and_keeps_the_item(record, field):
    data = Dataset(["title", "url", "summary", f" {field}"], records=[[*record, None]])
    for name, item in {"xml": "record", "rdf": "item", "rss": "item", "atom": "entry"}.items():
        root = ElementTree.fromstring(write(name, data, title=record[0].replace("\n", "")).encode())
        assert len(root.findall(f".//{{*}}{item}")) == 1


@pytest.mark.parametrize("name", ["rdf", "rss", "atom"])
def test_feed_readers_read_the_feeds(name):
    data = Dataset(["title", "url", "date"], records=[["ripe\x1b& <red>", "http://h.test/?a=1&b=2", "2026-03-01"]])
    xml = write(name, data, title="T", link="http://h.test/", description="D")
    feed = feedparser.parse(xml)
    assert not feed.bozo
    assert feed.entries[0].link == "http://h.test/?a=1&b=2"
    assert ElementTree.fromstring(xml.encode()).findall(".//{*}title")[-1].text == "ripe & <red>"
    assert name != "rdf" or len(rdflib.Graph().parse(data=xml, format="xml")) > 4


LINES = st.lists(st.text("ab#:\\ %é", min_size=1).filter(lambda line: line == line.strip()), max_size=3).map("\n".join)


@given(st.lists(st.lists(LINES, min_size=2, max_size=2), min_size=1), st.sampled_from(["\n", "\r\n"]))
def test_wf_round_trips(records, line_end):
    data = Dataset(["Version", "b"], {"title": "b"}, records)
    again = read_wf(write("wf", data).replace("\n", line_end), "t")
    assert (again.fields, again.wk_names, again.records) == (data.fields, data.wk_names, records)


def test_csv_defuses_formulas_and_spells_out_lists():
    data = Dataset(list("abcde"), records=[["=1+1", " @x", -5, ["p", "q"], {"fig": 2}]])
    assert list(csv.reader(io.StringIO(write("csv", data))))[1] == ["'=1+1", "' @x", "-5", "p; q", "fig: 2"]


class Fruit(Source):
    def fetch(self):
        self.data = FRUIT
        self.actions = {"html": [["f.html", {"filter_func": lambda row: row[2] > 5}]], "count": [["n.txt", "fruits"]]}

    def fmt_handler_count(self, file, noun):
        self.raw_savable(file, f"{len(self.data.records)} {noun}")


def test_a_source_runs_built_in_and_own_actions():
    source = Fruit(dir="out", mode="640", export="f.wf")
    assert not Path("out").exists()
    Path("out").mkdir()
    Path("out/n.txt").write_text("old")
    source.save()
    assert (Path("out/n.txt").read_text(), Path("out/On.txt").read_text()) == ("3 fruits", "old")
    assert "pear" not in Path("out/f.html").read_text()
    assert Path("out/f.wf").stat().st_mode & 0o777 == 0o640


def test_one_failing_action_does_not_stop_the_others():
    with pytest.raises(HarvestError, match="ns_site_title"):
        Fruit(dir=".", ns_export="f.rdf").save()
    assert Path("n.txt").exists()


def test_a_source_without_data_saves_its_own_files_from_the_command_line():
    Path("old.py").write_text(
        "import harvest\nclass Old(harvest.Source):\n def fetch(self): self.raw_savable('o', 'mine')"
    )
    harvest("source", "old.py:Old", "--dir", "out")
    assert Path("out/o").read_text() == "mine"


def test_sitenews():
    Path("news").write_text(NEWS)
    news = SiteNews(dir=".", input="news", short="short", long="long", today=date(2026, 3, 10))
    news.save()
    assert [(each["title"], each["priority"], each["url"]) for each in news.data] == [
        ("A small thing", "2.225", "http://h.test/news#20260301-000"),
        ("Big", "1.45", "http://h.test/news#20260220-000"),
    ]
    assert re.findall("big|small|Over", Path("short").read_text()) == ["big", "small"]
    assert re.findall("big|small|Over", Path("long").read_text()) == ["small", "big", "Over"]


def test_sitenews_from_the_command_line():
    Path("news").write_text(NEWS)
    channel = "--ns_site_title", "T", "--ns_site_link", "http://h.test/", "--ns_site_desc", "D"
    harvest("source", "sitenews", "--dir", ".", "--input", "news", "--ns_export", "n.rdf", *channel)
    assert len(feedparser.parse("n.rdf").entries) == 2


def test_the_options_for_order_font_and_picture():
    data = Dataset(["title", "url"], records=[[name, f"http://h.test/{name}"] for name in ("Fig", "Quince")])
    html = write("html", data, sort_func=lambda one, other: len(other[0]) - len(one[0]), font_face="serif")
    assert html.index("Quince") < html.index("Fig") and 'face="serif"' in html
    rss = write("rss", data, title="Fruit", link="http://h.test/", image_url="http://h.test/a.png", image_title="Logo")
    image = feedparser.parse(rss).feed.image
    assert (image.href, image.title) == ("http://h.test/a.png", "Logo")
