"""From the paths on the command line to the scripts and jobs to check."""

import os
import stat
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from trainlint.errors import InputError
from trainlint.link.catalog import all_rules
from trainlint.link.checker import jobs_of
from trainlint.link.kinds import Kind, kind_by_name, kind_of
from trainlint.settings import Settings, SettingsFiles
from trainlint.workspace.files import CHUNK_BYTES, HEAD_BYTES, Workspace
from trainlint.workspace.walking import absolute, files_under

STDIN = "-"


class Targets:
    """A file whose settings are broken is left out: it would be checked, and fixed, against its owner's wish."""

    def __init__(self, workspace: Workspace, overrides: Settings) -> None:
        self._workspace = workspace
        self._overrides = overrides
        self._settings_files = SettingsFiles(workspace, all_rules)
        self._seen: set[str] = set()
        self.scripts: list[tuple[Path, Settings]] = []
        self.named_scripts: list[Path] = []
        self.launch_files: list[tuple[Path, Settings]] = []
        self.jobs: list[tuple[list[Path], Settings]] = []
        self.checkpoints: list[tuple[Path, Settings]] = []
        self.named_checkpoints: set[Path] = set()
        self.problems: list[InputError] = []
        self.stdin: Path | None = None

    def __len__(self) -> int:
        logs = sum(len(paths) for paths, _ in self.jobs)
        return len(self.scripts) + len(self.launch_files) + len(self.checkpoints) + logs

    def add(self, names: Sequence[str], stdin_name: str | None) -> None:
        named_logs: list[Path] = []
        for name in dict.fromkeys(names):
            path = absolute((stdin_name or STDIN) if name == STDIN else name)
            try:
                if not name:
                    raise InputError("a path is empty")
                if name == STDIN:
                    self.stdin = path
                    kind = self._spool(path, sys.stdin.buffer)
                elif stat.S_ISDIR(mode := os.stat(path).st_mode):
                    self._add_folder(path)
                    continue
                elif stat.S_ISREG(mode):
                    kind = kind_of(path, self._workspace.head(path, HEAD_BYTES))
                else:
                    with open(path, "rb") as pipe:
                        kind = self._spool(path, pipe)
            except OSError as error:
                self._unreadable(error, path)
            except InputError as error:
                self.problems.append(error)
            else:
                if kind is Kind.SCRIPT:
                    self.named_scripts.append(path)
                    self._add_each(self.scripts, [path])
                elif kind is Kind.LAUNCH:
                    self._add_each(self.launch_files, [path])
                elif kind is Kind.CHECKPOINT:
                    self.named_checkpoints.add(path)
                    self._add_each(self.checkpoints, [path])
                else:
                    named_logs.append(path)
        self._add_logs(named_logs)  # `workerlog.*` is one job, as its folder would be

    def _spool(self, path: Path, pipe: IO[bytes]) -> Kind:
        """A pipe can be read only once, and may hold more than memory does."""
        import shutil
        import tempfile

        head = pipe.read(HEAD_BYTES)
        kind = kind_of(path, head)
        spool = tempfile.SpooledTemporaryFile(max_size=16 * CHUNK_BYTES)  # noqa: SIM115 (the workspace keeps it)
        spool.write(head)
        if len(head) == HEAD_BYTES:  # else it has ended, and a terminal would wait for a second Ctrl-D
            shutil.copyfileobj(pipe, spool)
        self._workspace.set_stream(path, spool)
        return kind

    def _add_folder(self, folder: Path) -> None:
        def excluded(path: Path, is_folder: bool) -> bool:
            settings = self._settings(path)
            if settings is None:
                return not is_folder
            return settings.excludes(path, is_folder) and not settings.excludes(folder, True)

        found = files_under(folder, lambda path: kind_by_name(path) is not None, excluded, self._unreadable)
        paths = sorted(found, key=lambda path: (path.is_symlink(), path))
        self._add_each(self.scripts, [path for path in paths if kind_by_name(path) is Kind.SCRIPT])
        launch_files = [path for path in paths if kind_by_name(path) is Kind.LAUNCH]
        self._add_each(self.launch_files, [path for path in launch_files if self._is_readable(path)])
        self._add_each(self.checkpoints, [path for path in paths if kind_by_name(path) is Kind.CHECKPOINT])
        self._add_logs([path for path in paths if kind_by_name(path) is Kind.LOG and self._is_text(path)])

    def _is_readable(self, path: Path) -> bool:
        """An installer with its archive attached, such as Miniconda's, is passed over in silence."""
        return self._workspace.read_text(path) is not None or not os.access(path, os.R_OK)

    def _is_text(self, path: Path) -> bool:
        """A binary `a.out` that nobody named is passed over in silence."""
        try:
            kind_of(path, self._workspace.head(path, HEAD_BYTES))
        except OSError as error:
            self._unreadable(error, path)
        except InputError:
            pass
        else:
            return True
        return False

    def _add_each(self, to: list[tuple[Path, Settings]], paths: list[Path]) -> None:
        for path in filter(self._is_new, paths):
            if (settings := self._settings(path)) is not None:
                to.append((path, settings))

    def _add_logs(self, paths: list[Path]) -> None:
        for job in jobs_of(list(filter(self._is_new, paths))):
            if (settings := self._settings(job[0])) is not None:
                self.jobs.append((job, settings))

    def _is_new(self, path: Path) -> bool:
        """Each file once, however many names it has."""
        real = os.path.realpath(path)
        new = real not in self._seen
        self._seen.add(real)
        return new

    def _settings(self, path: Path) -> Settings | None:
        found = self._settings_files.for_folder(path.parent)
        if isinstance(found, Settings):
            return found.under(self._overrides)
        if found not in self.problems:
            self.problems.append(found)
        return None

    def _unreadable(self, error: OSError, path: Path) -> None:
        self.problems.append(InputError.from_os(error, path))
