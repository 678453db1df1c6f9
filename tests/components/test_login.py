"""Logins by form, HTTP Basic and cookies.txt, against a loopback application."""

import base64
import logging
import re
from pathlib import Path

import pytest
from loopback import page, redirect
from members import PASSWORD, Members, cookies_of
from programs import ROOT, crawl, harvest, read_jsonl

from harvest import Crawler, HarvestError, Search
from harvest.config.files import Config
from harvest.config.login import read_login
from harvest.config.secrets import Secrets
from harvest.errors import ConfigError

ALL_TITLES = ["Home", *(f"Page {n}" for n in range(9))]
RULES = "[hit]\nrow_css = li\nurl_css = a\ntitle_css = a\n"


def crawled(url, config, **options):
    Path("c.ini").write_text(config)
    return Crawler(url, config="c.ini", **{"delay": 0} | options).crawl()


def titles(records):
    return sorted(each.title for each in records.values() if each.kind == "page")


def searched(app, query, more=""):
    Path("c.ini").write_text(
        f"[options]\nsearch_url = {app.url}/find\nsearch_prefix = q=\n{more}\n{RULES}{app.config()}"
    )
    return [hit.title for hit in Search("c.ini", delay=0).results(query)]


def test_the_form_is_sent_once_as_a_browser_would(serve):
    app = Members(serve)
    app.site.routes["/robots.txt"] = "User-agent: *\nDisallow: /enter"
    assert titles(crawled(app.url, app.config("fields = realm=b&extra=1"))) == ALL_TITLES
    (post,) = app.posts
    assert post | {"token": ""} == {
        "token": "",
        "website": "",
        "who": "fig",
        "secret": PASSWORD,
        "go": "in",
        "realm": "b",
        "extra": "1",
    }
    assert "/logout" not in app.site.asked


@pytest.mark.parametrize("menu", ['<a href="/logout">Bye</a>', ""])
@pytest.mark.parametrize("refusal", ["redirect", "elsewhere", "form", "notice", "403"])
def test_an_expired_session_is_renewed_and_no_page_is_lost(serve, refusal, menu):
    app = Members(serve, refusal=refusal, lifetime=6, menu=menu)
    records = crawled(app.url, app.config(), concurrency=3)
    assert (titles(records), len(records)) == (ALL_TITLES, 10)
    assert len(app.posts) > 1


@pytest.mark.parametrize("refusal", ["redirect", "notice"])
def test_a_wrong_password_is_tried_once(serve, refusal):
    app = Members(serve, refusal=refusal)
    with pytest.raises(HarvestError, match=r'login failed.*did not accept.*"Wrong password"') as caught:
        crawled(app.url, app.config(password="plum"))
    assert (caught.value.exit_status, len(app.posts)) == (1, 1)


def test_a_wrong_password_fails_where_the_start_page_is_public(serve):
    app = Members(serve)
    app.site.routes["/"] = page("/1")
    with pytest.raises(HarvestError, match="did not accept"):
        crawled(app.url, app.config(password="plum"))
    app.site.routes["/enter"] = lambda asked: "Nope" if asked.body else app._form()
    with pytest.raises(HarvestError, match="did not accept"):
        crawled(app.url, app.config(password="plum"))


def test_logged_in_css_decides(serve):
    app = Members(serve, menu="<b class=me>fig</b>", refusal="form", lifetime=6)
    assert titles(crawled(app.url, app.config("logged_in_css = b.me"))) == ALL_TITLES
    with pytest.raises(HarvestError, match=r"nothing matches logged_in_css = i\.me"):
        crawled(app.url, app.config("logged_in_css = i.me"))


def test_a_members_own_refusals_and_password_forms_are_recorded(serve):
    app = Members(serve)
    app.pages |= {
        "/1": (403, {}, "No"),
        "/2": redirect("/3", 302),
        "/4": "<title>New password</title><form><input type=password name=secret><input type=password name=again>",
    }
    records = crawled(app.url, app.config())
    assert (records[f"{app.url}/1"].status, records[f"{app.url}/4"].title, len(app.posts)) == (403, "New password", 1)


