"""Errors in the user's input, as opposed to bugs in trainlint."""

from collections.abc import Iterable
from pathlib import Path


class InputError(Exception):
    """Shown as one line, with no traceback. `path` is the file that it is about, if any."""

    def __init__(self, reason: str, path: Path | None = None) -> None:
        super().__init__(reason if path is None else f"{path}: {reason}")
        self.reason = reason
        self.path = path

    @classmethod
    def from_os(cls, error: OSError, path: Path, doing: str = "cannot be read") -> "InputError":
        cause = error.strerror or str(error) or type(error).__name__
        return cls(f"{doing}: {cause[:1].lower()}{cause[1:]}", path)


def unknown_name(what: str, name: str, known: Iterable[str], otherwise: str) -> str:
    """The message for a mistyped name, with the closest valid name."""
    from difflib import get_close_matches

    names = sorted(known)
    plain = name.lower().replace("_", "-")
    near = (
        get_close_matches(plain, names, n=1, cutoff=0.75)
        or [right for right in names if len(plain) > 3 and plain in right]
        or get_close_matches(plain, names, n=1)
    )
    return f"unknown {what} '{name}'; " + (f"did you mean '{near[0]}'?" if near else otherwise)
