"""Alerts of changes, accepting a bad night, and a job's static search."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from loopback import page, result_list
from programs import harvest, wait_until
from scheduling import Inbox, listing_job, site_job, statuses, write_config

from harvest.jobs.history import JobFolder
from harvest.jobs.locks import Lock

# harvest run, whose job is killed just before or just after a method has run
KILLED = """
import os, sys
from scrapy.utils.misc import load_object
from harvest.cli.main import main

(path, _, name), when = sys.argv[1].rpartition("."), sys.argv[2]
method = getattr(owner := load_object(path), name)

def die(*arguments, **named):
    if when == "after":
        method(*arguments, **named)
    os.kill(os.getppid(), 9)
    os.kill(os.getpid(), 9)

setattr(owner, name, die)
sys.argv[1:] = ["run", "--force"]
main()
"""


def shop(price=12, hours="We open at nine.", links=("/figs", "/hours", "/old")):
    routes = {
        "/figs": page(title="Figs", text=f"A crate costs {price} euros."),
        "/hours": page(title="Hours", text=hours),
    }
    return routes | {"/": page(*links, title="Shop"), "/old": page(title="Old", text="Last year's quinces.")}


def test_an_alert_says_what_changed_and_what_left(serve):
    site, inbox, picky = serve(shop()), Inbox(serve), Inbox(serve)
    site_job("all", site.url, f"notify = {inbox.url}\nnotify_on = changed removed")
    site_job("prices", site.url, f"notify = {picky.url}\nnotify_on = changed removed\nnotify_if = diff~euros")
    harvest("run")
    site.routes.update(shop(14, "We open at ten.") | {"/old": (404, {}, "")})
    harvest("run", "--force")
    assert inbox.titles == ["all has 2 changed pages", "all has 1 removed page"]
    entry = f"Figs\n{site.url}/figs\nA crate costs [-12-] {{+14+}} euros."
    assert entry in inbox.messages[0]["message"] and inbox.messages[1]["message"].startswith(f"Old\n{site.url}/old")
    assert picky.titles == ["prices has 1 changed page"] and picky.messages[0]["message"] == entry
    assert "A crate costs <del>12</del> <ins>14</ins> euros." in Path("feeds/index.html").read_text()


@pytest.mark.parametrize(
    "moment",
    [
        ("harvest.spiders.site.SiteSpider.remember", "before"),
        ("harvest.spiders.site.SiteSpider.remember", "after"),
        ("harvest.api.indexing.Index.update", "before"),
    ],
)
def test_a_change_is_told_once_whenever_the_job_is_killed(serve, moment):
    site, inbox = serve(shop()), Inbox(serve)
    site_job("shop", site.url, f"notify = {inbox.url}\nnotify_on = changed\nindex = yes")
    harvest("run")
    site.routes.update(shop(14))
    assert subprocess.run([sys.executable, "-c", KILLED, *moment], capture_output=True, check=False).returncode == -9
    # The job outlives its caller by a moment, and a call leaves a running job alone.
    wait_until(lambda: not Lock(JobFolder("shop").lock_file).is_held())
    harvest("run")
    assert inbox.titles == ["shop has 1 changed page"]


def test_a_misspelt_condition_uses_up_no_news(serve):
    site, inbox = serve({"/": result_list([1, 2])}), Inbox(serve)
    listing_job("news", site.url, f"notify = {inbox.url}\nnotify_on = new\nnotify_if = titel~2")
    assert "notify_if: there is no field 'titel'; did you mean title?" in harvest("run", status=1).stderr
    listing_job("news", site.url, f"notify = {inbox.url}\nnotify_on = new\nnotify_if = title~2")
    harvest("run")
    assert [message["message"] for message in inbox.messages] == [f"Hit 2\n{site.url}/item/2"]


def test_a_bad_night_is_accepted_by_name(serve):
    pages = {f"/{n}": page(title=f"Tree {n}", text=f"It bears {n} figs.") for n in range(8)}
    site, inbox = serve(pages | {"/": page(*pages)}), Inbox(serve)
    site_job("site", site.url, f"notify = {inbox.url}")
    harvest("run")
    site.routes.update(dict.fromkeys(pages, (404, {}, "")))
    assert "harvest run site --accept" in harvest("run", "site", status=1).stderr
    assert all(
        "harvest run site --accept" in each for each in (str(inbox.messages), Path("feeds/index.html").read_text())
    )
    assert "--accept needs" in harvest("run", "--accept", status=2).stderr
    harvest("run", "site", "--accept")
    assert inbox.titles == ["site failed", "site has recovered"]


def test_a_static_search_of_a_private_site_needs_permission(serve):
    site, environment = serve(shop()), os.environ | {"TOKEN": "hunter2-hunter2"}
    search = "static_search = feeds/{name}-search\n"
    site_job("open", site.url, search)
    private = (
        f"[options]\nhost = {site.url}\ndelay = 0\n[headers]\nAuthorization = ${{TOKEN}}\n[job]\nevery = 1d\n{search}"
    )
    write_config("closed", private)
    write_config("allowed", f"{private}allow_private = yes")
    assert "allow_private = yes" in harvest("run", status=1, env=environment).stderr
    assert {file.parent.name for file in Path("feeds").glob("*/search.js")} == {"open-search", "allowed-search"}
    assert statuses(1)["closed"]["error"].startswith("static_search: ")
    shown = Path("feeds/index.html").read_text()
    assert 'href="open-search/search.js"' in shown and shown.count(">Figs</a>") == 1


def test_a_price_that_fell_reaches_the_alert_and_the_outputs(serve):
    def table(**prices):
        return "".join(f"<li id={name}><b>{name}</b> <i>{price} €</i>" for name, price in prices.items())

    site, inbox = serve({"/": table(figs="12,50", pears="3,00", plums="4,00")}), Inbox(serve)
    fields = "[fields]\nrow_css = li\nname_css = b\nprice_css = i\nprice_type = money"
    actions = "".join(
        f"{each} = f.{each} only=changes filter=price:fell\n" for each in ("csv", "atom", "jsonl", "html")
    )
    alerts = f"notify = {inbox.url}\nnotify_on = new changed removed\nnotify_if = price:fell"
    site_job("shop", site.url, f"{alerts}\n{fields}\n[actions]\n{actions}")
    harvest("run")
    site.routes["/"] = table(figs="9,90", pears="3,50", plums="4,00")
    harvest("run", "shop")
    assert inbox.titles == ["shop has 1 changed row"] and "price: [-12.5-] {+9.9+}" in inbox.messages[0]["message"]
    outputs = {file.name: file.read_text() for file in Path().glob("f.*")}
    assert [name for name, text in outputs.items() if "figs" in text and "pears" not in text] == [*outputs]
    harvest("run", "shop")
    assert len(inbox.titles) == 1 and len(outputs) == 4 and "pears" not in Path("f.atom").read_text()
    assert "pears" not in Path("f.html").read_text()