def test_pages_that_always_lead_to_the_form_cause_few_logins(serve):
    app = Members(serve)
    app.pages |= {f"/{n}": redirect("/enter", 302) for n in range(9)}
    app.pages["/"] = page(*(f"/{n}" for n in range(9)))
    crawled(app.url, app.config(), concurrency=1, max_loss=100)
    assert len(app.posts) <= 5


def test_a_session_that_never_lasts_fails_the_run(serve):
    app = Members(serve, lifetime=1)
    with pytest.raises(HarvestError, match="the session ended 10 times"):
        crawled(app.url, app.config())


def test_nothing_secret_goes_to_another_host(serve):
    other = serve({"*": page()})
    app = Members(serve, {"/": page(f"{other.url}/a", "/hop"), "/hop": redirect(f"{other.url}/b")})
    crawled(app.url, app.config("[headers]\nX-Key = k"), external="check")
    assert "/a" in other.asked
    assert not any(each.headers["Cookie"] or each.headers["X-Key"] for each in other.log)


@pytest.mark.parametrize("by_redirect", [False, True])
def test_the_password_goes_to_no_other_host(serve, by_redirect):
    app, other = Members(serve), serve({"*": page()})
    app.action = "/hop" if by_redirect else other.url
    app.site.routes["/hop"] = redirect(other.url, 307)
    with pytest.raises(HarvestError, match="would send the password to"):
        crawled(app.url, app.config())
    assert not other.log


def test_another_port_cannot_replace_the_sessions_cookie(serve):
    other = serve({"*": (200, {"Set-Cookie": "sid=other; Path=/"}, page())})
    app = Members(serve, {"/": page(other.url, "/0"), **{f"/{n}": page(f"/{n + 1}", title=n) for n in range(5)}})
    crawled(app.url, app.config(), external="check", concurrency=1)
    assert (other.asked, len(app.posts)) == (["/"], 1)


def test_the_login_does_not_pass_through_the_http_cache(serve, tmp_path):
    app = Members(serve)
    settings = {"HTTPCACHE_ENABLED": True, "HTTPCACHE_DIR": str(tmp_path / "cache")}
    crawled(app.url, app.config(), settings=settings)
    assert not any(b"quince" in file.read_bytes() for file in Path("cache").rglob("*") if file.is_file())


def test_nothing_secret_is_written(serve, monkeypatch):
    app = Members(serve)
    app.pages["/1"] = lambda asked: page(f"/2?{cookies_of(asked)[-1]}", text=f"{asked.headers['Cookie']} {PASSWORD}")
    monkeypatch.setenv("PW", PASSWORD)
    Path("c.ini").write_text(app.config(password="${PW}"))
    flags = "-O", "p.jsonl", "-L", "DEBUG", "--logfile", "log", "-s", "HTTPAUTH_PASS=medlar-9"
    crawl("site", *flags, host=app.url, config="c.ini", state="state")
    assert len(read_jsonl("p.jsonl")) >= 10
    written = b"".join(file.read_bytes() for file in Path().rglob("*") if file.is_file())
    assert b"Overridden settings" in written
    for secret in ("quince", "medlar-9", *(each[4:20] for each in app.sessions)):
        assert secret.encode() not in written


@pytest.mark.parametrize("method", ["GET", "POST"])
@pytest.mark.parametrize("robots", ["", "User-agent: *\nDisallow: /enter"])
def test_a_search_is_made_again_after_a_new_login(serve, robots, method):
    app = Members(serve)
    app.site.routes["/robots.txt"] = robots
    app.site.before_answer = lambda asked: asked.path == "/find" and len(app.posts) == 1 and app.sessions.clear()
    assert searched(app, "fig", f"search_method = {method}") == ["fig 1", "fig 2"]
    assert len(app.posts) == 2


