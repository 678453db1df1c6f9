"""JavaScript pages, through the real Splash and the real Chromium."""

import os
from pathlib import Path

import pytest
from loopback import page, redirect
from members import Members
from programs import crawl, free_port, harvest, need, program, read_jsonl

from harvest import Crawler, HarvestError, Search
from harvest.api.learn import learn

APP = """<meta charset=utf-8><body><ul id=found></ul><script>
var query = location.search.slice(3), request = new XMLHttpRequest();
request.onload = function () { document.getElementById("found").innerHTML = request.responseText; };
request.open("GET", "/rows?q=" + query);
request.send();
</script>"""


@pytest.fixture(params=["splash", "playwright"])
def renderer(request):
    if request.param == "playwright":
        program("chromium")
        return {"render": "playwright", "delay": 0, "settings": {}}
    url = need(os.environ.get("HARVEST_TEST_SPLASH_URL"), "a Splash at $HARVEST_TEST_SPLASH_URL (see .ci/splash)")
    return {"render": "splash", "delay": 0, "settings": {"SPLASH_URL": url}}


def test_a_rendered_crawl_keeps_robots_scope_max_and_status(serve, renderer):
    other = serve()
    links = "".join(f"<a href={each}>é</a>" for each in ("/gone", "/private", other.url, "/a", "/b"))
    site = serve(
        {
            "/": f"<meta charset=utf-8><body><script>document.body.innerHTML = '{links}<img src=/i.png>'</script>",
            "/robots.txt": "User-agent: *\nDisallow: /private",
            "/i.png": (200, {"Content-Type": "image/png"}, "12345"),
            "/gone": (410, {}, page()),
            "/a": f"<iframe src={other.url}></iframe>Stay<script>location = '{other.url}'</script>",
            "/b": page(),
        }
    )
    records = Crawler(site.url, max=2, **renderer).crawl()
    assert {url.removeprefix(site.url): each.status for url, each in records.items()} == {
        "/": 200,
        "/gone": 410,
        "/a": 200,
        "/i.png": 200,
    }
    assert (records[f"{site.url}/"].text, records[f"{site.url}/i.png"].size) == ("ééééé", 5)
    assert sorted(site.asked) == ["/", "/a", "/gone", "/i.png"]
    assert (records[f"{site.url}/a"].text, other.log) == ("Stay", [])


def test_learn_and_search_a_page_that_a_script_fills(serve, renderer):
    def rows(asked):
        query = asked.query["q"]
        return (
            "".join(f"<li><a href=/{query}{n}>The {query} {n}</a>" for n in range(3))
            if len(query) < 5
            else "<p>No hits"
        )

    site = serve({"/": APP, "/rows": rows})
    Path("c.ini").write_text(learn(f"{site.url}/?q=fig", query="fig", **renderer).draft.text())
    search = Search("c.ini", delay=0, settings=renderer["settings"])
    assert [hit.title for hit in search.results("plum")] == ["The plum 0", "The plum 1", "The plum 2"]
    assert list(search.results("banana")) == []
    site.routes["/rows"] = 500, {}, "<p>No hits"
    with pytest.raises(HarvestError, match=r"asked in vain for .*/rows\?q=plum: HTTP 500"):
        list(search.results("plum"))


def test_the_python_manuals_own_search(manual):
    program("chromium")
    words = "learn", f"{manual('python3.11/html')}/search.html?q=zipapp", "--query", "zipapp", "-o", "c.ini"
    assert "--render playwright" in harvest(*words, status=1).stderr
    harvest(*words, "--render", "playwright")
    crawl("search", "-O", "hits.jsonl", config="c.ini", query="colorsys")
    assert "library/colorsys.html" in read_jsonl("hits.jsonl")[0]["url"]


@pytest.mark.parametrize(
    ("render", "setting", "status", "message"),
    [
        ("playwright", "HARVEST_CHROMIUM=/nowhere", 2, "finds no Chromium at /nowhere"),
        ("playwright", "HARVEST_CHROMIUM=false", 1, "does not start"),
        ("splash", "SPLASH_URL=", 2, "needs Splash's address"),
        ("splash", "SPLASH_URL=http://127.0.0.1:{port}", 1, "Splash does not answer"),
    ],
)
def test_a_missing_renderer_is_an_error(serve, render, setting, status, message):
    flags = "-s", setting.format(port=free_port()), "-O", "p.jsonl"
    assert message in crawl("site", *flags, host=serve({"/": page()}).url, render=render, status=status).stderr
    assert not Path("p.jsonl").exists()


