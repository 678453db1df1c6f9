"""What a query finds, in which order, and what a result shows."""

from functools import cache
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pdfs import pdf

from harvest.extract.html import parse_html
from harvest.extract.pdf import read_pdf
from harvest.index.building import index_documents
from harvest.index.queries import parse_query
from harvest.index.searching import QueryError, SiteIndex

BANNER = "Finest fruit since forever"
PAGES = {
    "title": "<title>Quince</title>A hard fruit",
    "meta": "<title>Jelly</title><meta name=keywords content=quince>Sets without help",
    "body": f"<title>Garden</title>{'Filler words. ' * 50}One quince grows in the green garden of cities.",
    "accents": "<title>Café</title>Crème brûlée, and pg_dump too",
    "korean": "<title>안내</title>아파치 웹서버는 빠르다",
    "scrambled": "<title>Other</title>A garden so green. 버서",
    "ruby": "<title>Japan</title><ruby>果<rt>か</rt>樹<rt>じゅ</rt></ruby>を植える",
    "c": "<title>C</title>The C language has a ModelError",
    "c++": "<title>C++</title>Classes in C++.",
    "c#": "<title>C#</title>Write C#, or JavaScript",
    "json": "<title>Tables</title><h2 id=a>Rows</h2>Plain<h2 id=op>The -&gt; and -&gt;&gt; operators</h2>Fields",
    "option": "<title>Commands</title>Run python -m orchard --force. See the -wal file, and send an e-mail.",
    "brute": "<title>Digging</title>Use force on the wal, says python",
    "api": """<title>Reference</title><h1 id=top>Reference<a href=#top>¶</a></h1>Start with OrchardPlanner.
        <dl><dt id=farm.Basket.select_related>select_related(*rows)<a href=#x>¶</a><dd>Follows the graft.
        <dt id=farm.Basket.weigh>weigh()<dd>Tells the weight of a graft.</dl><h2 id=end>Credits</h2>Thanks""",
    "mention": "<title>Notes</title>We call select_related, select_related and select_related. Related models.",
    "models": "<title>Models</title><h2>A</h2>One model<h2>B</h2>A model<h2>C</h2>The model in a module<h2>D</h2>model",
    "tests": "<title>Tests</title>Migrations, tests and texts",
    "figure": "<title>Drawing</title>A figure",
    "fig": "<title>Tree</title>A fig",
}


def indexed(folder, pages, stemmer=None):
    documents = ((name, parse_html(f"{html}<p>{BANNER}", "http://h.test/")) for name, html in pages.items())
    index_documents(Path(folder), documents, stemmer)
    return SiteIndex(Path(folder))


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    return cache(indexed(tmp_path_factory.mktemp("index"), PAGES).search)


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("QUINCES", "title meta body"),
        ('"green garden"', "body"),
        ("title:quince", "title"),
        ("title:qui", ""),
        ("quince -jelly -title:garden", "title"),
        ('green -"green garden"', "scrambled"),
        ("cafe creme", "accents"),
        ("brule\u0301e", "accents"),
        ("서버", "korean"),
        ("果樹", "ruby"),
        ('"jelly (', "meta"),
        ("finest", ""),
        ("finest jelly", "meta"),
        ("what is the jelly?", "meta"),
        ("-quince", ""),
        ("the jelly's help", "meta"),
        ("pg_dump", "accents"),
        ("dump", "accents"),
        ("planner", "api"),
        ("orchard_planner", "api"),
        ("email", "option"),
        ("write -script", "c#"),
        ("select_related", "api mention"),
        ("selectRelated", "api mention"),
        ("select_rel", "api mention"),
        ("farm.Basket.wei", "api"),
        ("Basket.weigh()", "api"),
        ("migra", "tests"),
        ("migratio", "tests"),
        ("ModelEr", "c"),
        ("fig", "fig figure"),
        ("fig ", "fig"),
        ("C++", "c++"),
        ("c#", "c#"),
        ("->>", "json"),
        ("--force", "option"),
        ("--for", "option"),
        ("-wal", "option"),
    ],
)
def test_the_pages_that_have_every_word(search, query, found):
    assert [(each.url, each.missing) for each in search(query).matches] == [(url, []) for url in found.split()]


@pytest.mark.parametrize(
    ("query", "first"), [("C ", "c"), ("python -m orchard", "option"), ("how do I grow a green quince", "body")]
)
def test_the_first_page(search, query, first):
    assert (search(query).matches[0].url, search(query).excluded) == (first, [])


