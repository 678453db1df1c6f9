"""Typed fields, structured data and the sections of a page, without a network."""

import gc
import json
import tracemalloc

import pytest
from babel.numbers import format_currency, format_decimal
from hypothesis import given
from hypothesis import strategies as st

from harvest.config.files import Config
from harvest.listings.fieldtypes import read_money, read_number
from harvest.listings.fragments import PageParts
from harvest.listings.page import ResultPage
from harvest.listings.tabulating import RowReader
from harvest.listings.twins import match_twins

LOCALES = st.sampled_from(["en", "de", "fr", "de-CH", "en-IN", "es-MX", "pt-BR", "pl", "sv", "ja"])


def rows(rules, markup):
    reader = RowReader(Config.parse(f"[fields]\n{rules}", "t.ini"))
    return [row.values for row in reader.read(ResultPage("http://h.test/shop/fig", markup))]


def json_ld(*nodes):
    return f'<script type="application/ld+json">{json.dumps({"@graph": nodes})}</script>'


@pytest.mark.parametrize(
    ("text", "language", "number"),
    [
        *(("1.234", "de", 1234), ("1.234", "en", 1.234), ("1,234", "", None), ("1.234,5", "", 1234.5)),
        *(("19.99", "de", 19.99), ("−3 °C", "", -3), ("A-4", "", 4), ("0,125", "", 0.125), (".5", "", 0.5)),
        *(("3 of 5", "en", None), ("1.2.3", "en", None), ("1.2k", "en", None), ("none", "en", None)),
    ],
)
def test_numbers(text, language, number):
    assert read_number(text, language) == number


@pytest.mark.parametrize(
    ("text", "language", "money"),
    [
        *(("$1,299", "", (1299, "USD")), ("$5", "en-CA", (5, "CAD")), ("$5 AUD", "en", (5, "AUD"))),
        *(("2 for £3.50", "en", (3.5, "GBP")), ("19,- €", "de", (19, "EUR")), ("12.50", "en", (12.5, None))),
        *(("Was $20, now $15", "en", (None, None)), ("Free", "en", (None, None)), ("20%", "en", (None, None))),
    ],
)
def test_money(text, language, money):
    assert read_money(text, language) == money


@given(st.integers(-(10**12), 10**12), LOCALES, st.sampled_from(["EUR", "GBP", "USD"]))
def test_what_a_locale_writes_is_read_back(number, language, code):
    locale = language.replace("-", "_")
    assert read_number(format_decimal(number / 1000, locale=locale), language) == number / 1000
    price = format_currency(abs(number) / 100, code, locale=locale)
    assert read_money(price, language) == (abs(number) / 100, code)


@given(st.text("0123456789.,-' €$٣²k", max_size=12), st.sampled_from(["", "x", "en-", "und", "zh-Hant-TW"]))
def test_any_text_gives_a_number_or_none(text, language):
    assert isinstance(read_number(text, language), int | float | None)
    assert isinstance(read_money(text, language)[0], int | float | None)


def test_each_type():
    types = {"day": ("time", "date"), "ripe": ("b", "bool"), "shot": ("img", "url"), "kilos": ("meta", "number")}
    rules = "\n".join(f"{name}_css = {css}\n{name}_type = {kind}" for name, (css, kind) in types.items())
    (row,) = rows(rules, "<html lang=de><meta content=1.250><time>04.09.2026</time><b>Nein</b><img src=f.png>")
    assert [row[name] for name in types] == ["2026-09-04", False, "http://h.test/shop/f.png", 1.25]


def test_the_product_is_that_of_the_page_at_the_price_of_today():
    prices = [{"price": 30, "priceType": "https://schema.org/ListPrice"}, {"price": "19.990"}]
    offer = {"priceSpecification": prices, "priceCurrency": "EUR", "availability": "https://schema.org/InStock"}
    fig = {"@type": "Product", "name": "Fig tree", "sku": 7, "brand": {"@id": "#b"}, "offers": offer, "image": "/f.png"}
    others = {"@type": "Product", "name": "Spade", "offers": {"price": 5}}, {"@id": "#b", "name": "Lane"}
    markup = f"<html lang=de><meta property=og:title content=Fig><h1>Fig tree</h1>{json_ld(*others, fig)}"
    (row,) = rows("auto = product\ncode_data = Product.sku\nshort_data = og.title", markup)
    assert list(row.values())[2:] == [
        "Fig tree",
        19.99,
        "EUR",
        "InStock",
        "7",
        "Lane",
        "http://h.test/f.png",
        "7",
        "Fig",
    ]


