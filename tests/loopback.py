"""A real HTTP server on loopback that notes what it is asked."""

import hashlib
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

DROP = object()  # close the connection without an answer


@dataclass
class Asked:
    target: str
    headers: Message
    body: bytes
    time: float
    status: int = 0

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return dict(parse_qsl(self.body.decode() or self.target.partition("?")[2], keep_blank_values=True))


class Site(ThreadingHTTPServer):
    """`routes` maps a path, or "*", to a body, to (status, headers, body), or to a function of the request."""

    request_queue_size = 128

    def __init__(self, routes=None, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.routes = dict(routes or {})
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.log = []
        self.before_answer = lambda asked: None
        self.most_at_once = 0
        self.at_once = 0
        self.lock = threading.Lock()
        self.is_stopped = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def asked(self):
        return [each.target for each in self.log if each.path != "/robots.txt"]

    def hang(self, asked=None):
        self.is_stopped.wait()
        return DROP

    def stop(self):
        self.is_stopped.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server
        asked = Asked(self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"] or 0)), time.time())
        with site.lock:
            site.log.append(asked)
            site.at_once += 1
            site.most_at_once = max(site.most_at_once, site.at_once)
        site.before_answer(asked)
        fallback = None if asked.path == "/robots.txt" else site.routes.get("*")
        answer = site.routes.get(asked.target, site.routes.get(asked.path, fallback))
        answer = answer(asked) if callable(answer) else answer
        with site.lock:
            site.at_once -= 1
        if answer is DROP or site.is_stopped.is_set():
            self.close_connection = True
            return
        with suppress(OSError):
            self._send(
                asked, *(answer if isinstance(answer, tuple) else (404 if answer is None else 200, {}, answer or ""))
            )

    do_POST = do_GET

    def _send(self, asked, status, headers, body):
        body = body.encode() if isinstance(body, str) else body
        headers = {"Content-Type": "text/html"} | headers
        if isinstance(body, bytes):
            headers["ETag"] = f'"{hashlib.sha1(body).hexdigest()}"'
            if status == 200 and self.headers["If-None-Match"] == headers["ETag"]:
                status, body = 304, b""
            headers["Content-Length"], body = len(body), [body]
        else:
            headers["Connection"] = "close"
        asked.status = status
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in body:
            self.wfile.write(chunk)

    def log_message(self, *args):
        pass


def page(*links, title="A page", text="", head=""):
    anchors = " ".join(f'<a href="{link}">link</a>' for link in links)
    return f"<!doctype html><meta charset=utf-8><title>{title}</title>{head}<p>{text}</p>{anchors}"


def redirect(target, status=301):
    return status, {"Location": target}, ""


def web_of_pages(count):
    """Pages that are all reached from /, and differ in how often they are linked."""
    routes = {
        f"/{number}": page(
            *(f"/{target % count}" for target in (2 * number + 1, 2 * number + 2, number * number, number // 3)),
            title=f"Page {number}",
            text=f"text of page {number}",
        )
        for number in range(1, count)
    }
    return routes | {"/": page("/0", "/1", "/2"), "/0": (404, {}, "")}


def result_list(numbers, more="", title="Hit {}"):
    rows = "".join(f'<li class="hit"><a href="/item/{each}">{title.format(each)}</a></li>' for each in numbers)
    return f'<meta charset=utf-8><ul id="hits">{rows}</ul>{more}' if numbers else "<p>Nothing found</p>"
