"""Applications show each piece of content many times."""

from functools import partial
from itertools import product
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import pytest
from loopback import page, redirect
from planning import SITE, night, run_plan
from programs import harvest

from harvest import Crawler, Index
from harvest.crawl.facets import Facets
from harvest.extract.document import Document
from harvest.formats.selection import is_wanted

FACETS = {"sort": "abcd", "label": ["", *"vwxyz"], "author": ["", *"mnop"], "state": ["open", "closed"], "page": "123"}


def tracker(path):
    """Fifty issues, in lists of ten."""
    if not path.startswith("/issues?"):
        return page("/issues?sort=a", text=f"Issue {path}")
    given = {name: values[0] for name, values in FACETS.items()} | dict(parse_qsl(path.partition("?")[2]))
    found = [n for n in range(50) if (n % 2 == 0) == (given["state"] == "open")]
    found = [n for n in found if given["label"] in {"", "vwxyz"[n % 5]} and given["author"] in {"", "mnop"[n % 4]}]
    found = sorted(found, reverse=given["sort"] in "bd")[10 * int(given["page"]) - 10 :][:10]
    views = (f"/issues?{urlencode(given | {name: value})}" for name in FACETS for value in FACETS[name])
    return page(*(f"/issue/{n}" for n in found), *views, text=" ".join(f"Issue{n}" for n in found))


def test_a_crawl_of_facets_ends_with_every_item():
    records = run_plan({"*": tracker}, max=0)
    assert sum(path.startswith("/issue/") for path in records) == 50
    assert len(records.asked) < len([*product(*FACETS.values())]) / 3
    assert "facets" in records.kept_out.values()


def test_a_link_to_one_more_of_many_barren_pages_is_no_news():
    facets, document = Facets(), Document(body="The same words")
    news = []
    for number in range(6):
        query_page = f"{SITE}/sql?id={number}"
        has_news, wanted = facets.take(f"{SITE}/list?colour={number}", document, [query_page])
        assert wanted == [query_page]
        facets.take(query_page, document, [])
        news.append(has_news)
    assert news == [True] * 4 + [False] * 2


def test_the_exports_of_barren_views_are_passed_over():
    def with_extras(path):
        address, _, query = path.partition("?")
        if address == "/issues.csv":
            return 200, {"Content-Type": "text/csv"}, ""
        if address == "/sql":
            return page(text="Edit this query")
        extras = f'<a href="/sql?id={query.encode().hex()}">SQL</a> <a href="/issues.csv?{query}">CSV</a>'
        return tracker(path) + extras * bool(query)

    records = run_plan({"*": with_extras}, max=0)
    views, exports = (sum(path.startswith(start) for path in records.asked) for start in ("/issues?", "/issues.csv"))
    assert sum(path.startswith("/issue/") for path in records) == 50
    assert exports < views < len([*product(*FACETS.values())]) / 3


def test_ignored_parameters_make_no_other_page(serve):
    site = serve(
        {
            "/": page("/a?sort=1&id=2", "/a?id=2&session_x=3", "/old"),
            "/a": page(text="Figs"),
            "/old": redirect("/a?id=2&sort=3"),
        }
    )
    records = Crawler(site.url, delay=0, ignore_params="sort, session_*").crawl()
    assert [url.removeprefix(site.url) for url in records if records[url].kind == "page"] == ["/", "/a?id=2"]


def test_a_listing_repeats_its_pages_and_a_hub_does_not():
    texts = {
        f"/{fruit}": f"The {fruit} by the wall need a thick mulch of straw in {fruit} time."
        for fruit in ("figs", "plums")
    }
    row = "<h2><a href={0}>On {0}</a></h2><p>{1}"
    routes = {path: f"<h1>On {path}</h1><p>{text} More follows." for path, text in texts.items()}
    routes["/tag"] = "".join(row.format(path, text) for path, text in texts.items())
    routes["/hub"] = "".join(
        row.format(path, "Start here if you have never planted a tree of any kind.") for path in texts
    )
    for _ in range(2):
        records = night(routes | {"/": page("/tag", "/hub")})
        assert [path for path, record in records.items() if not is_wanted(record, None, "md")] == ["/tag"]
        assert is_wanted(records["/tag"], None, "sitemap")
    assert Index("state").update().total == 5
    assert sorted(each["url"].rpartition("/")[2] for each in Index("state").query("mulch")) == ["figs", "plums"]


