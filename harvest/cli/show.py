"""Tell what a stored crawl knows of a URL and why it decided as it did, or print the stored page."""

import json
import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path
from typing import Any

from harvest.api.explaining import KnownUrl
from harvest.cli.terminal import harmless
from harvest.formats.diffs import diff_as_lines
from harvest.formats.values import as_text
from harvest.storage.runs import FinishedRun


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", type=Path, help="a state folder")
    add("url", metavar="URL", help="whole, or relative to the start URL")
    add("--as", dest="view", choices=("facts", "text", "markdown", "html"), type=str.lower, help="default: facts")
    add("--before", action="store_true", help="the page as it was before its last change; by default its text")
    add("--json", action="store_true", help="print one JSON object")


def run(options: Namespace) -> None:
    view, before = options.view or ("text" if options.before else "facts"), options.before
    with closing(FinishedRun(options.folder.expanduser())) as run:
        known = KnownUrl(run, options.url)
        if view == "facts":
            facts = known.facts(before=before)
            print(json.dumps(facts, ensure_ascii=False) if options.json else _as_lines(facts))
        elif view == "html" and not options.json and not sys.stdout.isatty():
            sys.stdout.buffer.write(known.body(before=before))
        else:
            text = known.text(view, before=before)
            # Whoever asks for the earlier text wants to know what became of it.
            edits = ["", *known.last_change()] if before and not options.view else []
            lines = "\n".join(harmless(line.expandtabs()) for line in [*text.splitlines(), *edits])
            print(json.dumps({"url": known.url, view: text}, ensure_ascii=False) if options.json else lines)


def _as_lines(facts: dict[str, Any]) -> str:
    values = facts | facts.get("headers", {})
    shown = (
        name for name in values if name not in {"headers", "decisions", "diff"} and values[name] not in (None, "", [])
    )
    lines = [f"{name}: {as_text(values[name])}" for name in shown]
    lines += ["", *diff_as_lines(facts["diff"])] if facts.get("diff") else []
    for each in facts["decisions"]:
        lines += ["", each["decision"], f"  because {each['reason']}"]
        lines += [f"  overruled by {each['overruled_by']}"] if each["overruled_by"] else []
    return "\n".join(map(harmless, lines))
