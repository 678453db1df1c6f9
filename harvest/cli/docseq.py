"""docseq: any number of NexTrieve documents and sequences into one container."""

import sys
from collections.abc import Iterator
from contextlib import nullcontext

from harvest.cli.filters import FilterParser, Problem, write_sequence
from harvest.cli.running import run_command
from harvest.errors import HarvestError
from harvest.extract.docseq import read_documents, to_xml


def main() -> int:
    parser = FilterParser(
        "docseq", "Put NexTrieve XML, bare or wrapped, into one container. Reads stdin without -f, or for -.", "utf-8"
    )
    options = parser.parse_args()
    if not options.files and sys.stdin.isatty():
        parser.error("nothing to be done: name files with -f, or pipe XML in")
    results = _read_all(options.files or ["-"], options.encoding)
    return run_command(parser.prog, lambda: write_sequence(parser.prog, options, results))


def _read_all(names: list[str], encoding: str) -> Iterator[bytes | Problem]:
    for name in names:
        try:
            with nullcontext(sys.stdin.buffer) if name == "-" else open(name, "rb") as stream:
                for document in read_documents(stream, "stdin" if name == "-" else name, encoding):
                    yield f"{to_xml(document)}\n".encode()
        except OSError as error:
            yield Problem(f"{name}: {error.strerror}")
        except HarvestError as error:
            yield Problem(str(error))
