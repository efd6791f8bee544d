"""The command line."""

import gc

from trainlint.isolation import forget_user_paths

INTERRUPTED = 130
OBJECTS_BETWEEN_COLLECTIONS = 700_000  # at Python's default, a quarter of a check's time goes into collecting


def main() -> int:
    forget_user_paths()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        from trainlint.cli.commands import run

        status = run()
        gc.freeze()  # or the exit looks through every tree for garbage
        return status
    except KeyboardInterrupt:
        return INTERRUPTED
