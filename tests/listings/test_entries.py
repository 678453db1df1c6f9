"""Reading feeds: all that an entry has, under the id that it always had."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from programs import crawl, read_jsonl

from harvest import HarvestError
from harvest.listings.dates import DateReader
from harvest.listings.feeds import read_feed

URL = "http://h.test/feeds/all"
NAMESPACES = (
    'xmlns:content="http://purl.org/rss/1.0/modules/content/" xmlns:dc="http://purl.org/dc/elements/1.1/" '
    'xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd" xmlns:media="http://search.yahoo.com/mrss/"'
)
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="de"><id>urn:feed</id><title>Obst</title>{link}
<author><name>Ann</name></author>
<entry><id>urn:1</id><title>Feigen</title><summary>Kurz</summary>
<link href="/en/1" hreflang="en"/><link href="/de/1" hreflang="de"/><link href="/fr/1" hreflang="fr"/>
<link rel="enclosure" href="/1.ogg" type="audio/ogg" length="12"/><category term="a, b"/><category term="c"/>
<published>2026-01-01T10:00:00+01:00</published><updated>2026-02-01T10:00:00Z</updated>
<content type="html">&lt;p&gt;&lt;img src="f.png"&gt;&lt;script&gt;x()&lt;/script&gt;Lang&lt;/p&gt;</content></entry>
<entry><id>urn:2</id><title>Zwei</title><author><name>Bo</name></author><author><name>Cy</name></author>
<content>1 &lt; 2</content></entry></feed>"""


def rss(*items, encoding="utf-8", label=None):
    body = "".join(f"<item>{item}</item>" for item in items)
    head = f'<?xml version="1.0" encoding="{label or encoding}"?><rss version="2.0" {NAMESPACES}>'
    return f"{head}<channel>{body}</channel></rss>".encode(encoding)


def hits(body, name=URL, content_type=None):
    return read_feed(body, name, content_type, {}, DateReader()).hits


def json_feed(*items, **channel):
    return json.dumps({"version": "https://jsonfeed.org/version/1.1", **channel, "items": items}).encode()


@pytest.mark.parametrize(("link", "expected"), [('<link href="../"/>', "http://h.test/"), ("", None)])
def test_atom(link, expected):
    feed = read_feed(ATOM.format(link=link).encode(), URL, None, {}, DateReader())
    one, two = feed.hits
    assert feed.channel.get("link") == expected
    assert (one.url, one.summary, one.author, one.authors) == ("http://h.test/de/1", "Kurz", "Ann", ["Ann"])
    assert (one.date, one.updated) == ("2026-01-01T09:00:00+00:00", "2026-02-01T10:00:00+00:00")
    assert one.categories == ["a, b", "c"]
    assert one.enclosures == [{"url": "http://h.test/1.ogg", "type": "audio/ogg", "length": 12}]
    assert 'src="http://h.test/de/f.png"' in one.content
    assert 'src="http://h.test/de/f.png"' in one.raw
    assert "script" not in one.content
    assert (two.url, two.authors, two.content, two.updated) == (None, ["Bo", "Cy"], "<p>1 &lt; 2</p>", None)


def test_a_file_resolves_links_against_its_own_address():
    body = ATOM.format(link='<link rel="self" href="http://h.test/feeds/all"/>').encode()
    assert hits(body, "saved.atom")[0].url == "http://h.test/de/1"


def test_rss():
    teaser, episode, whole = hits(
        rss(
            "<title>One</title><description>Only a teaser</description>",
            '<title>Two</title><enclosure url="/2.mp3" length="" type=""/><itunes:image href="/2.png"/>'
            "<dc:creator>Ann</dc:creator><dc:creator>Bo</dc:creator><content:encoded>Notes</content:encoded>",
            '<title>Three</title><description><![CDATA[<a href="/x">R&D</a>]]></description>'
            '<media:thumbnail url="/3.png"/>',
        )
    )
    assert (teaser.content, teaser.enclosures, teaser.authors, teaser.image) == (None, [], [], None)
    assert episode.enclosures == [{"url": "http://h.test/2.mp3", "type": "audio/mpeg", "length": None}]
    assert (episode.authors, episode.image) == (["Ann", "Bo"], "http://h.test/2.png")
    assert (whole.summary, whole.image) == ("R&D", "http://h.test/3.png")
    assert 'href="http://h.test/x"' in whole.content


