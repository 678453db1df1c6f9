"""Rows from a site's pages, by [fields], and each config as a spider."""

import csv
import sqlite3
from contextlib import closing
from pathlib import Path

import feedparser
import pytest
from loopback import page
from programs import command, crawl, harvest, read_jsonl, run

FIELDS = """[fields]
match = /shelf
row_css = li
name_css = b
price_css = .price
price_type = money
tags_css = i
tags_type = list
"""


def shelf(prices, more=""):
    rows = (f"<li><b>{name}</b> <span class=price>{price}</span> <i>a</i><i>b</i>" for name, price in prices.items())
    return f"<html lang=de><meta charset=utf-8><title>Regal</title><ul>{''.join(rows)}</ul>{more}"


@pytest.fixture
def shop(serve):
    site = serve({"/": page("/shelf1", "/shelf2", text="Welcome")})
    site.routes["/shelf1"] = shelf({"Fig": "1.299,50 €", "Pear": "2 €", "Plum": "auf Anfrage"})
    site.routes["/shelf2"] = shelf({f"Nut {number}": f"{number} €" for number in range(1, 6)})
    Path("configs").mkdir()
    Path("configs/shop.ini").write_text(f"[options]\nhost = {site.url}/\n{FIELDS}")
    return site


def night(*flags, **arguments):
    log = crawl("shop", "-O", "out.jsonl", *flags, **{"state": "state"} | arguments).stderr
    return log, {row["name"]: row for row in read_jsonl("out.jsonl")}


def changes(rows):
    return {name: row["change"] for name, row in rows.items() if row["change"] != "unchanged"}


def test_the_outputs_hold_the_typed_columns_and_nothing_else(shop):
    log, rows = night("-O", "out.csv", "-O", "out.sqlite", state="")
    fig = {"url": f"{shop.url}/shelf1", "id": rows["Fig"]["id"], "name": "Fig", "price": 1299.5}
    assert list(rows["Fig"].items()) == [*fig.items(), ("price_currency", "EUR"), ("tags", ["a", "b"])]
    assert rows["Plum"]["price"] is None
    assert "8 rows" in log
    assert "name 100%, price 87% (1 unreadable)" in log
    assert next(csv.reader(Path("out.csv").read_text().splitlines())) == list(rows["Fig"])
    with closing(sqlite3.connect("out.sqlite")) as database:
        assert database.execute("SELECT sum(price), min(tags ->> 1) FROM records").fetchone() == (1316.5, "b")
        assert [each[2] for each in database.execute("PRAGMA table_info(records)")][2:4] == ["TEXT", "REAL"]


def test_the_table_follows_the_site(shop):
    assert set(changes(night()[1]).values()) == {"new"}
    shop.routes["/shelf1"] = shelf({"Lime": "3 €", "Pear": "1,50 €", "Plum": "auf Anfrage"})
    log, rows = night()
    assert changes(rows) == {"Lime": "new", "Pear": "changed", "Fig": "removed"}
    assert rows["Pear"]["diff"] == {"fields": {"price": {"old": 2, "new": 1.5}}}
    assert "1 changed, 1 new, 1 removed" in log
    assert [each.status for each in shop.log if each.path == "/shelf2"] == [200, 304]
    harvest("export", "state", "-O", "again.jsonl")
    assert read_jsonl("again.jsonl") == read_jsonl("out.jsonl")
    harvest("export", "state", "--only", "changes", "-O", "changes.atom")
    entries = feedparser.parse("changes.atom").entries
    assert sorted(entry.title for entry in entries[:3]) == ["Fig", "Lime", "Pear"]
    assert len({entry.id for entry in entries}) == len(entries) == 3 + 8
    assert harvest("export", "state", "--only", "pages", "-O-:jsonl").stdout.count('"kind":"page"') == 3
    rows = night()[1]
    assert (len(rows), changes(rows)) == (8, {})


@pytest.mark.parametrize("answer", [(503, {}, ""), (403, {}, ""), None])
def test_only_a_whole_run_removes_a_row(shop, answer):
    night()
    shop.routes["/shelf2"] = answer or shop.routes["/shelf2"]
    rows = night("-s", "RETRY_TIMES=0", max_loss=100, max=0 if answer else 2)[1]
    assert (len(rows), changes(rows)) == (8, {})


