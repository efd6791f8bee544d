"""Runs a command, and turns whatever goes wrong into one line and an exit status."""

import argparse
import logging
import os
import sys

from trainlint.cli.arguments import parse_arguments
from trainlint.cli.terminal import LogHandler, complain, prepare_streams
from trainlint.errors import InputError

logger = logging.getLogger(__name__)

FAILED = 2
CLOSED_PIPE = 141  # as a shell reports SIGPIPE


def run() -> int:
    prepare_streams()
    try:
        arguments = parse_arguments(sys.argv[1:])
        verbose = arguments.verbose or arguments.command == "server"
        logging.basicConfig(handlers=[LogHandler(verbose)], format="%(message)s")
        logging.getLogger("trainlint").setLevel(logging.INFO if verbose else logging.WARNING)
        status = _dispatch(arguments)
        sys.stdout.flush()
    except InputError as error:
        complain(error)
        return FAILED
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or the flush at exit fails again
        if isinstance(error, BrokenPipeError):
            return CLOSED_PIPE
        complain(InputError(f"stopped: {error}"))
        return FAILED
    except Exception:
        logger.exception("stopped by a fault in trainlint")
        return FAILED
    return status


def _dispatch(arguments: argparse.Namespace) -> int:
    if arguments.command == "check":
        from trainlint.cli.check import check

        return check(arguments)
    if arguments.command == "server":
        from trainlint.lsp.server import serve

        return serve()
    from trainlint.cli import reference

    if arguments.command == "explain":
        reference.explain(arguments.rule)
    else:
        reference.list_rules(arguments.format)
    return 0
