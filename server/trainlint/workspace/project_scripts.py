"""Lists a project's scripts: those that git does not ignore, and the ignored ones that are imported."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from trainlint.import_lines import imports_in
from trainlint.workspace.walking import MAX_PROJECT_SCRIPTS, SCRIPT_SUFFIXES, is_installed, project_files

_MAX_PARTS = 20


class ProjectScripts:
    """The scripts below `root`. `read` returns the text of a script, or None."""

    def __init__(self, root: Path, read: Callable[[Path], str | None]) -> None:
        self._root = root
        self._read = read
        found, ignored, self.limit = project_files(root)
        self.python = [path for path in found if path.name.lower().endswith(SCRIPT_SUFFIXES)]
        self.shell = [path for path in found if not path.name.lower().endswith(SCRIPT_SUFFIXES)]
        self.paths = set(found)
        self._ignored = frozenset(ignored)
        self._names = {path.stem for path in ignored}
        self._followed: set[Path] = set()
        self.follow(self.python)

    def follow(self, scripts: Iterable[Path]) -> None:
        """Adds the ignored modules that these scripts import, directly or indirectly."""
        pending = list(scripts) if self._ignored else []
        for script in pending:
            if script in self._followed or len(self.python) >= MAX_PROJECT_SCRIPTS:
                continue
            self._followed.add(script)
            for module in self._imported_by(script):
                if module not in self.paths and os.path.isfile(module) and not is_installed(module):
                    self.paths.add(module)
                    self.python = [*self.python, module]
                    pending.append(module)

    def _imported_by(self, script: Path) -> Iterator[Path]:
        """The ignored files that the script's imports may refer to."""
        if script not in self.paths and not script.is_relative_to(self._root):
            return
        text = self._read(script) or ""
        is_inside = not self._names.isdisjoint(script.parts) and self._is_ignored(script.parent)
        if not is_inside and not any(name in text for name in self._names):
            return
        for level, name in imports_in(text):
            parts = list(filter(None, name.split(".")))[:_MAX_PARTS]
            if is_inside or not self._names.isdisjoint(parts):
                above = [folder for folder in script.parents if folder.is_relative_to(self._root)]
                for base in above[level - 1 : level] if level else [*above, self._root / "src"]:
                    modules = (base.joinpath(*parts[:count]) for count in range(1, len(parts) + 1))
                    files = (one for at in modules for one in (at / "__init__.py", at.with_suffix(".py")))
                    yield from filter(self._is_ignored, (base / "__init__.py", *files) if level else files)

    def _is_ignored(self, path: Path) -> bool:
        return path in self._ignored or not self._ignored.isdisjoint(path.parents)