@pytest.mark.parametrize("notice", ["<h1>Down for maintenance</h1>", "mysqli_connect(): Too many connections"])
def test_rows_behind_a_page_that_is_down_stay(shop, notice):
    shop.routes["/shelf1"] += "<a href=/shelf3>More</a>"
    shop.routes["/shelf3"] = shelf({"Quince": "3 €"})
    night()
    shop.routes["/shelf1"] = notice
    log, rows = night()
    assert (len(rows), changes(rows)) == (9, {})
    assert f"pages of the table: {shop.url}/shelf1" in log


def test_only_a_page_that_has_worked_holds_rows_back(shop):
    shop.routes |= {"/": page("/shelf2", "/more", "/account"), "/more": page("/shelf1"), "/account": (403, {}, "")}
    Path("configs/shop.ini").write_text(f"[options]\nhost = {shop.url}/\n{FIELDS.replace('match = /shelf', '')}")
    assert "WARNING: pages of" not in night()[0]
    shop.routes["/more"] = 403, {}, ""
    for _ in range(2):
        log, rows = night()
        assert (len(rows), changes(rows)) == (8, {})
        assert f"pages of the table: {shop.url}/more: HTTP 403" in log
    shop.routes["/more"] = page(text="Nothing more")
    assert changes(night(max_loss=50)[1]) == dict.fromkeys(["Fig", "Pear", "Plum"], "removed")


def test_rows_of_one_name_do_not_shift(shop):
    sizes = [f"<li><b>Mug</b> <span class=price>{price} €</span>" for price in (12, 9, 6)]
    nights = [(sizes, None), (sizes[2:], [(12, "removed"), (9, "removed")]), (sizes[2:], []), (sizes[2:], [])]
    for kept, expected in [*nights, (sizes[1:], [(9, "new")])]:
        shop.routes["/shelf1"] = f"<meta charset=utf-8><ul>{''.join(kept)}</ul>"
        night()
        found = [(row["price"], row["change"]) for row in read_jsonl("out.jsonl") if row["change"] != "unchanged"]
        assert expected in (None, found)


@pytest.mark.parametrize(
    ("body", "changed"),
    [
        ("<h1>Fig</h1><p>Error establishing a database connection", {}),
        ("<h1>Maintenance</h1><p>We will be back soon.", {}),
        ("<h1>Fig</h1><p>Temporarily unavailable", {"Fig": "changed"}),
    ],
)
def test_a_notice_in_place_of_a_page_changes_no_row(shop, body, changed):
    names = ["Fig", "Pear", "Plum", "Quince"]
    shop.routes = {f"/shelf{name}": f"<title>{name}</title><h1>{name}</h1><p>Ripe, at <b>2 €</b>" for name in names}
    shop.routes["/"] = page(*shop.routes, text="Welcome")
    Path("configs/shop.ini").write_text(
        f"[options]\nhost = {shop.url}/\n[fields]\nmatch = /shelf\nname_css = h1\nprice_css = b"
    )
    night()
    shop.routes["/shelfFig"] = f"<title>Shop</title>{body}"
    rows = night()[1]
    assert (sorted(rows), changes(rows)) == (names, changed)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("class=price", "class=cost", "price_css gives no price in any row"), ("<li><b>N", "<p><b>N", "has 3 rows")],
)
def test_a_bad_night_replaces_nothing_until_it_is_accepted(shop, old, new, cause):
    night()
    before = Path("out.jsonl").read_text()
    shop.routes |= {path: shop.routes[path].replace(old, new).replace("<ul>", "<ul></ul>") for path in shop.routes}
    for _ in range(2):
        assert cause in night(status=1)[0]
    assert Path("out.jsonl").read_text() == before
    assert changes(night("-s", "HARVEST_ACCEPT=1")[1])


def test_an_empty_table_is_accepted_once(shop):
    night()
    shop.routes |= {path: shelf({}, f"<p>Nothing on {path} today") for path in ("/shelf1", "/shelf2")}
    assert "found no row" in night(status=1)[0]
    assert set(changes(night(max_loss=100)[1]).values()) == {"removed"}
    assert night()[1] == {}