def test_the_rows_of_one_page_all_reach_a_program(serve):
    Path("c.ini").write_text("[fields]\nrow_css = li\nname_css = b")
    rows = Crawler(serve({"/": "<li><b>Figs</b><li><b>Plums</b>"}).url, delay=0, config="c.ini", debug=True).crawl()
    assert [row.name for row in rows.values()] == ["Figs", "Plums"]


@pytest.mark.parametrize("row", ["<a href=/?id={0}>Item</a>", "<p>{0}"])
def test_lists_that_share_their_page_numbers_are_all_read(row):
    def site(path):
        given = dict(parse_qsl(path.partition("?")[2]))
        if "id" in given:
            return page(text="An item")
        if "list" not in given:
            return page(*(f"/?id={n}" for n in range(9)), *(f"/?list={n}&page=1" for n in range(1, 6)))
        name, number = int(given["list"]), int(given["page"])
        rows = "".join(row.format(f"{name}{number}{n}") for n in range(5))
        return page(*[f"/?list={name}&page={number + 1}"] * (number < 6), text=rows)

    assert sum("list=" in path for path in run_plan({"*": site}, max=0)) == 30


@pytest.mark.parametrize(("name", "text"), [("page", "Next"), ("o", "Weiter"), ("o", "{}")])
def test_a_list_is_paged_through_though_its_first_pages_are_known(name, text):
    def site(path):
        given = dict(parse_qsl(path.partition("?")[2]))
        if "list" not in given:
            lists = [f"/?list={each}&size=all" for each in "abcdef"]
            return page(*lists * (path == "/"), "/known", text=path)
        number = int(given.get(name, 1))
        onward = f"<a href='/?{urlencode(given | {name: number + 1})}'>{text.format(number + 1)}</a>"
        return page("/known", text=onward) if number < 4 else page(f"/item/{given['list']}")

    assert sum(path.startswith("/item/") for path in run_plan({"*": site}, max=0)) == 6


def test_a_filter_is_taken_up_on_every_list_once_it_has_led_to_an_item():
    def site(path):
        given = dict(parse_qsl(path.partition("?")[2]))
        if not given:
            return page(*[f"/list?project={each}" for each in "abcdefgh" * 3] * (path == "/"), text=path)
        closed = f"<a href='/list?project={given['project']}&state=closed'>Closed</a>"
        return page(*[f"/item/{given['project']}"] * ("state" in given), text=closed)

    assert sum(path.startswith("/item/") for path in run_plan({"*": site}, max=0)) == 8


def test_a_login_form_is_asked_for_once_wherever_it_leads_back_to():
    def site(path):
        return page(*(f"/{n}" for n in range(9)), f"/login?{urlencode({'next': path})}", text=path)

    assert sum(path.startswith("/login") for path in run_plan({"*": site}, max=0).asked) == 1


def test_a_parameter_that_is_repeated_once_more_on_each_page_is_a_trap():
    records = run_plan({"*": lambda path: page(f"{path}{'&' if '?' in path else '?'}facet=a", text="Figs")}, max=0)
    assert {path: record.cause for path, record in records.items() if record.cause} == {
        "/?facet=a&facet=a&facet=a": "trap"
    }


COMMIT = "3f2a9c41d07be65a"
MANUAL = "Rinse the screw and the basket with cold water. Dry every oak slat in the shade before you oil the thread."


def forge(manual=MANUAL):
    """Two files of one name, each in three views at three revisions."""
    routes = {"/": page("/p/blame/v1/a/manual.md", "/p/src/v1/b/manual.md", "/p/src/main/b/manual.md")}
    for view, revision, folder in product(("src", "blame", "diff"), ("main", "v1", COMMIT), "ab"):
        others = [f"/p/{each}/{revision}/{folder}/manual.md" for each in ("src", "blame", "diff")]
        others += [f"/p/src/{each}/{folder}/manual.md" for each in ("main", COMMIT)]
        text = MANUAL.replace("screw", "mill") if folder == "b" else manual if revision == "main" else MANUAL
        title = f"<title>{'manual.md' if view == 'src' else view} at {revision}</title>"
        links = "".join(f"<a href={each}></a>" for each in others)
        size = f"<p>{len(text)} bytes" * (view == "blame")
        routes[f"/p/{view}/{revision}/{folder}/manual.md"] = f"{title}{links}<p>{view} {revision}<p>{text}{size}"
    return routes


