"""The report's pictures of a site: where its pages lie, and where the faults are among them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import accumulate
from os.path import commonprefix
from typing import NamedTuple

from harvest.audit.graph import Site
from harvest.audit.registry import ERROR, WARNING
from harvest.extract.urls import folder_of

SOUND = "sound"
TONES = (ERROR, WARNING, SOUND)

_RADIUS = 100
_HUB = 15
_MAX_RINGS = 7
# Pages with a smaller share of the circle are drawn together with their like.
_MIN_SHARE = 1 / 240
_MAX_SECTIONS = 12


class Wedge(NamedTuple):
    path: str
    tone: str
    urls: list[str]


class Branch(NamedTuple):
    prefix: str
    pages: Counter[str]  # by tone
    is_top: bool  # it stands for the pages in that folder itself, without those further down


def link_tree(site: Site, tones: Mapping[str, str]) -> list[Wedge]:
    """A sunburst. Each page stands outside the one that leads to it, as wide as all the pages behind it."""
    children: dict[str, list[str]] = defaultdict(list)
    sizes = dict.fromkeys(site.parents, 1)
    for url, parent in reversed(site.parents.items()):
        children[parent].append(url)
        sizes[parent] = sizes.get(parent, 0) + sizes[url]
    total = sizes[""]
    edges = _ring_edges(site)

    def draw(parents: list[str], ring: int, start: float) -> Iterator[Wedge]:
        groups = defaultdict(list)
        by_name = sorted(url for parent in parents for url in children.get(parent, ()))
        for url in sorted(by_name, key=sizes.__getitem__, reverse=True):
            groups[url if sizes[url] / total >= _MIN_SHARE else tones.get(url, SOUND)].append(url)
        for urls in groups.values():
            end = start + sum(sizes[url] for url in urls) / total
            path = _ring_segment(edges[ring] + 0.4, edges[ring + 1] - 0.4, start, end)
            yield Wedge(path, tones.get(urls[0], SOUND), urls)
            if ring + 2 < len(edges):
                yield from draw(urls, ring + 1, start)
            start = end

    hub = Wedge(_ring_segment(0, _HUB - 0.4, 0, 0.99999), tones.get(children[""][0], SOUND), children[""])
    # Errors are drawn last, so that the outline of a thin one is not covered.
    return sorted([hub, *draw(children[""], 0, 0)], key=lambda wedge: -TONES.index(wedge.tone))


def _ring_edges(site: Site) -> list[float]:
    """Outer rings that are almost empty are thin, or a few deep pages would shrink the rest."""
    counts = Counter(site.depths.values())
    rings = range(1, min(max(counts) or 1, _MAX_RINGS) + 1)
    beyond = (sum(count for depth, count in counts.items() if depth >= ring) for ring in rings)
    widths = [1 if count >= counts.total() / 20 else 0.25 for count in beyond]
    return [_HUB + (_RADIUS - _HUB) * edge / sum(widths) for edge in accumulate(widths, initial=0)]


def _ring_segment(inner: float, outer: float, start: float, end: float) -> str:
    """An SVG path. The angles are shares of the circle, clockwise from its top."""

    def point(radius: float, share: float) -> str:
        return f"{radius * math.sin(share * math.tau):.2f} {-radius * math.cos(share * math.tau):.2f}"

    middle = (start + end) / 2
    # Two arcs each way, as one cannot draw a whole circle.
    there = "".join(f"A{outer:.1f} {outer:.1f} 0 0 1 {point(outer, share)}" for share in (middle, end))
    back = "".join(f"A{inner:.1f} {inner:.1f} 0 0 0 {point(inner, share)}" for share in (middle, start))
    return f"M{point(outer, start)}{there}L{point(inner, end)}{back}Z"


def sections(site: Site, tones: Mapping[str, str]) -> list[Branch]:
    """The top folders, those with the most faulty pages first; none if all pages lie in one."""
    folders = Counter((folder_of(page.url), tones.get(page.url, SOUND)) for page in site.pages)
    shared = commonprefix([folder for folder, _ in folders])  # noqa: RUF071
    top = shared[: shared.rfind("/") + 1]
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for (folder, tone), count in folders.items():
        name, slash, _ = folder.removeprefix(top).partition("/")
        found[top + name + slash][tone] += count
    ranked = sorted(found.items(), key=lambda each: (*(-each[1][tone] for tone in TONES), each[0]))
    return [Branch(*each, each[0] == top) for each in ranked[:_MAX_SECTIONS]] if len(ranked) > 1 else []
