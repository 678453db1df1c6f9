"""html2ntvml: HTML files to NexTrieve XML."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from itertools import chain

from harvest.cli.filters import FilterParser, Problem, write_sequence
from harvest.cli.running import run_command
from harvest.errors import HarvestError
from harvest.extract import ntv
from harvest.extract.text import decode
from harvest.parallel import map_batches

MAX_FILE_SIZE = 50_000_000

_MAX_NAME_LENGTH = 65_536
_BATCH = 32
_TEXT_BYTES = bytes(set(range(256)) - {*range(0x01, 0x09), *range(0x0E, 0x1A), *range(0x1C, 0x20)})


def main() -> int:
    parser = FilterParser(
        "html2ntvml",
        "Convert HTML files to NexTrieve XML. Their names come from -f, and then from stdin, one a line.",
        None,
    )
    add = parser.add_argument
    add("-t", dest="title_length", metavar="N", type=int, default=0, help="cut the title attribute to N characters")
    add("-i", dest="skip_binary", action="store_true", help="silently ignore binary files")
    add("-a", dest="asp", action="store_true", help="remove ASP tags: <%%...%%>")
    add("-p", dest="php", action="store_true", help="remove PHP tags: <?...?> and <%%...%%>")
    add("-0", dest="null", action="store_true", help="names on stdin end with NUL, as from find -print0")
    options = parser.parse_args()
    if options.title_length < 0:
        parser.error("argument -t: the length cannot be negative")

    def convert_all() -> int:
        names = chain(vars(options).pop("files"), _piped_names(b"\0" if options.null else b"\n"))
        if (first := next(names, None)) is None:
            parser.error("nothing to be done: name files with -f or on stdin")
        results = map_batches(partial(_convert_batch, options=options), chain([first], names), _BATCH)
        return write_sequence(parser.prog, options, chain.from_iterable(results))

    return run_command(parser.prog, convert_all)


def _piped_names(separator: bytes) -> Iterator[str]:
    if sys.stdin is None or sys.stdin.isatty():
        return
    rest = b""
    for chunk in chain(iter(lambda: os.read(sys.stdin.fileno(), 65_536), b""), [separator]):
        *names, rest = (rest + chunk).split(separator)
        if len(rest) > _MAX_NAME_LENGTH:
            raise HarvestError("stdin holds no list of file names (for find -print0, add -0)")
        for name in map(os.fsdecode, names):
            # A list saved on Windows has a BOM and CRs. A file may really be called so, too.
            tidy = name.strip("\ufeff \t\r")
            if tidy:
                yield name if tidy != name and os.path.exists(name) else tidy


def _convert_batch(names: list[str], options: Namespace) -> list[bytes | Problem]:
    return [_convert(name, options) for name in names]


def _convert(name: str, options: Namespace) -> bytes | Problem:
    if "\0" in name:
        return Problem(f"{name[:60]!r}: a name holds a NUL (for find -print0, add -0)")
    try:
        with open(name, "rb") as file:
            # A pipe or a device reports no size.
            data = file.read(min(os.fstat(file.fileno()).st_size or MAX_FILE_SIZE, MAX_FILE_SIZE) + 1)
        if options.skip_binary and len(data) > MAX_FILE_SIZE and _is_binary(data[:65_536].decode("latin-1")):
            return b""
        if len(data) > MAX_FILE_SIZE:
            return Problem(f"{name}: larger than the limit of {MAX_FILE_SIZE // 10**6} MB")
        if not data:
            return Problem(f"{name}: empty, skipped", fails=False)
        html = ntv.strip_server_code(decode(data, default=options.encoding)[1], asp=options.asp, php=options.php)
        if options.skip_binary and _is_binary(html):
            return b""
        return ntv.html_to_ntv(html, name, title_length=options.title_length).encode()
    except OSError as error:
        return Problem(f"{name}: {error.strerror}")
    except HarvestError as error:
        return Problem(f"{name}: {error}")


def _is_binary(text: str) -> bool:
    controls = len(text.encode(errors="replace").translate(None, _TEXT_BYTES))
    return controls > min(100, len(text) / 100)
