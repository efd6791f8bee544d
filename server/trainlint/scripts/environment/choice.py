"""Chooses the environment of a script: an installed one, or else the project's pins."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from trainlint.messages import Message, listed
from trainlint.scripts.environment.installed import InstalledRelease
from trainlint.scripts.environment.pins import Pin, PinFile, inline_pins, pin_files
from trainlint.scripts.environment.versions import ANY_VERSION, Version, VersionRange, allowed_by, covering
from trainlint.scripts.libraries.distributions import FRAMEWORKS, MAIN_LIBRARIES, import_name

MAX_SHOWN_LIBRARIES = 4


class Installation(Protocol):
    """The packages of one Python. `versions` has the name and the version of each distribution."""

    path: Path
    is_named: bool
    folders: list[Path]
    versions: list[tuple[str, str]]
    reader: object

    def names_in(self, folder: Path) -> frozenset[str]: ...

    def read_text(self, path: Path) -> str | None: ...


class EnvironmentNote(NamedTuple):
    """A path, and a sentence about it."""

    path: Path
    words: Message
    is_used: bool = True


class Environment:
    """What is certain about the versions of a script's libraries. A library is named as it is imported, or `python`.

    If a version is not known, both `at_least` and `below` are false.
    """

    def __init__(self, groups: list[list[PinFile]], candidates: Sequence[Installation], files: set[Path]) -> None:
        """`groups` are in the order in which they are trusted, and `files` are those that were asked for."""
        self.files = files
        self.installation: Installation | None = None
        self.releases: dict[str, object] = {}  # kept here by `absences`
        self._groups = groups
        self._installed: dict[str, list[str]] = {}
        self._ranges: dict[str, VersionRange] = {}
        self._conflicts: list[str] = []
        self._passed_over: Installation | None = None
        for candidate in candidates:
            installed: dict[str, list[str]] = {}
            for name, version in candidate.versions:
                installed.setdefault(import_name(name), []).append(version)
            if candidate.is_named or not installed.keys().isdisjoint(FRAMEWORKS):
                self._installed = installed
                self._conflicts = [] if candidate.is_named else list(filter(self._differs, MAIN_LIBRARIES))
                self.installation, self._passed_over = (None, candidate) if self._conflicts else (candidate, None)
                break

    @property
    def source(self) -> InstalledRelease | None:
        """What was read of it is kept until the packages change, which makes a new installation."""
        if self.installation and self.installation.reader is None:
            self.installation.reader = InstalledRelease(self.installation)
        reader = self.installation and self.installation.reader
        return reader if isinstance(reader, InstalledRelease) else None

    def at_least(self, library: str, version: Version) -> bool:
        return self.versions(library).at_least(version)

    def below(self, library: str, version: Version) -> bool:
        return self.versions(library).below(version)

    def versions(self, library: str) -> VersionRange:
        """Where the pins and an environment that was only found disagree, either may be right."""
        if library not in self._ranges:
            installed = [allowed_by(f"=={version}") for version in self._installed.get(library, ())]
            if not (installed and self.installation):
                installed = [self._pinned(library), *(installed if library in self._conflicts else ())]
            self._ranges[library] = covering(installed)
        return self._ranges[library]

    def described(self, library: str) -> Message | None:
        """`version_note` as a sentence of its own."""
        note = self.version_note(library)
        return note and Message("{sentence}.", sentence=note)

    def version_note(self, library: str) -> Message | None:
        """Which version is used and how that is known, if it is. It has no full stop."""
        if self.installation and library in self._installed:
            version = self._installed[library][0].removesuffix(".*")
            return Message("{library} {version} is installed", library=library, version=version)
        pin = next(iter(self._pins(library)), None)
        return pin and Message("{file} asks for `{pin}`", file=pin.path.name, pin=_spelled(pin))

    def notes(self) -> list[EnvironmentNote]:
        """Which environment was used, and which was not."""
        notes = []
        for path, problem in ((file.path, file.problem) for group in self._groups for file in group if file.problem):
            words = Message("The library versions in {this_file} were not read: {reason}.", reason=problem)
            notes.append(EnvironmentNote(path, words, is_used=False))
        if self.installation:
            shown = [f"{name} {self._installed[name][0]}" for name in MAIN_LIBRARIES if name in self._installed]
            words = Message(
                "The check used the environment {this_file}: {versions}.",
                versions=listed(shown[:MAX_SHOWN_LIBRARIES]),
            )
            if not shown:
                words = Message("The check used the environment {this_file}, which has no training framework.")
            return [*notes, EnvironmentNote(self.installation.path, words)]
        pins = [pin for library in MAIN_LIBRARIES for pin in self._pins(library)]
        for path in dict.fromkeys(pin.path for pin in pins):
            shown = list(dict.fromkeys(_spelled(pin) for pin in pins if pin.path == path))
            words = Message(
                "The library versions come from {this_file}: {versions}.", versions=listed(shown[:MAX_SHOWN_LIBRARIES])
            )
            notes.append(EnvironmentNote(path, words))
        if self._passed_over:
            words = Message(
                "{this_file} was not used, because the project asks for `{pin}`. To use it, set `environment`.",
                pin=_spelled(self._pins(self._conflicts[0])[0]),
            )
            notes.append(EnvironmentNote(self._passed_over.path, words, is_used=False))
        return notes

    def _pins(self, library: str) -> list[Pin]:
        for group in self._groups:
            named = (pin for file in group for pin in file.pins if pin.library == library)
            if pins := [pin for pin in named if allowed_by(pin.specifiers) != ANY_VERSION]:
                return pins
        return []

    def _pinned(self, library: str) -> VersionRange:
        return covering(allowed_by(pin.specifiers) for pin in self._pins(library))

    def _differs(self, library: str) -> bool:
        if library not in self._installed:
            return library in FRAMEWORKS and bool(self._pins(library))
        return not self._pinned(library).shares_minor_version(allowed_by(f"=={self._installed[library][0]}"))


def _spelled(pin: Pin) -> str:
    specifiers = pin.specifiers.strip()
    return f"{pin.name}{' ' if specifiers[:1].isdigit() else ''}{specifiers}"


class Environments:
    """Keeps the environment of each folder of a project. The pins nearest to a script come first."""

    def __init__(
        self,
        root: Path,
        read: Callable[[Path], str | None],
        names_in: Callable[[Path], Collection[str]],
        candidates: Sequence[Installation],
    ) -> None:
        self._root = root
        self._read = read
        self._names_in = names_in
        self._candidates = candidates
        self._by_folder: dict[Path, Environment] = {}

    def of(self, script: Path) -> Environment:
        environment = self._of_folder(script.parent)
        if own := inline_pins(script, self._read(script) or ""):
            return Environment([[own], *environment._groups], self._candidates, environment.files)
        return environment

    def invalidate(self, path: Path) -> None:
        if path.suffix != ".py" or path.name == "setup.py":
            self._by_folder.clear()

    def _of_folder(self, folder: Path) -> Environment:
        if folder not in self._by_folder:
            above = self._of_folder(folder.parent) if self._root in folder.parents else None
            files = set(above.files if above else ())

            def read(path: Path) -> str | None:
                files.add(path)
                return self._read(path)

            groups = filter(None, pin_files(folder, self._names_in, read))
            self._by_folder[folder] = Environment([*groups, *(above._groups if above else ())], self._candidates, files)
        return self._by_folder[folder]
