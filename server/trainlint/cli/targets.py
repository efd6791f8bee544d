"""From the paths on the command line to the scripts and jobs to check."""

import os
import stat
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO

from trainlint.errors import InputError
from trainlint.link.catalog import all_rules
from trainlint.link.jobs import jobs_of
from trainlint.link.kinds import Kind, is_blank, kind_of
from trainlint.settings import Settings, SettingsFiles
from trainlint.workspace.decoding import decode
from trainlint.workspace.files import CHUNK_BYTES, HEAD_BYTES, Workspace
from trainlint.workspace.walking import absolute

STDIN = "-"


class Targets:
    """A file whose settings are broken is left out: it would be checked, and fixed, against its owner's wish."""

    def __init__(
        self, workspace: Workspace, overrides: Settings, force_exclude: bool, tick: Callable[[], None]
    ) -> None:
        """With `force_exclude`, exclusions hold for what is named too. `tick` is called as a folder is searched."""
        self._force_exclude = force_exclude
        self._tick = tick
        self._workspace = workspace
        self._overrides = overrides
        self._settings_files = SettingsFiles(workspace, all_rules)
        self._seen: set[str] = set()
        self.scripts: list[tuple[Path, Settings]] = []
        self.launch_files: list[tuple[Path, Settings]] = []
        self.jobs: list[tuple[list[Path], Settings]] = []
        self.checkpoints: list[tuple[Path, Settings]] = []
        self.named_checkpoints: set[Path] = set()
        self.problems: list[InputError] = []
        self._notes: list[tuple[Path, str]] = []
        self.left_out = 0
        self.stdin: Path | None = None

    @property
    def paths(self) -> list[Path]:
        logs = (path for paths, _ in self.jobs for path in paths)
        return [*(path for path, _ in self.scripts + self.launch_files + self.checkpoints), *logs]

    @property
    def notes(self) -> list[tuple[Path, str]]:
        """What was passed over in the named folders, and so far in the search for a project's other scripts."""
        return self._notes + self._workspace.search_notes()

    def add(self, names: Sequence[str], stdin_name: str | None) -> None:
        logs: dict[Path, Kind] = {}
        for name in dict.fromkeys(names):
            path = absolute((stdin_name or STDIN) if name == STDIN else name)
            try:
                kind = self._kind(name, path)
            except OSError as error:
                self.problems.append(InputError.from_os(error, path))
            except InputError as error:
                self.problems.append(error)
            else:
                if kind is Kind.CHECKPOINT:
                    self.named_checkpoints.add(path)
                if kind is Kind.LOG:
                    logs[path] = kind
                elif kind is not None:
                    self._add_files({path: kind})
        self._add_files(logs)  # `workerlog.*` is one job, as its folder would be

    def check_wanted(self, path: Path) -> None:
        """Raises InputError for a file that a fix from elsewhere must not reach."""
        from trainlint.link.folders import is_left_out

        if (settings := self._settings(path)) is None:
            raise InputError("not fixed: its settings are broken", path)
        if os.path.realpath(path) not in self._seen and is_left_out(path, False, settings, self.problems):
            raise InputError("not fixed: it is excluded; name it to have it fixed", path)

    def _kind(self, name: str, path: Path) -> Kind | None:
        """None for a folder, which is added here, and for what is left out."""
        if not name:
            raise InputError("a path is empty")
        if name == STDIN:
            if sys.stdin is None:
                raise InputError("standard input is closed")
            self.stdin = path
            kind = self._spool(path, sys.stdin.buffer)
            return None if self._is_left_out(path, False) else kind
        mode = os.stat(path).st_mode
        if self._is_left_out(path, stat.S_ISDIR(mode)):
            return None
        if stat.S_ISDIR(mode):
            self._add_folder(path)
            return None
        if stat.S_ISREG(mode):
            return kind_of(path, self._workspace.head(path, HEAD_BYTES))
        with open(path, "rb") as pipe:
            return self._spool(path, pipe)

    def _is_left_out(self, path: Path, is_folder: bool) -> bool:
        if not self._force_exclude or (settings := self._settings(path)) is None:
            return False
        from trainlint.link.folders import is_left_out

        left_out = is_left_out(path, is_folder, settings, self.problems)
        self.left_out += left_out
        return left_out

    def _spool(self, path: Path, pipe: IO[bytes]) -> Kind:
        """A pipe can be read only once, and may hold more than memory does."""
        import shutil
        import tempfile

        head = pipe.read(HEAD_BYTES)
        kind = kind_of(path, head)
        if kind in (Kind.SCRIPT, Kind.LAUNCH) and path != self.stdin and "\0" in decode(head).text:
            raise InputError("is a binary file, not text", path)  # a device may have no end
        if is_blank(head) and stat.S_ISCHR(os.fstat(pipe.fileno()).st_mode):
            raise InputError("is a binary file, not a script or a log", path)
        spool = tempfile.SpooledTemporaryFile(max_size=16 * CHUNK_BYTES)  # noqa: SIM115 (the workspace keeps it)
        spool.write(head)
        if len(head) == HEAD_BYTES:  # else it has ended, and a terminal would wait for a second Ctrl-D
            shutil.copyfileobj(pipe, spool)
        self._workspace.set_stream(path, spool)
        return kind

    def _add_folder(self, folder: Path) -> None:
        from trainlint.link.folders import contents_of

        contents = contents_of(folder, self._workspace, self._settings, self._tick)
        self.problems += contents.problems
        self._notes += contents.notes
        self._add_files(contents.files)

    def _add_files(self, kinds: dict[Path, Kind]) -> None:
        lists = {Kind.SCRIPT: self.scripts, Kind.LAUNCH: self.launch_files, Kind.CHECKPOINT: self.checkpoints}
        logs = []
        for path in filter(self._is_new, kinds):
            if kinds[path] is Kind.LOG:
                logs.append(path)
            elif (settings := self._settings(path)) is not None:
                lists[kinds[path]].append((path, settings))
        for job in jobs_of(logs):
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
