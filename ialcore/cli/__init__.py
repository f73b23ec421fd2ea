"""The command line. Nothing heavy is imported until a command runs."""

import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from ialcore._utils.messages import optional, printable
from ialcore.cli.parser import build_parser

FAILED, INTERRUPTED, PIPE_CLOSED = 1, 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(arguments)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        optional("ialcore.io.tables.formats")
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(
                f"  {one_line(message)}", file=sys.stderr
            )
            import_module(f"ialcore.cli.{args.command}").run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("ialcore: interrupted", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exit would flush again
        return PIPE_CLOSED
    except (ValueError, OSError, ImportError, MemoryError) as error:
        print(f"ialcore: error: {one_line(error)}", file=sys.stderr)
        return FAILED
    return 0


def one_line(error: Exception | str) -> str:
    if isinstance(error, OSError) and error.strerror:
        error = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return " ".join(printable(str(error)).split()) or "the machine ran out of memory"
