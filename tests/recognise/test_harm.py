"""Which links a crawl with credentials leaves alone."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from programs import ROOT

from harvest.extract.patterns import Pattern
from harvest.extract.reading import Extras, read
from harvest.recognise.harm import HarmGuard

SITE = "https://example.org"

HARMFUL_URLS = """
    /logout /logout.html /users/sign_out /Account/LogOff /j_spring_security_logout /?logout /abmelden /%6Cogout
    /index.php?title=Special:UserLogout /doku.php?id=start&do=logout /?q=user/logout /ucp.php?mode=logout
    /items/3/delete /items/delete/3 /Items/Delete/5 /delete-account /deleteUser.do /user_delete.php?u=fig /del?id=3
    /item/3/delete.html /delete-42.html /wiki/Fig/delete /blog/delete/3 /cart/clear /cart/add/3 /issues/3/close
    /posts/7/archive /vote?id=3 /mark-all-read /?action=delete /?a=edit;p=1 /?@action=remove /?do=deleteall /?del=3
    /?add-to-cart=3 /?r=post/delete&id=3 /?page=delete&id=3 /?x=remove-3 /?title=Fig&action=markpatrolled
    /remove-item-3.html /disconnect /post-new.php /post-new.php?post_type=page /issues/new /repo/create
    /edit.php?id=3 /edit.php?page=Fig /3/edit.php /edit-profile.php /edit.php?action=trash /wiki/Fig/edit
    /user/settings/keys
    /go?_wpnonce=1a2b /go?csrf_token=x /go?sesskey=x /go?token=x /i.png?action=delete /?_method=POST /?op=unsubscribe
"""
HARMLESS_URLS = """
    / /docs/sql-delete.html /docs/15/sql-delete.html /docs/delete.html /wiki/Delete /wiki/Delete_key /docs/lock
    /index.php?title=Delete /doku.php?id=delete /?title=Delete&action=history /search?q=remove+stains /deleted-scenes
    /posts/how-to-remove-moss-from-a-lawn /posts/why-we-log-out-idle-users /icons/delete.png /img/logout.svg
    /fetch.php?media=delete.png&tok=1a /archive /archive/2020/05 /list?pageToken=abc /?do=login&sectok= /editorial
    /catalog-outlet /address /updates /settings /users/1/change/ /log/?id=0123456789abcdef0123 /blog/remove-stains
    /edit.php /edit.php?post_type=page&paged=2 /edit-comments.php /whats-new /new-arrivals /new/figs /wiki/New
    /docs/settings/keys/ /settings/keys.html
"""


@pytest.mark.parametrize(("paths", "is_refused"), [(HARMFUL_URLS, True), (HARMLESS_URLS, False)])
def test_urls(paths, is_refused):
    assert [path for path in paths.split() if HarmGuard().refuses_url(SITE + path) != is_refused] == []


def link_of(html):
    return read(f"<meta charset=utf-8>{html}".encode(), f"{SITE}/", {}, Extras(hints=True)).links[0]


@pytest.mark.parametrize(
    "html",
    [
        "<a href=/x>Sign out</a>",
        "<a href=/x>Log out (fig)</a>",
        "<a href=/x/3>Delete this order and all of its lines</a>",
        "<a href=/x/3>Eintrag löschen</a>",
        "<a href=/x/3>削除する</a>",
        "<a href=/x/3>Mark as read</a>",
        "<a href=/x/3>×</a>",
        "<a href=/x/3><img src=t.png alt=Remove></a>",
        "<a href=/x/3 data-method=delete>Fig</a>",
        "<a href=/x/3 data-confirm='Sure?'>Fig</a>",
        "<a href=/x/3 onclick='return confirm(1)'>Fig</a>",
        "<a href=/x/3 class='btn deletelink'>Fig</a>",
        "<a href=/x/3 title='Remove it'>Fig</a>",
        "<img src=/items/3/delete>",
        "<iframe src=/logout></iframe>",
    ],
)
def test_a_harmful_link_is_followed_only_by_its_pattern(html):
    assert HarmGuard().refuses(link_of(html))
    assert HarmGuard([Pattern("/other", "")]).refuses(link_of(html))
    assert not HarmGuard([Pattern("example", "")]).refuses(link_of(html))


@pytest.mark.parametrize(
    "html",
    [
        "<a href=/docs/sql-delete.html>DELETE</a>",
        "<a href=/docs/sql-droptable.html>DROP TABLE</a>",
        "<a href=/docs/sql-dropopclass.html>DROP OPERATOR CLASS</a>",
        "<a href=/docs/sql-disconnect.html>DISCONNECT</a>",
        "<a href=/wiki/Delete title=Delete>Delete</a>",
        "<a href='/doku.php?id=fruit:delete'>Delete</a>",
        "<a href=/posts/remove-moss-from-a-lawn>Remove moss from a lawn</a>",
        "<a href=/x>Archive</a>",
        "<a href=/x data-method=get class=dropdown>Fig</a>",
        "<img src=/icons/trash.png alt=Delete class=delete>",
    ],
)
def test_articles_and_icons_are_harmless(html):
    assert not HarmGuard().refuses(link_of(html))


@given(st.text("/?&=;%.-_ aD3é削"), st.sampled_from(["action=delete", "logout=1", "csrf=1"]))
def test_an_order_counts_whatever_surrounds_it(path, order):
    assert HarmGuard().refuses_url(f"{SITE}/{path}?x&{order}")


def test_the_examples_of_the_manual():
    table = (ROOT / "docs/login.md").read_text().partition("| By |")[2]
    rows = [line.split("|")[2:4] for line in table.splitlines() if line.startswith(("| The path", "| A "))]
    for cells, is_refused in zip(zip(*rows, strict=True), (True, False), strict=True):
        urls = re.findall("`(.*?)`", "".join(cells))
        assert {HarmGuard().refuses_url(SITE + url) for url in urls} == {is_refused}
