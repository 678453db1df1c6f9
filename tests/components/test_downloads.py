"""Scrapy's contracts for the download stack, and the answers that a browser accepts."""

import gzip
import logging
import re
import resource
import socket
import socketserver
import ssl
import struct
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st
from loopback import page, redirect, web_of_pages
from programs import ROOT, command, crawl, free_port, program, run, server
from scrapy import signals
from scrapy.exceptions import StopDownload
from scrapy.http import HtmlResponse

from harvest import Crawler, HarvestError
from harvest.components import stock
from harvest.components.download.connections import fields_of
from harvest.errors import ConfigError

IMAGE = 200, {"Content-Type": "image/png"}, b"x" * 5000


def crawled(url, **settings):
    return {
        key.removeprefix(url): each
        for key, each in Crawler(url, delay=0, max_loss=100, settings=settings).crawl().items()
    }


@pytest.fixture
def raw():
    """Serves bytes as they are. Each answer is a list of pieces, and None among them resets the connection."""
    answers = {}

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            path = self.request.recv(65536).split()[1].decode()
            for piece in answers.get(path, [b"HTTP/1.0 404 No\r\n\r\n"]):
                if piece is None:
                    self.request.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                    self.request.close()
                elif piece:
                    self.request.sendall(piece)
                else:
                    time.sleep(0.05)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()

        def start(routes):
            answers.update(routes, **{"/": [b"HTTP/1.0 200 OK\r\n\r\n" + page(*routes).encode()]})
            return f"http://127.0.0.1:{listener.server_address[1]}"

        yield start
        listener.shutdown()


