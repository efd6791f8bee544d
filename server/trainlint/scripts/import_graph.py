"""Which of a project's files an import means, and which scripts lead to a file."""

import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

MAX_CALLERS = 6  # scripts through which one imported file is analysed, nearest first

_ALWAYS_OUTSIDE = ("torch", "paddle", "numpy", "torchvision")
_STANDARD = sys.stdlib_module_names
_IMPORT = re.compile(
    r"^[ \t]*(?:from[ \t]+(\.*)[ \t]*([\w.]*)[ \t]+import[ \t]*(\([^()]*\)|(?:\\\r?\n|[^\r\n#])*)"
    r"|import[ \t]+([^\r\n#;]*))",
    re.MULTILINE,
)


class ImportGraph:
    """Imports are found without parsing, so that asking who imports a file costs one read of the project."""

    def __init__(self, root: Path, scripts: Iterable[Path], read: Callable[[Path], str]) -> None:
        self.root = root
        self.scripts = frozenset(scripts)
        self._read = read
        self._folders = {
            parent for folder in {path.parent for path in self.scripts} for parent in (folder, *folder.parents)
        }
        self._found: dict[tuple[Path, str, int], Path | None] = {}
        self._imports: dict[Path, frozenset[Path]] = {}
        self._importers: dict[Path, list[Path]] | None = None

    def refresh(self, path: Path) -> bool:
        """Read a file's imports again, and say whether they have changed."""
        changed = path in self._imports and self._imports.pop(path) != self.imports(path)
        if changed:
            self._importers = None
        return changed

    def find(self, importer: Path, name: str, level: int) -> Path | None:
        key = importer.parent, name, level
        if key not in self._found:
            self._found[key] = self._search(*key)
        return self._found[key]

    def _search(self, folder: Path, name: str, level: int) -> Path | None:
        parts = name.split(".") if name else []
        if level:
            bases = [[folder, *folder.parents][min(level - 1, len(folder.parents))]]
        elif not parts or parts[0] in _ALWAYS_OUTSIDE:
            return None
        else:
            above = [one for one in (folder, *folder.parents) if one.is_relative_to(self.root)]
            # A package's own folder is on the path only when one of its files is run as a script.
            bases = sorted([*above, self.root / "src"], key=lambda base: base / "__init__.py" in self.scripts)
            if parts[0] in _STANDARD:
                bases = [folder] if folder / "__init__.py" not in self.scripts else []
        targets = [base.joinpath(*parts) for base in bases]
        for target in targets:
            for file in (target / "__init__.py", *([target.parent / f"{target.name}.py"] if parts else [])):
                if file in self.scripts:
                    return file
        return next((target for target in targets if target in self._folders and name not in _STANDARD), None)

    def imports(self, path: Path) -> frozenset[Path]:
        if path not in self._imports:
            wanted: set[tuple[str, int]] = set()
            for dots, module, members, modules in _IMPORT.findall(self._read(path)):
                listed = re.findall(r"(?:^|,|\()[\s\\]*([\w.]+)", re.sub(r"#.*", "", members or modules))
                names = listed if modules else [module, *(f"{module}.{one}".lstrip(".") for one in listed)]
                for parts in (name.split(".") for name in names):
                    wanted.update((".".join(parts[: end + 1]), len(dots)) for end in range(len(parts)))
            found = (self.find(path, name, level) for name, level in wanted)
            self._imports[path] = frozenset(one for one in found if one and one in self.scripts and one != path)
        return self._imports[path]

    def closure(self, path: Path) -> list[Path]:
        """A file and all that it imports, at any depth."""
        return _spread(path, lambda one: sorted(self.imports(one)))

    def callers(self, path: Path) -> list[Path]:
        """The scripts that import a file, at any depth."""
        if self._importers is None:
            self._importers = {}
            for script in sorted(self.scripts):
                for imported in self.imports(script):
                    self._importers.setdefault(imported, []).append(script)
        importers = self._importers
        found = _spread(path, lambda one: importers.get(one, []))[1:]
        scripts = [one for one in found if one not in importers or "__main__" in self._read(one)]
        scripts.sort(key=lambda one: one.name.startswith("test"))
        return [one for one in scripts if one.name != "__init__.py"][:MAX_CALLERS]


def _spread(start: Path, neighbours: Callable[[Path], list[Path]]) -> list[Path]:
    found, seen = [start], {start}
    for path in found:
        fresh = [one for one in neighbours(path) if one not in seen]
        seen.update(fresh)
        found += fresh
    return found
