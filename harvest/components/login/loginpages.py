"""What a page tells of a login: its form, and whether the visitor is logged in."""

import re
from enum import Enum, auto
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

import turbohtml
from turbohtml import Document as Tree
from turbohtml import Element

from harvest.components.login.submission import Submission, gather_controls, submission
from harvest.config.login import Login
from harvest.errors import HarvestError
from harvest.extract.links import read_refresh
from harvest.extract.markup import one_line
from harvest.extract.urls import join
from harvest.recognise.barriers import LOGIN_WORDS, SESSION_EXPIRED, names_login
from harvest.recognise.harm import logs_out
from harvest.recognise.verbs import words_of

_PASSWORD = 'input[type="password" i]'
_TEXT_TYPES = {"", "text", "email", "tel"}
_USER_NAME = re.compile(r"user|login|mail|account|name|^u(?:id)?$", re.IGNORECASE)
_COMPLAINT = '[role="alert"], [class*="error" i], [id*="error" i], [class*="danger" i]'


class Standing(Enum):
    IN = auto()  # it matches logged_in_css, or offers to log out
    UNKNOWN = auto()
    INVITED = auto()  # it links to the login, and not to a logout
    DOUBTFUL = auto()  # a refusal or detour that a visitor who is logged in may meet too
    OUT = auto()  # the login form, a redirect to it, or 401


class VisitedPage(NamedTuple):
    url: str
    status: int
    location: str = ""  # absolute
    tree: Tree | None = None
    encoding: str = "utf-8"

    @classmethod
    def parse(cls, url: str, status: int, html: str, encoding: str = "utf-8") -> "VisitedPage":
        tree = turbohtml.parse(html)
        if tree.select_one(_PASSWORD):
            gather_controls(tree, html)
        return cls(url, status, tree=tree, encoding=encoding)

    @property
    def words(self) -> list[str]:
        return self.tree.to_text().split() if self.tree else []

    @property
    def complaint(self) -> str:
        """The error message that it shows, if it marks one."""
        texts = (one_line(each.text) for each in (self.tree.select(_COMPLAINT) if self.tree else ()))
        return next((text for text in texts if 0 < len(text) < 300), "")


class LoginPages:
    def __init__(self, login: Login) -> None:
        self._login = login
        self._field_names: set[str] = set()  # of the user and the password, once the form has been seen

    def fill_in(self, page: VisitedPage) -> Submission:
        """The form with its hidden fields and its first button, as a browser would send it."""
        form, login = self._form_of(page), self._login
        password = form.select_one(_PASSWORD)
        if not (password and (password_name := password.attr("name"))):
            raise HarvestError(f"the login form at {page.url} has no password field with a name")
        values = {password_name: login.password}
        if login.user and (name := _user_field(form, password, skipped=set(login.fields or ()))):
            values[name] = login.user
        elif login.user and login.user not in (login.fields or {}).values():
            raise HarvestError(f"the login form at {page.url} has no field for the user; name it in [login] fields")
        self._field_names = set(values)
        assert page.tree
        return submission(page.tree, form, values | (login.fields or {}), page.url, page.encoding)

    def _form_of(self, page: VisitedPage) -> Element:
        if css := self._login.form_css:
            found = page.tree and page.tree.select_one(css)
            if form := found and (found.closest("form") or found.select_one("form")):
                return form
            raise HarvestError(f"[login] form_css finds no form at {page.url}")
        if forms := [form for form in (page.tree.select("form") if page.tree else ()) if form.select_one(_PASSWORD)]:
            # A form to register often stands beside it, and asks for more.
            return min(forms, key=lambda form: (len(form.select(_PASSWORD)), len(_text_fields(form))))
        raise HarvestError(
            f"there is no form with a password field at {page.url}; "
            "if a script makes it, log in with a browser and give its cookies.txt as [login] cookies"
        )

    def standing(self, page: VisitedPage) -> Standing:
        if page.status == 401 or (page.location and self.is_login_url(page.location)):
            return Standing.OUT
        if page.location:
            return Standing.DOUBTFUL if page.status in {302, 303, 307} else Standing.UNKNOWN
        shown = self._shown(page.tree, page.url) if page.tree and page.status < 500 else Standing.UNKNOWN
        return Standing.DOUBTFUL if page.status == 403 and shown in {Standing.UNKNOWN, Standing.INVITED} else shown

    def _shown(self, tree: Tree, url: str) -> Standing:
        css = self._login.logged_in_css
        if css and tree.select_one(css):
            return Standing.IN
        if any(map(self._is_login_form, tree.select("form"))):
            return Standing.OUT
        if css:
            return Standing.DOUBTFUL
        controls = [
            (join(url, each.attr("href") or each.attr("action") or ""), each.text[:100].strip())
            for each in tree.select("a[href], form[action], button")
        ]
        if any(logs_out(target if target != url else "", text) for target, text in controls):
            return Standing.IN
        refresh = tree.select_one('meta[http-equiv="refresh" i]')
        onward, rel = read_refresh((refresh and refresh.attr("content")) or "")
        if rel == "refresh" and self.is_login_url(join(url, onward or "")):
            return Standing.OUT
        if any(
            self.is_login_url(target) or LOGIN_WORDS.fullmatch(" ".join(words_of(text))) for target, text in controls
        ):
            return Standing.INVITED
        return Standing.DOUBTFUL if SESSION_EXPIRED.search(tree.text[:2000]) else Standing.UNKNOWN

    def _is_login_form(self, form: Element) -> bool:
        """Not a form to change a password or add a user, which asks for two."""
        if len(form.select(_PASSWORD)) != 1:
            return False
        if self._field_names:
            return self._field_names <= {each.attr("name") for each in form.select("input")}
        return len(_text_fields(form)) <= 2

    def is_login_url(self, url: str) -> bool:
        """The config's, with any further parameters, or one that is named like a login."""
        parts, own = urlsplit(url), urlsplit(self._login.url)
        is_own = parts[1:3] == own[1:3] and own.path.strip("/") and {*parse_qsl(own.query)} <= {*parse_qsl(parts.query)}
        return bool(is_own) or names_login(url)


def _text_fields(form: Element) -> list[Element]:
    return [each for each in form.select("input[name]") if (each.attr("type") or "").lower() in _TEXT_TYPES]


def _user_field(form: Element, password: Element, skipped: set[str]) -> str | None:
    """The field that says it is the user's, or else the nearest one before the password."""
    before = set(password.preceding)

    def likelihood(field: Element) -> tuple[bool, ...]:
        is_hidden = field.attr("hidden") is not None or "none" in (field.attr("style") or "")
        is_named = bool(_USER_NAME.search(field.attr("name") or ""))
        return "username" in (field.attr("autocomplete") or ""), not is_hidden, is_named, field in before

    fields = [field for field in reversed(_text_fields(form)) if field.attr("name") not in skipped]
    return max(fields, key=likelihood).attr("name") if fields else None
