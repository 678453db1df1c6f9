import logging
import os
import subprocess
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
from hypothesis import settings
from loopback import Site
from programs import free_port, need, program, server

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")
os.environ["no_proxy"] = "*"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("HARVEST_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"must not be skipped here: {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _leaves_no_log_filter():
    """pytest's handlers serve every test, so a filter that stays would hide lines from a later one."""
    yield
    assert [each for handler in logging.root.handlers for each in handler.filters] == []


@pytest.fixture
def serve():
    sites = []

    def start(routes=None, **options):
        sites.append(Site(routes, **options))
        return sites[-1]

    yield start
    for site in sites:
        site.stop()


@pytest.fixture
def manual():
    """Serves one of Debian's documentation packages."""
    servers = []

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    class Quiet(SimpleHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def log_message(self, *args):
            pass

    def start(folder):
        path = Path("/usr/share/doc", folder)
        need((path / "index.html").exists(), path)
        servers.append(Server(("127.0.0.1", 0), partial(Quiet, directory=path)))
        Thread(target=servers[-1].serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for each in servers:
        each.shutdown()
        each.server_close()


@pytest.fixture
def redis_url():
    port = free_port()
    with server([program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""], port):
        yield f"redis://127.0.0.1:{port}/0"


@pytest.fixture
def browser():
    from playwright.sync_api import sync_playwright

    flags = [
        *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
        *("--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
    ]
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


class SearchApps:
    """Xapian Omega over 25 pages, and cgit over 60 commits, behind lighttpd."""

    def __init__(self, folder):
        self._folder = folder
        self.port = free_port()
        self.omega = f"http://127.0.0.1:{self.port}/omega"
        self.cgit = f"http://127.0.0.1:{self.port}/cgit/orchard/log/"
        cgit, omega = (
            need(Path(each).exists() and each, each)
            for each in ("/usr/lib/cgit/cgit.cgi", "/usr/lib/cgi-bin/omega/omega")
        )
        (folder / "pages").mkdir(parents=True)
        for number in range(25):
            text = f"The quince tree number {number} stands by the wall{' with a medlar' * (number < 3)}."
            (folder / f"pages/{number}.html").write_text(f"<title>Tree {number}</title><p>{text}")
        subprocess.run([program("omindex"), "--db", "default", "--url", "/trees/", "pages"], cwd=folder, check=True)
        subprocess.run(["git", "init", "-q", "-b", "master", folder / "orchard"], check=True)
        for number in range(60):
            self.commit(f"prune <{number}> & café")
        (folder / "cgitrc").write_text(f"repo.url=orchard\nrepo.path={folder}/orchard/.git\n")
        (folder / "omega.conf").write_text(
            f"database_dir {folder}\ntemplate_dir /usr/share/xapian-omega/templates\nlog_dir {folder}\n"
        )
        (folder / "lighttpd.conf").write_text(f"""
            server.bind = "127.0.0.1"
            server.port = {self.port}
            server.document-root = "{folder}/pages"
            server.modules = ("mod_alias", "mod_setenv", "mod_cgi")
            server.http-parseopts = ("url-ctrls-reject" => "disable")
            alias.url = ("/cgit" => "{cgit}", "/omega" => "{omega}")
            cgi.assign = (".cgi" => "", "/omega" => "")
            setenv.add-environment = ("CGIT_CONFIG" => "{folder}/cgitrc", "OMEGA_CONFIG_FILE" => "{folder}/omega.conf")
        """)

    def commit(self, message):
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
        subprocess.run(
            ["git", "-C", self._folder / "orchard", *author, "commit", "-q", "--allow-empty", "-m", message], check=True
        )


@pytest.fixture
def apps(tmp_path):
    lighttpd = program("lighttpd")
    apps = SearchApps(tmp_path / "apps")
    with server([lighttpd, "-D", "-f", tmp_path / "apps/lighttpd.conf"], apps.port) as apps.process:
        yield apps
