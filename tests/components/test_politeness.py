"""Politeness and safety, as the server sees them."""

import ssl
import time
from itertools import pairwise

import pytest
import trustme
from loopback import DROP, page, redirect, web_of_pages

from harvest import Crawler, HarvestError


def gaps(site):
    return [later.time - earlier.time for earlier, later in pairwise(site.log)]


@pytest.mark.parametrize("concurrency", [1, 3])
def test_the_limit_for_a_host_holds_without_delay(serve, concurrency):
    site = serve(web_of_pages(40))
    site.before_answer = lambda asked: time.sleep(0.05)
    Crawler(site.url, delay=0, concurrency=concurrency).crawl()
    assert site.most_at_once == concurrency


@pytest.mark.parametrize(
    ("robots", "delay", "least"), [("", None, 0.2), ("", 0.3, 0.3), ("User-agent: *\nCrawl-delay: 0.4", 0, 0.4)]
)
def test_requests_are_spaced(serve, robots, delay, least):
    site = serve(web_of_pages(6) | {"/robots.txt": robots})
    Crawler(site.url, delay=delay).crawl()
    assert sum(gaps(site)) > least * (len(gaps(site)) - 1)


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_obeyed(serve, status):
    answers = iter([(status, {"Retry-After": "1"}, ""), page()])
    site = serve({"/": lambda asked: next(answers)})
    assert Crawler(site.url, delay=0).crawl()[f"{site.url}/"].kind == "page"
    assert gaps(site)[-1] >= 1


def test_a_host_that_asks_for_a_long_rest_is_left_alone(serve):
    site = serve({"/": page(*(f"/{number}" for number in range(40))), "*": (429, {"Retry-After": "3600"}, "")})
    with pytest.raises(HarvestError, match="Retry-After"):
        Crawler(site.url, delay=0, concurrency=1).crawl()
    assert len(site.asked) == 4


def test_robots_rules_hold_through_a_redirect_and_a_bom(serve):
    rules = "\ufeffUser-agent: harvest\r\nDisallow: /private\r\nAllow: /private/open\r\n"
    site = serve({"/": page("/private/a", "/private/open", "/hop"), "/hop": redirect("/private/b"), "*": page()})
    site.routes["/robots.txt"] = redirect(serve({"/rules": rules}).url + "/rules")
    Crawler(site.url, delay=0).crawl()
    assert sorted(site.asked) == ["/", "/hop", "/private/open"]


@pytest.mark.parametrize("robots", [(503, {}, ""), DROP, "User-agent: *\nDisallow: /"])
def test_nothing_is_fetched_unless_robots_txt_allows_it(serve, robots):
    site = serve({"/robots.txt": robots, "/": page()})
    with pytest.raises(HarvestError, match=r"robots\.txt"):
        Crawler(site.url, delay=0).crawl()
    assert not site.asked
    assert Crawler(site.url, delay=0, obey_robots=False).crawl()


def test_the_body_of_a_404_is_no_rules(serve):
    assert Crawler(serve({"/robots.txt": (404, {}, "User-agent: *\nDisallow: /"), "/": page()}).url, delay=0).crawl()


def test_nofollow_and_noindex(serve):
    site = serve(
        {
            "/": page("/meta", "/header", text='<a rel="NOFOLLOW" href="/no">x</a>'),
            "/meta": page("/no", head="<meta name=robots content=nofollow>"),
            "/header": (200, {"X-Robots-Tag": "noindex, nofollow"}, page("/no")),
        }
    )
    records = Crawler(site.url, delay=0).crawl()
    assert "/no" not in site.asked
    assert [url for url, record in records.items() if record.noindex] == [f"{site.url}/header"]


def test_certificates_are_verified_unless_told_otherwise(serve):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    site = serve({"/": page()}, tls=context)
    with pytest.raises(HarvestError, match=r"bad certificate.*DOWNLOAD_VERIFY_CERTIFICATES"):
        Crawler(site.url, delay=0).crawl()
    assert Crawler(site.url, delay=0, settings={"DOWNLOAD_VERIFY_CERTIFICATES": False}).crawl()


def test_the_delay_follows_a_slow_host(serve):
    site = serve({"/": page("/a", "/b", "/c", "/d"), "*": lambda asked: page(text=asked.path)})
    site.before_answer = lambda asked: time.sleep(0.6)
    Crawler(site.url, concurrency=4).crawl()
    # From its second answer on, the host counts as taking 0.45 s or more. The least delay is 0.2 s.
    assert sum(gaps(site)[-3:]) > 1.1
