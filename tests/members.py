"""A loopback application behind a login form, with sessions that can expire."""

import secrets

from loopback import page, redirect, result_list

PASSWORD = "quince &=+ é-7"
FORM = """<title>Log in</title><meta charset=utf-8><form action=/find><input name=q></form>{error}
<form method=post action=/join><input name=who><input type=password name=a><input type=password name=b></form>
<form method=post action="{action}"><input type=hidden name=token value="{token}"><input name=who>
<input name=website style="display:none"><input type=password name=secret><select name=realm><option>a<option>b</select>
<button name=go value=in>Enter</button></form>"""


class Members:
    """`refusal` is how it turns a stranger away. A session ends after `lifetime` pages."""

    def __init__(
        self, serve, pages=None, refusal="redirect", lifetime=1000, menu='<a href="/logout">Bye</a>', password=PASSWORD
    ):
        self.password = password
        self.site = serve({"/enter": self._enter, "*": self._page})
        self.url = self.site.url
        self.pages = pages or {"/": page(*(f"/{n}" for n in range(9)), title="Home")}
        self.pages = {f"/{n}": page(title=f"Page {n}", text=f"private {n}") for n in range(9)} | self.pages
        self.pages["/find"] = lambda asked: result_list([1, 2], title=asked.query.get("q", "") + " {}")
        self.refusal, self.lifetime, self.menu = refusal, lifetime, menu
        self.action = "/enter"
        self.sessions = {}  # each cookie, and the pages that are left to it
        self.posts = []

    def config(self, more="", password=PASSWORD):
        return f"[login]\nurl = {self.url}/enter\nuser = fig\npassword = {password}\n{more}\n"

    def new_session(self):
        cookie = f"sid={secrets.token_hex(8)}a1/x=="
        self.sessions[cookie] = self.lifetime
        return cookie

    def _form(self, status=200, error=""):
        token = secrets.token_hex(4)
        return status, {"Set-Cookie": f"t={token}; Path=/"}, FORM.format(token=token, error=error, action=self.action)

    def _enter(self, asked):
        if not asked.body:
            return self._form()
        self.posts.append(given := asked.query)
        has_token = f"t={given['token']}" in cookies_of(asked)
        if not has_token or (given["who"], given["secret"], given["go"]) != ("fig", self.password, "in"):
            return self._form(error="<p class=error>Wrong password</p>")
        return 303, {"Location": "/", "Set-Cookie": f"{self.new_session()}; HttpOnly"}, ""

    def _page(self, asked):
        with self.site.lock:
            session = next((each for each in cookies_of(asked) if self.sessions.get(each, 0) > 0), None)
            if session:
                self.sessions[session] -= 1
        if not session:
            return {
                "redirect": redirect("/enter?next=1", 302),
                "elsewhere": redirect("/gate", 302) if asked.path != "/gate" else self._form(),
                "form": self._form(),
                "notice": '<title>Members only</title><a href="/enter">Come in</a>',
                "403": (403, {}, "No"),
            }[self.refusal]
        answer = self.pages.get(asked.path)
        answer = answer(asked) if callable(answer) else answer
        return answer + self.menu if isinstance(answer, str) else answer


def cookies_of(asked):
    return (asked.headers["Cookie"] or "").split("; ")