@pytest.mark.parametrize("crawl", [night, partial(run_plan, max=0)])
def test_a_file_has_one_home_among_its_revisions_and_views(crawl):
    records = crawl(forge())
    homes = {"/p/src/main/a/manual.md", "/p/src/main/b/manual.md"}
    assert {path for path, record in records.items() if is_wanted(record, None, "md")} == {"/", *homes}
    assert records[f"/p/blame/{COMMIT}/b/manual.md"].duplicate_of == f"{SITE}/p/src/main/b/manual.md"


def test_only_the_home_of_a_file_is_found_and_tells_of_an_edit():
    night(forge())
    assert night(forge(f"{MANUAL} Grease the ratchet.")).news() == ["/p/src/main/a/manual.md"]
    Index("state").update()
    assert [each["url"] for each in Index("state").query("screw")] == [f"{SITE}/p/src/main/a/manual.md"]
    assert "it shows the same file" in harvest("show", "state", f"{SITE}/p/blame/v1/a/manual.md").stdout


@pytest.mark.parametrize("folders", [("v1", "v2", "v3"), (COMMIT, COMMIT[::-1], COMMIT * 2)])
def test_versions_of_a_manual_and_things_with_long_ids_are_no_views(folders):
    paths = [f"/{each}/details" for each in folders]
    routes = {path: page(*paths, text=f"{MANUAL} {path}") for path in paths}
    assert not any(record.duplicate_of for record in night(routes | {"/": page(*paths)}).values())


def test_a_variant_is_a_copy_or_a_listing_unless_it_has_words_of_its_own():
    row = "<p><a href=/{0}>{0} rot</a><p>Reported in May"
    head = f"<title>Faults</title><p>{MANUAL}" + "".join(f"<a href='/list?v={n}'></a>" for n in range(3))
    routes = {f"/{each}": f"<title>{each} rot</title><p>Reported in May {each}" for each in ("Fig", "Plum", "Pear")}
    routes["/list"] = f"{head}<p>Figs<p>Plums"
    routes["/list?v=0"] = f"{head}<p>Plums<p>Figs"
    routes["/list?v=1"] = head + row.format("Fig") + row.format("Plum")
    routes["/list?v=2"] = head + row.format("Pear") + "<p>Try copper"
    records = night(routes | {"/": page("/list")})
    assert [path for path in records if records[path].duplicate_of] == ["/list?v=0"]
    assert [path for path in records if records[path].is_listing] == ["/list?v=1"]
    routes["/list?v=1"] += row.format("Pear")
    routes["/list?v=2"] += " or sulphur"
    assert night(routes | {"/": page("/list")}).news() == ["/list?v=2"]


def test_a_thread_is_at_home_at_its_plain_address_though_a_post_led_to_it():
    thread = f"<h2><a href=/thread/>Oiling</a></h2><p>{MANUAL}"
    records = night({"/": page("/thread/?post=7"), "/thread/?post=7": thread, "/thread/": thread})
    assert [path for path, record in records.items() if is_wanted(record, None, "md")] == ["/", "/thread/"]


def test_of_two_copies_that_list_each_other_one_remains():
    thread = f"<h2><a href=/b>Oiling</a></h2><p>{MANUAL}"
    records = night({"/": page("/a"), "/a": thread, "/b": thread})
    assert [path for path, record in records.items() if is_wanted(record, None, "md")] == ["/", "/a"]


def test_the_second_page_of_a_thread_is_no_listing_of_the_first():
    post = f"<h2><a href=/thread/>Oiling</a></h2><p>{MANUAL}"
    routes = {"/thread/": f"{post} <a href=?page=2>2</a>", "/thread/?page=2": f"{post} Not with linseed."}
    assert is_wanted(night(routes | {"/": page("/thread/")})["/thread/?page=2"], None, "md")
