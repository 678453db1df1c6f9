"""An audit as one HTML file that loads nothing."""

import base64
import hashlib
import heapq
import os
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import pairwise
from operator import attrgetter
from statistics import median
from typing import Any, NamedTuple
from urllib.parse import urlencode

from harvest.audit import structure
from harvest.audit.auditing import RECORDS_WITH_STEMS, Audit, counted
from harvest.audit.readings import Entry
from harvest.audit.registry import ERROR, WARNING
from harvest.audit.report_data import MAX_LINKS, address_of, changes_of, folder_prefix, group_name, report_json
from harvest.extract.urls import authority_of
from harvest.formats.diffs import diff_as_html
from harvest.formats.templating import asset, template

_FIX_FIRST = 5
_TOP = 10
_TOP_STEMS = 40
_SECONDS = [0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5]
_BYTES = [2e3, 5e3, 1e4, 2e4, 5e4, 1e5, 2e5, 5e5, 1e6, 2e6]


class Bar(NamedTuple):
    label: str
    value: float
    shown: str
    url: str = ""
    view: str = ""  # the fragment that lists what it counts


def render_report(audit: Audit) -> Iterator[str]:
    site = audit.site
    errors, warnings = (_findings_by_page(audit, severity) for severity in (ERROR, WARNING))
    tones = dict.fromkeys(warnings, WARNING) | dict.fromkeys(errors, ERROR)
    changes, wedges = changes_of(site), structure.link_tree(site, tones)
    script = asset("report.js")
    return template("report.html").generate(
        audit=audit,
        site=site,
        name=os.path.basename(os.path.abspath(site.folder)) if site.folder else authority_of(site.home),
        folder_prefix=folder_prefix(site),
        counts=audit.counts(),
        worst=audit.worst_causes(_FIX_FIRST),
        changes=Counter(change.kind for change in changes for _ in range(1 + len(change.others))),
        edits=[change for change in changes if change.kind == "changed" and change.entry.diff],
        diff_as_html=diff_as_html,
        wedges=wedges,
        group_name=group_name,
        sections=structure.sections(site, tones),
        tones=structure.TONES,
        worst_pages=errors.most_common(_TOP),
        records_with_stems=RECORDS_WITH_STEMS,
        charts=_charts(audit),
        stems=heapq.nlargest(
            _TOP_STEMS, (each for each in audit.stems.items() if not each[0].isdigit()), key=lambda each: each[1]
        ),
        median_time=_duration(median([page.load_time for page in site.pages] or [0])),
        median_size=_size(median([page.size for page in site.pages] or [0])),
        data=report_json(audit, errors, changes, (wedge.urls for wedge in wedges)),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        address_of=address_of,
        counted=counted,
        moment=lambda text: f"{datetime.fromisoformat(text):%d %B %Y, %H:%M} UTC".lstrip("0"),
    )


def _findings_by_page(audit: Audit, severity: str) -> Counter[str]:
    lists = (findings for name, findings in audit.by_rule.items() if audit.rules[name].severity == severity)
    return Counter(page for findings in lists for page in findings.each_page())


def _charts(audit: Audit) -> dict[str, list[Bar]]:
    site = audit.site
    media = [entry for entry in site.entries.values() if entry.kind == "media" and entry.is_record]

    def ranking(entries: list[Entry], measure: Callable[[Entry], Any], show: Callable[[Any], str]) -> list[Bar]:
        return [
            Bar(site.short(each.url), measure(each), show(measure(each)), each.url)
            for each in heapq.nlargest(_TOP, entries, key=measure)
        ]

    time, size = attrgetter("load_time"), attrgetter("size")
    depths = Counter(min(depth, 10) for depth in site.depths.values())
    charts = {
        "Heaviest pages": ranking(site.pages, size, _size),
        "Heaviest media": ranking(media, size, _size),
        "Pages by size": _histogram(map(size, site.pages), _BYTES, _size, "size"),
        "Pages by clicks from the start": [
            Bar(
                f"{n}{' or more' * (n == 10)}",
                depths[n],
                f"{depths[n]:,}",
                view=f"pages?clicks={n}..{n + 1 if n < 10 else ''}",
            )
            for n in sorted(depths)
        ],
        "Most-linked pages, by linking pages": [
            bar._replace(view=f"pages?{urlencode({'to': bar.url})}" if site.inlinks.total() <= MAX_LINKS else "")
            for bar in ranking(site.pages, lambda page: site.inlinks[page.url], "{:,}".format)
        ],
    }
    if site.folder:
        return charts
    return {
        "Slowest pages": ranking(site.pages, time, _duration),
        "Slowest media": ranking(media, time, _duration),
        "Pages by load time": _histogram(map(time, site.pages), _SECONDS, _duration, "time"),
    } | charts


def _histogram(values: Iterable[float], edges: list[float], label: Callable[[float], str], measure: str) -> list[Bar]:
    """The buckets from the first to the last that has any value."""
    counts = Counter(bisect_right(edges, value) for value in values)
    names = [f"under {label(edges[0])}", *(f"{label(low)} to {label(high)}" for low, high in pairwise(edges))]
    names.append(f"{label(edges[-1])} or more")
    buckets = range(min(counts, default=0), max(counts, default=-1) + 1)
    views = [f"pages?{measure}={low}..{high}" for low, high in pairwise([0, *edges, ""])]
    return [Bar(names[bucket], counts[bucket], f"{counts[bucket]:,}", view=views[bucket]) for bucket in buckets]


def _duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.3g} s"


def _size(count: float) -> str:
    for unit, factor in (("GB", 1e9), ("MB", 1e6), ("KB", 1e3)):
        if count >= factor * 0.9995:
            return f"{count / factor:.3g} {unit}"
    return f"{count:.0f} B"
