from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from w3lib.url import safe_url_string

from harvest import HarvestError
from harvest.crawl.scope import Scope, refuses_off_site
from harvest.extract.head import robots_directives
from harvest.extract.patterns import Pattern
from harvest.extract.stems import Stemmer, parse_stopwords
from harvest.extract.text import plain_text
from harvest.extract.urls import is_plain, normalise


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<h1>Plum</h1><p>Ripe<br>now</p><table><tr><td>a</td><td>b</td></table>", "Plum Ripe now a b"),
        ("H<sub>2</sub>O and <b><i>bo</i>ld</b>", "H2O and bold"),
        ("<select><option>one<option>two</select>three", "one two three"),
        ("a<script>x</script><style>y</style><!-- z -->b", "ab"),
        ("<p>in</p></body></html><p>after", "in after"),
        ("&#8212; &Eacute; &#x20ac; &amp;lt;", "— É € &lt;"),
        ("<div>" * 3000 + "deep", "deep"),
    ],
)
def test_text(html, text):
    assert plain_text(html) == text


@pytest.mark.parametrize(
    ("written", "normal"),
    [
        ("HTTP://H.test:80", "http://h.test/"),
        ("http://h.test/a/../p;JSESSIONID=1.n2?utm_medium=x&id=3#top", "http://h.test/p?id=3"),
        ("http://h.test/%7euser/%2f é", "http://h.test/~user/%2F%20%C3%A9"),
        ("http://h.test:port/", None),
        ("javascript:go()", None),
    ],
)
def test_normalise(written, normal):
    assert normalise(written) == normal


@given(st.text(alphabet="ab/.?&=#%2e;é [", max_size=20))
def test_a_normal_url_stays_as_it_is(rest):
    url = normalise(f"http://h.test/{rest}")
    assert normalise(url) == url


def test_robots_directives_for_other_crawlers_do_not_count():
    assert "noindex" not in robots_directives(["otherbot: noindex"])
    assert {"noindex", "nofollow"} <= robots_directives(["NONE"])


@pytest.mark.parametrize(
    ("kind", "admitted"), [("path", 1), ("site", 2), ("domain", 3), ("web", 4)]
)  # fmt: skip
def test_scope(kind, admitted):
    urls = ["https://www.h.test/docs/a", "http://www.h.test/b", "http://shop.h.test/", "http://noth.test/"]
    assert list(filter(Scope(kind, ["http://www.h.test/docs/"]).admits_page, urls)) == urls[:admitted]


@pytest.mark.parametrize("address", ["127.0.0.1", "10.1.2.3", "169.254.1.1", "::1", "fe80::1", "::ffff:192.168.0.1"])
def test_a_public_site_cannot_lead_to_a_private_address(address):
    assert refuses_off_site(address, site_is_public=True)


def test_an_intranet_may_lead_to_private_but_not_to_link_local_addresses():
    assert not refuses_off_site("10.1.2.3", site_is_public=False)
    assert refuses_off_site("169.254.1.1", site_is_public=False)


@given(st.text("/.a~% é?", max_size=8))
def test_a_plain_url_needs_no_escaping(path):
    url = f"http://h.test/{path}"
    assert not is_plain(url) or safe_url_string(url) == url
    assert not is_plain(f"{url}/..")


def test_stems_skip_stop_words_fold_and_rank():
    stems = Stemmer().count("The CAFÉ runs; THE cafes, running and run.")
    assert list(stems.items()) == [("run", 3), ("cafe", 2)]


def test_other_languages_keep_their_alphabet():
    assert Stemmer("russian", parse_stopwords("И # and")).count("книги и книга") == {"книг": 2}


@given(st.text(), st.text())
def test_stem_counts_add_up(first, second):
    count = Stemmer().count
    assert Counter(count(f"{first} {second}")) == Counter(count(first)) + Counter(count(second))


def test_perl_patterns():
    assert Pattern(r"\Qa.b\E\x{41}(?<n>.)\k<n>\Z", "p").found_in("a.bAxx\n")


def test_a_runaway_pattern_names_its_rule():
    with pytest.raises(HarvestError, match="hit1_pat took over 2 s"):
        Pattern(r"(.*?)a(.*?)a(.*?)a(.*?)a(.*?)[bc]\d", "hit1_pat").matches("a" * 5000 + "b")