def test_offline_tries_a_changed_rule_without_a_request(shop):
    night()
    asked = len(shop.log)
    Path("configs/shop.ini").write_text(Path("configs/shop.ini").read_text() + "initial_css = b\ninitial_re = .\n")
    assert night(offline="yes")[1]["Pear"]["initial"] == "P"
    assert len(shop.log) == asked
    assert changes(night()[1]) == {}


def test_a_copy_of_a_page_gives_no_rows_and_equal_rows_stay_apart(shop):
    shop.routes["/shelf2"] = shop.routes["/shelf1"] = shelf({"Fig": "1 €"}).replace("</ul>", "<li><b>Fig</b></ul>")
    night()
    assert len({row["id"] for row in read_jsonl("out.jsonl")}) == len(read_jsonl("out.jsonl")) == 2


def test_every_worker_of_a_crawl_in_redis_has_the_rows(shop, redis_url):
    assert len(night(state="", redis=redis_url)[1]) == 8


def test_validate_shows_the_table_of_a_url(shop):
    Path("configs/shop.ini").write_text(Path("configs/shop.ini").read_text() + "size_css = .size\n")
    shown = harvest("validate", "shop", "--page", f"{shop.url}/shelf1").stdout
    assert all(text in shown for text in ("1299.5", "rows: 3", "size_css matched nothing", "price: 1 unreadable"))
    assert "finds no row" in harvest("validate", "shop", "--page", f"{shop.url}/", status=1).stderr


@pytest.mark.parametrize(
    ("rules", "status", "message"),
    [
        ("[hit]\nrow_css = li\ntitle_css = b", 2, "rules in [fields]"),
        ("[fields]\nname_css = b\nname_type = mony", 2, "did you mean money?"),
        ("[fields]\nname_css = b\nnam_type = list", 2, "no rule finds a field 'nam'"),
        ("[fields]\nrow_css = li\nname_css = b\nauto = product", 2, "a page is one row"),
        ("[fields]\nrow_css = tr\nname_css = b", 1, "row_css found no row on any of 3 pages"),
        ("[fields]\nmatch = /nowhere\nname_css = b", 1, "match fits the URL of no page"),
    ],
)
def test_a_config_that_gives_no_table_says_why(shop, rules, status, message):
    Path("configs/bad.ini").write_text(f"[options]\nhost = {shop.url}\n{rules}\n")
    assert message in crawl("bad", status=status).stderr
    assert bool(shop.log) == (status == 1)


def test_a_broken_or_clashing_config_stops_no_other(shop, monkeypatch):
    monkeypatch.setenv("SCRAPY_SETTINGS_MODULE", "harvest.settings")
    Path("configs/broken.ini").write_text("nonsense")
    Path("configs/feed.ini").write_text(Path("configs/shop.ini").read_text())
    assert {"broken", "shop", "site"} <= set(run(command("scrapy", "list")).stdout.split())
    assert "broken.ini:1" in crawl("broken", status=2).stderr
    assert "feed is the name of both feed.ini and a spider" in crawl("feed", status=2).stderr
    run(command("scrapy", "crawl", "shop", delay=0))
    assert len(read_jsonl("feeds/shop.jsonl")) == 8


def test_a_spider_may_have_the_name_of_its_own_config(shop, monkeypatch):
    spider = "class Shop(site.SiteSpider):\n    name = 'shop'\n    arguments = {'config': 'shop'}"
    Path("mine.py").write_text(f"from harvest.spiders import site\n{spider}")
    Path("project.py").write_text("from harvest.settings import *\nSPIDER_MODULES = ['mine']")
    monkeypatch.setenv("SCRAPY_SETTINGS_MODULE", "project")
    monkeypatch.setenv("PYTHONPATH", ".")
    assert len(night()[1]) == 8


def test_csv_takes_the_quoting_of_an_action(shop):
    with Path("configs/shop.ini").open("a") as config:
        config.write("[actions]\ncsv = rows.csv quoting=1")
    crawl("shop")
    assert Path("rows.csv").read_text().startswith('"url","id"')
