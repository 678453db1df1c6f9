"""The INI format, its messages, and harvest validate."""

from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from programs import ROOT, harvest

from harvest import HarvestError, Search
from harvest.config.files import load_config
from harvest.config.ini import parse_ini
from harvest.listings.dates import DateReader
from harvest.listings.extractor import Extractor
from harvest.listings.options import SearchOptions
from harvest.listings.page import ResultPage

GOOD = r"""[options]
search_url = http://h.test/
[hit]
rows = url title
rows_pat = <<EOT
<a href=(\w+)>
(.*)</a>
EOT
"""


def values(text):
    return {
        title: {key: each.value for key, each in section.items()} for title, section in parse_ini(text, "t").items()
    }


def extract(config, html):
    return Extractor(load_config(config), SearchOptions()).extract(ResultPage("http://h.test/", html))


def test_a_date_is_read_in_the_pages_language():
    Path("c.ini").write_text("[hit]\nrow_css = li\ntitle_css = b\ndate_css = i\n")
    assert extract("c.ini", "<html lang=es-MX><li><b>Higos</b><i>8 de marzo de 2016</i>").hits[0].date == "2016-03-08"


def dates(language, *cells, **options):
    Path("c.ini").write_text("[hit]\nrow_css = li\ntitle_css = b\ndate_css = i\n")
    rows = "".join(f"<li><b>{number}</b><i>{cell}</i>" for number, cell in enumerate(cells))
    page = ResultPage("http://h.test/", f"<html lang='{language}'>{rows}")
    return [hit.date for hit in Extractor(load_config("c.ini"), SearchOptions(**options)).extract(page).hits]


@pytest.mark.parametrize(
    ("language", "cells", "first"),
    [
        ("de", ["04.09.2026"], "2026-09-04"),
        ("de", ["Fr, 04.09.2026, 13:41 Uhr"], "2026-09-04T13:41:00"),
        ("en-GB", ["04/09/26"], "2026-09-04"),
        ("en-US", ["04/09/2026 1:30 PM"], "2026-04-09T13:30:00"),
        ("en-US", ["04/09/2026", "24/09/2026"], "2026-09-04"),
        ("", ["04/09/2026", "09/24/2026"], "2026-04-09"),
        ("", ["04/09/2026", "09/24/2026", "24/09/2026"], None),
        ("ja", ["26/09/04"], "2026-09-04"),
        ("en", ["<time datetime=2024-03-04>4 March</time>"], "2024-03-04"),
        ("en", ["July 14, 2026 3:00 PM ET"], "2026-07-14T19:00:00+00:00"),
        ("en", ["July 14, 2026 15:00 IST"], None),
    ],
)
def test_a_date_is_right_or_absent(language, cells, first):
    assert dates(language, *cells)[0] == first


def test_an_ambiguous_date_names_the_option(caplog):
    assert dates("en", "04/09/2026", "05/09/2026") == [None, None]
    assert [("search_day_first" in message) for message in caplog.messages] == [True]


def test_a_weekday_is_no_month():
    assert dates("es", "mar 14/07")[0].endswith("-07-14")


def test_search_timezone_holds_for_times_that_name_no_zone():
    cells = "2026-07-14 09:00", "14 Jan 2026 09:00", "2026-07-14", "2026-07-14T09:00:00Z", "14 Jul 2026 09:00 IST"
    assert dates("en", *cells, search_timezone=ZoneInfo("Europe/Dublin")) == [
        *("2026-07-14T09:00:00+01:00", "2026-01-14T09:00:00+00:00", "2026-07-14"),
        *("2026-07-14T09:00:00+00:00", "2026-07-14T08:00:00+00:00"),
    ]


@pytest.mark.parametrize(("text", "count"), [("1’234", 1234), ("1,23,456 hits", 123456), ("1-10 of 1.234", 1234)])
def test_a_count_in_groups(text, count):
    Path("c.ini").write_text("[search]\ncount_css = p\n[hit]\nrow_css = li\ntitle_css = b\n")
    assert extract("c.ini", f"<p>{text}</p>").count == count


def test_rows_that_lack_their_end_tag_keep_their_own_values():
    Path("c.ini").write_text("[hit]\nrow_css = div.row\ntitle_css = b\nprice_css = i\n")
    html = "".join(f"<div class=row><b>{number}</b>{'<i>5</i>' * (number % 2)}" for number in range(1000))
    assert [(hit.title, hit.price) for hit in extract("c.ini", html).hits] == [
        (str(number), "5" if number % 2 else None) for number in range(1000)
    ]
    with pytest.raises(HarvestError, match="over 2,000 tags within each other"):
        extract("c.ini", html * 3)


def test_the_dialect(caplog):
    text = "; note\n[ One ]\n  # note\na b = 50% = half # kept\nk=1\n[two]\nd= <<END\n  [x]\n\n#y\nEND\n[one]\nk=2"
    assert values(text) == {"one": {"a b": "50% = half # kept", "k": "1\n2"}, "two": {"d": "  [x]\n\n#y"}}
    assert caplog.messages == ["t:4: [one] a b: what looks like a comment is part of the value"]


@given(st.lists(st.text("ab =#[]<%;", max_size=8), min_size=1))
def test_a_block_holds_any_lines(lines):
    block = "\n".join(lines)
    assert values(f"[s]\nkey=<<EOT\n{block}\nEOT\n") == {"s": {"key": block}}


@given(st.text("a=[]<\n #", max_size=30))
def test_any_text_is_read_or_refused_with_its_line(text):
    try:
        assert isinstance(parse_ini(text, "t"), dict)
    except HarvestError as error:
        assert 1 <= int(str(error).split(":")[1]) <= text.count("\n") + 1


