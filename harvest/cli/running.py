"""How every command ends: with one line and an exit status, never a traceback."""

import argparse
import os
import signal
import sys
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from harvest.errors import HarvestError

T = TypeVar("T")


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str) -> None:
        super().__init__(prog=prog, description=description, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def checked(parse: Callable[[Any], T]) -> Callable[[str], T]:
    """An argument's type that keeps the parser's own reason, which argparse would replace with "invalid value"."""

    def convert(text: str) -> T:
        try:
            return parse(text)
        except (ValueError, HarvestError) as error:
            raise argparse.ArgumentTypeError(error) from error

    return convert


def run_command(prog: str, command: Callable[[], int]) -> int:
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
