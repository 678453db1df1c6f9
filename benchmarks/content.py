"""Main content against the labelled pages of scrapinghub/article-extraction-benchmark.

usage: python benchmarks/content.py FOLDER [--worst N]

FOLDER is a checkout of that repository, whose own evaluate.py does the scoring.
"""

import argparse
import gzip
import json
import runpy
import time
from pathlib import Path

import trafilatura

from harvest.extract.content import main_html
from harvest.extract.head import parse_text
from harvest.extract.text import plain_text

EXTRACTORS = {
    "harvest's main content": lambda html, url: plain_text(main_html(html, url)),
    "harvest's text": lambda html, url: parse_text(html).body,
    "trafilatura": lambda html, url: trafilatura.extract(html, include_comments=False) or "",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--worst", type=int, default=0, help="list so many of the worst pages, and skip the others")
    options = parser.parse_args()
    scoring = runpy.run_path(str(options.folder / "evaluate.py"))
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
