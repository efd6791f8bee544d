"""The names that a piece of code uses, and what the names at the top of a module are bound to."""

import ast
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from trainlint.scripts.syntax.source import FunctionNode, Source, statements_in, targets

DottedName = tuple[str, ...]

_LEAVES = frozenset((ast.Constant, ast.Import, ast.ImportFrom, ast.Pass, ast.Break, ast.Continue))
_NOT_CODE = frozenset(("ctx", "op", "ops", "annotation", "returns", "type_comment", "name", "arg", "kind", "is_async"))


class Import(NamedTuple):
    parts: DottedName
    level: int


@dataclass(slots=True)
class Uses:
    names: set[DottedName] = field(default_factory=set)  # those that do not start with a local variable
    called: set[DottedName] = field(default_factory=set)  # of those
    methods: set[str] = field(default_factory=set)  # that are called, on anything but an imported name
    methods_without_arguments: set[str] = field(default_factory=set)
    own_methods: set[str] = field(default_factory=set)  # attributes of the first parameter
    attributes: set[str] = field(default_factory=set)  # that are read or set
    stored: set[str] = field(default_factory=set)  # the attributes and the written-out keys that are set
    stores_under_any_key: bool = False  # whether it sets an item whose key is not written out
    changes_objects: bool = False  # whether it stores into an object or a global, or calls a method for its effect
    returns: bool = False  # a value
    statements: int = 0


def uses_of(source: Source, node: ast.AST) -> Uses:
    """Of a module, the uses of its statements other than definitions."""
    return source.remember((uses_of, node), lambda: _Reader(source, node).uses)


class _Reader:
    def __init__(self, source: Source, code: ast.AST) -> None:
        self.uses = Uses()
        self._local: set[str] = set()
        self._global: set[str] = set()
        self._calls: list[tuple[DottedName, bool]] = []  # each with whether it has arguments
        is_module = isinstance(code, ast.Module)
        top = (
            [one for one in source.tree.body if not isinstance(one, (FunctionNode, ast.ClassDef))] if is_module else []
        )
        self._read([*top] if is_module else [code])
        local = self._local - self._global if isinstance(code, (FunctionNode, ast.Lambda, ast.ClassDef)) else set()
        arguments = code.args.args[:1] if isinstance(code, FunctionNode) else []
        uses, imported = self.uses, _imported_names(source)
        uses.own_methods = {name[1] for name in uses.names for one in arguments if name[0] == one.arg and name[1:]}
        uses.names = {name for name in uses.names if name[0] not in local}
        uses.called = {name for name, _ in self._calls} & uses.names
        uses.returns |= isinstance(code, ast.Lambda)
        for name, has_arguments in self._calls:
            if len(name) > 1 and (name[0] in local or name[0] not in imported):
                self._note_method(name[-1], has_arguments)

    def _note_method(self, name: str, has_arguments: bool) -> None:
        self.uses.methods.add(name)
        if not has_arguments:
            self.uses.methods_without_arguments.add(name)

    def _read(self, pending: list[ast.AST]) -> None:
        uses = self.uses
        for node in pending:
            kind = type(node)
            if kind in _LEAVES:
                continue
            if type(node) is ast.Name:
                if type(node.ctx) is ast.Load:
                    uses.names.add((node.id,))
                else:
                    self._local.add(node.id)
            elif type(node) is ast.Attribute:
                if type(node.ctx) is not ast.Load:
                    uses.stored.add(node.attr)
                    uses.changes_objects = True
                self._dotted(node, pending)
            elif type(node) is ast.Call:
                has_arguments = bool(node.args or node.keywords)
                if name := self._dotted(node.func, pending):
                    self._calls.append((name, has_arguments))
                elif type(node.func) is ast.Attribute:
                    self._note_method(node.func.attr, has_arguments)
                if name == ("getattr",) and node.args[1:] and isinstance(key := _text(node.args[1]), str):
                    self._note_method(key, False)
                pending += node.args
                pending += [keyword.value for keyword in node.keywords]
            else:
                self._note(node)
                for name_of_field in _code_fields(kind):
                    child = getattr(node, name_of_field)
                    if type(child) is list:
                        pending += [one for one in child if isinstance(one, ast.AST)]
                    elif isinstance(child, ast.AST):
                        pending.append(child)

    def _note(self, node: ast.AST) -> None:
        uses = self.uses
        if isinstance(node, ast.stmt):
            uses.statements += 1
            if type(node) is ast.Return:
                uses.returns |= node.value is not None
            elif type(node) is ast.Expr and type(node.value) is ast.Call:
                uses.changes_objects = True
            elif type(node) is ast.Global:
                self._global.update(node.names)
                uses.changes_objects = True
        elif type(node) is ast.arg:
            self._local.add(node.arg)
        elif type(node) is ast.Subscript and type(node.ctx) is not ast.Load:
            uses.changes_objects = True
            if key := _text(node.slice):
                uses.stored.add(key)
            else:
                uses.stores_under_any_key = True
        elif type(node) is ast.Yield or type(node) is ast.YieldFrom:
            uses.returns = True

    def _dotted(self, node: ast.expr, pending: list[ast.AST]) -> DottedName:
        """Note `a.b.c`, and return it. Where it starts with something other than a name, that is read later."""
        parts = []
        while type(node) is ast.Attribute:
            parts.append(node.attr)
            node = node.value
        self.uses.attributes.update(parts)
        if type(node) is not ast.Name:
            pending.append(node)
            return ()
        name = (node.id, *reversed(parts))
        self.uses.names.add(name)
        return name


