"""The directives of the Apache manual, by a config that a real Scrapyd runs under its own name."""

import json
import os
import re
import shutil
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

from programs import BIN, ROOT, command, crawl, free_port, need, read_jsonl, run, server, wait_until

MANUAL = Path("/usr/share/doc/apache2-doc/manual/en/mod")
RULES = """
syntax_xpath = .//tr[th = 'Syntax:']/td
default_xpath = .//tr[th = 'Default:']/td
context_xpath = .//tr[th = 'Context:']/td
"""
TABLE = f"""[options]
scope = path
state = state/directives
[fields]
row_css = .directive-section
name_css = h2
name_re = (.*) Directive{RULES}"""
OWN_SPIDER = """import scrapy

class Mine(scrapy.Spider):
    name = "mine"

    async def start(self):
        yield {"fruit": "fig"}
"""


def manual_site(serve):
    need(MANUAL.is_dir(), MANUAL)
    site = serve({f"/mod/{file.name}": file.read_text() for file in MANUAL.glob("*.html")})
    site.routes["/mod/"] = site.routes.pop("/mod/index.html")
    return site


def assert_all_directives(rows, but=()):
    """As the manual's source has them, read without a parser."""
    expected = {}
    for file in MANUAL.glob("*.html"):
        for section in file.read_text().split('<div class="directive-section">')[1:]:
            anchor = re.search('id="(.*?)"', section)[1]
            cells = dict(re.findall(r"(?s)>(\w+):</a></th><td>(.*?)</td>", section.partition("</table>")[0]))
            expected[f"{file.name}#{anchor}"] = [letters(cells.get(name)) for name in ("Syntax", "Default", "Context")]
    assert len(rows) == len(expected) == 734
    names = ("syntax", "default", "context")
    found = {row["url"].rpartition("/")[2]: [letters(row[name], "") for name in names] for row in rows}
    assert {link: values for link, values in found.items() if values != expected.get(link)} == dict(but)


def letters(text, markup=r"<.*?>|&\w+;"):
    return re.sub(r"[^a-zA-Z]", "", re.sub(markup, "", text or "", flags=re.DOTALL))


def test_two_nights_of_the_apache_manual(serve):
    need((BIN / "scrapyd").exists(), "scrapyd")
    site, port = manual_site(serve), free_port()
    shutil.copytree(ROOT, "clone", symlinks=True, ignore=shutil.ignore_patterns(".*", "*.egg-info", "build", "tests"))
    Path("clone/configs/directives.ini").write_text(TABLE)
    Path("clone/configs/broken.ini").write_text("nonsense")
    Path("clone/harvest/spiders/mine.py").write_text(OWN_SPIDER)
    Path("clone/scrapy.cfg").write_text((ROOT / "scrapy.cfg").read_text().replace("6800", str(port)))
    Path("scrapyd.conf").write_text(f"[scrapyd]\nbind_address=127.0.0.1\nhttp_port={port}\npoll_interval=0.1\n")

    def job(spider, **arguments):
        form = urlencode({"project": "harvest", "spider": spider, "setting": f"HARVEST_DIR={os.getcwd()}", **arguments})
        with urlopen(f"http://127.0.0.1:{port}/schedule.json", form.encode()) as answer:
            log = Path("logs/harvest", spider, f"{json.load(answer)['jobid']}.log")
        return wait_until(lambda: log.exists() and re.search("outcome: .*\n", log.read_text()), 120)[0]

    with server(command("scrapyd"), port):
        run(command("scrapyd-deploy"), cwd="clone")
        assert "done: 1 item" in job("mine")
        assert "734 rows" in job("directives", host=f"{site.url}/mod/", delay=0)
        assert_all_directives(read_jsonl("feeds/directives.jsonl"))
        core = site.routes["/mod/core.html"].replace("<code>TimeOut 60</code>", "<code>TimeOut 90</code>")
        site.routes["/mod/core.html"] = re.sub(
            r'(?s)<div class="directive-section"><h2 id="acceptfilter">.*?(?=<div class="top">)', "", core
        )
        assert "733 rows" in job("directives", host=f"{site.url}/mod/", delay=0)
    rows = read_jsonl("feeds/directives.jsonl")
    assert [(row["name"], row["change"], row["diff"]) for row in rows if row["change"] != "unchanged"] == [
        ("TimeOut", "changed", {"fields": {"default": {"old": "TimeOut 60", "new": "TimeOut 90"}}}),
        ("AcceptFilter", "removed", None),
    ]


def test_each_hit_of_the_list_of_directives_sees_its_own_section(serve):
    site = manual_site(serve)
    rules = f"[hit]\nrow_css = #directive-list li\nurl_css = a\ntitle_css = a\n[detail]{RULES}"
    Path("list.ini").write_text(rules)
    crawl("search", "-O", "hits.jsonl", config="list.ini", search_url=f"{site.url}/mod/directives.html")
    # The list has one link to an anchor that its page lacks.
    assert_all_directives(read_jsonl("hits.jsonl"), but={"mod_md.html#mdomainset": ["", "", ""]})
    assert len(site.asked) == len(set(site.asked))
