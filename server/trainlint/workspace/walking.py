"""Finding a script's project, and the project's other scripts."""

import os
from collections import deque
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from trainlint.workspace.gitignore import MARKS, GitIgnoreRules

SCRIPT_SUFFIXES = (".py", ".pyw")
SHELL_SUFFIXES = (".sh", ".bash", ".slurm", ".sbatch")

FOREIGN_FOLDERS = frozenset({"__pycache__", "__pypackages__", "node_modules", "site-packages", "dist-packages"})
# By their marks, not their names: `env/` is as often the source of a reinforcement learning task.
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")

MAX_PROJECT_SCRIPTS = 5_000
MAX_PROJECT_ENTRIES = 100_000
MAX_PROJECT_FOLDERS = 5_000
MAX_FOLDER_ENTRIES = 5_000
MAX_SUBFOLDERS = 500
_GLANCE_FOLDERS = 10
_GLANCE_ENTRIES = 200


class ProjectFiles(NamedTuple):
    scripts: list[Path]  # Python and shell, nearest first
    ignored: list[Path]  # the modules and packages that were left out for git's sake
    limit: str  # the one that ended the search early, if any


def absolute(name: str | Path) -> Path:
    """The path as the user spells it, with links resolved only where a `..` depends on them."""
    path = Path(name).absolute()
    if path.name == "..":
        return Path(os.path.realpath(path))
    return Path(os.path.realpath(path.parent), path.name) if ".." in path.parts else path


def project_root(script: Path) -> Path:
    for folder in script.parents:
        if os.path.exists(folder / ".git") or os.path.exists(folder / "pyproject.toml"):
            return folder
    return script.parent


def is_installed(path: Path) -> bool:
    """Whether the file is a library's, which the user may read but did not write."""
    return not FOREIGN_FOLDERS.isdisjoint(path.parts)


def is_environment(folder: str | Path) -> bool:
    return any(os.path.exists(os.path.join(folder, mark)) for mark in _ENVIRONMENT_MARKS)


def project_files(root: Path) -> ProjectFiles:
    """At a bounded cost: the root may hold a dataset."""
    scripts: list[Path] = []
    ignored: list[Path] = []
    pending = deque([(root, GitIgnoreRules.of(root))])
    entries = 0
    limit = ""
    for _ in range(MAX_PROJECT_FOLDERS):
        if not pending or entries >= MAX_PROJECT_ENTRIES or len(scripts) >= MAX_PROJECT_SCRIPTS:
            break
        folder, ignores = pending.popleft()
        if folder is not root:
            if is_environment(folder):
                continue
            if ignores.covers(folder.name, True):
                ignored += [folder] * (folder.name.isidentifier() and _shows_python(folder))
                continue
        files, folders, marks, is_cut = _list(folder, MAX_FOLDER_ENTRIES)
        if folder is not root:
            ignores = ignores.below(folder.name).with_files(str(folder), marks)
        entries += len(files) + len(folders)
        here = [name for name in files if name.lower().endswith(SCRIPT_SUFFIXES + SHELL_SUFFIXES)]
        if here and is_cut:  # one without a script is a dataset
            limit = f"{MAX_FOLDER_ENTRIES:,} entries of one folder"
        for name in here:
            if not ignores.covers(name):
                scripts.append(folder / name)
            elif name.endswith(".py"):
                ignored.append(folder / name)
        if here or len(folders) <= MAX_SUBFOLDERS:  # else these are a dataset's classes
            pending += ((folder / name, ignores) for name in folders)
    if len(scripts) + bool(pending) > MAX_PROJECT_SCRIPTS:
        limit = f"{MAX_PROJECT_SCRIPTS:,} scripts"
    elif pending:
        limit = (
            f"{MAX_PROJECT_ENTRIES:,} files" if entries >= MAX_PROJECT_ENTRIES else f"{MAX_PROJECT_FOLDERS:,} folders"
        )
    return ProjectFiles(scripts[:MAX_PROJECT_SCRIPTS], ignored, limit)


def _shows_python(top: Path) -> bool:
    """At a glance."""
    pending = [top]
    for folder in islice(pending, _GLANCE_FOLDERS):
        files, folders, *_ = _list(folder, _GLANCE_ENTRIES)
        if any(name.endswith(".py") for name in files):
            return True
        pending += (folder / name for name in folders[:_GLANCE_FOLDERS] if name.isidentifier())
    return False


def _list(folder: Path, limit: int) -> tuple[list[str], list[str], list[str], bool]:
    """Names of regular files, of the user's folders and of git's marks, and whether the limit was reached.

    Links to folders are not followed.
    """
    files: list[str] = []
    folders: list[str] = []
    try:
        with os.scandir(folder) as listing:
            entries = list(islice(listing, limit))
    except OSError:
        entries = []
    for entry in entries:
        if entry.name.startswith(".") or entry.name in FOREIGN_FOLDERS:
            continue
        try:
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.name)
            elif entry.is_file():
                files.append(entry.name)
        except OSError:  # a link that leads in a circle, or where we may not look
            continue
    return (
        sorted(files),
        sorted(folders),
        [entry.name for entry in entries if entry.name in MARKS],
        len(entries) == limit,
    )
