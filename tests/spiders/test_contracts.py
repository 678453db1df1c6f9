"""A user's own pipelines, spider middlewares and subclasses, and Scrapy's commands."""

import copy
import os
import random
import time
from pathlib import Path

import pytest
import scrapy
from loopback import page, redirect, result_list, web_of_pages
from programs import command, harvest, read_jsonl, run
from scrapy.exceptions import DropItem

from harvest import Crawler, HarvestError
from harvest.api.loop import EmbeddedRun
from harvest.pipelines.ntv import ntv_of
from harvest.spiders.site import SiteSpider

ROUTES = web_of_pages(12) | {"/0": page(text="Nought")}


def pipeline(process):
    return {"ITEM_PIPELINES": {type("Own", (), {"process_item": lambda self, item: process(item)}): 500}}


def items_of(spider, settings=None, **arguments):
    started = EmbeddedRun(spider, {"delay": 0} | arguments, settings or {})
    return list(iter(started.next, None))


@pytest.mark.parametrize("duplicate", [dict, copy.copy, copy.deepcopy, lambda item: item.copy()])
def test_a_pipeline_may_return_a_copy(serve, duplicate):
    items = items_of(SiteSpider, pipeline(duplicate), host=serve(ROUTES).url, state="state")
    assert len(items) == 13
    assert all(ntv_of(item) for item in items)


def test_a_dropped_page_is_followed_and_stored(serve):
    def drop_home(item):
        if not item["depth"]:
            raise DropItem("home")
        return item

    assert len(items_of(SiteSpider, pipeline(drop_home), host=serve(ROUTES).url, state="state")) == 12
    harvest("export", "state", "-O", "p.jsonl")
    assert len(read_jsonl("p.jsonl")) == 13


def test_a_spider_middleware_may_filter_and_copy(serve):
    class Odd:
        async def process_spider_output(self, response, result):
            async for item in result:
                if response.url[-1] in "13579":
                    yield item.copy()

    items = items_of(SiteSpider, {"SPIDER_MIDDLEWARES": {Odd: 500}}, host=serve(ROUTES).url, concurrency=1)
    assert sorted(item.title for item in items) == sorted(f"Page {number}" for number in range(1, 12, 2))


def test_no_pipeline_sees_its_own_output(serve):
    def append(item):
        item["title"] += " | Shop"
        item["links"].append("more")
        item["seen"] = item.get("seen", 0) + 1
        return item

    site = serve({"/": page(title="Home")})
    for _ in range(3):
        (record,) = Crawler(site.url, delay=0, state="state", settings=pipeline(append)).crawl().values()
        assert (record.title, record.links, record.seen) == ("Home | Shop", ["more"], 1)
    assert (site.log[-1].status, record.change) == (304, "unchanged")
    harvest("export", "state", "-O", "p.jsonl")
    assert read_jsonl("p.jsonl")[0]["title"] == "Home"


def test_parse_page_may_yield_on_every_run(serve):
    class Shop(SiteSpider):
        def parse_page(self, response, page):
            page["price"] = 3
            yield {"offer": page["title"]}
            yield scrapy.Request(f"{response.url}stock", self.stock)

        def stock(self, response):
            yield {"stock": response.text}

    site = serve({"/": page(title="Figs"), "/stock": "9"})
    for _ in range(2):
        record, *others = items_of(Shop, host=site.url, state="state")
        assert (record.price, others) == (3, [{"offer": "Figs"}, {"stock": "9"}])


class Named(SiteSpider):
    def __init__(self, currency):
        super().__init__()
        self.currency = currency

    async def parse_page(self, response, page):
        page["currency"] = self.currency


class Popping(Named):
    def __init__(self, *args, **kwargs):
        self.currency = kwargs.pop("currency")
        SiteSpider.__init__(self, *args, **kwargs)


class Naming(Named):
    def __init__(self, host=None, currency=None, **kwargs):
        self.currency = currency
        SiteSpider.__init__(self, **kwargs)


