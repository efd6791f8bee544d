"""One parsed launch file, with the queries that the rules use."""

import os.path
import re
from collections.abc import Container
from itertools import islice
from pathlib import Path

from trainlint.findings import Edit, Finding, Fix, Related, Severity, Span
from trainlint.launch import slurm
from trainlint.launch.commands import Shell, under
from trainlint.launch.launchers import Launch, launch_of
from trainlint.launch.options import CommandOptions
from trainlint.launch.syntax import SimpleCommand, parse
from trainlint.launch.words import FOLDER, HOLE, Argument
from trainlint.messages import Message
from trainlint.text import LineIndex

MAX_CHARACTERS = 1_000_000  # a longer file is an installer or a generated list, and is not read
MAX_LAUNCHES = 2_000

_MERGE_CONFLICT = re.compile(r"^(?:<{7}|>{7}) ", re.MULTILINE)


class LaunchFile:
    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self.text = text = text if len(text) <= MAX_CHARACTERS else ""
        self.index = LineIndex(text)
        self.syntax = parse(text)
        read, self.late_directives = slurm.directives(text, self.syntax)
        components = slurm.requested(text, read)
        self.job = components[0]
        # In a heterogeneous job each component has its own counts, so the plain variables are taken as unknown.
        variables = slurm.Allocation(self.job if len(components) == 1 else CommandOptions()).variables()
        shell = Shell(text, self.syntax, variables)
        self.commands = shell.run()
        launches = filter(None, (launch_of(command, components) for command in self.commands))
        self.launches = list(islice(launches, MAX_LAUNCHES))
        self._stopped_at = self.launches[-1].command.end if next(launches, None) else shell.stopped_at
        conflict = _MERGE_CONFLICT.search(text)  # the file then has two versions of some commands
        self.conflict_line = self._line(conflict.start()) if conflict else None

    def unread_rest(self) -> Message | None:
        """A note, if the reading stopped before the end."""
        last = self.syntax.row[-1] if self.syntax.row else None
        if self._stopped_at is not None:
            at, cause = self._stopped_at, Message("it is too long, or nested too deeply")
        elif isinstance(last, SimpleCommand) and parse(self.text[last.start :] + "\n\n").row[-1] != "\n":
            at, cause = last.start, Message("a quote or a bracket is never closed")
        else:
            return None
        return Message("{this_file} was checked only up to line {line:,}: {cause}.", line=self._line(at), cause=cause)

    def _line(self, offset: int) -> int:
        return self.index.span(offset, offset).line

    def script_of(self, launch: Launch, root: Path, scripts: Container[Path]) -> Path | None:
        """The script that a launch starts, seen from this file's folder or from one above. None if several fit."""
        if launch.program is None:
            return None
        name = launch.program.text
        stem = name.replace(".", "/")
        names = [f"{stem}.py", f"{stem}/__main__.py"] if launch.is_module else [name]
        if launch.is_module and not re.fullmatch(r"[\w.-]+", name):
            return None
        found = {path for path in self.paths_for(launch, root, *names) if path in scripts}
        return found.pop() if len(found) == 1 else None

    def paths_for(self, launch: Launch, root: Path, *names: str) -> set[Path]:
        """What relative paths in a command may mean, seen from this file's folder or from one above."""
        paths = [under(launch.command.folder, one) for one in names]
        moved = any(options and options.first("chdir", "D") for options in (self.job, launch.allocation.step))
        folders = [] if moved or HOLE in paths[0] else [one for one in self.path.parents if one.is_relative_to(root)]
        return {
            Path(os.path.normpath(folder / path.replace(FOLDER, str(self.path.parent))))
            for folder in folders
            for path in paths
        }

    def span(self, argument: Argument) -> Span:
        return self.index.span(argument.start, argument.end)

    def related(self, argument: Argument, message: Message) -> Related:
        return Related(self.path, self.span(argument), message)

    def edit(self, start: int, end: int, text: str) -> Edit:
        return Edit(self.path, self.index.span(start, end), text)

    def replacement(self, title: Message, argument: Argument, text: str) -> Fix | None:
        """A fix that replaces an argument. There is none if the argument comes from a variable."""
        return Fix(title, False, (self.edit(argument.start, argument.end, text),)) if argument.verbatim else None

    def finding(
        self, rule: str, severity: Severity, at: Argument, message: Message, *related: Related, fix: Fix | None = None
    ) -> Finding:
        return Finding(self.path, rule, severity, message, self.span(at), related, (fix,) if fix else ())
