"""How often `harvest learn` is right on saved listing pages, and how often --repair mends a config after a redesign.

    python benchmarks/learn.py score|repair|fit FOLDER TRUTH.json [NAME ...]

The truth is {"pages": {NAME: page}}. A page has `file` (within FOLDER), `url`, `encoding` and `rows`, the number of its
hits or 0 if it is no listing. A listing also has CSS for each `row`, for its `link`, for its `title` if that is not the
link's text, for its `date` or null, and for the `next` link or null; and `page_param` if that parameter alone turns the
page. No request is sent: the site is played from the saved page. `fit` rewrites harvest/learning/weights.json.
"""

import argparse
import asyncio
import json
import logging
import math
import random
import re
import string
import time
from collections import Counter
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urljoin, urlsplit

from parsel import Selector

from harvest.errors import HarvestError
from harvest.extract.markup import printable
from harvest.learning.candidates import find_listings
from harvest.learning.features import FeatureReader
from harvest.learning.layout import Layout
from harvest.learning.learner import Learner
from harvest.learning.repair import Repairer
from harvest.learning.trials import Trials
from harvest.listings.identity import hit_url
from harvest.listings.page import ResultPage

WEIGHTS = Path(__file__).parent.parent / "harvest/learning/weights.json"
PENALTY = 0.08  # on the squares of the weights
# A small corpus would give some features the wrong sign by chance. These speak against a list, the others for it.
AGAINST = {"few_rows", "uneven_rows", "far_from_pager", "at_page_end", "title_is_figures", "other_site", "many_links"}
AGAINST |= {
    "url_has_fragment",
    "url_of_tag_or_user",
    "in_running_text",
    "in_menu",
    "in_sidebar",
    "in_slider",
    "in_hidden",
}


def key(url):
    """The same for all spellings of a URL."""
    parts = urlsplit(hit_url(url, url) or url)
    return unquote(parts.path) or "/", frozenset(parse_qsl(parts.query))


class SavedSite:
    """The saved page; a second page whose rows have other titles and URLs; and elsewhere the page without rows."""

    def __init__(self, truth, folder):
        self.truth, self.url = truth, truth["url"]
        self.first = (folder / truth["file"]).read_bytes().decode(truth["encoding"], "replace")
        second, other = Selector(self.first, type="html"), Selector(self.first, type="html")
        base = urljoin(self.url, second.css("base::attr(href)").get(""))
        self.nexts = {
            key(urljoin(base, each.attrib["href"].strip())) for each in second.css(truth.get("next") or "none")
        }
        self.titles = {}
        for row in second.css(truth.get("row", "none")):
            title = row.css(truth.get("title", truth["link"]))[0]
            url = urljoin(base, row.css(truth["link"]).attrib["href"].strip())
            self.titles.setdefault(key(url), title.xpath("string()").get())
            title.root.text = printable(f"Second {title.root.text or ''}")
        for link in second.css("a[href]"):
            if key(url := urljoin(base, link.attrib["href"].strip().partition("#")[0])) in self.titles:
                link.root.set("href", f"{url}{'&' if '?' in url else '?'}second=1")
        other.css(truth.get("row", "none")).drop()
        self.pages = [other.get(), self.first, second.get()]

    def number(self, url):
        (path, query), (own_path, own_query) = key(url), key(self.url)
        numbers = {pair for pair in query if pair[0] == self.truth.get("page_param")}
        if key(url) in self.nexts or (path == own_path and any(numbers & each[1] for each in self.nexts)):
            return 2
        is_first = path == own_path or any(path == re.sub(r"2(?=\D*$)", "1", each[0]) != each[0] for each in self.nexts)
        return int(is_first and query - {pair for pair in numbers if pair[1] in "01"} == own_query)

    async def fetch(self, request):
        return 200, ResultPage(request.url, self.pages[self.number(request.url)], self.truth["encoding"].lower())

    def faults(self, draft):
        """What a run with that config gets wrong."""
        paging = Trials(self.fetch, "").paging(draft)
        hits = paging.read(ResultPage(self.url, self.pages[1]))
        found = {key(hit["url"] or ""): hit for hit in reversed(hits)}
        right = [url for url in self.titles if url in found]
        asked = []
        while paging.request and len(asked) < 3 and 2 not in asked:
            asked.append(self.number(paging.request.url))
            paging.read(ResultPage(paging.request.url, self.pages[asked[-1]]))
        wrong = {
            "list": len(self.titles) + len(hits) - 2 * len(right) > math.ceil(len(self.titles) / 10),
            "titles": sum(not same_title(found[url]["title"] or "", self.titles[url]) for url in right)
            > len(right) / 10,
            "dates": self.truth["date"]
            and right
            and sum(bool(found[url].get("date")) for url in right) <= len(right) / 2,
            "next": 2 not in asked if self.nexts else asked,
        }
        return [name for name in wrong if wrong[name]]


