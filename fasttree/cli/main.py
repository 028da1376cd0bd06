"""Choose a command, run it, and turn any failure into one line."""

import argparse
import sys
from collections.abc import Sequence
from typing import NoReturn

from fasttree.cli import time_command

# A command is a module with a docstring, `add_arguments(parser)` and `run(args)`.
COMMANDS = {"time": time_command}

FAILED, MISUSED, INTERRUPTED = 1, 2, 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(_fail(f"{message} (see {self.prog} --help)", MISUSED))


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    args = _parser().parse_args(argv)
    try:
        COMMANDS[args.command].run(args)
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED)
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        return _fail(str(error) or type(error).__name__, FAILED)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="python -m fasttree")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, command in COMMANDS.items():
        summary = command.__doc__
        command.add_arguments(commands.add_parser(name, help=summary, description=summary))
    return parser


def _fail(message: str, status: int) -> int:
    print("fasttree:", " ".join(message.splitlines()), file=sys.stderr)
    return status
