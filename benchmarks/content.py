"""Main content against labelled pages.

usage: python benchmarks/content.py FOLDER [--worst N] [--part dev|test]

FOLDER is a checkout of scrapinghub/article-extraction-benchmark or, with --part, of
Murrough-Foley/web-content-extraction-benchmark (WCXB). The repository's own evaluate.py does the scoring.
"""

import argparse
import gzip
import json
import runpy
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean

import trafilatura

from harvest.extract.content import main_html
from harvest.extract.head import parse_text
from harvest.extract.text import plain_text

EXTRACTORS = {
    "harvest's main content": lambda html, url: plain_text(main_html(html, url)),
    "harvest's text": lambda html, url: parse_text(html).body,
    "trafilatura": lambda html, url: trafilatura.extract(html, include_comments=False) or "",
}


def by_type_of_page(folder, scoring):
    scores, seconds = defaultdict(list), 0
    for file in sorted(folder.glob("ground-truth/*.json")):
        labels = json.loads(file.read_text())
        html = gzip.decompress((folder / f"html/{file.stem}.html.gz").read_bytes()).decode(errors="replace")
        start = time.process_time()
        content = main_html(html, labels.get("url") or "https://example.org/")
        seconds += time.process_time() - start
        score = scoring["word_f1"](plain_text(content), labels["ground_truth"].get("main_content") or "")[2]
        for kind in ("all", scoring["get_page_type"](labels)):
            scores[kind].append(score)
    for kind, values in sorted(scores.items()):
        print(f"{kind}: F1 {mean(values):.4f} on {len(values)} pages")
    print(f"{1000 * seconds / len(scores['all']):.1f} CPU ms a page")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--worst", type=int, default=0, help="list so many of the worst pages, and skip the others")
    parser.add_argument("--part", choices=["dev", "test"], help="the part of WCXB")
    options = parser.parse_args()
    scoring = runpy.run_path(str(options.folder / "evaluate.py"))
    if options.part:
        by_type_of_page(options.folder / options.part, scoring)
        return
    truth = json.loads((options.folder / "ground-truth.json").read_text())
    pages = {key: gzip.decompress((options.folder / f"html/{key}.html.gz").read_bytes()).decode() for key in truth}
    for name, extract in EXTRACTORS.items():
        start = time.process_time()
        texts = {key: extract(html, truth[key]["url"]) for key, html in pages.items()}
        milliseconds = 1000 * (time.process_time() - start) / len(pages)
        counts = {key: scoring["string_shingle_matching"](truth[key]["articleBody"], texts[key]) for key in truth}
        scores = scoring["metrics_from_tp_fp_fns"](list(counts.values()))
        print(f"{name}: {', '.join(f'{k} {v:.3f}' for k, v in scores.items())}, {milliseconds:.1f} CPU ms a page")
        if options.worst:
            for key in sorted(counts, key=lambda key: counts[key][0])[: options.worst]:
                print(key[:8], "right {:.2f} extra {:.2f} missed {:.2f}".format(*counts[key]), truth[key]["url"][:70])
            return


if __name__ == "__main__":
    main()
