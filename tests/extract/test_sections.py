"""Where a page is cut into sections, and what they are called."""

import json
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harvest.extract.document import Document
from harvest.extract.head import parse_text
from harvest.extract.html import parse_html


def sections(html):
    document = parse_html(html, "http://h.test/")
    assert document.body.split() == parse_text(html).body.split()
    return document.sections


@pytest.mark.parametrize(
    ("html", "heading"),
    [
        ("<h2>Figs<a href=#f>¶</a></h2>", "Figs"),
        ("<h2>Figs<a href=#f>#</a></h2>", "Figs"),
        ("<h2><a href=#f>#</a> Figs</h2>", "Figs"),
        ("<h2>C#</h2>", "C#"),
        ("<h2>Figs<span class=mw-editsection>[<a href=e>edit</a>]</span></h2>", "Figs"),
        ("<h2><ruby>果<rp>(</rp><rt>か</rt><rp>)</rp>樹<rt>じゅ</rt></ruby>園</h2>", "果樹園"),
    ],
)
def test_a_heading_is_its_own_words(html, heading):
    assert [each.heading for each in sections(f"{html}<p>Text")] == [heading]


@pytest.mark.parametrize(
    ("html", "anchor"),
    [
        ("<div id=a><span id=b></span><h2>Figs</h2></div>", "a"),
        ("<p>Before</p><a name=a></a><br><h2>Figs</h2>", "a"),
        ("<div id=a><p>Before</p><br><div><h2>Figs</h2></div></div>", ""),
        ("<main id=content><h2>Figs</h2></main>", ""),
        ("<div><h2><a id=a />Apples</h2></div><p>Text</p><div>\n<h2><a id=b />Figs</h2></div>", "b"),
        ("<h2 id=a>Apples</h2><p>Text</p><h2 id=a>Figs</h2>", ""),
    ],
)
def test_an_anchor_leads_to_the_heading_itself(html, anchor):
    assert sections(html)[-1].anchor == anchor


PIECES = [
    "<dl>",
    "</dl>",
    "<dt>",
    "<dd>",
    "<table><tr><td>",
    "<td>",
    "</table>",
    "<h2>",
    "</h2>",
    "<p>",
    "<rt>",
    "</rt>",
]
PIECES += ["<b data-pagefind-ignore>", "</b>", "<div data-pagefind-body>", "</div>", "fig", "t1", " ", "\n"]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_cuts_change_no_text(html):
    document = parse_html(html, "http://h.test/")
    with patch("harvest.extract.sections._mark_cuts", return_value=[]):
        uncut = parse_html(html, "http://h.test/")
    assert (document.body, [each[:5] for each in document.sections]) == (
        uncut.body,
        [each[:5] for each in uncut.sections],
    )
    assert Document.from_json(json.loads(json.dumps(document.as_json()))) == document


def test_a_table_of_contents_is_no_main_content():
    found = sections("<h1>Figs</h1><div class=toc><a href=#a>Sorts</a></div><p>Sweet")
    assert [(each.text, each.is_main) for each in found] == [("Figs", True), ("Sorts", False), ("Sweet", True)]
