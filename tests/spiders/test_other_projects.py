"""The add-on and the spiders in a project made by scrapy startproject, with the code of docs/other-projects.md."""

import os
import re
from pathlib import Path
from xml.etree import ElementTree

import feedparser
import pytest
from loopback import page, result_list
from programs import ROOT, command, read_jsonl, run
from scrapy import Spider
from scrapy.crawler import Crawler

from harvest.pipelines import StemPipeline

OWN_SPIDER = """
import scrapy

class Post(scrapy.Item):
    wk_names = {"title": "heading"}
    url, heading, html, stems = (scrapy.Field() for _ in range(4))

class Own(scrapy.Spider):
    name = "own"

    async def start(self):
        yield scrapy.Request(self.url)

    def parse(self, response):
        yield Post(url=response.url, heading="A heading", html=response.text)
        yield {"url": response.url + "/2", "heading": "Another", "text": "ripe plums"}
"""


@pytest.fixture
def scrapy(serve):
    site = serve({"/": page(title="Figs", text='ripe figs <b class="price">3</b>'), "/find": result_list([1, 2])})
    run(command("scrapy", "startproject", "shop", "."))
    text = (ROOT / "docs/other-projects.md").read_text().replace("https://example.org", site.url)
    for file, code in re.findall(r"```(?:python|ini)\n# (\S+)\n(.*?)```", text, re.DOTALL):
        Path(file).parent.mkdir(exist_ok=True)
        with Path(file).open("a") as output:
            output.write(code)
    Path("shop/spiders/own.py").write_text(OWN_SPIDER)
    quiet = ["TELNETCONSOLE_ENABLED", "REMOTE_CONTROL_ENABLED", "COOKIES_ENABLED", "DOWNLOAD_DELAY"]
    return site, lambda *words, **named: run(
        command("scrapy", "crawl", *words, *(f"-s{name}=0" for name in quiet), **named)
    )


def test_the_addon_adds_pipelines_and_formats_and_nothing_else(scrapy):
    site, crawl = scrapy
    log = crawl("own", *(f"-Oout.{name}" for name in ("jsonl", "ntv", "rss", "xml", "wfxml")), url=site.url).stderr
    assert [item["stems"] for item in read_jsonl("out.jsonl")] == [{"fig": 2, "ripe": 1}, {"ripe": 1, "plum": 1}]
    assert len(ElementTree.parse("out.ntv").getroot()) == 2
    assert [entry.title for entry in feedparser.parse("out.rss").entries] == ["A heading", "Another"]
    assert [ElementTree.parse(f"out.{name}").getroot().tag for name in ("xml", "wfxml")] == [
        "items",
        "webfetch_dynamic",
    ]
    assert set(re.findall(r"harvest\.\w+", log)) == {"harvest.addon", "harvest.pipelines"}


def test_subclassed_spiders(scrapy):
    _, crawl = scrapy
    crawl("shop", "-O", "pages.jsonl")
    assert [(record["price"], record["stems"]["fig"]) for record in read_jsonl("pages.jsonl")] == [("3", 2)]
    crawl("offers", "-O", "hits.jsonl", query="fig")
    assert [hit["title"] for hit in read_jsonl("hits.jsonl")] == ["HIT 1", "HIT 2"]


def test_a_project_that_starts_from_harvests_settings(scrapy):
    settings = 'from harvest.settings import *\nSPIDER_MODULES = ["shop.spiders"]\n'
    Path("own_settings.py").write_text(settings)
    environment = os.environ | {"PYTHONPATH": ".", "SCRAPY_SETTINGS_MODULE": "own_settings"}
    run(command("harvest", "crawl", "shop", "-O", "pages.jsonl"), env=environment)
    assert [record["price"] for record in read_jsonl("pages.jsonl")] == ["3"]


def test_the_stemming_pipeline_takes_its_language_and_stop_words_from_the_settings():
    Path("stop.txt").write_text("und")
    settings = {"HARVEST_STEMMER": "german", "HARVEST_STOPWORDS": "stop.txt"}
    pipeline = StemPipeline.from_crawler(Crawler(Spider, settings))
    assert pipeline.process_item({"text": "Birnen und Quitten"})["stems"] == {"birn": 1, "quitt": 1}
