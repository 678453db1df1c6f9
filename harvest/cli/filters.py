"""What html2ntvml and docseq share: their flags, their container and their manners in a pipe."""

import argparse
import os
import signal
import sys
from collections.abc import Callable, Iterable
from typing import NamedTuple, NoReturn

from harvest import __version__
from harvest.errors import ConfigError, HarvestError
from harvest.pages import ntv


class Problem(NamedTuple):
    """A line for stderr, in the place of a document."""

    message: str
    fails: bool = True


class FilterParser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str, default_encoding: str) -> None:
        super().__init__(prog=prog, description=description, allow_abbrev=False)
        add = self.add_argument
        add("--version", action="version", version=f"{prog} (harvest) {__version__}")
        add("-f", dest="files", metavar="FILE", nargs="*", action="extend", default=[], help="files to read")
        add(
            "-E",
            dest="encoding",
            metavar="ENC",
            default=default_encoding,
            type=_encoding,
            help="encoding of input that declares none (default: %(default)s)",
        )
        add("-n", dest="declaration", action="store_false", help="leave out the <?xml ...?> line")
        add("-b", dest="container", action="store_false", help="bare XML: leave out the <ntv:docseq> container")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def _encoding(label: str) -> str:
    try:
        ntv.codec_for(label)
    except ConfigError as error:
        raise argparse.ArgumentTypeError(error) from error
    return label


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


def run_command(prog: str, command: Callable[[], int]) -> int:
    """Run a command so that it ends with a message and an exit status, never a traceback."""
    try:
        status = command()
        sys.stdout.flush()
        return status
    except HarvestError as error:
        print(f"{prog}: {error}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except OSError as error:
        # Python would try to flush stdout once more at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 0
        print(f"{prog}: {error.filename or 'output'}: {error.strerror or error}", file=sys.stderr)
        return 1