def test_a_searchs_redirect_may_repeat_its_words_but_not_do_harm(serve):
    app = Members(serve)
    app.pages["/results"] = app.pages["/find"]
    app.pages["/find"] = lambda asked: redirect("/results?q=logout" if "logout" in asked.target else "/1/delete")
    assert searched(app, "logout") == ["logout 1", "logout 2"]
    with pytest.raises(HarvestError, match="left alone"):
        searched(app, "fig")
    assert "/1/delete" not in app.site.asked


def test_a_feed_behind_the_login(serve):
    app = Members(serve, menu="")
    app.pages["/rss"] = "<rss version='2.0'><channel><item><title>Figs</title></item></channel></rss>"
    Path("c.ini").write_text(app.config())
    crawl("feed", "-O", "f.jsonl", url=f"{app.url}/rss", config="c.ini")
    assert read_jsonl("f.jsonl")[0]["title"] == "Figs"


def test_with_redis(serve, redis_url):
    app = Members(serve, lifetime=6)
    assert titles(crawled(app.url, app.config(), redis=redis_url)) == ALL_TITLES


def basic_site(serve, public=()):
    expected = "Basic " + base64.b64encode("fig:pé".encode()).decode()

    def answer(asked):
        is_let_in = asked.path in public or (asked.headers["Authorization"] == expected and asked.path != "/boss")
        return page("/a", "/boss", title=asked.path) if is_let_in else (401, {"WWW-Authenticate": "Basic"}, "")

    return serve({"*": answer})


@pytest.mark.parametrize("public", [(), ("/",)])
def test_http_basic(serve, public):
    site = basic_site(serve, public)
    records = crawled(site.url, "[login]\nuser = fig\npassword = pé", concurrency=1)
    assert (titles(records), records[f"{site.url}/boss"].status) == (["/", "/a"], 401)
    with pytest.raises(HarvestError, match=r"login failed.*did not accept the user and password"):
        crawled(site.url, "[login]\nuser = fig\npassword = no")


@pytest.mark.parametrize(
    "config",
    [
        "[login]\nuser = fig\npassword = medlar",
        "[headers]\nAuthorization = Bearer ZmlnOm1lZGxhcg12",
        "[headers]\nCookie = lang=en; session=ZmlnOm1lZGxhcg12",
    ],
)
def test_a_page_that_repeats_the_credentials_is_redacted(serve, config):
    site = serve({"/": lambda asked: page(text=f"{asked.headers['Authorization']} {asked.headers['Cookie']}")})
    (record,) = crawled(site.url, config).values()
    assert "***" in record.text
    assert "Zmln" not in record.text


@pytest.mark.parametrize(("domain", "sent"), [(None, "fig:śliwka7"), ("{}", "fig:śliwka7"), ("other.test", "")])
def test_scrapys_password_is_sent_as_utf_8(serve, domain, sent):
    site = serve({"/": page()})
    settings = {"HTTPAUTH_USER": "fig", "HTTPAUTH_PASS": "śliwka7"}
    settings |= {"HTTPAUTH_DOMAIN": domain.format(site.url.removeprefix("http://"))} if domain else {}
    Crawler(site.url, delay=0, settings=settings).crawl()
    assert base64.b64decode(site.log[-1].headers.get("Authorization", "")[6:]).decode() == sent


def save_cookie(app, expires=0):
    name, _, value = app.new_session().partition("=")
    lines = [f"#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t{expires}\t{name}\t{value}", ".bank.test\tTRUE\t/\tTRUE\t0\tb\t1"]
    Path("cookies.txt").write_text("\ufeff# Netscape HTTP Cookie File\r\n\r\n" + "\r\n".join(lines))
    return "[login]\ncookies = cookies.txt"


def test_cookies_txt(serve):
    app = Members(serve)
    assert titles(crawled(app.url, save_cookie(app))) == ALL_TITLES
    assert {each.headers["Cookie"] for each in app.site.log} == {None, *app.sessions}


