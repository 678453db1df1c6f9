"""harvest check with no flag, on folders as site generators write them."""

from pathlib import Path

import pytest
from checking import check, sitemap, write_site
from checking import sound_page as page
from hypothesis import given, seed
from hypothesis import strategies as st

from harvest.crawl.redirects_file import read_redirects
from harvest.errors import ConfigError
from harvest.extract.links import css_urls

HOST = "https://example.org"
PATHS = ["", "a/", "a/b.html", "c/"]
BOTH_WAYS = pytest.mark.parametrize("way", [(), ("-a", "state=state")])


def built(links, canonicals=None, listed=None):
    """Each argument is what the URLs of that kind start with."""
    files = {"/sitemap.xml": sitemap(*(listed + path for path in PATHS))} if listed else {}
    for path in PATHS:
        head = f'<link rel=canonical href="{canonicals}{path}">' if canonicals else ""
        files[f"/{path}"] = page(f"Page {path}", *(links + each for each in PATHS + ["gone/"] * (not path)), head=head)
    return write_site(files)


@pytest.mark.parametrize(
    ("starts", "address", "source"),
    [
        ([f"{HOST}/"] * 3, f"{HOST}/", "canonical links and sitemap"),
        (["/docs/", f"{HOST}/docs/"], f"{HOST}/docs/", "canonical links"),
        (["/a/", None, f"{HOST}/a/"], f"{HOST}/a/", "sitemap"),
        (["/docs/", "/docs/", f"{HOST}/docs/"], f"{HOST}/docs/", "canonical links and sitemap"),
        (["/docs/", "/docs/", "/docs/"], "http://localhost/docs/", "canonical links and sitemap"),
        ([f"{HOST}/docs/"], f"{HOST}/docs/", "most links"),
        (["/docs/"], "http://localhost/docs/", "most links"),
        (["/"], "http://localhost/", "names no address"),
    ],
)
def test_the_folder_tells_its_address(starts, address, source):
    result = check(built(*starts))
    assert [each["url"] for each in result.findings] == [f"{address}gone/"]
    assert all(words in result.err.splitlines()[0] for words in (f"Read as {address},", source))


@pytest.mark.parametrize("listed", [f"{HOST}/", "https://other.example/docs/"])
def test_files_that_disagree_need_the_flag(listed):
    folder = built("/docs/", f"{HOST}/docs/", listed)
    with pytest.raises(ConfigError, match=f"{HOST}/docs/ in its canonical links, {listed} in its sitemap.*--base-url"):
        check(folder)
    assert len(check(folder, "--base-url", f"{HOST}/docs/").of("error")) == 1


def test_one_borrowed_article_or_wrong_prefix_is_no_address():
    files = {f"/{n}.html": page(n, "/") for n in range(9)}
    files["/0.html"] = page("Borrowed", "/old/1.html", head='<link rel=canonical href="https://other.example/0.html">')
    result = check(write_site(files | {"/": page("Home", *files)}))
    assert [each["url"] for each in result.findings] == ["http://localhost/old/1.html"]


def test_a_state_keeps_the_address_that_it_was_made_with():
    folder = built("/", f"{HOST}/")
    assert check(folder, "-a", "state=fresh").findings[0]["url"] == f"{HOST}/gone/"
    check(folder, "-a", "state=state", "--base-url", "http://localhost/")
    assert f"A new state would use {HOST}/" in check(folder, "-a", "state=state").err


@BOTH_WAYS
def test_the_redirects_file(way):
    rules = (
        "\ufeff# moved\r\n/old /new/\r\n /blog/*   /posts/:splat  302\n/y/:year/:name /posts/:name.html\n"
        "/dead /nowhere\n/gone /new/ 302 Country=de\n/all/* /new/\n"
        "/shop id=:id /posts/:id.html 301\n/alias /new/ 200\n/out https://other.example/\n/new/ /nowhere\nnonsense\n"
        "/forced.html /nowhere 301!\n/de/* /de/v2/:splat\n/hid /404.html\n/app/* /new/ 200\n/* /404.html 404"
    )
    sound = ["/old", "/old/#here", "/blog/a.html", "/y/2026/a", "/shop?id=a", "/alias", "/out", "/new/"]
    broken = ["/blog/b.html", "/dead", "/shop", "/forced.html", "/de/x", "/hid", "/app/x.png", "/gone"]
    files = {"/new/": page("New", body="<p id=here>"), "/posts/a.html": page("A"), "/forced.html": page("Forced")}
    files |= {"/": page("Home", *sound, *broken, "/old#lost", "/app/x", "/all/x"), "/404.html": page("Oops")}
    result = check(write_site(files | {"/_redirects": rules}), *way)
    assert sorted(url for _, _, url in result.of("error")) == sorted([*broken, "/old#lost"])
    assert sorted(result.messages("unchecked-link")) == ["/all/x", "/app/x"]
    assert result.messages("link-to-redirect")["/old"] == "redirects to /new/"
    assert not result.of("missing-extension")


@seed(1)
@given(st.lists(st.sampled_from(["/", "*", ":a", ":splat", " ", "\n", "(", "\\", "%", "301", "!", "a=:a", "http://"])))
def test_any_redirects_file_can_be_read(pieces):
    rules = [*read_redirects("".join(pieces) + "\n/last /x")]
    assert [rule.target_for(f"{HOST}/last?a=1") for rule in rules][-1] == "/x"