def test_what_a_browser_accepts(raw):
    ok, body = b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: text/html\r\n", b"\r\n<title>Fig</title>"
    answers = [
        [ok + b"X Powered By: PHP\r\nno colon\r\n" + body],
        [ok + b"".join(b"X-%d: 1\r\n" % n for n in range(130)) + body],
        [ok + b"Content-Length: 18\r\nContent-Length: 18, 18\r\n" + body],
        [ok + b"Content-Length: unknown\r\nX-Long: " + b"x" * 100_000 + b"\x01\r\n" + body],
        [ok + b"Content-Type: text/plain, text/html\r\n" + body],
        [ok + b"Content-Length: 3\r\nTransfer-Encoding: chunked\r\n\r\n12\r\n<title>Fig</title>\r\n0\r\n\r\n"],
        [b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n", b"", ok[:7], b"", ok[7:] + b"\r", b"", body[1:]],
        [b"\nhttp/1.0 200\nContent-Type :\n text/html\n\n<title>Fig</title>"],
    ]
    records = crawled(raw({f"/{number}": each for number, each in enumerate(answers)}))
    assert [(records[f"/{n}"].title, records[f"/{n}"].error) for n in range(len(answers))] == [("Fig", None)] * 8


def test_what_a_browser_refuses(raw):
    start = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
    answers = {
        "/reset-late": [start + b"\r\n<title>Fig</title>half", b"", None],
        "/reset-at-once": [start + b"\r\n<title>Fig</title>half", None],
        "/short": [start + b"Content-Length: 99\r\n\r\nhalf"],
        "/two-lengths": [start + b"Content-Length: 4\r\nContent-Length: 2\r\n\r\nhalf"],
        "/endless-head": [start + b"X: 1\r\n" * 50_000],
        "/other-protocol": [b"220 this is a mail server, and it has much to say\r\n"],
    }
    good = {f"/{n}": [start + b"\r\n" + page(text=n).encode()] for n in range(8)}
    records = crawled(raw(good | answers), RETRY_TIMES=0)
    assert {path: records[path].kind for path in answers} == dict.fromkeys(answers, "error")


def test_a_reset_is_noticed_when_it_comes_together_with_data(raw):
    class Busy:
        @classmethod
        def from_crawler(cls, crawler):
            crawler.signals.connect((own := cls()).block, signals.headers_received)
            return own

        def block(self, request):
            time.sleep(0.3 * request.url.endswith("/reset"))

    url = raw({"/reset": [b"HTTP/1.1 200 OK\r\n\r\n", b"", b"<title>Fig</title>half", None]})
    assert "reset" in crawled(url, RETRY_TIMES=0, EXTENSIONS={Busy: 0})["/reset"].error


@given(st.lists(st.tuples(st.from_regex(rb"[A-Za-z-]+", fullmatch=True), st.from_regex(rb"[!-\xff]*", fullmatch=True))))
def test_headers_come_through_unchanged(fields):
    assert fields_of(b"\r\n".join([b"HTTP/1.1 200 OK", *map(b": ".join, fields), b"", b""])) == fields


def test_more_hosts_than_file_descriptors(serve):
    hosts = """if 1:
        import asyncio
        async def answer(reader, writer):
            while line := await reader.readline():
                if line == b"\\r\\n":
                    writer.write(b"HTTP/1.1 200 OK\\r\\nContent-Length: 0\\r\\n\\r\\n")
            writer.close()
        async def main():
            servers = [await asyncio.start_server(answer, "127.0.0.1") for _ in range(330)]
            print(*(each.sockets[0].getsockname()[1] for each in servers), flush=True)
            await asyncio.Event().wait()
        asyncio.run(main())"""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with subprocess.Popen([sys.executable, "-c", hosts], stdout=subprocess.PIPE, text=True) as process:
        try:
            urls = [f"http://127.0.0.1:{port}/" for port in process.stdout.readline().split()]
            site = serve({"/": page(*urls)})
            resource.setrlimit(resource.RLIMIT_NOFILE, (len(list(Path("/dev/fd").iterdir())) + 280, limits[1]))
            records = Crawler(site.url, delay=0, external="check", obey_robots=False).crawl()
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
            process.kill()
    assert Counter(each.status for each in records.values()) == {200: 331}


@pytest.fixture
def proxy(tmp_path, monkeypatch):
    port = free_port()
    (tmp_path / "proxy.conf").write_text(f"Port {port}\nListen 127.0.0.1\nBasicAuth fig plum\nLogLevel Critical\n")
    monkeypatch.delenv("no_proxy")
    monkeypatch.delenv("NO_PROXY", raising=False)
    with server([program("tinyproxy"), "-d", "-c", tmp_path / "proxy.conf"], port):
        yield f"127.0.0.1:{port}"


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_with_a_password(serve, proxy, monkeypatch, scheme):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    site = serve({"/": page("/a"), "/a": page(title="A")}, tls=tls if scheme == "https" else None)
    monkeypatch.setenv(f"{scheme}_proxy", f"http://fig:plum@{proxy}")
    assert crawled(site.url, DOWNLOAD_VERIFY_CERTIFICATES=False)["/a"].title == "A"
    assert not any(each.headers["Proxy-Authorization"] for each in site.log)
    monkeypatch.setenv(f"{scheme}_proxy", f"http://fig:wrong@{proxy}")
    with pytest.raises(HarvestError, match=r"HTTP 40[17]"):
        crawled(site.url, DOWNLOAD_VERIFY_CERTIFICATES=False)


def test_the_http_cache_gives_the_same_records(serve, tmp_path):
    large = 200, {"Content-Type": "video/mp4"}, b"x" * 900_000
    site = serve({"/": page(text="<img src=/i.png><video src=/v.mp4></video>"), "/i.png": IMAGE, "/v.mp4": large})
    settings = {"HTTPCACHE_ENABLED": True, "HTTPCACHE_DIR": str(tmp_path / "cache"), "DOWNLOAD_MAXSIZE": 400_000}
    for change in ("new", "unchanged"):
        records = Crawler(site.url, delay=0, state="state", settings=settings).crawl()
        found = [records[f"{site.url}/{name}"] for name in ("i.png", "v.mp4")]
        assert [(each.size, each["change"]) for each in found] == [(5000, change), (900_000, change)]
    assert Counter(site.asked) == {"/": 1, "/i.png": 1, "/v.mp4": 2}


@pytest.mark.parametrize(("domain", "is_shared"), [({}, False), ({"HTTPAUTH_DOMAIN": None}, True)])
def test_httpauth_goes_to_the_site_unless_a_domain_is_given(serve, domain, is_shared):
    other = serve({"*": page()})
    site = serve({"/": page(other.url)})
    settings = {"HTTPAUTH_USER": "fig", "HTTPAUTH_PASS": "plum"} | domain
    Crawler(site.url, delay=0, external="check", settings=settings).crawl()
    assert site.log[-1].headers["Authorization"] == "Basic ZmlnOnBsdW0="
    assert bool(other.log[-1].headers["Authorization"]) == is_shared


def test_a_users_middleware_sees_requests_signals_and_stats(serve):
    names = ["request_reached_downloader", "request_left_downloader", "headers_received", "bytes_received"]
    names += ["response_downloaded", "response_received", "robots_parsed"]
    heard, crawlers = Counter(), []
    listeners = {name: lambda name=name: heard.update([name]) for name in names}

    class Own:
        @classmethod
        def from_crawler(cls, crawler):
            crawlers.append(crawler)
            for name, listener in listeners.items():
                crawler.signals.connect(listener, getattr(signals, name))
            return cls()

        def process_request(self, request):
            request.headers["X-Own"] = "1"
            return HtmlResponse(request.url, body=b"<title>Made up</title>") if "/a" in request.url else None

        def process_response(self, request, response):
            return response.replace(body=response.body.replace(b"Fig", b"Plum"))

    site = serve({"/": page("/a", title="Fig"), "/robots.txt": "User-agent: *"})
    records = crawled(site.url, DOWNLOADER_MIDDLEWARES={Own: 543})
    assert (records["/"].title, records["/a"].title, site.asked) == ("Plum", "Made up", ["/"])
    assert all(each.headers["X-Own"] for each in site.log)
    assert heard == dict.fromkeys(names, 2) | {"response_received": 3, "robots_parsed": 1}
    stats = crawlers[0].stats.get_stats()
    assert (stats["downloader/request_count"], stats["downloader/response_status_count/200"]) == (2, 3)


def test_a_signal_can_stop_a_download(serve):
    class Stopper:
        @classmethod
        def from_crawler(cls, crawler):
            crawler.signals.connect((own := cls()).stop, signals.bytes_received)
            return own

        def stop(self):
            raise StopDownload(fail=False)

    site = serve({"/": page(title="Fig", text="word " * 1_000_000)})
    record = crawled(site.url, EXTENSIONS={Stopper: 0})["/"]
    assert (record.title, record.size < 5_000_000) == ("Fig", True)


def test_a_projects_download_handler(serve):
    class Own:
        lazy = False

        async def download_request(self, request):
            return HtmlResponse(request.url, body=b"<title>Own</title>")

        async def close(self):
            pass

    site = serve()
    assert (crawled(site.url, DOWNLOAD_HANDLERS={"http": Own})["/"].title, site.log) == ("Own", [])


def test_download_slots_and_the_bind_address(serve):
    site = serve(web_of_pages(12))
    site.before_answer = lambda asked: time.sleep(0.02)
    peers = set()
    site.verify_request = lambda request, address: not peers.add(address[0])
    crawled(site.url, DOWNLOAD_SLOTS={"127.0.0.1": {"concurrency": 1}}, DOWNLOAD_BIND_ADDRESS="127.0.0.2")
    assert (site.most_at_once, peers) == (1, {"127.0.0.2"})
    with pytest.raises(ConfigError, match="DOWNLOAD_SLOTS"):
        crawled(site.url, DOWNLOAD_SLOTS={"127.0.0.1": {"delay": "long"}})


def test_the_memory_limit_ends_a_run(serve):
    result = crawl("site", "-s", "MEMUSAGE_LIMIT_MB=1", host=serve(web_of_pages(50)).url, status=1)
    assert "memusage_exceeded" in result.stderr


def test_a_setting_without_effect_gives_a_warning(serve, caplog):
    idle = {"JOBDIR": "j", "AUTOTHROTTLE_ENABLED": True, "DEPTH_LIMIT": 1, "SCHEDULER": "my.Scheduler"}
    with caplog.at_level(logging.WARNING):
        crawled(serve({"/": page()}).url, RETRY_TIMES=1, DEPTH_PRIORITY=0, **idle)
    assert sorted(each.split()[0] for each in caplog.messages) == sorted(idle)


def test_the_command_line_cannot_replace_what_the_spiders_need(serve):
    flags = ("-s", "SCHEDULER=scrapy.core.scheduler.Scheduler", "-s", "CONCURRENT_ITEMS=3", "-O", "p.jsonl")
    log = crawl("site", *flags, host=serve({"/": page()}).url).stderr
    assert re.findall(r"(\w+) has no effect", log) == ["SCHEDULER", "CONCURRENT_ITEMS"]
    assert "done: 1 page" in log


def test_the_command_line_can_name_a_subclass_of_what_the_spiders_need(serve, monkeypatch):
    Path("own.py").write_text(
        "from harvest.components.download.downloader import PoliteDownloader\n"
        "class Downloader(PoliteDownloader):\n"
        "    def close(self): print('own downloader'); super().close()\n"
    )
    monkeypatch.setenv("PYTHONPATH", ".")
    flags = ("-s", "DOWNLOADER=own.Downloader", "-s", "SCHEDULER=harvest.components.scheduler.FrontierScheduler")
    result = crawl("site", *flags, "-O", "p.jsonl", host=serve({"/": page()}).url)
    assert result.stdout == "own downloader\n"
    assert "no effect" not in result.stderr


@pytest.mark.parametrize("module", ["io", "gzip"])
def test_a_file_that_a_pipeline_leaves_open_is_finished(serve, monkeypatch, module):
    Path("noting.py").write_text(
        f"from {module} import open\n"
        "class Noting:\n"
        "    def __init__(self): self.file, self.cycle = open('urls', 'wt'), self\n"
        "    def process_item(self, item): return print(item['url'], file=self.file) or item\n"
    )
    monkeypatch.setenv("PYTHONPATH", ".")
    site = serve({"/": page()})
    # A fork would end without Python's last collection.
    run(command("harvest", "crawl", "site", "-s", 'ITEM_PIPELINES={"noting.Noting": 1}', host=site.url), timeout=60)
    written = Path("urls").read_bytes()
    assert (gzip.decompress(written) if module == "gzip" else written).decode() == f"{site.url}/\n"


@pytest.mark.parametrize("unused", stock.UNUSED, ids=lambda each: each.name)
def test_each_unused_component_is_documented(unused):
    assert f"`{unused.name}`" in (ROOT / "docs/settings.md").read_text()


@pytest.mark.parametrize("is_compressed", [False, True])
def test_the_start_of_a_huge_robots_txt_is_read(serve, is_compressed):
    rules = b"User-agent: Harvest/0.1\nDisallow: /private\nUser-agent: *\nDisallow: /\n" + b"# padding\n" * 1_100_000
    robots = (200, {"Content-Encoding": "gzip"}, gzip.compress(rules, 1)) if is_compressed else rules
    site = serve({"/robots.txt": robots, "/": page("/private", "/hop"), "/hop": redirect("/open"), "*": page(text=1)})
    crawled(site.url)
    assert sorted(site.asked) == ["/", "/hop", "/open"]