def test_cookies_txt_of_wget_whose_hosts_have_a_port(serve):
    app = Members(serve)
    Path("cookies.txt").write_text(f"{app.url[7:]}\tFALSE\t/\tFALSE\t0\t" + app.new_session().replace("=", "\t", 1))
    assert titles(crawled(app.url, "[login]\ncookies = cookies.txt")) == ALL_TITLES


@pytest.mark.parametrize(
    ("refusal", "lifetime", "expires", "message"),
    [
        ("form", 0, 0, "do not log in"),
        ("403", 0, 0, "do not log in"),
        ("redirect", 5, 0, "has expired; export the cookies again"),
        ("form", 99, 1, "has no cookie for 127.0.0.1"),
    ],
)
def test_cookies_that_do_not_last_fail_the_run(serve, refusal, lifetime, expires, message):
    app = Members(serve, refusal=refusal, lifetime=lifetime)
    with pytest.raises(HarvestError, match=message):
        crawled(app.url, save_cookie(app, expires))


def test_a_login_that_cannot_be_checked_gives_a_warning(serve, caplog):
    app = Members(serve, menu="")
    app.site.routes["/"] = page("/1")
    with caplog.at_level(logging.WARNING):
        assert "Page 1" in titles(crawled(app.url, app.config()))
    assert "set logged_in_css" in caplog.text


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("user = a", r"c.ini:1: \[login\] password is missing"),
        ("password = hush", "user is missing"),
        ("user = a\npasword = hush", "did you mean password"),
        ("user = a\npassword = ${HARVEST_UNSET}", "HARVEST_UNSET is not set"),
        ("user = a\npassword = hush\nurl = /login", "not an http or https URL"),
        ("user = a\npassword = hush\nurl = http://h.test\nform_css = [", "not a CSS selector"),
        ("user = a\npassword = hush\nurl = http://h.test\nfields = hush", "name=value"),
        ("user = a\npassword = hush\ncookies = bad.txt", "either cookies"),
        ("cookies = none.txt", "none.txt: No such file"),
        ("cookies = bad.txt", "bad.txt:1: not a line of a cookies.txt"),
        ("follow = (", "bad pattern"),
    ],
)
def test_a_faulty_section_is_refused(keys, message):
    Path("bad.txt").write_text("sid=hush")
    with pytest.raises(ConfigError, match=message) as caught:
        read_login(Config.parse(f"[login]\n{keys}", "c.ini")["login"], Secrets())
    assert "hush" not in str(caught.value)


def test_the_configs_of_the_guide(monkeypatch):
    monkeypatch.setenv("ADMIN_PASSWORD", "plum")
    Path("cookies.txt").write_text("example.org FALSE / FALSE 0 sid 1")
    form, follow, cookies = re.findall(r"```ini\n(.*?)```", (ROOT / "docs/guides/login.md").read_text(), re.DOTALL)
    first, second = (read_login(Config.parse(each, "c.ini")["login"], Secrets()) for each in (form + follow, cookies))
    assert (first.password, len(first.follow), second.saved_cookies[0].value) == ("plum", 1, "1")


def test_harvest_check_logs_in_and_does_no_harm(serve):
    app = Members(serve, {"/": page("/1", "/gone", "/1/delete", text="<img src='/i?action=remove'>")})
    Path("c.ini").write_text(app.config())
    output = harvest("check", app.url, "-a", "config=c.ini", "-a", "delay=0", "-a", "allow=.", status=3).stdout
    assert "/gone" in output
    assert set(app.site.asked) == {"/enter", "/", "/1", "/gone", "/sitemap.xml"}


def test_a_login_needs_cookies(serve):
    app = Members(serve)
    with pytest.raises(ConfigError, match="COOKIES_ENABLED"):
        crawled(app.url, app.config(), settings={"COOKIES_ENABLED": False})