@pytest.mark.parametrize(
    "text",
    [
        *(f"Tue, 14 Jul 2026 {time}" for time in ("09:00:00 CEST", "09:00:00 +02:00", "03:00 EDT", "07:00:00 GMT")),
        *("Tue Jul 14 09:00:00 +0200 2026", "2026-07-14T09:00:00+02:00", "July 14, 2026 7:00 am"),
    ],
)
def test_dates(text):
    assert hits(rss(f"<title>x</title><pubDate>{text}</pubDate>"))[0].date == "2026-07-14T07:00:00+00:00"


@pytest.mark.parametrize(
    ("body", "title"),
    [
        (rss("<title>Груши</title>", encoding="cp1251", label="cp-1251"), "Груши"),
        (rss("<title>Чай</title>", encoding="utf-16"), "Чай"),
        (rss("<title>R&D &amp; Q&A & more</title>"), "R&D & Q&A & more"),
    ],
)
def test_a_faulty_entry_is_mended(body, title):
    assert [hit.title for hit in hits(body)] == [title]


@pytest.mark.parametrize(
    ("language", "text", "date"),
    [
        ("en", "Tue, 14 Jul 2026 4:30 PM EDT", "2026-07-14T20:30:00+00:00"),
        ("en", "Tue, 14 Jul 2026 12:15 AM GMT", "2026-07-14T00:15:00+00:00"),
        ("de", "Di, 13 Okt 2026 09:00:00 +0200", "2026-10-13T07:00:00+00:00"),
        ("es", "mar, 14 jul 2026 09:00:00 +0200", "2026-07-14T07:00:00+00:00"),
        ("de", "04.09.2026", "2026-09-04T00:00:00+00:00"),
        ("en", "04/09/2026", None),
        ("en", "September 4, 2026", "2026-09-04T00:00:00+00:00"),
        ("en", "04 Sep 2026", "2026-09-04T00:00:00+00:00"),
        ("en", "February 30, 2026", None),
    ],
)
def test_a_date_is_right_or_absent(language, text, date):
    item = f"<language>{language}</language><item><title>x</title><pubDate>{text}</pubDate></item>"
    assert hits(f"<rss version='2.0'><channel>{item}</channel></rss>".encode())[0].date == date


@pytest.mark.parametrize("late", ['data-src="/a.jpg"', 'data-srcset="/small.jpg 1x, /a.jpg 2x"'])
def test_a_picture_that_loads_late(late):
    (hit,) = hits(rss(f'<description><![CDATA[Figs<img src="blank.gif" {late}><script>x()</script>]]></description>'))
    assert hit.content == 'Figs<img src="http://h.test/a.jpg">'
    assert "script" not in hit.raw


@pytest.mark.parametrize("order", [1, -1])
def test_a_medias_description_is_a_caption(order):
    caption = '<media:content url="/a.png"><media:description>A Vec&lt;Pear&gt;</media:description></media:content>'
    marked_up = '<media:description type="html">&lt;b&gt;Figs&lt;/b&gt;</media:description>'
    both = "".join(["<description>On &lt;b&gt;pears&lt;/b&gt;</description>", caption][::order])
    described, video, other, plain = hits(rss(both, f"<title>x</title>{caption}", marked_up, "<title>y</title>"))
    assert (described.summary, described.content, described.caption) == ("On pears", "On <b>pears</b>", "A Vec<Pear>")
    assert (video.summary, other.summary, plain.caption) == ("A Vec<Pear>", "Figs", None)


