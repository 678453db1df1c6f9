"""The feed formats against their specifications, and the sitemap and md formats."""

import io
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import feedparser
import pytest
from hypothesis import given
from hypothesis import strategies as st
from loopback import page
from programs import crawl

import harvest
from harvest.errors import HarvestError
from harvest.exporters.streams import SitemapExporter
from harvest.formats import sitemap
from harvest.formats.selection import is_wanted
from harvest.formats.sitemap import Sitemap, SitemapFile
from harvest.formats.spooling import Table
from harvest.formats.wf import read_wf
from harvest.items import Hit, Resource

ATOM = "{http://www.w3.org/2005/Atom}"
SITEMAP = "{http://www.sitemaps.org/schemas/sitemap/0.9}"
SELF = "https://h.test/feeds/f"
EPISODE = {
    "url": "https://h.test/1",
    "title": "Figs & <plums>",
    "date": "2026-01-02T03:04:05+00:00",
    "summary": "A <short> one",
    "author": "Ann",
    "category": "fruit",
    "id": "tag:h.test,2026:1",
    "content": '<p>The <a href="/more">whole</a> story</p>',
    "categories": ["fruit", "trees; old"],
    "authors": ["Ann", "Bo"],
    "enclosures": [
        {"url": "https://h.test/1.mp3?a=1&b=2", "type": "audio/mpeg", "length": 1234},
        {"url": "https://h.test/1.pdf", "type": None, "length": None},
        {"url": "javascript:f()", "type": "audio/mpeg", "length": 1},
    ],
    "updated": "2026-02-03T00:00:00+00:00",
    "image": "https://h.test/1.png",
    "source": "orchard",
}
CONTENT = '<p>The <a href="https://h.test/more">whole</a> story</p>'


def episode():
    return Hit(EPISODE)


def crawled(path, attributes=(), **values):
    record = Resource.blank(f"https://h.test{path}", 0, **{"kind": "page", "title": path} | values)
    vars(record).update(attributes)
    return record


def written(name, items, **options):
    table, file = Table(name, options), io.BytesIO()
    for item in items:
        if is_wanted(item, options.get("only"), name):
            table.add(item)
    table.write(file, {"title": "Orchard", "link": "https://h.test/"})
    return file.getvalue()


def parsed(name, items, **options):
    feed = feedparser.parse(written(name, items, **options))
    assert not feed.bozo
    return feed


@pytest.mark.parametrize("name", ["rss", "atom"])
def test_feedparser_reads_back_all_that_an_entry_has(name):
    feed = parsed(name, [episode()], self=SELF)
    (entry,) = feed.entries
    assert [link.href for link in feed.feed.links if link.rel == "self"] == [SELF]
    assert (entry.id, entry.link, entry.summary) == (EPISODE["id"], EPISODE["url"], "A &lt;short&gt; one")
    assert entry.content[0].value == CONTENT
    assert (entry.published_parsed[:6], entry.updated_parsed[:3]) == ((2026, 1, 2, 3, 4, 5), (2026, 2, 3))
    assert [each.name for each in entry.authors] == EPISODE["authors"]
    assert [each.term for each in entry.tags] == EPISODE["categories"]
    assert [(each.href, each.type, int(each.get("length", 0))) for each in entry.enclosures] == [
        ("https://h.test/1.mp3?a=1&b=2", "audio/mpeg", 1234),
        ("https://h.test/1.pdf", "application/pdf", 0),
    ]
    assert entry.media_thumbnail == [{"url": EPISODE["image"]}]


@pytest.mark.parametrize("name", ["rss", "atom", "jsonfeed"])
def test_a_podcast_survives_the_feed_spider(name):
    Path("in").write_bytes(written(name, [episode()]))
    crawl("feed", "-O", "out.json:jsonfeed", url="in")
    (before,), (after,) = (
        json.loads(each)["items"] for each in (written("jsonfeed", [episode()]), Path("out.json").read_bytes())
    )
    assert after | {"_harvest": {"source": "orchard"}} == before


def test_jsonfeed():
    assert json.loads(written("jsonfeed", [episode()], self=SELF)) == {
        "version": "https://jsonfeed.org/version/1.1",
        "title": "Orchard",
        "home_page_url": "https://h.test/",
        "feed_url": SELF,
        "items": [
            {
                **{name: EPISODE[name] for name in ("id", "url", "title", "summary", "image")},
                "content_html": CONTENT,
                "date_published": EPISODE["date"],
                "date_modified": EPISODE["updated"],
                "authors": [{"name": "Ann"}, {"name": "Bo"}],
                "tags": EPISODE["categories"],
                "attachments": [
                    {"url": "https://h.test/1.mp3?a=1&b=2", "mime_type": "audio/mpeg", "size_in_bytes": 1234},
                    {"url": "https://h.test/1.pdf", "mime_type": "application/pdf"},
                ],
                "_harvest": {"source": "orchard"},
            }
        ],
    }


