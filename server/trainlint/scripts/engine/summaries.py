"""What a function can do, worked out from the names that it uses, without walking it.

A summary follows the names through imports and the project's other functions and classes. It does not depend on what
a function or a variable is called.
"""

import ast
import builtins
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Protocol

from trainlint.scripts.effects import Effect
from trainlint.scripts.engine.library import Library
from trainlint.scripts.syntax.source import Source
from trainlint.scripts.syntax.uses import DottedName, Import, Uses, bindings, methods_named, uses_of

MAX_MODULES = 200  # through which one name is followed

_BUILTINS = frozenset(dir(builtins))
_EFFECTS_OF_READING = frozenset((Effect.GRADIENT, Effect.MODE_FLAG, Effect.STORES_BY_NAME, Effect.SETS_ANY_ATTRIBUTE))

Code = tuple[Source, ast.AST]  # a function, a class, another statement at the top of a module, or a whole module
Key = tuple[str, int, int]  # the file and the place where that code starts; a string hashes faster than a path


class Summary(NamedTuple):
    effects: frozenset[Effect]  # of all the APIs that it can reach
    is_plain: bool  # whether the result of every outside function that it calls itself can be worked out

    def does(self, *effects: Effect) -> bool:
        return not self.effects.isdisjoint(effects)


class ProjectModules(Protocol):
    def find_module(self, importer: Path, name: str, level: int) -> Path | None:
        """A module's file, or the folder of a package without `__init__.py`."""

    def source(self, path: Path) -> Source | None: ...

    def may_define(self, path: Path, name: str) -> bool:
        """False where the module's text shows that it has no such name, which saves parsing it."""


class Summaries:
    """The summaries of one project's code, each worked out when it is first asked for."""

    def __init__(self, modules: ProjectModules, library: Library) -> None:
        self._modules = modules
        self._library = library
        self._known: dict[Key, Summary] = {}

    def forget(self, paths: set[Path]) -> None:
        files = set(map(str, paths))
        self._known = {key: summary for key, summary in self._known.items() if key[0] not in files}

    @property
    def paths(self) -> set[Path]:
        return set(map(Path, {file for file, _, _ in self._known}))

    def of(self, source: Source, node: ast.AST) -> Summary:
        if (key := _key(source, node)) not in self._known:
            self._work_out((source, node))
        return self._known[key]

    def _work_out(self, start: Code) -> None:
        """Read all the code that can be reached and has no summary yet, then pass effects on from callee to caller."""
        own: dict[Key, Summary] = {}
        callers: dict[Key, list[Key]] = {_key(*start): []}
        pending = [start]
        for code in pending:
            key = _key(*code)
            summary, reached = self._read(*code)
            for other in reached:
                if (other_key := _key(*other)) in self._known:
                    summary = summary._replace(effects=summary.effects | self._known[other_key].effects)
                    continue
                if other_key not in callers:
                    pending.append(other)
                callers.setdefault(other_key, []).append(key)
            own[key] = summary
        changed = list(own)
        while changed:
            effects = own[key := changed.pop()].effects
            for caller in callers[key]:
                if not effects <= own[caller].effects:
                    own[caller] = own[caller]._replace(effects=own[caller].effects | effects)
                    changed.append(caller)
        self._known |= own

    def _read(self, source: Source, node: ast.AST) -> tuple[Summary, list[Code]]:
        """What some code does itself, and the project's code that it names."""
        uses = uses_of(source, node)
        effects = self._effects_of_members(uses)
        reached: list[Code] = [(source, one) for name in uses.own_methods for one in methods_named(source, name)]
        is_plain = True
        for name in uses.names:
            for target in self._resolve(source, name):
                if not isinstance(target, str):
                    reached.append(target)
                    continue
                api = self._library.api(target)
                effects |= api.effects
                is_known = api.result is not None or api.does(Effect.PURE) or target.startswith("builtins.")
                is_plain = is_plain and (is_known or name not in uses.called)
        return Summary(frozenset(effects), is_plain), reached

    def _effects_of_members(self, uses: Uses) -> set[Effect]:
        found: set[Effect] = set()
        for name in uses.methods:
            api = self._library.member(name)
            if not api.has_no_arguments or name in uses.methods_without_arguments:
                found |= api.effects
        if uses.stores_under_any_key:
            found.add(Effect.STORES_BY_NAME)
        for name in uses.attributes:
            found |= self._library.member(name).effects & _EFFECTS_OF_READING
        for name in uses.stored:
            found |= self._library.member(name).effects & {Effect.NEEDS_GRADIENT_FLAG, Effect.STOPS_GRADIENT_FLAG}
        return found

    def _resolve(self, source: Source, name: DottedName) -> Iterator[str | Code]:
        """What a dotted name means at the top of a module: outside names, or the project's own code."""
        if name[0] in _BUILTINS and name[0] not in bindings(source):
            yield self._outside(("builtins", *name))
            return
        pending, seen = [(source, name)], {(source.path, name)}
        for module, (first, *rest) in islice(pending, MAX_MODULES):
            table = bindings(module)
            for binding in table.get(first) or table.get("*") or ():
                if not isinstance(binding, Import):
                    yield module, binding
                    continue
                parts = (*binding.parts, *rest) if first in table else (*binding.parts, first, *rest)
                path, inside = self._split(module.path, parts, binding.level)
                if path is None and not binding.level:
                    yield self._outside(parts)
                elif path and inside and (path, inside) not in seen and self._modules.may_define(path, inside[0]):
                    seen.add((path, inside))
                    pending += [(found, inside)] if (found := self._modules.source(path)) else []

    def _split(self, importer: Path, parts: DottedName, level: int) -> tuple[Path | None, DottedName]:
        """The project's module that the longest start of a name means, and the rest of the name."""
        for count in range(len(parts), -1 if level else 0, -1):
            if path := self._modules.find_module(importer, ".".join(parts[:count]), level):
                return path, parts[count:]
        return None, parts

    def _outside(self, parts: tuple[str, ...]) -> str:
        name = ""
        for part in parts:
            name = self._library.usual_name(f"{name}.{part}" if name else part)
        return name


def _key(source: Source, node: ast.AST) -> Key:
    return source.file, getattr(node, "lineno", 0), getattr(node, "col_offset", 0)