def test_a_republished_podcast_keeps_its_tags():
    show = (
        '<itunes:author>Ann &amp; Bo</itunes:author><itunes:image href="http://h.test/a.png"/>'
        '<itunes:category text="Arts"><itunes:category text="Food"/></itunes:category><itunes:category text="News"/>'
        "<itunes:owner><itunes:name>Ann</itunes:name><itunes:email>a@h.test</itunes:email></itunes:owner>"
        "<itunes:explicit>false</itunes:explicit>"
    )
    episode = "<itunes:duration>1:02:03</itunes:duration><itunes:episodeType>full</itunes:episodeType>"
    moved = "<itunes:new-feed-url>http://h.test/new</itunes:new-feed-url>"
    Path("in.rss").write_bytes(
        rss(f"<title>One</title>{episode}").replace(b"<channel>", f"<channel>{show}{moved}".encode())
    )
    crawl("feed", "-O", "out.rss", "-O", "out.jsonl", url="in.rss")
    written = ElementTree.parse("out.rss")
    for path, tags in (("channel", show), ("channel/item", episode)):
        expected = ElementTree.fromstring(f"<x {NAMESPACES}>{tags}</x>")
        assert shape(each for each in written.find(path) if "itunes" in each.tag) == shape(expected)
    assert read_jsonl("out.jsonl")[0]["itunes"] == {"duration": "1:02:03", "episodeType": "full"}


def shape(elements):
    return [(each.tag, each.attrib, (each.text or "").strip(), shape(each)) for each in elements]


def test_json_feed():
    item = {
        "id": 7,
        "url": "/1",
        "title": "a <b>",
        "content_html": '<p onclick="x()">Long <a href="more">on</a>',
        "tags": ["a", "b"],
        "image": "/1.png",
        "date_published": "2026-01-01T10:00:00.5+01:00",
        "attachments": [{"url": "/1.m4a", "mime_type": "audio/x-m4a", "size_in_bytes": 5}],
    }
    short = {"id": "http://h.test/2", "content_text": "1 < 2\n\nSo", "author": {"name": "Bo"}}
    feed = read_feed(
        json_feed(item, short, title="Figs", authors=[{"name": "Ann"}]), URL, "application/json", {}, DateReader()
    )
    one, two = feed.hits
    assert feed.channel == {"title": "Figs"}
    assert (one.id, one.url, one.title, one.summary) == ("7", "http://h.test/1", "a <b>", "Long on")
    assert (one.date, one.authors, one.categories) == ("2026-01-01T09:00:00+00:00", ["Ann"], ["a", "b"])
    assert one.content == '<p>Long <a href="http://h.test/more">on</a></p>'
    assert one.enclosures == [{"url": "http://h.test/1.m4a", "type": "audio/x-m4a", "length": 5}]
    assert (two.url, two.author, two.content) == ("http://h.test/2", "Bo", "<p>1 &lt; 2</p><p>So</p>")
    assert list(one) == list(hits(rss("<title>x</title>"))[0])


@pytest.mark.parametrize(
    ("body", "message"), [(json_feed({"id": "1"})[:-3], "not whole JSON"), (b'{"error": "down"}', "not a JSON Feed")]
)
def test_other_json_is_refused(body, message):
    with pytest.raises(HarvestError, match=message):
        hits(body)


KEYS = st.sampled_from(
    ["id", "url", "title", "name", "tags", "authors", "attachments", "content_html", "date_modified"]
)
ANY_JSON = st.recursive(
    st.none() | st.integers() | st.text("a/:<&1 \ud800", max_size=6),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@given(st.dictionaries(KEYS, ANY_JSON))
def test_an_item_with_values_of_any_type_is_read(item):
    (hit,) = hits(json_feed(item))
    assert hit.id
    assert json.dumps(hit, ensure_ascii=False).encode()
