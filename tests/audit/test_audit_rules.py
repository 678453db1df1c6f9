"""What each rule finds, and what it leaves alone."""

import gzip
import mimetypes
import random
from pathlib import Path

import pytest
from checking import check, path_of, sitemap, write_site
from checking import sound_page as page
from loopback import redirect
from programs import ROOT, free_port

from harvest.api.checking import Check
from harvest.audit.ignoring import IgnoreList
from harvest.audit.registry import load_rules
from harvest.errors import HarvestError
from harvest.recognise.likeness import phrase_sketch, similar_groups

BASE = "https://example.org"
NOINDEX = "<meta name=robots content=noindex>"


def canonical(url):
    return f'<link rel=canonical href="{url}">'


def hreflang(**urls):
    return "".join(f'<link rel=alternate hreflang={code.replace("_", "-")} href="{url}">' for code, url in urls.items())


def prose(seed, words=300):
    chance = random.Random(seed)
    return " ".join("".join(chance.choices("aeioulmnrst", k=5)) + "." * (n % 12 == 0) for n in range(words))


def check_files(files):
    return check(write_site(files), "--base-url", BASE)


@pytest.fixture(params=["folder", "crawled folder", "site"])
def check_each_way(request, serve):
    def run(files):
        if request.param != "site":
            return check(write_site(files), "--base-url", BASE, *["-a", "state=state"] * (request.param != "folder"))
        site = serve()
        for name, text in files.items():
            headers = {"Content-Type": mimetypes.guess_type(name)[0] or "text/html"}
            site.routes[name] = 200, headers, text.replace(BASE, site.url)
        return check(site.url)

    return run


def test_a_sound_site_has_no_finding(check_each_way):
    fragments = [
        "#",
        "#top",
        "#TOP",
        "#:~:text=x",
        "#/route",
        "#!/route",
        "#tab=2",
        "#caf%C3%A9",
        "#old",
        "#café:~:text=x",
    ]
    body = '<p id="café"><a name=old></a><img src=/i.png alt=""><script type=application/ld+json>{"a":1}</script>'
    result = check_each_way(
        {
            "/": page("Home", "/a.html", "mailto:a@h.test", "/f.pdf#page=2", head=canonical(f"{BASE}/")),
            "/a.html": page("A", "/", *fragments, body=body),
            "/i.png": "",
            "/f.pdf": "",
            "/sitemap.xml": sitemap(f"{BASE}/", f"{BASE}/a.html"),
        }
    )
    assert (result.status, result.findings) == (0, [])


def test_every_kind_of_reference_is_checked(check_each_way):
    head = (
        "<link rel=stylesheet href=/lost.css><link rel=stylesheet href=/site.css><script src=/lost.js></script>"
        f"<link rel=icon href=/lost.ico><meta property=og:image content={BASE}/og.png>"
        f"{canonical('/canonical')}{hreflang(de='/de')}"
    )
    body = (
        '<img src=/lost.png srcset="/2x.png 2x" alt=""><video src=/lost.mp4></video><iframe src=/frame></iframe>'
        '<p style="background: url(/style.png)"><a rel=nofollow href=/nofollow>no</a>'
    )
    result = check_each_way(
        {
            "/": page("Home", "/gone", "/a.html#here", "/a.html#nowhere", "#nowhere"),
            "/a.html": page("A", head=head, body=f"<p id=here>{body}"),
            "/site.css": '@import "more.css"; @import "import.css"; /* url(comment.png) */',
            "/more.css": "a { background: url(back.png) }",
            "/sitemap.xml": sitemap(f"{BASE}/", f"{BASE}/listed"),
        }
    )
    assets = [
        "/2x.png",
        "/frame",
        "/lost.css",
        "/lost.ico",
        "/lost.js",
        "/lost.mp4",
        "/lost.png",
        "/og.png",
        "/style.png",
    ]
    assert result.status == 3
    assert result.of("error", "warning") == [
        *(("broken-asset", "/a.html", url) for url in assets),
        ("broken-asset", "/more.css", "/back.png"),
        ("broken-asset", "/site.css", "/import.css"),
        ("broken-canonical", "/a.html", "/canonical"),
        ("broken-fragment", "/", "/#nowhere"),
        ("broken-fragment", "/", "/a.html#nowhere"),
        ("broken-hreflang", "/a.html", "/de"),
        ("broken-link", "/", "/gone"),
        ("broken-link", "/a.html", "/nofollow"),
        ("broken-sitemap", "/sitemap.xml", "/listed"),
    ]


