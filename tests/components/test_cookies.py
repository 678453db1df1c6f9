"""Which cookies come back, and how."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from loopback import page, redirect, result_list

from harvest import Crawler, Search
from harvest.components.download.cookiejar import CookieJar, parse_cookie


def setting(cookie, answer):
    status, headers, body = answer if isinstance(answer, tuple) else (200, {}, answer)
    return status, headers | {"Set-Cookie": cookie}, body


def sent(site):
    return {each.path: each.headers["Cookie"] for each in site.log if each.path != "/robots.txt"}


@pytest.mark.parametrize("cookie", ["sess=YWJj/x==", 'a="b c"', 'j={"k":[1, 2]}', "l=caf\xe9", "u=\xc3\xa0", "a[b]="])
def test_a_cookie_goes_back_byte_for_byte(serve, cookie):
    site = serve({"/": setting(f"{cookie}; Path=/", page("/a")), "/a": page("/b"), "/b": page()})
    Crawler(site.url, delay=0).crawl()
    assert sent(site) == {"/": None, "/a": cookie, "/b": cookie}


@pytest.mark.parametrize(
    ("settings", "in_chain", "later"),
    [
        ({}, "s=1; hop=1", "s=1"),
        ({"COOKIES_ENABLED": True}, "s=1; lang=de; hop=1", "s=1; lang=de; hop=1"),
        ({"COOKIES_ENABLED": False}, None, None),
    ],
)
def test_site_keeps_those_of_the_start_and_of_a_chain(serve, settings, in_chain, later):
    site = serve(
        {
            "/": setting("s=1", redirect("/home", 302)),
            "/home": page("/de"),
            "/de": setting("lang=de", page("/hop")),
            "/hop": setting("hop=1", redirect("/end", 302)),
            "/end": page("/later"),
            "/later": page(),
        }
    )
    Crawler(site.url, delay=0, max_loss=100, settings=settings).crawl()
    assert (sent(site)["/end"], sent(site)["/later"]) == (in_chain, later)


def test_a_resumed_run_gets_the_start_cookies_again(serve):
    site = serve({f"/{n}": page(f"/{n + 1}", text=n) for n in range(6)} | {"/": setting("s=1", page("/0"))})

    def stop(url, record):
        if url.endswith("/2"):
            raise KeyError

    with pytest.raises(KeyError):
        Crawler(site.url, delay=0, state="state", callback=stop).crawl()
    site.log.clear()
    Crawler(site.url, delay=0, state="state").crawl()
    assert ("/0" not in sent(site), sent(site)["/5"]) == (True, "s=1")


def test_a_configs_cookie_header_joins_the_jars(serve):
    site = serve({"/": setting("s=1", page("/a")), "/a": (503, {}, "")})
    Path("c.ini").write_text("[headers]\nCookie = key=é")
    Crawler(site.url, delay=0, config="c.ini", max_loss=100).crawl()
    assert {each.headers["Cookie"] for each in site.log if each.path == "/a"} == {"key=\xc3\xa9; s=1"}


def test_a_search_keeps_all(serve):
    site = serve({"/find": setting("s=a/b=", result_list([1], "<a rel=next href=/2>Next</a>")), "/2": result_list([2])})
    rules = "[search]\nnext_css = a[rel]\n[hit]\nrow_css = li\nurl_css = a\ntitle_css = a"
    Path("c.ini").write_text(f"[options]\nsearch_url = {site.url}/find\n{rules}")
    assert len(list(Search("c.ini", delay=0).results("fig"))) == 2
    assert sent(site)["/2"] == "s=a/b="


@pytest.mark.parametrize(
    ("attributes", "url", "is_sent"),
    [
        ("", "https://www.shop.co.uk/a/x", True),
        ("", "https://www.shop.co.uk/ab", False),
        ("", "https://cdn.www.shop.co.uk/a/x", False),
        ("; Path=/; Domain=.Shop.co.uk", "http://cdn.shop.co.uk", True),
        ("; Path=/; Domain=co.uk", "https://other.co.uk/", False),
        ("; Path=/; Domain=other.co.uk", "https://other.co.uk/", False),
        ("; Secure", "http://www.shop.co.uk/a/x", False),
        ("; Expires=Thu, 01-Jan-1970 00:00:01 GMT", "https://www.shop.co.uk/a/x", False),
        ("; Expires=Thu, 01-Jan-1970 00:00:01 GMT; Max-Age=60", "https://www.shop.co.uk/a/x", True),
        ("; Max-Age=0", "https://www.shop.co.uk/a/x", False),
        ("; Expires=soon", "https://www.shop.co.uk/a/x", True),
    ],
)
def test_the_rules_of_rfc_6265(attributes, url, is_sent):
    jar = CookieJar()
    if cookie := parse_cookie(f"k=v{attributes}".encode(), "https://www.shop.co.uk/a/b"):
        jar.add(cookie)
    assert bool(jar.for_url(url)) == is_sent


@given(st.from_regex(rb"[!-:<-~\x80-\xff]{0,30}", fullmatch=True), st.binary())
def test_any_value_is_kept_whatever_its_attributes(value, attributes):
    assert parse_cookie(b"k=" + value + b"; Expires=" + attributes.replace(b";", b""), "http://h.test/").value == value


@pytest.mark.parametrize("by_way_of", ["", "/init"])
@pytest.mark.parametrize("path", ["/", "/shop"])
def test_a_page_that_insists_on_its_cookie(serve, path, by_way_of):
    def insisting(asked):
        if asked.headers["Cookie"] == "seen=1":
            return page(title="Figs")
        return redirect(by_way_of, 302) if by_way_of else setting("seen=1", redirect(path, 302))

    site = serve({"/": page("/shop"), "/init": setting("seen=1", redirect(path, 302))} | {path: insisting})
    record = Crawler(site.url, delay=0).crawl()[site.url + path]
    assert (record.kind, record.title) == ("page", "Figs")


def test_a_redirect_does_not_inherit_a_cookie_that_is_not_its_own(serve):
    site = serve({"/a/find": setting("a=1; Path=/a", redirect("/a/2")), "/a/2": redirect("/b"), "/b": result_list([1])})
    Path("c.ini").write_text(f"[options]\nsearch_url = {site.url}/a/find\n[hit]\nrow_css = li\nurl_css = a")
    list(Search("c.ini", delay=0).results("fig"))
    assert sent(site) == {"/a/find": None, "/a/2": "a=1", "/b": None}