TEXT = st.text(st.characters(exclude_categories=()) | st.sampled_from("<>&\"']\n"), max_size=8)
VALUES = st.none() | TEXT | st.lists(TEXT, max_size=2) | st.sampled_from(list(EPISODE.values()))
HITS = st.lists(
    st.fixed_dictionaries({"title": VALUES}, optional=dict.fromkeys(EPISODE.keys() - {"title"}, VALUES)).map(Hit),
    max_size=2,
)


@given(HITS)
def test_any_hits_give_what_each_specification_demands(hits):
    atom = ElementTree.fromstring(written("atom", hits))
    for each in (atom, *atom.findall(f"{ATOM}entry")):
        assert [len(each.findall(ATOM + name)) for name in ("id", "title", "updated")] == [1, 1, 1]
        assert re.match(r"\w+:\S+$", each.findtext(f"{ATOM}id"))
        assert each.find(f"{ATOM}content") is not None or any(not link.get("rel") for link in each.iter(f"{ATOM}link"))
    for item in ElementTree.fromstring(written("rss", hits)).iter("item"):
        assert item.find("title") is not None or item.find("description") is not None
        assert all(each.attrib.keys() == {"url", "length", "type"} for each in item.iter("enclosure"))
    items = json.loads(written("jsonfeed", hits))["items"]
    assert len(items) == len(hits)
    assert all(each["id"] and each.keys() & {"content_html", "content_text"} for each in items)


@pytest.mark.parametrize(
    ("item", "in_rss", "in_atom"),
    [
        (Hit(url="https://h.test/1", title="a"), "https://h.test/1", "https://h.test/1"),
        (
            Hit(url="https://h.test/1?p=2", title="a", id="7", content="c"),
            "7",
            "urn:uuid:a52ce044-a879-5aa1-81ba-5df7d9c9748a",
        ),
        (Hit(title="a", summary="b", content="c"), *["urn:uuid:bfcb0401-36fd-5888-95a5-24900c107cfb"] * 2),
        (crawled("/1", changed_at="2026-01-02", diff={"added": ["x"]}), *["https://h.test/1#2026-01-02"] * 2),
    ],
)
def test_ids_are_those_of_the_first_release(item, in_rss, in_atom):
    assert [parsed(name, [item]).entries[0].id for name in ("rss", "atom")] == [in_rss, in_atom]


def test_content_is_cleaned_html_and_an_image_is_a_url():
    hit = Hit(
        url="https://h.test/1", title="a", content="<b onclick=x>1</b><script>2</script>", image="none", source="<i>"
    )
    (entry,) = parsed("atom", [hit]).entries
    assert (entry.content[0].value, "media_thumbnail" in entry) == ("<b>1</b>", False)


def test_links_in_raw_are_absolute():
    hit = Hit(url="https://h.test/a/1", title="a", raw='<a href="/more">m</a><img src="fig.png">')
    rss = written("rss", [hit], wk_names={"summary": "raw"}).decode()
    assert re.findall('(?:href|src)="(.*?)"', rss) == ["https://h.test/more", "https://h.test/a/fig.png"]


@pytest.mark.parametrize("name", ["html", "rdf", "rss", "atom", "jsonfeed", "md"])
@pytest.mark.parametrize("only", [None, "all", "new"])
def test_a_duplicate_stays_out(name, only):
    pages = [crawled("/first", change="new"), crawled("/copy", change="new", duplicate_of="https://h.test/first")]
    assert set(re.findall(b"/first|/copy", written(name, pages, only=only))) == {b"/first"}
    assert b"/copy" in written("csv", pages, only=only)


def test_the_change_feed_shows_the_words_and_tells_once_of_a_stale_page():
    known = {"changed_at": "2026-01-01T00:00:00+00:00"}
    since = {"is_newly_stale": True, "stale_since": "2026-03-01T00:00:00+00:00"}
    pages = [
        crawled("/edited", change="changed", diff={"added": ["<red> figs"], "removed": ["plums"]}, **known),
        crawled("/down", since, change="stale", error="HTTP 500", **known),
        crawled("/still-down", change="stale", **known),
    ]
    edited, down = parsed("atom", pages, only="changes").entries
    assert edited.summary == "<p><del>plums</del></p><p><ins>&lt;red&gt; figs</ins></p>"
    assert ("HTTP 500" in down.summary, down.updated) == (True, since["stale_since"])
    assert parsed("atom", pages).entries[1].id == f"https://h.test/down#{known['changed_at']}" != down.id


def test_md_has_each_page_under_its_title_and_url():
    pages = [crawled(f"/{each}", title=f"*{each}", markdown=f"# \\*{each}\n\nOwn {each}\n\nMenu") for each in range(5)]
    text = written("md", [*pages, crawled("/gone", kind="error")]).decode()
    assert text == "\n---\n\n".join(f"# \\*{each}\n\n<https://h.test/{each}>\n\nOwn {each}\n" for each in range(5))