def test_a_group_of_pages_that_no_click_reaches_is_one_orphan(check_each_way):
    pages = {
        "/": page("Home"),
        "/old/": page("Old", "/", "/old/a.html"),
        "/old/a.html": page("A", "/old/", "/old/b.html"),
        "/old/b.html": page("B", "/old/a.html"),
        "/alone.html": page("Alone", "/behind.html"),
        "/behind.html": page("Behind"),
    }
    assert check_each_way(pages | {"/sitemap.xml": sitemap(*(BASE + path for path in pages))}).messages("orphan") == {
        "/alone.html": "no page links to it",
        "/old/": "only unreachable pages link to it; 2 more lie behind it",
    }


@pytest.mark.parametrize(("delay", "loops"), [("0", ["/a.html → /b.html → /a.html"]), ("30", [])])
def test_pages_that_send_visitors_round_are_a_loop_unless_they_leave_time_to_read(check_each_way, delay, loops):
    def refresh(target):
        return page(target, head=f'<meta http-equiv=refresh content="{delay}; url={target}">')

    pages = {"/": page("Home", "/a.html#x"), "/a.html": refresh("/b.html"), "/b.html": refresh("/a.html")}
    result = check_each_way(pages)
    assert [*result.messages("redirect-loop").values()] == loops
    assert len(result.of("broken-fragment")) == 1 - len(loops)


def test_sitemap_against_crawl(check_each_way):
    listed = ["/", "/hidden.html", "/orphan.html", "/copy.html", "/private/"]
    result = check_each_way(
        {
            "/": page("Home", "/hidden.html", "/unlisted.html", "/copy.html"),
            "/hidden.html": page("Hidden", head=NOINDEX),
            "/unlisted.html": page("Unlisted"),
            "/orphan.html": page("Orphan", "/", "/orphan.html"),
            "/copy.html": page("Copy", head=canonical("/unlisted.html")),
            "/robots.txt": f"User-agent: *\nDisallow: /private/\nSitemap: {BASE}/maps.xml",
            "/private/": page("Private", head=canonical(f"{BASE}/private/")),
            "/maps.xml": sitemap(f"{BASE}/map.xml", kind="sitemapindex"),
            "/map.xml": sitemap(*(BASE + path for path in listed)),
        }
    )
    assert [each for each in result.of("error", "warning", "not-in-sitemap") if each[1] != "/private/"] == [
        ("not-in-sitemap", "/unlisted.html", "/unlisted.html"),
        ("orphan", "/orphan.html", "/orphan.html"),
        ("sitemap-conflict", "/map.xml", "/hidden.html"),
        ("sitemap-conflict", "/map.xml", "/private/"),
        ("sitemap-not-canonical", "/map.xml", "/copy.html"),
    ]


def test_a_folders_sitemap_may_be_packed_or_broken():
    robots = f"Sitemap: {BASE}/a.xml.gz\nSitemap: {BASE}/b.xml\nSitemap: {BASE}/c.xml"
    packed = gzip.compress(sitemap(f"{BASE}/gone").encode())
    result = check_files({"/": page("Home"), "/robots.txt": robots, "/a.xml.gz": packed, "/b.xml": "<html>"})
    assert set(result.messages("broken-sitemap")) == {"/gone", "/b.xml", "/c.xml"}


def test_one_page_at_several_urls_is_reported_once(check_each_way):
    result = check_each_way({"/": page("Home", "/a.html", "/a.html?from=home"), "/a.html": page("A", "/gone")})
    assert result.of("error", "duplicate-title") == [("broken-link", "/a.html", "/gone")]


