"""Finding files: a script's project, and what lies under a folder."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

SCRIPT_SUFFIXES = (".py", ".pyw")
SHELL_SUFFIXES = (".sh", ".bash", ".slurm", ".sbatch")

_FOREIGN_FOLDERS = frozenset({"__pycache__", "__pypackages__", "node_modules", "site-packages", "dist-packages"})
# By their marks, not their names: `env/` is as often the source of a reinforcement learning task.
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")

MAX_PROJECT_SCRIPTS = 5_000
MAX_PROJECT_ENTRIES = 100_000
MAX_PROJECT_FOLDERS = 5_000
MAX_FOLDER_ENTRIES = 5_000
MAX_SUBFOLDERS = 500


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
    return not _FOREIGN_FOLDERS.isdisjoint(path.parts)


def files_under(
    root: Path,
    wanted: Callable[[Path], bool],
    excluded: Callable[[Path, bool], bool],
    on_error: Callable[[OSError, Path], None],
) -> Iterator[Path]:
    """Every wanted file that a folder check covers. `excluded` is told whether the path is a folder."""
    pending = [root]
    while pending:
        folder = pending.pop()
        try:
            files, folders = _list(folder, None)
        except OSError as error:
            on_error(error, folder)
            continue
        yield from (path for name in files if wanted(path := folder / name) and not excluded(path, False))
        pending += (path for name in folders if _is_ours(path := folder / name) and not excluded(path, True))


def project_scripts(root: Path) -> list[Path]:
    """A project's Python and shell scripts, nearest first, at a bounded cost: the root may hold a dataset."""
    scripts: list[Path] = []
    pending = deque([root])
    entries = 0
    for _ in range(MAX_PROJECT_FOLDERS):
        if not pending or entries >= MAX_PROJECT_ENTRIES or len(scripts) >= MAX_PROJECT_SCRIPTS:
            break
        folder = pending.popleft()
        if folder != root and not _is_ours(folder):
            continue
        try:
            files, folders = _list(folder, MAX_FOLDER_ENTRIES)
        except OSError:
            continue
        entries += len(files) + len(folders)
        here = [folder / name for name in files if name.endswith(SCRIPT_SUFFIXES + SHELL_SUFFIXES)]
        scripts += here
        if here or len(folders) <= MAX_SUBFOLDERS:  # else these are a dataset's classes
            pending += (folder / name for name in folders)
    return scripts[:MAX_PROJECT_SCRIPTS]


def _list(folder: Path, limit: int | None) -> tuple[list[str], list[str]]:
    """Names of regular files and of folders, less the hidden ones. Links to folders are not followed."""
    files: list[str] = []
    folders: list[str] = []
    with os.scandir(folder) as entries:
        for entry in islice(entries, limit):
            if entry.name.startswith("."):
                continue
            try:
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.name)
                elif entry.is_file():
                    files.append(entry.name)
            except OSError:  # a link that leads in a circle, or where we may not look
                continue
    return sorted(files), sorted(folders)


def _is_ours(folder: Path) -> bool:
    return folder.name not in _FOREIGN_FOLDERS and not any(os.path.exists(folder / m) for m in _ENVIRONMENT_MARKS)