def test_md_of_hits_has_their_content():
    assert written("md", [episode()]).decode().endswith("\n\nThe [whole](https://h.test/more) story\n")


def test_md_of_another_projects_items():
    items = [{"title": "A", "html": "<nav>Menu</nav><h1>A</h1><p>Figs"}, {"title": "B", "text": "*Plums*"}]
    assert written("md", items).decode() == "# A\n\nFigs\n\n---\n\n# B\n\n\\*Plums\\*\n"


def locations(xml):
    return {each.findtext(f"{SITEMAP}loc"): each.findtext(f"{SITEMAP}lastmod") for each in ElementTree.fromstring(xml)}


def test_a_sitemap_lists_the_canonical_indexable_pages_with_a_true_lastmod(caplog):
    exporter = SitemapExporter(file := io.BytesIO(), link="https://h.test/")
    for record in [
        crawled("/?a=1&b=2", {"last_modified": "2026-01-02T03:04:05+00:00"}),
        crawled("/undated", changed_at="2026-05-05T00:00:00+00:00", canonical="file:///undated"),
        crawled("/staged", canonical="https://production.test/staged"),
        crawled("/print", canonical="https://h.test/staged"),
        crawled("/syndicated", canonical="https://other.test/original"),
        crawled("/copy", duplicate_of="https://h.test/staged"),
        crawled("/start", canonical="https://h.test/unlinked"),
        crawled("/private", noindex=True),
        crawled("/gone", kind="error"),
        crawled(".elsewhere/"),
    ]:
        exporter.export_item(record)
    exporter.finish_exporting()
    assert locations(file.getvalue()) == {
        "https://h.test/?a=1&b=2": "2026-01-02T03:04:05+00:00",
        "https://h.test/staged": None,
        "https://h.test/undated": None,
    }
    assert "lacks 1 canonical URLs, such as https://h.test/unlinked" in caplog.text


def test_a_sitemap_leaves_out_what_the_audit_would_find_in_it(serve):
    hidden = {"/meta": page(text="Figs", head="<meta name=googlebot content=noindex>")}
    hidden["/header"] = 200, {"X-Robots-Tag": "googlebot: noindex"}, page(text="Plums")
    site = serve({"/": page(*hidden, "/bing"), "/bing": page(head="<meta name=bingbot content=noindex>")} | hidden)
    crawl("site", "-O", "map.xml:sitemap", host=site.url, state="state")
    harvest.export("state", "again.xml:sitemap")
    for name in ("map.xml", "again.xml"):
        assert list(locations(Path(name).read_text())) == [f"{site.url}/", f"{site.url}/bing"]


def publish_sitemap(count, self_link="", *, fails=False):
    pages = Sitemap(self_link=self_link)
    for number in range(count):
        pages.add({"url": f"https://h.test/docs/{number}"})
    with SitemapFile("map.xml") as staged:
        pages.write(staged.file, staged.open_part)
        staged.prepare()
        if not fails:
            staged.publish()
    return {each.name: each.read_bytes() for each in Path().iterdir()}


def test_a_sitemap_is_split_past_50000():
    files = publish_sitemap(50_001)
    assert ElementTree.fromstring(files["map.xml"]).tag == f"{SITEMAP}sitemapindex"
    assert list(locations(files["map.xml"])) == [f"https://h.test/docs/map-{number}.xml" for number in (1, 2)]
    assert [len(locations(files[f"map-{number}.xml"])) for number in (1, 2)] == [50_000, 1]


def test_the_parts_of_a_sitemap_are_replaced_together_and_only_its_own_are_removed(monkeypatch):
    monkeypatch.setattr(sitemap, "MAX_URLS", 2)
    Path("map-9.xml").write_text("the user's")
    before = publish_sitemap(5, "https://cdn.test/s/map.xml")
    assert "https://cdn.test/s/map-3.xml" in locations(before["map.xml"])
    assert publish_sitemap(8, fails=True) == before
    assert publish_sitemap(2).keys() == {"map.xml", "map-9.xml"}


@given(
    st.lists(
        st.sampled_from(
            [
                "a",
                ":",
                " ",
                "\\",
                "\n",
                "\r",
                "#",
                "    ",
                "Version",
                "\0",
                "é",
                "# well-known names are ",
                "title=",
                "a: b\n",
            ]
        )
    )
)
def test_the_wf_reader_takes_any_text(pieces):
    records = list(read_wf("[WebFetch export]\n" + "".join(pieces), "f.wf"))
    assert all(value is None or value == value.strip() for record in records for value in record.values())
    with pytest.raises(HarvestError, match="starts with"):
        read_wf("".join(pieces), "f.wf")
