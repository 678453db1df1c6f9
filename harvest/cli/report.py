"""Write the audit of a stored crawl as one HTML file."""

from argparse import ArgumentParser, Namespace

from harvest.atomicfile import STDOUT, save
from harvest.audit.history import audit_stored
from harvest.cli.auditing import add_audit_arguments, read_audit_arguments
from harvest.cli.crawls import add_crawl_arguments
from harvest.web.report import render_report


def add_arguments(parser: ArgumentParser) -> None:
    add_crawl_arguments(parser)
    parser.add_argument(
        "-o", "-O", dest="output", metavar="FILE", default="feeds/report.html", help="default: %(default)s"
    )
    add_audit_arguments(parser)


def run(options: Namespace) -> None:
    audit = audit_stored(options.place, *read_audit_arguments(options), options.host)
    save(STDOUT if options.output == "-" else options.output, render_report(audit))
    if options.output != "-":
        counts = "; ".join(f"{severity}s: {count:,}" for severity, count in audit.counts().items())
        print(f"wrote {options.output} (pages: {len(audit.site.pages):,}; {counts})")