def test_modules_cookies_and_shadow_roots_work_as_in_a_browser(serve):
    program("chromium")
    script = {"Content-Type": "text/javascript"}
    main = """import word from './dep.js';
        await fetch('/two');
        const echo = await (await fetch('/echo', {method: 'POST', body: 'café'})).text();
        const root = document.querySelector('div').attachShadow({mode: 'open'});
        root.innerHTML = `<p>${word} ${document.cookie} ${echo} <slot></slot> <a href=/inner>link</a></p>`;"""
    site = serve(
        {
            "/": "<div>slotted</div><script type=module src=/latest.js></script>",
            "/latest.js": redirect("/v2/main.js", 302),
            "/v2/main.js": (200, script, main),
            "/v2/dep.js": (200, script, "export default 'imported'"),
            "/two": (200, {"Set-Cookie": "a=1", "set-cookie": "b=2"}, ""),
            "/echo": lambda asked: f"({asked.headers['Cookie']}) {asked.body.decode()}",
            "/inner": page(),
        }
    )
    records = Crawler(site.url, render="playwright", delay=0).crawl()
    assert records[f"{site.url}/"].text == "imported a=1; b=2 (a=1; b=2) café slotted link"
    assert f"{site.url}/inner" in records


def test_scripts_share_the_login_and_do_no_harm(serve, renderer):
    other = serve({"*": (200, {"Content-Type": "text/javascript"}, "")})
    script = f"""<title>Home</title><body><script src={other.url}/lib.js></script><script src=/hop></script><script>
    function ask(method, url) {{
      var request = new XMLHttpRequest();
      request.onload = function () {{ document.body.appendChild(document.createTextNode(request.responseText)); }};
      request.open(method, url);
      request.send();
    }}
    ask("GET", "/data?_=" + Date.now()); ask("GET", "/items/3/delete"); ask("POST", "/seen"); ask("GET", "/bye");
    </script>"""
    pages = {"/": script, "/data": "private figs", "/hop": redirect(f"{other.url}/hop.js"), "/bye": redirect("/logout")}
    app = Members(serve, pages, menu="")
    Path("c.ini").write_text(app.config("[headers]\nX-Key = k"))
    records = Crawler(app.url, config="c.ini", **renderer).crawl()
    assert records[f"{app.url}/"].text == "private figs"
    assert not {"/items/3/delete", "/seen", "/logout"} & set(app.site.asked)
    assert set(other.asked) == {"/lib.js", "/hop.js"}
    assert not any(each.headers["Cookie"] or each.headers["X-Key"] for each in other.log)


SHOP = """<body><div id=consent><button>Agree</button></div><ul></ul><script>
var count = 0, list = document.querySelector("ul");
function add() { list.innerHTML += "<li style='height: 2000px'>Fig " + ++count; }
document.querySelector("button").onclick = function () {
  consent.innerHTML = "<a id=more>More</a>";
  setTimeout(add, 1300);
  more.onclick = function () { add(); if (count == 3) consent.innerHTML = ""; };
  window.onscroll = function () { if (count == 3) add(); };
};
</script>"""
ROUTES = """<body><a href="#/figs">Figs</a> <a href="#!/pears?ripe">Pears</a><h1></h1>
<script>document.querySelector("h1").textContent = "At " + location.hash</script>"""


def rendered_rows(renderer, host, rules):
    Path("app.ini").write_text(rules)
    flags = [f"-s{name}={value}" for name, value in renderer["settings"].items()]
    crawl("site", "-O", "rows.jsonl", *flags, config="app.ini", host=host, render=renderer["render"])
    return read_jsonl("rows.jsonl")


def test_the_browser_clicks_waits_and_scrolls(serve, renderer):
    steps = "click_css = #absent\nclick_css = #consent button\nwait_css = li\nmore_css = #more\nscroll = yes"
    rows = rendered_rows(
        renderer, serve({"/": SHOP}).url, f"[browser]\n{steps}\n[fields]\nrow_css = li\nname_xpath = ."
    )
    assert [row["name"] for row in rows] == ["Fig 1", "Fig 2", "Fig 3", "Fig 4"]


def test_hash_routes_are_pages(serve, renderer):
    site = serve({"/": ROUTES})
    rows = rendered_rows(renderer, f"{site.url}/#/plums", "[browser]\nroutes = yes\n[fields]\nname_css = h1")
    routes = ["#/plums", "#/figs", "#!/pears?ripe"]
    assert {row["url"]: row["name"] for row in rows} == {f"{site.url}/{each}": f"At {each}" for each in routes}


def test_what_needs_a_browser_is_named(serve):
    log = crawl("site", host=serve({"/": "<p>Loading<script src=app.js></script>"}).url + "/#/auth").stderr
    assert "set render = playwright" in log
    assert "set routes = yes" in log
    Path("app.ini").write_text("[browser]\nmore_css = a[")
    assert "is not a CSS selector" in harvest("validate", "app.ini", status=2).stderr
    assert "needs render" in crawl("site", host=serve().url, config="app.ini", status=2).stderr