@pytest.mark.parametrize(
    ("markup", "prices"),
    [
        ("<h1>Fig</h1><p class=price><del>$30</del> <ins>$19</ins>", [19]),
        ("<h1>Fig</h1><p class=price>$19<sup>99</sup>", [19.99]),
        ("<h1>News</h1><a href=/spade><span class=price>$5</span></a>", []),
        (
            "<div itemscope itemtype=http://schema.org/Product><p itemprop=isRelatedTo itemscope>"
            "<i itemprop=price>5</i>"
            "<p itemprop=offers itemscope><meta itemprop=price content=19></div>",
            [19],
        ),
    ],
)
def test_prices_in_the_markup(markup, prices):
    assert [row["price"] for row in rows("auto = product", markup)] == prices


def test_an_article_and_a_page_that_is_none():
    markup = (
        '<h1>Figs</h1><article><time datetime=2026-09-04></time><address class="vcard author">By <a class=fn>Ann</a>'
    )
    assert list(rows("auto = article", markup)[0].values())[2:] == ["Figs", "Ann", "2026-09-04", None, None]
    assert rows("auto = article", "<h1>Contact</h1>") == []


@pytest.mark.parametrize(
    "markup",
    [
        "<h2 id=a>A</h2><p>no<h2 id=b>B</h2><p>yes</p><h2>C</h2><p>no",
        "<div><h2><span id=a>A</span></h2></div><p>no</p><div><h2><span id=b>B</span></h2></div><p>yes",
        "<a name=a></a><h3>A</h3><p>no</p><a name=b></a><h3>B</h3><p>yes</p><h2>C</h2><p>no",
        "<dl><dt id=a>A<dd><p>no</dd><dt id=b>B<dt>B<dd><p>yes</dd><dt>C<dd><p>no",
        "<div class=x id=a><p>no</div><div class=x id=b><p>yes</div>",
        "<table><tr><td><a name=a></a><p>no<tr><td><a name=b></a><p>yes</table>",
    ],
)
def test_the_section_of_a_fragment(markup):
    section, frame = PageParts(ResultPage("http://h.test/", f"<h1>Top</h1><main>{markup}")).section("b")
    assert section.selector.css("main p::text").getall() == ["yes"]
    assert frame.selector.css("h1::text").getall() == ["Top"]


def test_a_mark_within_one_text_is_no_section():
    assert PageParts(ResultPage("http://h.test/", "<p>Figs<p><span id=more-1></span>ripen")).section("more-1") is None


def test_a_price_that_is_struck_out_does_not_count():
    (row,) = rows("price_css = p\nprice_type = money", "<p><del>€20</del> now <ins>€15</ins></p>")
    assert (row["price"], row["price_currency"]) == (15, "EUR")


def test_a_colon_after_a_day_is_no_time():
    assert rows("day_css = h2\nday_type = date", "<h2>12/31/26: Today</h2>")[0]["day"] == "2026-12-31"


def mugs(*sizes):
    markup = "".join(f"<li><b>Mug</b><i>{size}</i><u>{price}</u>" for size, price in sizes)
    return rows("row_css = li\nname_css = b\nsize_css = i\nprice_css = u", f"<ul>{markup}</ul>")


@given(st.permutations([("S", 6), ("M", 9), ("L", 12), ("XL", 15)]), st.integers(1, 4), st.sampled_from([0, 1]))
def test_rows_with_one_first_column_keep_their_ids_in_any_order(sizes, count, rise):
    earlier = [row | {"change": "new"} for row in mugs(("S", 6), ("M", 9), ("L", 12), ("XL", 15))]
    tonight = mugs(*((size, price + rise) for size, price in sizes[:count]))
    match_twins(earlier, tonight, "http://h.test/shop/fig", ["name", "size", "price"])
    assert {(row["id"], row["size"]) for row in tonight} <= {(row["id"], row["size"]) for row in earlier}


def test_rows_are_paired_by_the_column_that_has_kept_its_values():
    earlier = [row | {"change": "new"} for row in mugs(("S", 6), ("M", 9), ("L", 12))]
    tonight = mugs(("S", 9), ("M", 12), ("L", 15))
    match_twins(earlier, tonight, "http://h.test/shop/fig", ["name", "price", "size"])
    assert [row["id"] for row in tonight] == [row["id"] for row in earlier]


def test_an_xpath_may_use_exslt():
    rules = "name_xpath = set:difference(//b, //i/b)\nsize_xpath = //u[re:test(., '^X')]"
    (row,) = rows(rules, "<i><b>Old</b></i><b>Mug</b><u>S</u><u>XL</u>")
    assert (row["name"], row["size"]) == ("Mug", "XL")


def test_reading_rows_leaves_no_memory_behind():
    sizes = [("S", number) for number in range(1000)]
    mugs(*sizes)
    tracemalloc.start()
    mugs(*sizes)
    gc.collect()
    kept = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*/listings/rules.py")])
    tracemalloc.stop()
    assert len(kept.traces) < 100