def test_a_view_of_a_page_does_not_repeat_its_findings(serve):
    site = serve(
        {"/": page("Home", "/gone", "/?print"), "/?print": page("Print", "/gone", "/own", head=canonical("/"))}
    )
    assert check(site.url).of("error") == [("broken-link", "/", "/gone"), ("broken-link", "/?print", "/own")]


def test_a_folder_without_a_start_page_is_checked_whole():
    folder = write_site({"/a/1.html": page("A", "/gone"), "/b/1.html": page("B", "/gone")})
    assert [len(check(folder, *more).of("error")) for more in ((), ("-a", "state=state"))] == [2, 2]


def test_redirects(serve):
    site = serve(
        {
            "/": page("Home", "/promo", "/round", "/moved#here", "/moved#nowhere", "/twice", "/self"),
            "/promo": redirect("/sale"),
            "/sale": redirect("/gone", 302),
            "/round": redirect("/a"),
            "/a": redirect("/b"),
            "/b": redirect("/a"),
            "/self": redirect("/self"),
            "/moved": redirect("/new"),
            "/twice": redirect("/moved"),
            "/new": page("New", body="<p id=here>"),
        }
    )
    result = check(site.url)
    broken = result.messages("broken-link")
    assert sorted(broken) == ["/promo", "/round", "/self"]
    assert broken["/promo"] == "HTTP 404, after redirecting to /sale → /gone"
    assert broken["/round"].startswith("redirect loop, after redirecting to /a → /b")
    assert len(result.of("redirect-loop")) == 2
    assert result.of("broken-fragment") == [("broken-fragment", "/", "/moved#nowhere")]
    assert result.messages("link-to-redirect") == {"/moved": "redirects to /new"}
    assert result.messages("redirect-chain") == {"/twice": "redirects to /moved → /new"}


def test_off_site_links_are_gone_or_could_not_be_checked(serve):
    other = serve({"/ok": "fine", "/moved": redirect("/missing"), "/410": (410, {}, "")})
    other.routes |= {"/403": (403, {}, ""), "/429": (429, {"Retry-After": "0"}, ""), "/500": (500, {}, "")}
    links = [other.url + path for path in ("/ok", "/ok#x", "/moved", "/410", "/403", "/429", "/500")]
    site = serve({"/": page("Home", "/a", *links, f"http://127.0.0.1:{free_port()}/down"), "/a": page("A", *links)})
    result = check(site.url)
    assert (result.status, other.log) == (0, [])
    assert "7 URLs on other sites went unchecked" in result.err

    result = check(site.url, "--external")
    assert sorted(result.messages("broken-link")) == ["/410", "/moved"]
    assert sorted(result.messages("unchecked-link")) == ["/403", "/429", "/500", "/down"]
    assert len(other.asked) == len(set(other.asked))


def test_other_sites_are_not_asked_for_what_the_ignore_file_names(serve):
    other, spared = serve({}), serve({})
    links = [f"{spared.url}/a", *(other.url + path for path in ("/café", "/rule", "/page"))]
    site = serve({"/": page("Home", "/own", *links, body=f'<img alt="" src="{spared.url}/a.png">')})
    site.routes["/own"] = page("Own", "/gone")
    lines = [f"{spared.url}/*", f"{other.url}/café", f"unchecked-link {other.url}/rule", f"* {other.url}/page /own"]
    Path("ignore").write_text("\n".join([*lines, f"{site.url}/own*"]))
    accepted = IgnoreList("ignore", rules := load_rules())
    audit = Check(site.url, rules, accepted, arguments={"external": "check", "state": "state"}).audit()
    assert (spared.log, set(other.asked) - {"/robots.txt"}) == ([], {"/rule", "/page"})
    assert sorted(path_of(each.url) for each in audit.findings()) == ["/gone", "/page", "/rule"]
    assert (audit.caveats(), accepted.unused_places()) == ([], ["ignore:3", "ignore:4", "ignore:5"])
    assert "3 URLs on other sites went unchecked, as the crawl left them out" in check("state").err


def test_a_folders_off_site_checks_refuse_private_addresses(serve):
    other = serve({"/": "fine"})
    result = check(write_site({"/": page("Home", other.url)}), "--external")
    assert "private address" in result.messages("unchecked-link")["/"]
    assert other.log == []