@pytest.mark.parametrize(
    "saved",
    [
        GOOD.encode("utf-8-sig"),
        GOOD.encode("utf-16"),
        GOOD.replace("\n", "\r\n").encode(),
        GOOD.replace("\n", "  \n").encode(),
        GOOD.replace("[hit]", "\n\n[HIT]").replace("rows", "Rows").encode(),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_files_as_people_save_them(saved, line_end):
    Path("c.ini").write_bytes(saved)
    assert [
        (hit.url, hit.title) for hit in extract("c.ini", f"<a href=x>{line_end}Figs &amp; <b>dates</b> </a>").hits
    ] == [("http://h.test/x", "Figs & dates")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("url title", "url title date", "c.ini:5: [hit] rows names 3 fields but rows_pat has 2 groups"),
        ("search_url", "search_ulr", "c.ini:2: [options] search_ulr: unknown option; did you mean search_url?"),
        ("h.test/", "h.test/  # mine", "c.ini:2: [options] search_url: a comment must stand on a line of its own"),
        ("[hit]", "[actions]\nrss = f sort=titel\n[hit]", "c.ini:4: [actions] rss: there is no field 'titel'; did you"),
        ("[hit]", "[hits]", "c.ini:3: unknown section [hits]; did you mean hit?"),
        ("\nEOT", "", "c.ini:5: [hit] rows_pat: no line EOT closes the block"),
        ("(.*)", "(.*", "c.ini:5: [hit] rows_pat: bad pattern"),
        ("[hit]", "[hit]\nrow_css = a[", "c.ini:4: [hit] row_css: "),
        ("h.test/", "h.test/${HARVEST_UNSET}", "the environment variable HARVEST_UNSET is not set"),
    ],
)
def test_errors_name_the_line_and_the_cause(old, new, message):
    Path("c.ini").write_text(GOOD.replace(old, new))
    with pytest.raises(HarvestError) as caught:
        Search("c.ini")
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("text", "options", "iso"),
    [
        ("30 Dec", {}, "2026-12-30"),
        ("2 Jan", {}, "2027-01-02"),
        ("3 hours ago", {}, "2027-01-03T09:00:00+00:00"),
        ("Posted on March 3, 2026", {}, "2026-03-03"),
        ("1790000000", {}, "2026-09-21T14:13:20+00:00"),
        ("04/05/2026", {"day_first": True}, "2026-05-04"),
        ("04/05/2026", {"day_first": False}, "2026-04-05"),
        ("5. März 2026", {"languages": ("de",)}, "2026-03-05"),
        ("Tue, 03 Mar 2026 10:00:00 +0100", {}, "2026-03-03T10:00:00+01:00"),
        ("Tue, 14 Jul 2026 09:00:00 CEST", {}, "2026-07-14T07:00:00+00:00"),
        ("Mon Jan 05 10:00:00 +0000 2026", {}, "2026-01-05T10:00:00+00:00"),
        ("Wednesday 09:30", {}, "2026-12-30T09:30:00"),
        ("Sunday 09:30", {}, "2027-01-03T09:30:00"),
        ("Sunday at 1:30 pm", {}, "2026-12-27T13:30:00"),
        ("Monday 09:30", {}, "2026-12-28T09:30:00"),
        ("12 Minutes Ago", {}, "2027-01-03T11:48:00+00:00"),
        ("Today, 11:15 AM", {}, "2027-01-03T11:15:00"),
        ("March 8th, 2016 at 4:10 pm", {}, "2016-03-08T16:10:00"),
        ("06-21-2014", {"languages": ("de",)}, "2014-06-21"),
        ("Publicado el 8 de marzo de 2016", {"languages": ("es",)}, "2016-03-08"),
        ("Gestern, 13:41", {"languages": ("de",)}, "2027-01-02T13:41:00"),
        ("٢٠١٦/٣/٨", {}, "2016-03-08"),
        ("Room 09:30", {}, None),
        ("soon", {}, None),
    ],
)
def test_dates(text, options, iso):
    reading = DateReader(**options).read(text, now=datetime(2027, 1, 3, 12))
    assert (reading and reading.iso) == iso


@pytest.mark.parametrize(
    ("name", "titles", "path"),
    [
        ("omega", [f"Tree {number}" for number in (12, 18, 23, 8, 7, 24, 3, 6, 4, 20)], "/trees/"),
        ("cgit", [f"prune <{number}> & café" for number in range(59, 9, -1)], "/cgit/orchard/commit/?id="),
    ],
)
def test_the_shipped_configs_read_their_saved_pages(name, titles, path):
    found = extract(name, (ROOT / f"tests/pages/{name}.html").read_text())
    assert [hit.title for hit in found.hits] == titles
    assert all(hit.url.startswith(f"http://h.test{path}") for hit in found.hits)
    assert all(hit.date for hit in found.hits)
    assert found.next_urls or found.next_button is not None
    assert not found.says_no_results


@pytest.mark.parametrize("config", sorted((ROOT / "configs").glob("*.ini")), ids=lambda path: path.name)
def test_the_shipped_configs_are_valid(config):
    assert "is a valid config" in harvest("validate", config.stem).stdout


def test_validate_shows_the_hits_and_the_rules_that_matched_nothing():
    Path("c.ini").write_text("[hit]\nrow_css = li\ntitle_css = b\nprice_css = i\n")
    Path("p.html").write_text("<li><b>[red]Figs\x1b[2J</b></li>")
    shown = harvest("validate", "c.ini", "--page", "p.html").stdout
    assert "[red]Figs" in shown
    assert "\x1b" not in shown
    assert "c.ini:4: [hit] price_css matched nothing" in shown
    Path("p.html").write_text("<p>New look")
    assert "c.ini:2: [hit] row_css matched no row" in harvest("validate", "c.ini", "--page", "p.html", status=1).stderr
