"""The command line."""

import gc

from trainlint.isolation import forget_user_paths

INTERRUPTED = 130
# Parsed files live long and hold no cycles. At Python's default, a quarter of a check goes into looking through them.
_COLLECTION_THRESHOLDS = (20_000, 500)


def main() -> int:
    forget_user_paths()
    gc.set_threshold(*_COLLECTION_THRESHOLDS)
    try:
        from trainlint.cli.commands import run

        status = run()
        gc.freeze()  # or the exit looks through every tree for garbage
        return status
    except KeyboardInterrupt:
        return INTERRUPTED
