"""Write the audit of a stored crawl as one HTML file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from harvest.atomicfile import PRIVATE_MODE, STDOUT, FileOptions, keep_private, save
from harvest.audit.history import audit_stored
from harvest.audit.report import render_report
from harvest.cli.shared import add_audit_arguments, add_crawl_arguments, read_audit_arguments


def add_arguments(parser: ArgumentParser) -> None:
    add_crawl_arguments(parser)
    default = "default: feeds/report.html, or private/report.html if the site was read with a secret"
    parser.add_argument("-o", "-O", dest="output", metavar="FILE", help=default)
    add_audit_arguments(parser)


def run(options: Namespace) -> None:
    audit = audit_stored(options.place, *read_audit_arguments(options), options.host)
    is_private = not options.output and bool(audit.site.summary.get("has_credentials"))
    output = options.output or f"{'private' if is_private else 'feeds'}/report.html"
    if is_private:
        keep_private(Path(output).parent)
    save(
        STDOUT if output == "-" else output,
        render_report(audit),
        FileOptions(mode=PRIVATE_MODE if is_private else None),
    )
    if output != "-":
        counts = "; ".join(f"{severity}s: {count:,}" for severity, count in audit.counts().items())
        print(f"wrote {output} (pages: {len(audit.site.pages):,}; {counts})")
