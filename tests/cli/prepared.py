"""The command line in a process that is prepared first, so that a fault comes at a chosen moment."""

import sys
import textwrap


def command(preparation, *arguments):
    program = (
        f"import os, signal, sys\n{textwrap.dedent(preparation)}\nfrom trainlint.cli import main\nsys.exit(main())"
    )
    return [sys.executable, "-P", "-c", program, *arguments]