@pytest.mark.parametrize("spider", [Named, Popping, Naming])
def test_a_subclass_takes_arguments_of_its_own(serve, spider):
    site = serve({"/": page()})
    assert items_of(spider, host=site.url, currency="EUR")[0].currency == "EUR"
    with pytest.raises(HarvestError, match="maxx: unknown option"):
        items_of(spider, host=site.url, currency="EUR", maxx=1)


def test_an_argument_called_self_is_like_any_other(serve):
    with pytest.raises(HarvestError, match="self: unknown option"):
        items_of(type("Own", (SiteSpider,), {"arguments": {"self": "x"}}), host=serve({}).url)


def test_scrapy_parse_and_shell(serve):
    url = serve({"/": lambda asked: time.sleep(0.3) or page(title="Figs")}).url
    environment = os.environ | {"SCRAPY_SETTINGS_MODULE": "harvest.settings"}
    assert (
        "'title': 'Figs'" in run(command("scrapy", "parse", "--spider=site", "--nocolour", url), env=environment).stdout
    )
    shell = command("scrapy", "shell", "--spider=site", url, "-c", "response.css('title::text').get()")
    assert run(shell, env=environment).stdout == "Figs\n"
    assert not os.listdir()


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        (("fetch", "--spider=site", "{url}/find"), "Hit 1"),
        (("shell", "--spider=feed", "{url}/feed", "-c", "response.status"), "200"),
        (("parse", "--spider=search", "--nocolour", "-a", "config=c.ini", "{url}/find"), "'title': 'Hit 1'"),
        (("parse", "--spider=feed", "--nocolour", "{url}/feed"), "'title': 'Figs'"),
    ],
)
def test_scrapys_commands_take_every_spider(serve, words, shown):
    feed = "<rss version='2.0'><channel><item><title>Figs</title><link>http://h.test/1</link></item></channel></rss>"
    url = serve({"/find": result_list([1]), "/feed": feed}).url
    Path("c.ini").write_text(f"[options]\nsearch_url={url}/find\n[hit]\nrow_css=li\nurl_css=a\ntitle_css=a")
    environment = os.environ | {"SCRAPY_SETTINGS_MODULE": "harvest.settings"}
    assert shown in run(command("scrapy", *(each.format(url=url) for each in words)), env=environment).stdout
    assert os.listdir() == ["c.ini"]


@pytest.mark.parametrize("by_way_of", ["/", "/init"])
def test_a_redirect_back_to_a_page_that_wants_its_cookie(serve, by_way_of):
    cookie = {"Set-Cookie": "seen=1"}
    site = serve({"/init": (302, {"Location": "/"} | cookie, "")})
    first = (302, {"Location": "/"} | cookie, "") if by_way_of == "/" else redirect("/init", 302)
    site.routes["/"] = lambda asked: page(title="In") if asked.headers["Cookie"] else first
    records = Crawler(site.url, delay=0, state="state").crawl()
    assert {url: record.title for url, record in records.items()} == {f"{site.url}/": "In"}


def test_timing_does_not_decide_which_copy_is_the_original(serve):
    site = serve({"/": page("/a", "/b", "/c", "/d"), "*": page(text="The same")})
    for seed in range(3):
        site.before_answer = lambda asked, chance=random.Random(seed): time.sleep(chance.random() / 20)  # noqa: B008
        records = Crawler(site.url, delay=0).crawl().values()
        assert [record.duplicate_of for record in records] == [None, None, *[f"{site.url}/a"] * 3]


@pytest.mark.parametrize("obeys", [True, False])
def test_a_sitemap_that_robots_txt_names_on_another_host(serve, obeys):
    site = serve({"*": page()})
    site.routes["/robots.txt"] = f"Sitemap: {serve({'/map.txt': f'{site.url}/orphan'}).url}/map.txt"
    assert f"{site.url}/orphan" in Crawler(site.url, delay=0, sitemap=True, obey_robots=obeys).crawl()
