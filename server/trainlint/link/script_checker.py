"""Checks scripts, notebooks and launch files together, since the findings of each depend on the others."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from trainlint.errors import InputError
from trainlint.findings import Finding, ShapesKept, TensorShape
from trainlint.link.cell_outputs import CellOutputs
from trainlint.link.launches import LaunchFiles
from trainlint.link.notebook_rules import PythonFiles, holds, with_fitting_fixes
from trainlint.link.verdicts import with_verdicts
from trainlint.messages import Message
from trainlint.reports import CheckReport, guarded
from trainlint.settings import Settings
from trainlint.workspace.files import Workspace
from trainlint.workspace.installations import InstalledPackages, likely_environments
from trainlint.workspace.walking import SHELL_SUFFIXES, project_root

if TYPE_CHECKING:
    from trainlint.scripts import EnvironmentNote, Project

ProjectKey = tuple[Path, Settings, bool]  # the arguments of `ScriptChecker.project`


class BrokenScriptError(InputError):
    """Too much of a script does not parse. An editor does not show this, since the user may still be typing."""


class ScriptChecker:
    """Keeps each project's analysis between checks. One thread at a time may use it.

    A project's notebooks are analysed apart from its scripts, whose findings thus never rest on which of them are open.
    """

    def __init__(
        self,
        workspace: Workspace,
        raise_if_cancelled: Callable[[], None] = lambda: None,
        *,
        reports_syntax: bool = False,
        keeps_shapes: ShapesKept = "none",
    ) -> None:
        """`raise_if_cancelled` is called now and then, and may raise a BaseException to stop a check."""
        self._reports_syntax = reports_syntax
        self._keeps_shapes = keeps_shapes
        self.workspace = workspace
        self._raise_if_cancelled = raise_if_cancelled
        self._projects: dict[object, Project] = {}
        self._installations: dict[tuple[Path, bool], InstalledPackages] = {}
        self._blamed: dict[Path, set[Path]] = {}  # for a notebook, the files that its outputs may lead to
        self._project_of: dict[Path, Project] = {}
        self._launches = LaunchFiles(workspace)

    def __reduce__(self) -> tuple[object, ...]:
        """A spawned worker process gets the texts that were read, but no syntax trees and no callback."""
        return partial(ScriptChecker, reports_syntax=self._reports_syntax), (self.workspace,)

    def check(self, scripts: Iterable[tuple[Path, Settings]]) -> CheckReport:
        report = CheckReport()
        for (root, settings, notebooks), paths in self.by_project(scripts, report.problems).items():
            report.add(guarded(partial(self._analyse, root, settings, notebooks), paths, settings))
            report.problems += filter(None, map(self._refusal, paths))
        return report

    def check_alone(self, path: Path, settings: Settings) -> CheckReport:
        """A script's first result, for which the scripts that import it are not walked."""

        def analyse(_: Sequence[Path]) -> list[Finding]:
            return with_verdicts(self.workspace, project.check_alone(path, settings), project.loads(path, alone=True))

        project = self.project(project_root(path), settings)
        return guarded(analyse, [path], settings)

    def is_analysed(self, path: Path, settings: Settings) -> bool:
        """Whether `check` would have no program to walk."""
        return not self.project(project_root(path), settings).unanalysed([path])

    def by_project(
        self, scripts: Iterable[tuple[Path, Settings]], problems: list[InputError]
    ) -> dict[ProjectKey, list[Path]]:
        """The scripts of each project. One that cannot be read is added to `problems` instead."""
        groups: defaultdict[ProjectKey, list[Path]] = defaultdict(list)
        root_of = cache(project_root)
        for path, settings in scripts:
            try:
                self.workspace.text(path)
            except InputError as error:
                problems.append(error)
            else:
                groups[root_of(path.with_name("_")), settings, self.workspace.cells(path) is not None].append(path)
        return groups

    def _refusal(self, path: Path) -> InputError | None:
        reason, is_too_broken = self._project_of[path].refusal(path) if path in self._project_of else (None, False)
        if reason is None:
            return None
        return (BrokenScriptError if is_too_broken else InputError)(
            Message("not checked: {reason}", reason=reason), path
        )

    def check_launch_files(self, files: Iterable[tuple[Path, Settings]]) -> CheckReport:
        report = CheckReport()
        for path, settings in files:
            one = guarded(partial(self._analyse_launch_file, settings), [path], settings)
            report.add(one)
            if not one.problems:
                report.add(self._launches.unread(path, bool(one.findings)))
        return report

    def environment_notes(self, path: Path) -> "list[EnvironmentNote]":
        """Which environment was used for a script that was checked."""
        return self._project_of[path].environment_notes(path) if path in self._project_of else []

    def shapes(self, path: Path) -> list[TensorShape]:
        """Of a script that was checked, and of the code that it runs."""
        return self._project_of[path].shapes(path) if path in self._project_of else []

    def imported_by(self, path: Path) -> Iterable[Path]:
        """The project's files that a checked script imports, at any depth."""
        return self._project_of[path].imported_by(path) if path in self._project_of else ()

    def run_settings(self, root: Path, log: Path, script: Path | None) -> dict[str, str]:
        return self._launches.run_settings(root, log, script)

    def is_launch_file(self, path: Path) -> bool:
        return path.name.lower().endswith(SHELL_SUFFIXES) or self._launches.was_checked(path)

    def set_text(self, path: Path, text: str | None) -> bool:
        """Replace a file's text, or with None go back to the text on disk. Returns whether the text has changed."""
        before = self.workspace.read_text(path)
        self.workspace.set_buffer(path, text)
        changed = self.workspace.read_text(path) != before
        if changed:
            self._invalidate(path)
        return changed

    def reload(self, path: Path) -> bool:
        """Forget a file that may have changed on disk. Returns whether all scripts have to be checked again."""
        listed = self.workspace.forget(path)
        if any(path in (one.folders or [one.path]) for one in self._installations.values()):
            self._installations, self._projects, listed = {}, {}, True
        self._invalidate(path)
        return listed

    def dependencies(self, path: Path) -> frozenset[Path]:
        """The files that the script's last findings depend on."""
        project = self._project_of.get(path)
        if project is None:
            return self._launches.dependencies(path)
        launch_files = self.workspace.shell_scripts_under(project_root(path))  # an edit may make any of them start it
        loaded = (load.files for load in project.loads(path))
        return project.dependencies(path).union(launch_files, self._blamed.get(path, ()), *loaded)

    def release(self, path: Path) -> None:
        """Forget a script that will not be checked again. A project is freed with its last script."""
        self._project_of.pop(path, None)
        self._blamed.pop(path, None)
        self._launches.release(path)
        self._projects = {key: kept for key, kept in self._projects.items() if kept in self._project_of.values()}

    def _invalidate(self, path: Path) -> None:
        for project in self._projects.values():
            project.invalidate(path)
            if path.name.lower().endswith(SHELL_SUFFIXES):
                project.launches_changed()

    def project(self, root: Path, settings: Settings, notebooks: bool = False) -> "Project":
        from trainlint.scripts import Options, Project

        key = root, settings.worker_threshold, settings.environment, settings.interpreter, notebooks
        if key not in self._projects:
            options = Options(reports_syntax=self._reports_syntax, keeps_shapes=self._keeps_shapes)
            if settings.worker_threshold is not None:
                options = replace(options, max_workers=settings.worker_threshold)
            files = PythonFiles(self.workspace) if notebooks else self.workspace
            runs, installations = partial(self._launches.runs, root), self._installations_for(root, settings)
            self._projects[key] = Project(root, files, options, runs, self._raise_if_cancelled, installations)
        return self._projects[key]

    def _installations_for(self, root: Path, settings: Settings) -> list[InstalledPackages]:
        named = settings.environment
        keys = [(named, True)] if named else [(path, False) for path in likely_environments(root, settings.interpreter)]
        for key in set(keys) - self._installations.keys():
            installation = self._installations[key] = InstalledPackages(*key)
            for path in installation.folders or [installation.path]:  # installing a package changes its folder
                self.workspace.watch(path)
        return [self._installations[key] for key in keys]

    def _analyse_launch_file(self, settings: Settings, paths: Sequence[Path]) -> list[Finding]:
        root = project_root(paths[0])
        return self._launches.check(paths[0], root, partial(self.project, root, settings))

    def _analyse(self, root: Path, settings: Settings, notebooks: bool, paths: Sequence[Path]) -> list[Finding]:
        project = self.project(root, settings, notebooks)
        try:
            findings = project.check(paths, settings)
        except Exception:  # a project that has crashed must not be used again
            self._projects = {key: kept for key, kept in self._projects.items() if kept is not project}
            self._project_of = {path: kept for path, kept in self._project_of.items() if kept is not project}
            raise
        self._project_of.update(dict.fromkeys(paths, project))
        findings = with_verdicts(self.workspace, findings, (load for path in paths for load in project.loads(path)))
        if notebooks:
            return [one for path in paths for one in self._in_notebook(path, root, project, findings)]
        return findings

    def _in_notebook(self, path: Path, root: Path, project: "Project", findings: list[Finding]) -> list[Finding]:
        cells = self.workspace.cells(path)
        assert cells is not None
        outputs = CellOutputs(path, cells, project, root, partial(self.workspace.scripts_under, root))
        failures = list(outputs.findings(self.workspace.outputs(path)))
        self._blamed[path] = set(self.workspace.scripts_under(root) if failures else ())
        kept = [finding for finding in findings if finding.path == path and holds(finding, cells)]
        failed_lines = {failure.span.line for failure in failures}
        kept = [one for one in kept if one.rule != "syntax-error" or one.span.line not in failed_lines]
        return [with_fitting_fixes(finding, cells) for finding in (*kept, *failures)]
