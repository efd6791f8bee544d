"""Finds out what git ignores by reading its files, without running git."""

import codecs
import os
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from trainlint.errors import InputError
from trainlint.workspace.git_index import tracked_paths
from trainlint.workspace.patterns import Patterns, slowness

GIT_FILES = (".git", ".gitignore")
MAX_PATTERN_FILE_BYTES = 1 << 20
MAX_INDEX_BYTES = 100 << 20


class _Repository:
    def __init__(self, top: str) -> None:
        self._own = os.path.join(top, ".git")
        if pointer := _line(self._own).removeprefix("gitdir: "):  # a submodule or a second work tree
            self._own = os.path.join(top, pointer)
        self.common = os.path.join(self._own, _line(os.path.join(self._own, "commondir")))

    @cached_property
    def tracked(self) -> frozenset[bytes]:
        index = _read(os.path.join(self._own, "index"), MAX_INDEX_BYTES)
        return tracked_paths(index, _read(os.path.join(self.common, "config"), MAX_PATTERN_FILE_BYTES))


class _IgnoreFile(NamedTuple):
    file: str
    offset: int  # the length of its folder's path from the repository's top
    patterns: Patterns


class GitIgnoreRules(NamedTuple):
    """The ignore rules that apply inside one folder."""

    prefix: bytes = b""  # the folder's path from the repository's top
    layers: tuple[_IgnoreFile, ...] = ()  # the nearest first
    repository: _Repository | None = None
    all_ignored: bool = False

    @classmethod
    def of(cls, folder: Path) -> "GitIgnoreRules":
        """The rules for a folder that the user named. If git ignores that folder, only the patterns inside it apply."""
        folder = Path(os.path.realpath(folder))
        above = (folder, *folder.parents)
        tops = (one for mark in (".git", "pyproject.toml") for one in above if os.path.exists(one / mark))
        top = next(tops, folder)
        ignores = cls().with_files(str(top), _git_files(top))
        for name in folder.relative_to(top).parts:
            top /= name
            if ignores._matches(name, True):
                ignores = ignores._replace(layers=())
            ignores = ignores.below(name).with_files(str(top), _git_files(top))
        return ignores

    def below(self, name: str) -> "GitIgnoreRules":
        """The rules for a subfolder, without its own `.gitignore`. `with_files` adds that."""
        return GitIgnoreRules(
            self.prefix + os.fsencode(name) + b"/", self.layers, self.repository, self._matches(name, True)
        )

    def with_files(self, folder: str, names: Collection[str]) -> "GitIgnoreRules":
        """Adds the rules that this folder defines. `names` are the `GIT_FILES` that it contains."""
        ignores = self
        if ".git" in names and not (self.all_ignored and not self._tracks(self.prefix[:-1])):
            repository = _Repository(folder)
            ignores = GitIgnoreRules(repository=repository)._with(os.path.join(repository.common, "info", "exclude"))
        file = os.path.join(folder, ".gitignore")
        if ".gitignore" in names and not ignores.all_ignored and not os.path.islink(file):
            return ignores._with(file)
        return ignores

    def covers(self, name: str, is_folder: bool = False) -> bool:
        """Whether git ignores this entry of the folder, and all that is in it."""
        return self._matches(name, is_folder) and not self._tracks(self.prefix + os.fsencode(name))

    def problems(self) -> list[InputError]:
        """The patterns that have run out of time so far."""
        return [InputError(slowness(one), Path(layer.file)) for layer in self.layers for one in layer.patterns.too_slow]

    def _tracks(self, path: bytes) -> bool:
        return self.repository is not None and path in self.repository.tracked

    def _matches(self, name: str, is_folder: bool) -> bool:
        if self.all_ignored:
            return True
        path = self.prefix + os.fsencode(name)
        for layer in self.layers:
            if (verdict := layer.patterns.verdict(path[layer.offset :], is_folder)) is not None:
                return verdict
        return False

    def _with(self, file: str) -> "GitIgnoreRules":
        lines = _read(file, MAX_PATTERN_FILE_BYTES).removeprefix(codecs.BOM_UTF8).split(b"\n")
        patterns = Patterns(line.removesuffix(b"\r") for line in lines)
        return self._replace(layers=(_IgnoreFile(file, len(self.prefix), patterns), *self.layers))


def _git_files(folder: Path) -> list[str]:
    return [name for name in GIT_FILES if os.path.exists(folder / name)]


def _line(file: str) -> str:
    return os.fsdecode(_read(file, MAX_PATTERN_FILE_BYTES)).strip()


def _read(file: str, limit: int) -> bytes:
    """The file's bytes. Empty if it is too large or unreadable: git also continues without such a file."""
    try:
        return Path(file).read_bytes() if os.path.isfile(file) and os.path.getsize(file) <= limit else b""
    except OSError:
        return b""
