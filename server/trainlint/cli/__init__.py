"""The command line."""

from trainlint.isolation import forget_user_paths

INTERRUPTED = 130


def main() -> int:
    forget_user_paths()
    try:
        from trainlint.cli.commands import run

        return run()
    except KeyboardInterrupt:
        return INTERRUPTED