_fields: dict[type[ast.AST], tuple[str, ...]] = {}


def _code_fields(kind: type[ast.AST]) -> tuple[str, ...]:
    if kind not in _fields:
        _fields[kind] = tuple(name for name in kind._fields if name not in _NOT_CODE)
    return _fields[kind]


def _text(node: ast.expr) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def bindings(source: Source) -> dict[str, list[Import | ast.stmt]]:
    """What each global name may be: an import from anywhere in the file, or a statement at the top that binds it.

    A statement that stores into the file's own object counts too. One that stores into an imported one does not.
    """

    def collect() -> dict[str, list[Import | ast.stmt]]:
        found: defaultdict[str, list[Import | ast.stmt]] = defaultdict(list)
        for node in source.parents:
            if type(node) is ast.Import:
                for alias in node.names:
                    parts = tuple(alias.name.split("."))
                    found[alias.asname or parts[0]].append(Import(parts if alias.asname else parts[:1], 0))
            elif type(node) is ast.ImportFrom:
                module = tuple(node.module.split(".")) if node.module else ()
                for alias in node.names:
                    parts = module if alias.name == "*" else (*module, alias.name)
                    found[alias.asname or alias.name].append(Import(parts, node.level))
        imported = set(found)
        for node in statements_in(source.tree.body):
            if isinstance(node, (FunctionNode, ast.ClassDef)):
                found[node.name].append(node)
            for target in targets(node) if not isinstance(node, ast.For) else ():
                root = target
                while isinstance(root, (ast.Attribute, ast.Subscript)):
                    root = root.value
                if isinstance(root, ast.Name) and (root is target or root.id not in imported):
                    found[root.id].append(node)
        return dict(found)

    return source.remember(bindings, collect)


def _imported_names(source: Source) -> set[str]:
    def collect() -> set[str]:
        return {name for name, bound in bindings(source).items() if all(isinstance(one, Import) for one in bound)}

    return source.remember(_imported_names, collect)


def methods_named(source: Source, name: str) -> list[FunctionNode]:
    def collect() -> defaultdict[str, list[FunctionNode]]:
        found: defaultdict[str, list[FunctionNode]] = defaultdict(list)
        for function in source.functions:
            if isinstance(source.parents[function], ast.ClassDef):
                found[function.name].append(function)
        return found

    return source.remember(methods_named, collect).get(name, [])
