"""What html2ntvml and docseq share: their flags and their container."""

import argparse
import sys
from collections.abc import Iterable
from typing import NamedTuple

from harvest import __version__
from harvest.cli.running import Parser, checked
from harvest.extract import ntv


class Problem(NamedTuple):
    """A line for stderr, in the place of a document."""

    message: str
    fails: bool = True


class FilterParser(Parser):
    def __init__(self, prog: str, description: str, default_encoding: str | None) -> None:
        super().__init__(prog, description)
        add = self.add_argument
        add("--version", action="version", version=f"{prog} (harvest) {__version__}")
        add("-f", dest="files", metavar="FILE", nargs="*", action="extend", default=[], help="files to read")
        add(
            "-E",
            dest="encoding",
            metavar="ENC",
            default=default_encoding,
            type=checked(ntv.codec_for),
            help=f"encoding of input that declares none (default: {default_encoding or 'detected'})",
        )
        add("-n", dest="declaration", action="store_false", help="leave out the <?xml ...?> line")
        add("-b", dest="container", action="store_false", help="bare XML: leave out the <ntv:docseq> container")


def write_sequence(prog: str, options: argparse.Namespace, results: Iterable[bytes | Problem]) -> int:
    """Write the documents to stdout and the problems to stderr. Returns the exit status."""
    status = 0
    output = sys.stdout.buffer
    output.write((ntv.DECLARATION * options.declaration + ntv.OPEN_SEQUENCE * options.container).encode())
    for result in results:
        if isinstance(result, Problem):
            print(f"{prog}: {result.message}", file=sys.stderr)
            status |= result.fails
        else:
            output.write(result)
    output.write((ntv.CLOSE_SEQUENCE * options.container).encode())
    return status
