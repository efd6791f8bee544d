"""Finds the files to check in a folder."""

import os
from collections.abc import Callable
from enum import Enum
from pathlib import Path

from trainlint.errors import InputError
from trainlint.messages import Message
from trainlint.workspace import datasets
from trainlint.workspace.gitignore import GIT_FILES, GitIgnoreRules
from trainlint.workspace.walking import FOREIGN_FOLDERS, is_environment

MAX_DEPTH = 200


class Want(Enum):
    NO = "no"
    UNLESS_IGNORED = "unless git ignores it"
    YES = "yes"


class Crawl:
    """One search of a folder tree. After `run`, the results are in the public attributes.

    `want` says from a file's name whether to check it; digits in the name must not matter. `excluded` gets a path and
    whether it is a folder. `tick` is called for each folder, and may raise to cancel the search.
    """

    def __init__(
        self, want: Callable[[Path], Want], excluded: Callable[[Path, bool], bool], tick: Callable[[], None]
    ) -> None:
        self._want = want
        self._excluded = excluded
        self._tick = tick
        self._cost = 0
        self._unwanted: set[str] = set()  # unwanted file names, with each digit replaced by 0
        self.files: list[Path] = []
        self.problems: dict[Message, InputError] = {}
        # What was skipped, by reason.
        self.ignored: list[Path] = []
        self.environments: list[Path] = []
        self.datasets: list[Path] = []
        self.links: list[Path] = []  # symbolic links to folders
        self.broken_links: list[Path] = []
        self.too_deep: list[Path] = []

    def run(self, root: Path) -> None:
        self._visit(root, GitIgnoreRules.of(root), 0)

    def _visit(self, folder: Path, ignores: GitIgnoreRules, depth: int) -> None:
        self._tick()
        self._cost += datasets.FOLDER_COST
        try:
            files, folders, git_files = self._list(folder, is_named=depth == 0)
        except OSError as error:
            self._add_problem(InputError.from_os(error, folder))
            return
        if depth:
            ignores = ignores.with_files(str(folder), git_files)
        for path, want in files:
            if not self._excluded(path, False):
                is_ignored = want is Want.UNLESS_IGNORED and ignores.covers(path.name)
                (self.ignored if is_ignored else self.files).append(path)
        if depth < MAX_DEPTH:
            for group in datasets.similar_groups(folders):
                self._visit_group(folder, group, ignores, depth + 1)
        elif folders:
            self.too_deep.append(folder)
        for problem in ignores.problems():
            self._add_problem(problem)

    def _visit_group(self, parent: Path, names: list[str], ignores: GitIgnoreRules, depth: int) -> None:
        budget = datasets.SearchBudget(len(names))
        for name in names:
            if budget.is_spent:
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
            budget.note(len(self.files) - found, self._cost - cost)

    def _list(self, folder: Path, is_named: bool) -> tuple[list[tuple[Path, Want]], list[str], list[str]]:
        """Returns the wanted files, the subfolders to search, and which of `GIT_FILES` exist. Links to folders are
        skipped.
        """
        files: list[tuple[Path, Want]] = []
        folders: list[str] = []
        git_files: list[str] = []
        tensors: list[os.DirEntry[str]] = []
        others = 0
        with os.scandir(folder) as entries:
            for entry in entries:
                name = entry.name
                if name[0] == "." or name in FOREIGN_FOLDERS:
                    git_files += [name] * (name in GIT_FILES)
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
        return files, sorted(folders), git_files

    def _wanted(self, folder: Path, entry: os.DirEntry[str]) -> tuple[Path, Want] | None:
        if (shape := datasets.shape_of(entry.name)) in self._unwanted:
            return None
        path = folder / entry.name
        if (want := self._want(path)) is Want.NO:
            self._unwanted.add(shape)
            return None
        if entry.is_symlink() and not os.path.exists(path):
            self.broken_links += [] if self._excluded(path, False) else [path]
            return None
        try:
            return (path, want) if entry.is_file() else None
        except OSError:
            return path, want  # reading it will name the cause

    def _add_problem(self, problem: InputError) -> None:
        self.problems.setdefault(problem.message, problem)
