"""Write the audit of a kept crawl as one HTML file."""

from argparse import ArgumentParser, Namespace

from harvest.atomicfile import STDOUT, save
from harvest.cli.crawls import add_crawl_arguments
from harvest.storage.crawls import open_crawl
from harvest.web.audit import Audit
from harvest.web.report import render_report


def add_arguments(parser: ArgumentParser) -> None:
    add_crawl_arguments(parser)
    parser.add_argument(
        "-o", "-O", dest="output", metavar="FILE", default="feeds/report.html", help="default: %(default)s"
    )


def run(options: Namespace) -> None:
    with open_crawl(options.place, options.host) as crawl:
        audit = Audit(crawl)
    save(STDOUT if options.output == "-" else options.output, render_report(audit))
    if options.output == "-":
        return
    broken = len(audit.broken_links) + len(audit.broken_media)
    print(f"wrote {options.output} (pages: {len(audit.pages):,}; broken links and media: {broken:,})")
