"""From the paths that the user names to the files that are checked, sorted by kind."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from trainlint.checking.caller import Caller, CheckStage
from trainlint.checking.jobs import jobs_of
from trainlint.checking.kinds import Kind, kind_of
from trainlint.errors import InputError
from trainlint.reports import CheckReport
from trainlint.settings import Settings
from trainlint.workspace.files import HEAD_BYTES, Workspace


class Targets:
    """Each file is listed once, even if it has several names. `report` says what was skipped or could not be read."""

    def __init__(self, paths: Sequence[Path], workspace: Workspace, caller: Caller) -> None:
        self._caller = caller
        self._real_paths: set[str] = set()
        self.scripts: list[tuple[Path, Settings]] = []
        self.launch_files: list[tuple[Path, Settings]] = []
        self.checkpoints: list[tuple[Path, Settings]] = []
        self.jobs: list[tuple[list[Path], Settings]] = []
        self.report = CheckReport()
        named_logs: dict[Path, Kind] = {}
        for path in paths:
            caller.raise_if_cancelled()
            try:
                if os.path.isdir(path) and not workspace.is_stream(path):
                    self._add_folder(path, workspace)
                elif (kind := caller.kind_of(path) or kind_of(path, workspace.head(path, HEAD_BYTES))) is Kind.LOG:
                    named_logs[path] = kind
                else:
                    self._add_files({path: kind})
            except OSError as error:
                self.report.problems.append(InputError.from_os(error, path))
            except InputError as error:
                self.report.problems.append(error)
        self._add_files(named_logs)  # together, so that `workerlog.*` is one job

    def __contains__(self, path: Path) -> bool:
        return os.path.realpath(path) in self._real_paths

    def __iter__(self) -> Iterator[Path]:
        yield from (path for path, _ in self.scripts + self.launch_files + self.checkpoints)
        yield from (path for paths, _ in self.jobs for path in paths)

    def _add_folder(self, folder: Path, workspace: Workspace) -> None:
        from trainlint.checking.folders import contents_of

        tick = partial(self._caller.progress, CheckStage.SEARCH, 0, 0)
        contents = contents_of(folder, workspace, self._caller.settings_of, tick)
        self.report.add(CheckReport([], contents.problems, contents.notes))
        self._add_files(contents.files)

    def _add_files(self, kinds: dict[Path, Kind]) -> None:
        lists = {Kind.SCRIPT: self.scripts, Kind.LAUNCH: self.launch_files, Kind.CHECKPOINT: self.checkpoints}
        logs = []
        for path in filter(self._is_new, kinds):
            if kinds[path] is Kind.LOG:
                logs.append(path)
            elif (settings := self._caller.settings_of(path)) is not None:
                lists[kinds[path]].append((path, settings))
        for job in jobs_of(logs):
            if (settings := self._caller.settings_of(job[0])) is not None:
                self.jobs.append((job, settings))

    def _is_new(self, path: Path) -> bool:
        count = len(self._real_paths)
        self._real_paths.add(os.path.realpath(path))
        return len(self._real_paths) > count
