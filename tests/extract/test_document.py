"""From bytes to a Document."""

import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harvest import HarvestError
from harvest.extract.document import ASSET, LINK, MEDIA, META, Document
from harvest.extract.head import parse_text
from harvest.extract.reading import Extras, read
from harvest.extract.urls import join

SITE = "http://h.test"


def parse(html, url=f"{SITE}/", extras=None, **headers):
    return read(html.encode(), url, {"content-type": "text/html; charset=utf-8"} | headers, extras)


def paths(document, kind):
    return [link.url.removeprefix(SITE) for link in document.links if link.kind == kind]


def test_the_first_meta_wins_in_any_letter_case():
    page = parse("<META NAME='Description' content='a > b'><meta name=description content=c><title> T\n1 </title>")
    assert (page.description, page.title) == ("a > b", "T 1")


def test_a_link_knows_how_it_was_written():
    page = parse('<p>\n<a href="../x#Top" rel="NoFollow">The <b>plum</b></a>' * 2, f"{SITE}/a/b")
    assert page.links == [(f"{SITE}/x", "Top", "../x#Top", "The plum", "a", "nofollow", LINK, 2, 2, "")]


def test_hints_are_read_on_request():
    (link,) = parse('<a href=x data-method=delete class="red"><img alt=Bin>', extras=Extras(hints=True)).links
    assert (link.text, link.hints) == ("Bin", "data-method=delete\nclass=red")


@pytest.mark.parametrize("padding", ["", f"<style>{' ' * 6000}</style>"])
def test_links_resolve_against_a_base_wherever_it_stands(padding):
    html = '<base href="/b/"><a href="x#1"></a><img src="i.png"><a href="file:///etc/hosts">'
    page = parse(padding + html, f"{SITE}/a/page")
    assert (paths(page, LINK), paths(page, MEDIA)) == (["/b/x"], ["/b/i.png"])


def test_every_kind_of_reference_is_found():
    page = parse("""<link rel=stylesheet href=s><link rel="shortcut icon" href=i><link rel=preconnect href=no>
        <link rel=canonical href=c><link rel=alternate hreflang=de href=de><meta property=og:image content=og>
        <style>@import "m"; /* url(no) */ p { background: url( 'u' ); content: "url(no)" }</style>
        <script src=j></script><img src=1 srcset="2 1x, 3,a 2x"><picture><source srcset=4></picture>
        <p style="background:URL(b)">
        <video src=5 poster=6><source src=7></video><audio src=8></audio><img src="data:image/gif,x">
        <img src=9 data-src=10.png data-srcset="11.png 2x" data-lazy=true data-original="a_{width}.jpg">
        <iframe src=f></iframe><svg><a xlink:href=g></a></svg><template><a href=no></a></template>""")
    assert paths(page, MEDIA) == ["/1", "/2", "/3,a", "/4", "/5", "/6", "/7", "/8", "/9", "/10.png", "/11.png"]
    assert paths(page, ASSET) == ["/s", "/i", "/m", "/u", "/j", "/b"]
    assert (paths(page, META), paths(page, LINK)) == (["/c", "/de", "/og"], ["/g", "/f"])
    assert page.canonical == f"{SITE}/c"


@pytest.mark.parametrize(
    ("content", "target"), [("0 url=/x", "/x"), ("0;url=/it's.html", "/it's.html"), ("5, URL = '/x' y", "/x")]
)
def test_a_refresh_is_a_link(content, target):
    assert paths(parse(f'<meta http-equiv=Refresh content="{content}">'), LINK) == [target]
    assert paths(parse("", refresh=content), LINK) == [target]


@pytest.mark.parametrize(
    ("base", "reference", "url"),
    [
        ("/w/https://e.org/a/", "b.html", "/w/https://e.org/a/b.html"),
        ("/a/b?q", "", "/a/b?q"),
        ("/a/b?q", "?r#é", "/a/b?r#é"),
        ("/a/b", "..\\c\n/%2e/d", "/c/d"),
        ("/a/b", "http:c", "/a/c"),
    ],
)
def test_references_resolve_as_in_a_browser(base, reference, url):
    assert join(SITE + base, reference) == SITE + url


def test_sections():
    page = parse("""<nav><h2>Menu</h2>Home</nav><main>Lead<section id=a><h1>Figs<a href=#a>¶</a></h1><p>Sweet</p>
        <dl><dt id=f>fig()</dt><dd>Picks one</dd></dl></section><h2><a name=b></a>Plums</h2>Sour</main>Legal""")
    assert [(*each[:3], " ".join(each.text.split()), each.is_main) for each in page.sections] == [
        ("Menu", "", 2, "Menu Home", False),
        ("", "", 0, "Lead", True),
        ("Figs", "a", 1, "Figs¶ Sweet", True),
        ("fig()", "f", 7, "fig() Picks one", True),
        ("Plums", "b", 2, "Plums Sour", True),
        ("", "", 0, "Legal", False),
    ]
    assert page.anchors == ["a", "f", "b"]


def test_a_page_of_unclosed_tags_or_of_many_attributes_is_read_whole():
    assert parse("".join(f"<p><font color={n}>x</p>" for n in range(4000))).body.count("x") == 4000
    assert parse(f"<p {' '.join(f'a{n}=1' for n in range(80_000))}>x").body == "x"
    assert parse("<div>x" * 100_000).body.count("x") == 100_000


def test_too_many_links_are_refused():
    with pytest.raises(HarvestError, match="more than 100,000 different links"):
        parse("".join(f"<a href={n}>" for n in range(100_001)))


PIECES = [
    "<h1>",
    "</h1>",
    "<nav>",
    "</nav>",
    "<main>",
    "</main>",
    "<b>",
    "</b>",
    "<p>",
    "<table>",
    "<td>",
    "<svg>",
    "<!--c-->",
    "<select>",
    "é",
    "x",
    "&#0;",
    "\x00",
]


@given(st.lists(st.sampled_from([*PIECES, "<a href=x id=y>", "<dt id=z>", " "]), max_size=25).map("".join))
def test_any_page_is_plain_data_whose_sections_hold_its_words(html):
    page = parse(html)
    assert page.body.split() == parse_text(html).body.split()
    assert " ".join(each.text for each in page.sections).split() == page.body.split()
    assert Document.from_json(json.loads(json.dumps(page.as_json()))) == page == pickle.loads(pickle.dumps(page))
