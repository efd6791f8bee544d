"""Keeps the user's modules out of this process. It runs before all else, so it imports only what start-up has."""

import os
import sys


def forget_user_paths() -> None:
    """Take the working folder and PYTHONPATH off the import path: a `logging.py` there must never run.

    The folders of the interpreter and of this installation stay, even where PYTHONPATH names them.
    """
    ours = os.path.realpath(os.path.dirname(os.path.dirname(__file__)))
    library = os.path.realpath(os.path.dirname(os.__file__))
    named = ["", *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    try:
        theirs = {os.path.realpath(entry) for entry in named} - {ours, library}
    except FileNotFoundError:  # the working folder is gone, and its modules with it
        theirs = {os.path.realpath(entry) for entry in named if os.path.isabs(entry)} - {ours, library}
    sys.path[:] = [entry for entry in sys.path if os.path.isabs(entry) and os.path.realpath(entry) not in theirs]


def isolate_children() -> bool:
    """Do the same for Python processes that this one starts. Returns False where that is not possible.

    They inherit this process's flags, and import `multiprocessing` before they get its import path.
    """
    os.environ.pop("PYTHONPATH", None)
    os.environ["PYTHONSAFEPATH"] = "1"
    return bool(sys.flags.safe_path or not sys.flags.ignore_environment)
