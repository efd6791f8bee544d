"""The files that a folder check covers."""

import os
from collections.abc import Callable
from enum import Enum
from pathlib import Path

from trainlint.errors import InputError
from trainlint.workspace import datasets
from trainlint.workspace.gitignore import MARKS, GitIgnoreRules
from trainlint.workspace.walking import FOREIGN_FOLDERS, is_environment

MAX_DEPTH = 200


class Want(Enum):
    NO = "no"
    UNLESS_IGNORED = "unless git ignores it"
    YES = "yes"


class Crawl:
    """`want` goes by a file's name, whichever digits it has. `excluded` is told whether the path is a folder.

    `tick` is called at each folder, and may raise.
    """

    def __init__(
        self, want: Callable[[Path], Want], excluded: Callable[[Path, bool], bool], tick: Callable[[], None]
    ) -> None:
        self._want = want
        self._excluded = excluded
        self._tick = tick
        self._cost = 0
        self._unwanted: set[str] = set()  # shapes of names
        self.files: list[Path] = []
        self.problems: dict[str, InputError] = {}
        # What was passed over.
        self.ignored: list[Path] = []
        self.environments: list[Path] = []
        self.datasets: list[Path] = []
        self.links: list[Path] = []  # to folders
        self.too_deep: list[Path] = []

    def run(self, root: Path) -> None:
        self._visit(root, GitIgnoreRules.of(root), 0)

    def _visit(self, folder: Path, ignores: GitIgnoreRules, depth: int) -> None:
        self._tick()
        self._cost += datasets.FOLDER_COST
        try:
            files, folders, marks = self._list(folder, is_named=depth == 0)
        except OSError as error:
            self._complain(InputError.from_os(error, folder))
            return
        if depth:
            ignores = ignores.with_files(str(folder), marks)
        for path, want in files:
            if not self._excluded(path, False):
                is_ignored = want is Want.UNLESS_IGNORED and ignores.covers(path.name)
                (self.ignored if is_ignored else self.files).append(path)
        if depth < MAX_DEPTH:
            for family in datasets.families(folders):
                self._visit_family(folder, family, ignores, depth + 1)
        elif folders:
            self.too_deep.append(folder)
        for problem in ignores.problems():
            self._complain(problem)

    def _visit_family(self, parent: Path, names: list[str], ignores: GitIgnoreRules, depth: int) -> None:
        patience = datasets.SearchBudget(len(names))
        for name in names:
            if patience.is_spent:
                self.datasets.append(parent)
                return
            folder = parent / name
            if self._excluded(folder, True):
                continue
            if is_environment(folder):
                self.environments.append(folder)
                continue
            found, cost = len(self.files), self._cost
            self._visit(folder, ignores.below(name), depth)
            patience.note(len(self.files) - found, self._cost - cost)

    def _list(self, folder: Path, is_named: bool) -> tuple[list[tuple[Path, Want]], list[str], list[str]]:
        """Wanted regular files, the user's folders, and git's marks. Links to folders are not followed."""
        files: list[tuple[Path, Want]] = []
        folders: list[str] = []
        marks: list[str] = []
        tensors: list[os.DirEntry[str]] = []
        others = 0
        with os.scandir(folder) as entries:
            for entry in entries:
                name = entry.name
                if name[0] == "." or name in FOREIGN_FOLDERS:
                    marks += [name] * (name in MARKS)
                elif entry.is_dir(follow_symlinks=False):
                    folders.append(name)
                elif name.lower().endswith(datasets.SAMPLE_SUFFIXES):
                    others += 1
                elif entry.is_symlink() and os.path.isdir(entry):
                    self.links += [] if self._excluded(folder / name, True) else [folder / name]
                    others += 1
                elif datasets.is_tensor_file(name):
                    tensors.append(entry)
                    others += 1
                elif wanted := self._wanted(folder, entry):
                    files.append(wanted)
                else:
                    others += 1
                if others > datasets.MAX_OTHER_FILES and not is_named:
                    self.datasets.append(folder)
                    break
        if is_named or len(tensors) <= datasets.MAX_TENSOR_FILES:
            files += filter(None, (self._wanted(folder, entry) for entry in tensors))
        else:
            self.datasets.append(folder)
        self._cost += others
        return files, sorted(folders), marks

    def _wanted(self, folder: Path, entry: os.DirEntry[str]) -> tuple[Path, Want] | None:
        if (shape := datasets.shape_of(entry.name)) in self._unwanted:
            return None
        path = folder / entry.name
        if (want := self._want(path)) is Want.NO:
            self._unwanted.add(shape)
            return None
        try:
            return (path, want) if entry.is_file() else None
        except OSError:  # a link that leads in a circle, or where we may not look
            return None

    def _complain(self, problem: InputError) -> None:
        self.problems.setdefault(str(problem), problem)