def same_title(found, true):
    found, true = ("".join(text.split()).casefold() for text in (found, true))
    is_cut = true.endswith(("...", "…")) and found.startswith(true.rstrip(".…"))
    return is_cut or (true in found and len(found) - len(true) <= 10)


def learn(site):
    return asyncio.run(Learner(site.fetch, "", "", None).learn(site.url))


def score(sites, verbose):
    tally = Counter()
    for name, site in sites.items():
        kind = "listing" if site.titles else "no listing"
        try:
            learned = learn(site)
            faults = site.faults(learned.draft) if site.titles else ["list"]
            outcome = f"{'wrong' if faults else 'right'}, {'unsure' if learned.doubts else 'sure'}"
        except HarvestError as error:
            learned, faults, outcome = None, [str(error)[-90:]], "refused"
        tally[kind, outcome] += 1
        if verbose or outcome not in ({"right, sure"} if site.titles else {"refused", "wrong, unsure"}):
            print(f"{name:30} {outcome}: {' '.join(faults)}")
        if verbose and learned:
            print(learned.draft.text(), {name: str(value)[:70] for name, value in learned.hits[-1].items()}, "\n")
    return tally


def rename_classes(root, rows):
    names = {}
    for element in root.iter("*"):
        for attribute in {"class", "id"} & set(element.attrib):
            for word in element.get(attribute).split():
                names.setdefault(word, "".join(random.Random(word).choices(string.ascii_lowercase, k=6)))
            element.set(attribute, " ".join(names[word] for word in element.get(attribute).split()))


def add_wrappers(root, rows):
    """Around what each row holds, and around each row."""
    for row in rows:
        holders = row.findall("td") if row.tag == "tr" else [row]
        for holder in holders:
            inner = root.makeelement("div", {"class": "inner"})
            inner.text, holder.text = holder.text, None
            inner.extend(list(holder))
            holder.append(inner)
        if row.tag not in {"tr", "li"}:
            row.addprevious(outer := root.makeelement("section", {"class": "outer"}))
            outer.append(row)


def tables_into_lists(root, rows):
    """And lists and articles into plain blocks, with headings one level down."""
    tags = {"table": "ul", "tbody": "div", "thead": "div", "tr": "li", "td": "div", "th": "div", "article": "section"}
    tags |= {"ul": "div", "ol": "div", "li": "div"} | {f"h{level}": f"h{level + 1}" for level in range(1, 6)}
    for element in root.iter("*"):
        element.tag = tags.get(element.tag, element.tag)


REDESIGNS = {
    "classes renamed": [rename_classes],
    "wrappers added": [add_wrappers],
    "tables into lists": [tables_into_lists],
    "all three": [add_wrappers, tables_into_lists, rename_classes],
}


def redesigned(html, draft, steps):
    page = ResultPage("", html).selector
    rows = page.css(draft.hit["row_css"]) if "row_css" in draft.hit else page.xpath(draft.hit["row_xpath"])
    for step in steps:
        step(page.root, [row.root for row in rows])
    return page.get()


