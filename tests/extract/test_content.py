"""Main content, cleaned HTML and Markdown."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from programs import need

from harvest.extract.content import clean_html, main_html
from harvest.extract.markdown import as_markdown, main_markdown
from harvest.extract.text import parse_tree, plain_text
from harvest.formats.markdown import blocks_of, repeated_blocks, without_repeats

URL = "https://example.org/a/page.html"
PROSE = "".join(
    f"<p>In year {year} the quince by the wall bore fruit, and the gardeners, who had waited, made jelly of it.</p>"
    for year in range(5)
)
LINKS = "<ul>" + "".join(f'<li><a href="/{each}">Other {each}</a></li>' for each in range(5)) + "</ul>"
STRUCTURE = (
    "<h2>Steps</h2><ol><li>Cut</li><li>Boil</li></ol><h3>Amounts</h3>"
    "<table><tr><th>Fruit</th><th>kg</th></tr><tr><td>Quince</td><td>2</td></tr></table>"
    '<div class="highlight-python"><pre>if ripe:\n\n    pick()</pre></div>'
)
STRUCTURE_AS_MARKDOWN = (
    "## Steps\n\n1. Cut\n2. Boil\n\n### Amounts\n\n| Fruit | kg |\n| --- | --- |\n| Quince | 2 |\n\n"
    "```python\nif ripe:\n\n    pick()\n```"
)
ARTICLE = '<meta property="og:type" content="article">'


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<a href="../b?x=1#y" onclick="f()">b</a><script>f()</script>', '<a href="https://example.org/b?x=1#y">b</a>'),
        ('<a href=" JavaScript:f()">b</a>', "<a>b</a>"),
        ('<img src="data:image/gif;base64,R0" data-src="i.png">', '<img src="https://example.org/a/i.png">'),
        ('<img srcset="/w,1.png 100w, /w,2.png 900w">', '<img src="https://example.org/w,2.png">'),
        ('<img src="/blank.gif"><noscript><img src="/i.png"></noscript>', '<img src="https://example.org/i.png">'),
        ('<picture><source srcset="/i.webp"><img alt="i"></picture>', '<img alt="i" src="https://example.org/i.webp">'),
        ('<img src="/count.gif" width="1" height="1">', ""),
        ('<iframe src="//v.test/1" title="Film"></iframe>', '<a href="https://v.test/1">Film</a>'),
        ("a<div><ul><li> </li></ul></div>\n\t\tb<pre>c\n\n  d</pre>", "a\nb<pre>c\n\n  d</pre>"),
        ("1 &lt; 2 &amp; &lt;b&gt;", "1 &lt; 2 &amp; &lt;b&gt;"),
    ],
)
def test_cleaning(html, expected):
    assert clean_html(html, URL) == expected


@pytest.mark.parametrize("head", ["", ARTICLE])
@pytest.mark.parametrize(
    "layout",
    [
        "<header>Other site</header><nav>{links}</nav><main>{own}</main><aside>Other words</aside>",
        "<div class=sideBar>{links}</div><div>{own}</div><div id=footer>Other rights reserved</div>",
        "<p>Other: <a rel=next href=n>N</a>, <a rel=up href=u>U</a></p>{own}",
        "<table><tr><td>{links}</td><td>{own}</td></tr></table>",
        "<div class='page with-sidebar'>{own}<div class=share>{links}</div></div>",
        "<article>{own}</article><div id=comments><p class=comment>Other opinion</p><form></form></div>",
    ],
)
def test_the_content_is_whole_and_the_rest_is_gone(head, layout):
    markdown = main_markdown(head + layout.format(links=LINKS, own=f"<h1>Jelly</h1>{PROSE}{STRUCTURE}{PROSE}"), URL)
    assert STRUCTURE_AS_MARKDOWN in markdown
    assert (markdown.count("made jelly"), "Other" in markdown) == (10, False)


@pytest.mark.parametrize("head", ["", ARTICLE])
@pytest.mark.parametrize(
    "control",
    [
        '<a class=headerlink href="#s">¶</a>',
        '<span class="wiki-editsection">[<a href="?section=1">change</a>]</span>',
        '<span>[<a href="?action=edit&section=1">edit</a>]</span>',
    ],
)
def test_a_manual_keeps_its_lists_of_links_and_loses_its_controls(head, control):
    markdown = main_markdown(f"{head}<main><h1>Jelly</h1>{PROSE}<h2 id=s>See also{control}</h2>{LINKS}</main>", URL)
    assert "\n## See also\n\n- [Other 0](https://example.org/0)\n" in markdown


@pytest.mark.parametrize("name", ["menus", "footer", "comments", "cookies"])
def test_a_section_is_not_taken_for_what_it_is_about(name):
    section = f"<section id={name}><h2>{name.title()}</h2><p>Set them here.</p>{LINKS}</section>"
    assert "Set them here." in main_html(f"<h1>Manual</h1>{PROSE}{section}", URL)


def test_an_article_keeps_its_pictures_and_loses_teasers():
    figure = "<figure><img data-src=q.jpg><figcaption>A quince</figcaption></figure>"
    teaser = '<div class=x><a href="/t"><img src=t.jpg>Other stories that you may like</a></div>'
    html = main_html(f'{ARTICLE}<base href="/b/"><div class=story>{PROSE}{figure}{PROSE}</div>{teaser}', URL)
    assert (re.findall('src="(.*?)"', html), "Other" in html) == (["https://example.org/b/q.jpg"], False)


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (
            "<table><tr><th colspan=2>A<th>B<tr><td rowspan=2>1<td>a|b<td>2<tr><td>3<td>4</table>",
            "| A |  | B |\n| --- | --- | --- |\n| 1 | a\\|b | 2 |\n|  | 3 | 4 |",
        ),
        (
            "<table><tr><th>A<th>B<tr><td colspan=2>Pomes<tr><td>1<td>2<tr><td>3</table>",
            "| A | B |\n| --- | --- |\n| Pomes |  |\n| 1 | 2 |\n| 3 |  |",
        ),
        ("<hr><p>Figs<hr><p>Plums<hr>", "Figs\n\n***\n\nPlums"),
        ("<table><tr><td>Example<td><pre>a\nb</pre></table>", "Example\n\n```\na\nb\n```"),
        ("a&nbsp;10<sup>3</sup>", "a 10<sup>3</sup>"),
        ("<p># [a](b) &lt;i&gt;", "\\# \\[a\\](b) \\<i>"),
    ],
)
def test_markdown(html, expected):
    assert as_markdown(html) == expected


@pytest.mark.parametrize(
    ("file", "main"),
    [("python3.11/html/library/re.html", "div.body"), ("postgresql-doc-15/html/sql-select.html", "div.refentry")],
)
def test_a_real_manual_keeps_every_heading_list_table_and_code_block(file, main):
    path = Path("/usr/share/doc", file)
    html = need(path.exists() and path.read_text(), path)
    content, original = parse_tree(main_html(html, URL)), parse_tree(html).select_one(main)
    for selector in ("h1, h2, h3, h4", "ul, ol, dl", "table", "pre"):
        assert len(content.select(selector)) == len(original.select(selector))
    assert not re.search("Previous topic|Prev\\b|¶", content.text)


TEX = '<annotation encoding="application/x-tex">r^2</annotation>'
TABS = "**By hand**\n\nCut it.\n\n**By machine**\n\nPress it."


@pytest.mark.parametrize("head", ["", ARTICLE])
@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<p>We sell <math><mfrac><mn>1</mn><mn>2</mn></mfrac></math> of the crop.", r"sell $\frac{1}{2}$ of the crop"),
        (
            f"<p>The bed has an area of <span><span><math><semantics><mi>r</mi>{TEX}</semantics></math></span>"
            "<span aria-hidden=true>r2</span></span> in all.",
            "of $r^2$ in all",
        ),
        (
            "<p>The bed has an area of <span><span style='display: none'><math alttext='a_1'></math></span>"
            "<img src=f.svg aria-hidden=true></span> in all.",
            "of $a_1$ in all",
        ),
        ("<p>The yield is <script type='math/tex; mode=display'>a_1</script> in all.", "is $$a_1$$ in all"),
        (r"<p>The yield is $$y_n = \frac{a}{b}$$ or \(a_1\).", r"$$y_n = \frac{a}{b}$$ or \(a_1\)."),
        ("<figure><img src=/q.jpg><figcaption>A quince</figcaption></figure>", "q.jpg)\n\nA quince"),
        (
            "<div role=tablist><button role=tab aria-controls=a>By hand</button><button role=tab aria-controls=b>"
            "By machine</button></div><div id=a><p>Cut it.</div><div id=b hidden><p>Press it.</div>",
            TABS,
        ),
        (
            "<div><input type=radio id=a><input type=radio id=b><div><label for=a>By hand</label><label for=b>"
            "By machine</label></div><div><div><p>Cut it.</div><div><p>Press it.</div></div></div>",
            TABS,
        ),
        (
            "<div><button>Is it ripe?</button><div class=hidden><p>In October.</div></div>",
            "**Is it ripe?**\n\nIn October.",
        ),
        ("<ul><li><input type=checkbox checked> Cut<li><input type=checkbox> Boil</ul>", "- [x] Cut\n- [ ] Boil"),
        (
            "<div class=language-sh><table><tr><td class=linenos><pre>1</pre>"
            "<td><div><pre>  ls</pre></div></table></div>",
            "```sh\n  ls\n```",
        ),
        ("<pre data-lang=sh>ls</pre>", "```sh\nls\n```"),
    ],
)
def test_what_scripts_and_controls_show_is_kept(head, html, expected):
    assert expected in main_markdown(f"{head}<article><h1>Jelly</h1>{PROSE}{html}{PROSE}</article>", URL)


def test_prices_are_no_formulas_and_formulas_no_markup():
    assert as_markdown("$5 a_b*c and $6") == as_markdown("€5 a_b*c and €6").replace("€", "$")
    assert as_markdown("$a&lt;b&gt;[c](d)$") == "$a< b>[c] (d)$"


def test_a_source_file_in_a_table_is_code():
    rows = "".join(f"<tr><td class=line-number><td><code>{line}\n</code>" for line in ("if ripe:", "    pick()"))
    assert main_markdown(f"<table>{rows}</table>", "http://h.test/a.py") == "```py\nif ripe:\n    pick()\n```"


@pytest.mark.parametrize(
    ("names", "is_kept"),
    [("ui modal", False), ("tw-hidden", False), ("overflow-hidden", True), ("hidden md:block", True)],
)
def test_what_a_class_hides(names, is_kept):
    assert ("Sure" in main_html(f"{PROSE}<div class='{names}'>Sure</div>", URL)) == is_kept


POSTS = [f"Our tree number {n} has had spots on its leaves since the spring, and we wonder why." for n in range(4)]


def posts(texts, heading=""):
    return "".join(
        f"<div class=post>{heading.format(n)}<div class=side><a href=/members/{n}>Ann{n}</a> Posts: 7</div>"
        f"<time>3 May</time><div class=words><p>{text}</div><a href=/reply>Reply</a></div>"
        for n, text in enumerate(texts)
    )


@pytest.mark.parametrize("head", ["", ARTICLE])
def test_a_thread_keeps_each_post_under_its_author(head):
    texts = [*POSTS, "Thanks!"]
    expected = "# Spots" + "".join(f"\n\n**Ann{n}**, 3 May\n\n{text}" for n, text in enumerate(texts))
    assert main_markdown(f"{head}<h1>Spots</h1><div id=comments>{posts(texts)}</div>{LINKS}", URL) == expected


def test_comments_and_teasers_are_no_thread():
    replies = f"<div id=comments>{posts(POSTS * 2)}<form></form></div>"
    assert "spots" not in main_html(f"<h1>Jelly</h1>{PROSE}{replies}", URL)
    assert POSTS[0][:-1] + "!" in main_html(f"<h1>Jelly</h1><p>{POSTS[0][:-1]}!</p>{replies}", URL)
    assert "Posts: 7" in main_html(posts(POSTS, "<h2><a href=/{0}>The tree number {0}</a></h2>"), URL)


def test_an_article_that_is_a_small_part_of_the_content_is_not_trusted(monkeypatch):
    monkeypatch.setattr("trafilatura.extract", lambda html, **options: "Pick the fruit when it is yellow.")
    html = f"{ARTICLE}<div><p>Pick the fruit when it is yellow.</div><div>{PROSE}</div>"
    assert main_html(html, URL).count("jelly") == 5


def test_an_article_in_parts_links_to_the_next():
    html = f"{ARTICLE}<article>{PROSE}<nav><a href=/jelly/>1</a> <a href=/jelly/3/>Page 3</a></nav></article>"
    assert main_markdown(html, "http://h.test/jelly/2/").endswith("[Page 3](http://h.test/jelly/3/)")
    assert "Page 3" not in main_markdown(html, "http://h.test/jam/2/")


PIECES = [*re.findall("<[^>]*>", STRUCTURE + LINKS), ARTICLE, "<nav>", "<main>", "<h1>", "<div class=menu>", "</div>"]
PIECES += ["<svg>", "<noscript>", "<img src=x onerror=f()>", "<script>", "<td rowspan=3>", "<frameset>", PROSE, "\0&"]
PIECES += [
    "<math>",
    "<mfrac>",
    "$",
    "<input type=checkbox>",
    "<button>?</button>",
    posts(POSTS),
    "<td class=line><code>",
]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_page_gives_content_without_scripts(html):
    content = main_html(html, URL)
    assert not parse_tree(content).select("script, [onerror], [href^='/']")
    assert plain_text(content).count("jelly") == as_markdown(content).count("jelly") <= html.count("jelly")


def test_a_manual_is_read_without_loading_the_article_extractor():
    program = (
        "import sys; from harvest.extract.markdown import main_markdown; main_markdown('<p>a', 'http://h.test/');"
        "sys.exit('trafilatura' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_what_repeats_across_the_site_is_dropped_but_for_headings_labels_and_code():
    def own(number):
        return [
            f"# Tree {number}",
            "## Care",
            f"Water {number}.",
            "Returns:",
            "```\nprune()\n\nwait()\n```",
            f"Done {number}.",
        ]

    def whole(number):
        blocks = own(number)
        blocks.insert(3, "Join the orchard society today and get one free tree each year.")
        return "\n\n".join(["# Orchard", f"[Next](https://h.test/{number})", *blocks, "## Contact", "Write to us."])

    pages = [whole(number) for number in range(5)]
    assert without_repeats(blocks_of(pages[1]), repeated_blocks(pages)) == own(1)
    assert not repeated_blocks(pages[:4])


def test_the_menu_of_one_part_of_the_site_is_dropped():
    pages = [f"{as_markdown(LINKS)}\n\nFor members.\n\nOwn {number}" for number in range(5)]
    repeated = repeated_blocks([*pages, *(f"Other {number}" for number in range(20))])
    assert without_repeats(blocks_of(pages[0]), repeated) == ["For members.", "Own 0"]