def test_pages_with_fewer_words_follow_and_say_which_they_lack(search):
    answer = search("green garden quince")
    found = [(each.url, each.missing) for each in answer.matches]
    assert found[:3] == [("body", []), ("scrambled", ["quince"]), ("title", ["green", "garden"])]
    assert answer.total == len(found) == 4


def test_a_word_of_the_banner_still_finds_the_page_about_it(search):
    assert [(each.url, each.missing) for each in search("fruit medlar").matches] == [("title", ["medlar"])]


def test_phrases_titles_and_exclusions_are_never_relaxed(search):
    assert [(each.url, each.missing) for each in search('"so green" quince').matches] == [("scrambled", ["quince"])]
    assert not search('"garden green" quince').matches
    assert not search("title:green quince").matches
    assert [each.url for each in search("garden medlar -cities").matches] == ["scrambled"]
    assert search("garden medlar -cities").excluded == ["cities"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("qiunce gardn", "quince garden"),
        ("modle", "model"),
        ("tets", "tests"),
        ("mgirationz", "migrations"),
        ("select_realted", "select_related"),
        ("jelly bard", None),
    ],
)
def test_corrections(search, typed, meant):
    assert search(typed).corrected == meant


def test_a_result_lands_at_its_best_section_with_the_others_beneath(search):
    (match,) = search("follows graft").matches
    assert match.as_json() | {"score": 0} == {
        "url": "api",
        "title": "Reference",
        "snippet": "Follows the graft.",
        "score": 0,
        "link": "api#farm.Basket.select_related",
        "section": "select_related(*rows)",
        "missing": [],
        "sections": match.as_json()["sections"],
    }
    (hit,) = [each.as_json() for each in search("graft").matches]
    assert {each["section"] for each in (hit, *hit["sections"])} == {"select_related(*rows)", "weigh()"}
    assert [each.as_json()["sections"] for each in search("reference").matches] == [[]]


@pytest.mark.parametrize(
    ("query", "marked"),
    [
        ("city", "cities"),
        ("creme", "Crème"),
        ("서버", "서버"),
        ("果樹", "果樹"),
        ("planner", "Planner"),
        ("orchardpl", "OrchardPlanner"),
        ("pg_du", "pg_dump"),
        ("--force", "--force"),
        ("c++", "C++"),
        ("email", "e-mail"),
    ],
)
def test_snippets_mark_the_match_and_leave_out_the_banner(search, query, marked):
    (match,) = search(query).matches
    assert [text for text, is_match in match.snippet if is_match] == [marked]
    assert not any(each in match.as_json()["snippet"] for each in (BANNER, "¶"))


@pytest.mark.parametrize("query", ["configuração ", "configurações ", "configuracoes ", "as configurações"])
def test_words_are_stemmed_with_their_accents(query):
    (match,) = indexed("state", {"a": "Mude suas configurações"}, "portuguese").search(query).matches
    assert (match.snippet[1], match.missing) == (("configurações", True), [])


def test_a_long_section_is_searched_to_its_end():
    words = [f"w{number}x" for number in range(3000)]
    index = indexed("state", {"a": f"<h2 id=long>Long</h2>{' '.join(words)}"})
    assert all(index.search(f'"{words[at]} {words[at + 1]}"').total for at in range(280, 360))
    (match,) = index.search(words[-1]).matches
    assert (match.link, (words[-1], True) in match.snippet) == ("a#long", True)


def test_a_result_in_a_pdf_links_to_its_page():
    index_documents(Path("state"), [("a.pdf", read_pdf(pdf("Figs ripen late", "Plums ripen early")))])
    hit = SiteIndex(Path("state")).search("plums").matches[0].as_json()
    assert (hit["link"], hit["section"], hit["snippet"]) == ("a.pdf#page=2", "Page 2", "Plums ripen early")


@pytest.mark.parametrize("query", ["x" * 501, "a " * 51])
def test_limits(search, query):
    with pytest.raises(QueryError):
        search(query)


PIECES = ['"', "-", "title:", " ", "*", "\\", "AND", "quince", "\ud800", "_", ".", "c++", "->>", "서", "the", "gardn"]
QUERIES = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=20).map("".join)


@given(QUERIES)
def test_no_query_is_an_error(search, query):
    answer = search(query, 100)
    assert answer.total == len({each.url for each in answer.matches})
    assert [each.score for each in answer.matches] == sorted((each.score for each in answer.matches), reverse=True)


@given(QUERIES)
def test_a_query_that_is_written_out_again_has_the_same_words(query):
    clauses = parse_query(query)
    assert [each.text for each in parse_query(" ".join(map(str, clauses)))] == [each.text for each in clauses]