def repair(sites, verbose):
    """Each config that was learned right. Yesterday's hits lack the first fifth of today's, which are new."""
    tally = Counter()
    for name, site in sites.items():
        try:
            learned = learn(site)
        except HarvestError:
            continue
        if not site.titles or site.faults(learned.draft):
            continue
        pages, draft, known = site.pages, learned.draft, learned.hits[len(learned.hits) // 5 :]
        for redesign, steps in REDESIGNS.items():
            site.pages = [redesigned(html, draft, steps) for html in pages]
            try:
                mended = asyncio.run(Repairer(site.fetch, "", draft, known).repair())
                faults = site.faults(mended.draft) + differences(learned.hits, mended.hits)
                outcome = "wrong" if faults else "not broken" if mended.draft == draft else "mended"
            except HarvestError as error:
                mended, faults, outcome = None, [str(error)[-90:]], "refused"
            tally[redesign, outcome] += 1
            print(f"{name:30} {redesign}: {outcome} {' '.join(faults)}")
            if faults and verbose and mended:
                print(draft.text(), mended.draft.text(), mended.notes)
    return tally


def differences(before, after):
    """The fields in which more than a tenth of the hits differ."""
    now = {hit["id"]: hit for hit in after}

    def gist(hit, name):
        return "".join(str(hit.get(name)).split())[: 10 if name == "date" else None]

    def differs(name):
        return sum(gist(hit, name) != gist(now.get(hit["id"], {}), name) for hit in before) > math.ceil(
            len(before) / 10
        )

    return [name for name in ("id", "title", "date", "description", "image") if differs(name)]


def fit(sites, verbose):
    """The weights under which the right lists are likeliest, by gradient descent."""
    import numpy as np

    names, cases = [], []
    for name, site in sites.items():
        layout = Layout(ResultPage(site.url, site.first))
        reader, listings = FeatureReader(layout), find_listings(layout)
        features = [reader.read(listing) for listing in listings]
        names = names or [*features[0], "no_list"]
        errors = [
            len({*map(key, each.urls)} ^ {*site.titles}) + len({*each.urls}) - len({*map(key, each.urls)})
            for each in listings
        ]
        right = [bool(site.titles) and error <= len(site.titles) / 10 for error in errors] + [not site.titles]
        if not any(right):
            print(f"{name}: no candidate is right")
            continue
        rows = [[each.get(name, 0) for name in names] for each in [*features, {"no_list": 1}]]
        cases.append((np.array(rows, dtype=float), np.array(right)))
    weights = np.zeros(len(names))
    signs = np.array([-1 if name in AGAINST else 1 for name in names])
    for _ in range(2000):
        gradient = PENALTY * weights * (np.array(names) != "no_list")
        for rows, right in cases:
            odds = np.exp((scores := rows @ weights) - scores.max())
            gradient += (odds / odds.sum() - odds * right / (odds * right).sum()) @ rows
        weights = signs * np.maximum(signs * (weights - gradient / len(cases)), 0)
    WEIGHTS.write_text(json.dumps(dict(zip(names, (weights.round(2) + 0).tolist(), strict=True)), indent=2) + "\n")
    return Counter(("likeliest", "right" if right[(rows @ weights).argmax()] else "wrong") for rows, right in cases)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", choices=("score", "repair", "fit"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("truth", type=Path)
    parser.add_argument("names", nargs="*", help="only these pages, with their configs shown")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    truths = json.loads(options.truth.read_text("utf-8"))["pages"]
    chosen = {name: SavedSite(truths[name], options.folder) for name in options.names or truths}
    for (group, outcome), count in sorted(globals()[options.task](chosen, bool(options.names)).items()):
        print(f"{group}: {outcome}: {count}")
    print(f"{time.process_time():.0f} s of CPU")
