"""An audit as one HTML file that loads nothing."""

import base64
import hashlib
from collections.abc import Iterator
from datetime import datetime
from statistics import median
from urllib.parse import unquote

from harvest.extract.urls import authority_of, origin_of
from harvest.web import audit as audits
from harvest.web.audit import Audit
from harvest.web.templating import asset, template

# A finding lists this many. The table of pages, which a script draws a screenful at a time, has them all.
MAX_ROWS = 1000

_SECONDS = [0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5]
_BYTES = [2e3, 5e3, 1e4, 2e4, 5e4, 1e5, 2e5, 5e5, 1e6, 2e6]


def render_report(audit: Audit) -> Iterator[str]:
    home, pages = audit.summary["home"], audit.pages
    origin = origin_of(home)

    def short(url: str) -> str:
        return unquote(url.removeprefix(origin) if url.startswith(f"{origin}/") else url)

    script = asset("report.js")
    return template("report.html").generate(
        audit=audit,
        audits=audits,
        site=authority_of(home),
        max_rows=MAX_ROWS,
        median_time=median([page.load_time for page in pages] or [0]),
        median_size=median([page.size for page in pages] or [0]),
        times=audits.histogram((page.load_time for page in pages), _SECONDS, _duration),
        sizes=audits.histogram((page.size for page in pages), _BYTES, _size),
        table={
            "origin": origin,
            "rows": [
                [url.removeprefix(origin) if url.startswith(f"{origin}/") else url, title[:300], *rest]
                for url, title, _, *rest in pages
            ],
        },
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        short=short,
        duration=_duration,
        size=_size,
        moment=lambda text: f"{datetime.fromisoformat(text):%d %B %Y, %H:%M} UTC".lstrip("0"),
    )


def _duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.3g} s"


def _size(count: float) -> str:
    for unit, factor in (("GB", 1e9), ("MB", 1e6), ("KB", 1e3)):
        if count >= factor * 0.9995:
            return f"{count / factor:.3g} {unit}"
    return f"{count:.0f} B"
