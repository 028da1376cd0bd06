"""Choose a command, run it, and turn any failure into one line."""

import argparse
import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from fasttree.cli import (
    fit_command,
    predict_command,
    rank_command,
    show_command,
    time_command,
    warmup_command,
)

# A command is a module with a docstring, `add_arguments(parser)` and `run(args)`.
COMMANDS = {
    "fit": fit_command,
    "predict": predict_command,
    "show": show_command,
    "rank": rank_command,
    "time": time_command,
    "warmup": warmup_command,
}

FAILED, MISUSED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(_fail(f"{message} (see {self.prog} --help)", MISUSED))


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A level may have letters that it cannot encode.
        sys.stdout.reconfigure(errors="backslashreplace")
    args = _parser().parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"note: {message}")
            COMMANDS[args.command].run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # As under `| head`. Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED)
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        return _fail(_reason(error), FAILED)
    return 0


def run_as_program() -> NoReturn:
    """`main`, with the settings that belong to a whole process."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that drafts are removed.
    gc.freeze()  # Or it would look through all the modules again, and several times at the exit.
    sys.exit(main())


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="python -m fasttree")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, command in COMMANDS.items():
        summary = command.__doc__
        command.add_arguments(commands.add_parser(name, help=summary, description=summary))
    return parser


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) or type(error).__name__


def _say(message: str) -> None:
    print("fasttree:", " ".join(message.splitlines()), file=sys.stderr)


def _fail(message: str, status: int) -> int:
    _say(message)
    return status
