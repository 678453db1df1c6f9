"""The request of each login form, byte for byte against Chromium's."""

import re

import pytest

from harvest.components.login.loginpages import LoginPages, VisitedPage
from harvest.config.login import Login

PASSWORD = 'ś é~*&=+"%'
FIELDS = "<input name=user><input type=password name=pass>"
FORM = "<form method=post action=/in"
ODD = (
    "<input type=hidden name='a\"b' value='1\n2'><input type=file name=f><input type=hidden name=_charset_>"
    "<textarea name=t>x\ny</textarea><input type=checkbox name=c checked><input type=checkbox name=d>"
    "<select name=s multiple><option selected>1<option selected>2</select>"
)
FORMS = [
    f"<table>{FORM}><input type=hidden name=h value=1><tr><td>{FIELDS}<td><button name=b>In</table></form>",
    f"<table>{FORM}><tr><td>{FIELDS}</td></tr><!-- </form> --><tr><td><input type=submit></form></table><input name=z>",
    f"<div>{FORM}><input name=user></div>\r\n<input type=password name=pass><button>In</button></form><input name=z>",
    f"<input form=f name=a value=1>{FORM} id=f>{FIELDS}<input form=g name=z></form><button form=f name=b value=2>In",
    f"<div>{FORM}></div><fieldset disabled><input name=z></fieldset>{FIELDS}<button>In</button></form>",
    f"{FORM}>{FIELDS}<input type=image name=go><input type=hidden name=after></form>",
    f"{FORM}>{FIELDS}<input type=image></form>",
    f"{FORM}><input type=submit name=login>{FIELDS}<input type=submit name=other></form>",
    f"{FORM}>{FIELDS}<button type=button name=show>Show</button><button type=odd name=b>In</button></form>",
    f"{FORM}>{FIELDS}{ODD}<button>In</button></form>",
    f"{FORM} enctype=multipart/form-data>{FIELDS}{ODD}<button name=b value=1>In</button></form>",
    f"{FORM} enctype=text/plain>{FIELDS}<button>In</button></form>",
    f"{FORM}>{FIELDS}<button formaction='/else?a=1#b' formenctype=MULTIPART/form-data>In</button></form>",
    f"{FORM} accept-charset='odd iso-8859-1 utf-8'>{FIELDS}{ODD}<button>In</button></form>",
    f"<base href=/b/><form method=post>{FIELDS}<button>In</button></form>",
    f"<base href=/b/><form method=post action=' in '>{FIELDS}<button>In</button></form>",
]


def comparable(url, content_type, body):
    kind, _, boundary = content_type.partition("; boundary=")
    return url, kind, re.sub(boundary.encode() or b"^", b"", body)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_each_form_is_sent_as_chromium_sends_it(serve, browser, encoding):
    headers = {"Content-Type": f"text/html; charset={encoding}"}
    site = serve({"*": lambda asked: "Welcome" if asked.body else (200, headers, FORMS[int(asked.query.get("n", 0))])})
    tab = browser.new_page()
    for number, html in enumerate(FORMS):
        tab.goto(url := f"{site.url}/form?n={number}")
        tab.fill("[name=user]", "fig")
        tab.fill("[name=pass]", PASSWORD)
        with tab.expect_navigation():
            tab.press("[name=pass]", "Enter")
        theirs = [each for each in site.log if each.body][number]
        ours = LoginPages(Login(user="fig", password=PASSWORD)).fill_in(VisitedPage.parse(url, 200, html, encoding))
        assert comparable(ours.url, ours.content_type, ours.body) == comparable(
            site.url + theirs.target, theirs.headers["Content-Type"], theirs.body
        ), html
    tab.close()
