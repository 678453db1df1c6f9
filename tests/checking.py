"""harvest check, run in the tests' own process."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

from harvest.cli import check as command
from harvest.cli.running import Parser


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def findings(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def of(self, *kinds):
        """The rule, page and target of each finding of these rules or severities, without the hosts."""
        chosen = (each for each in self.findings if each["rule"] in kinds or each["severity"] in kinds)
        return sorted((each["rule"], path_of(each["page"]), path_of(each["url"])) for each in chosen)

    def messages(self, rule):
        return {path_of(each["url"]): each["message"] for each in self.findings if each["rule"] == rule}


def path_of(url):
    return "/" + url.split("/", 3)[3]


def check(*arguments, json=True):
    parser = Parser("harvest check", "")
    command.add_arguments(parser)
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = command.run(parser.parse_intermixed_args([*map(str, arguments), *["--json"] * json]))
    return Result(status, out.getvalue(), err.getvalue())


def write_site(files, folder="public"):
    for name, content in files.items():
        path = Path(folder, name.lstrip("/") + "index.html" * name.endswith("/"))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def sound_page(name, *links, head="", body=""):
    """A page in which no rule finds anything."""
    anchors = "\n".join(f'<a href="{link}">to {link}</a>' for link in links)
    return (
        f"<!doctype html><html lang=en><meta charset=utf-8><title>{name}</title>"
        f'<meta name=description content="{name}">'
        f"{head}\n<h1>{name}</h1>{body}\n{anchors}"
    )


def sitemap(*urls, kind="urlset"):
    entry = "url" if kind == "urlset" else "sitemap"
    entries = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
    return f'<?xml version="1.0"?><{kind} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{kind}>'