def test_soft_404s(serve):
    site = serve(
        {
            "/": page(
                "Home", "/old", "/sent", "/docs/404", "/article", "/found", body="<a rel=nofollow href=/wiki>w</a>"
            ),
            "/old": page("Page not found", "/old#top", "/gone"),
            "/sent": redirect("/docs/404", 302),
            "/docs/404": page("404 | Orchard"),
            "/article": page("Not found", body=prose(1, 600)),
            "/found": page("Why the page was not found"),
            "/wiki": page("This topic does not exist yet"),
        }
    )
    assert check(site.url).of("error") == [("soft-404", "/", url) for url in ("/old", "/sent", "/wiki")]


def test_noindex_on_most_pages_is_the_worst_finding():
    pages = {f"/{number}.html": page(number, f"/gone{number}", head=NOINDEX) for number in range(16)}
    result = check_files(pages | {"/": page("Home", *pages)})
    assert [each["rule"] for each in result.findings[:17]] == ["noindex-site"] * 16 + ["broken-link"]


def test_noindex_that_a_deploy_brings_stays_an_error(serve):
    def pages(head):
        return {f"/?page={number}": page(number, head=head) for number in range(5)}

    site = serve({"/": page("Home", *pages("")), **pages("")})
    assert check(site.url, "-a", "state=state").status == 0
    site.routes |= pages(NOINDEX)
    assert [len(check(site.url, "-a", "state=state").of("noindex-site")) for _ in range(2)] == [5, 5]


def test_canonical_and_hreflang_conflicts():
    files = {
        "/hidden.html": page("Hidden", head=NOINDEX),
        "/to-hidden.html": page("A", head=canonical("/hidden.html")),
        "/chain.html": page("B", head=canonical("/to-hidden.html")),
        "/to-home.html": page("C", head=canonical("/")),
        "/two.html": page("D", head=canonical("/two.html") + canonical("/en.html")),
        "/file.html": page("E", head=canonical("file:///e.html")),
        "/own/": page("F", head=canonical("/own/index.html")),
        "/en.html": page("En", head=hreflang(en="/en.html", de="/de.html", fr="/fr.html", en_UK="/en.html")),
        "/de.html": page("De", head=hreflang(en="/en.html", de="/de.html", x_default="/en.html")),
        "/fr.html": page("Fr"),
    }
    assert check_files(files | {"/": page("Home", *files)}).of("error", "warning") == [
        ("canonical-conflict", "/chain.html", "/to-hidden.html"),
        ("canonical-conflict", "/to-hidden.html", "/hidden.html"),
        ("canonical-conflict", "/to-home.html", "/"),
        ("hreflang-conflict", "/en.html", "/en.html"),
        ("hreflang-conflict", "/en.html", "/fr.html"),
        ("invalid-canonical", "/file.html", "/file.html"),
        ("invalid-canonical", "/two.html", "/two.html"),
    ]


@pytest.mark.parametrize(
    ("content", "rules"),
    [
        (page("A", body="<img src=/i.png>"), ["missing-alt"]),
        (page("A", body="<script type=application/ld+json>{'a': 1,}</script>"), ["invalid-json-ld"]),
        (page("A", "http://h.test/", body="<script src=http://h.test/a.js></script>"), ["mixed-content"]),
        (page("A", body="<img alt='' src=http://h.test/a.png>"), ["mixed-media"]),
        (page("A").replace(" lang=en", ""), ["missing-lang"]),
        (page("A").replace("h1", "h2"), ["missing-h1"]),
        (page("A").replace("<h1>A", "<h1><img src=/i.png alt=Logo>"), []),
        (page("", body="text"), ["missing-description", "missing-title"]),
        (page("x" * 161), ["long-description", "long-title"]),
        (page("x" * 161, head=NOINDEX), ["noindex"]),
        (page("Home", body="other words"), ["duplicate-description", "duplicate-title"]),
        (page("Home", "/a.html"), ["duplicate-page"]),
        (page("A", "../index.html"), ["link-above-root"]),
        (page("A", "/a"), ["missing-extension"]),
        ('<meta http-equiv=refresh content="0; url=/">', []),
    ],
)
def test_what_one_page_lacks(content, rules):
    result = check_files({"/": page("Home", "/a.html"), "/a.html": content, "/i.png": ""})
    assert sorted({each["rule"] for each in result.findings}) == rules