def test_the_error_page_is_checked_but_not_as_a_page_to_find():
    head = "<link rel=canonical href=/404/><link rel=alternate hreflang=de href=/de/404/>"
    result = check(write_site({"/": page("Home"), "/404.html": page("Home", "/gone", "index.html", head=head)}))
    assert result.of("error", "warning", "note") == [
        ("broken-link", "/404.html", "/gone"),
        ("relative-error-page", "/404.html", "/index.html"),
    ]


def test_an_error_page_with_a_base_may_have_relative_links():
    error_page = page("Oops", "index.html", "#oops", head="<base href=/>", body="<p id=oops>")
    assert check(write_site({"/": page("Home"), "/404.html": error_page})).findings == []


@BOTH_WAYS
def test_addresses_that_work_only_for_their_author(way):
    wrong = ["C:\\Users\\a.pdf", "file:///home/a.pdf", "htps://a.example/"]
    meant = ["tftp://a.example/", "file://share/a.pdf", "vscode://file/a", "mailto:a@a.example"]
    findings = check(write_site({"/": page("Home", *wrong, *meant)}), *way).findings
    assert sorted((each["rule"], each["href"]) for each in findings) == [("invalid-link", href) for href in wrong]


@BOTH_WAYS
def test_links_outside_the_folder_are_counted_as_unchecked(way):
    result = check(write_site({"/": page("Home", "/dcos/a.html")}), "--base-url", f"{HOST}/docs/", *way, json=False)
    assert "1 URL on the site lay outside the folder, unchecked" in result.out + result.err


def test_the_ignore_file_takes_a_page_by_its_file():
    Path("accepted.txt").write_text("* * /index.html")
    assert check(write_site({"/": page("Home", "/gone")}), "--ignore", "accepted.txt").findings == []


@BOTH_WAYS
def test_links_that_the_page_or_cloudflare_answers_for(way):
    body = (
        "<div data-proofer-ignore><p><a href=/gone>a</a><img src=/gone.png><a href=a.html#lost>b</a></div>"
        "<a data-harvest-ignore href=/gone>a</a><a data-harvest-ignore href='http://[bad'>c</a><a href=/gone>a</a>"
        "<a href='/cdn-cgi/l/email-protection#1a'>d</a><a href=#cleaning id=user-content-cleaning>e</a>"
    )
    result = check(write_site({"/": page("Home", body=body), "/a.html": page("A")}), *way)
    assert [(each["href"], each["count"]) for each in result.findings] == [("/gone", 1)]


@BOTH_WAYS
def test_references_that_are_easily_missed(way):
    body = (
        r'<p style="background:url(\2f img\2f a.png)"><svg><use href="s.svg#a"/><use href="#b"/></svg>'
        '<link rel=preload as=image imagesrcset="1.png 1x, 2.png 2x">'
        """<p style='background:image-set("3.png" type("image/png"), url(4.png) 2x)'>"""
    )
    links = "http://[bad", "http://localhost:1313/a", "tel:1"
    result = check(write_site({"/": page("Home", *links, body=body), "/img/a.png": ""}), *way)
    assert sorted((each["rule"], each["href"]) for each in result.findings) == [
        *(("broken-asset", href) for href in ("1.png", "2.png", "3.png", "4.png", "s.svg#a")),
        ("invalid-link", links[0]),
        ("local-link", links[1]),
    ]


@seed(1)
@given(st.text(st.characters(min_codepoint=36, exclude_categories=["Cs"]), min_size=1))
def test_any_escaped_css_url_comes_back(text):
    escaped = "".join(f"\\{ord(each):x} " for each in text)
    assert [*css_urls(f'url({escaped}) image-set("{escaped}" 2x)')] == [(text, "")] * 2


def test_a_link_that_forgets_the_path_is_a_warning():
    folder = write_site({"/": page("Home", "apple/", "/apple/", "/shop/", "/"), "/apple/": page("Apple")})
    result = check(folder, "--base-url", f"{HOST}/handbook/")
    assert result.messages("missing-base-path") == {"/apple/": "probably means /handbook/apple/"}
    assert sorted(result.messages("skipped-link")) == ["/", "/shop/"]


def test_hreflang_needs_real_codes():
    wrong = ["en-EU", "eng", "gb-en", "jp"]
    codes = [*wrong, "ja", "en-GB", "zh-Hant-TW", "es-419", "X-Default"]
    head = "".join(f"<link rel=alternate hreflang={code} href=/>" for code in codes)
    assert sorted(each["text"] for each in check(write_site({"/": page("Home", head=head)})).findings) == wrong


@BOTH_WAYS
@pytest.mark.parametrize(
    ("robots", "rules"),
    [
        ("User-agent: Googlebot\nDisallow: /", ["blocked-site"]),
        ("User-agent: Googlebot\nAllow: /\nUser-agent: *\nDisallow: /a/", []),
    ],
)
def test_robots_txt_is_read_as_a_search_engine_reads_it(way, robots, rules):
    folder = built("/", listed=f"{HOST}/")
    Path(folder, "robots.txt").write_text(robots)
    assert [rule for rule, _, _ in check(folder, *way).of("error")] == [*rules, "broken-link"]


def test_a_file_over_the_download_limit_is_a_finding():
    folder = write_site({"/": page("Home", "/big.html"), "/big.html": page("Big", body="x" * 11_000_000)})
    assert "larger than" in check(folder, "-a", "state=state").messages("unchecked-link")["/big.html"]