def test_deep_pages_and_near_duplicates():
    files = {f"/{n}.html": page(n, f"/{(n + 1) % 6}.html", body=prose(n if n != 3 else 1)) for n in range(6)}
    assert check_files(files | {"/": page("Home", "/0.html")}).of("error", "warning", "note") == [
        ("deep-page", "/4.html", "/4.html"),
        ("deep-page", "/5.html", "/5.html"),
        ("near-duplicate", "/1.html", "/1.html"),
        ("near-duplicate", "/3.html", "/3.html"),
    ]


def test_an_edited_text_is_paired_with_its_original_alone():
    texts = {f"{seed}a": prose(seed) for seed in range(200)}
    texts |= {f"{seed}b": f"{prose(seed)[:700]} an edit {prose(seed)[720:]}" for seed in range(200)}
    groups = similar_groups({name: phrase_sketch(text) for name, text in texts.items()})
    assert len(groups) >= 196
    assert all(len({name[:-1] for name in group}) == 1 for group in groups)


def test_links_that_leave_the_folders_part_of_the_host():
    result = check(write_site({"/": page("Home", "/style.css", "/docs/gone")}), "--base-url", f"{BASE}/docs")
    assert result.of("error", "skipped-link") == [
        ("broken-link", "/docs/", "/docs/gone"),
        ("skipped-link", "/docs/", "/style.css"),
    ]


def test_the_manual_lists_every_rule():
    manual = Path(ROOT, "docs/audit.md").read_text()
    assert [name for name, rule in load_rules().items() if f"| `{name}` | {rule.severity} |" not in manual] == []


def test_links_of_a_shadow_root_are_checked():
    body = "<p><template shadowrootmode=open><a href=/gone>a</a></template><template><a href=/unused>b</a></template>"
    assert [*check_files({"/": page("Home", body=body)}).messages("broken-link")] == ["/gone"]


def test_what_is_said_to_googlebot_counts(serve):
    head = "<meta name=googlebot content=noindex>"
    site = serve({"/": page("Home", "/a", head=head), "/a": page("A", head=head)})
    site.routes["/robots.txt"] = "User-agent: Googlebot\nDisallow: /"
    assert {rule for rule, _, _ in check(site.url).of("error")} == {"noindex-site", "blocked-site"}
    site.routes = {"/": page("Home", "/a"), "/a": page("A"), "/sitemap.xml": sitemap(f"{site.url}/a")}
    site.routes["/robots.txt"] = "User-agent: Googlebot\nAllow: /\nUser-agent: *\nDisallow: /a"
    assert check(site.url).of("error") == []


def test_a_header_names_the_canonical_url(serve):
    headers = {"Content-Type": "text/html", "Link": '</api>; rel="help", </gone>; rel="canonical"'}
    assert check(serve({"/": (200, headers, page("Home"))}).url).of("error") == [("broken-canonical", "/", "/gone")]


@pytest.mark.parametrize("lie", [{"Content-Encoding": "gzip"}, {"Content-Length": "99"}])
def test_the_body_of_a_redirect_does_not_matter(serve, lie):
    site = serve(
        {"/": page("Home", "/old"), "/old": (301, {"Location": "/new"} | lie, [b"moved"]), "/new": page("New")}
    )
    assert check(site.url).of("error", "link-to-redirect") == [("link-to-redirect", "/", "/old")]


def test_a_check_that_cannot_start_says_why(serve, monkeypatch):
    site = serve({"/": page("Home"), "/robots.txt": "User-agent: Harvest/1.5\nDisallow: /"})
    with pytest.raises(HarvestError, match=r"old robots.*USER_AGENT"):
        check(site.url)
    monkeypatch.setenv("http_proxy", serve().url.replace("http", "socks5"))
    monkeypatch.setenv("no_proxy", "")
    with pytest.raises(HarvestError, match="socks5: one"):
        check(site.url)
