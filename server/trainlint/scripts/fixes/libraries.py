"""Fixes for the names and the keywords of libraries."""

import ast
import re

from trainlint.findings import Edit, Fix
from trainlint.messages import Message
from trainlint.scripts.engine.trace import Call
from trainlint.scripts.libraries.releases.changes import Change
from trainlint.scripts.libraries.releases.huggingface import FULL_PRECISION, PRECISIONS, SETTINGS_BASE, SETTINGS_KEYWORD
from trainlint.scripts.model.libraries.uses import LibraryCall
from trainlint.scripts.syntax import edits
from trainlint.scripts.syntax.imported_names import ImportedName, imported_names
from trainlint.scripts.syntax.members import members_of
from trainlint.scripts.syntax.source import Node, Place, Source
from trainlint.scripts.syntax.uses import bindings


def write(code: str, *changes: Edit | None) -> Fix | None:
    return edits.fix(Message("Change to `{code}`", code=code), *changes)


def rewrite_string(place: Place, old: str, new: str) -> Fix | None:
    return write(new, edits.replace(place, place.code.replace(old, new)) if old and place.code[1:-1] == old else None)


def rename_member(place: Place, new: str) -> Fix | None:
    """Of `a.old`, the last name."""
    source, node = place
    assert isinstance(node, ast.Attribute)
    return write(new, edits.splice(source, source.end(node) - len(node.attr), source.end(node), new))


def rename(source: Source, written: ImportedName, old: str, new: str) -> Fix | None:
    """`old` is the start of the written name."""
    node, shown = written.up_to(old.count(".") + 1), new.removeprefix("builtins.")
    if isinstance(node, ast.alias):
        return write(shown, *_rename_import(source, written, node, new + written.dotted[len(old) :]))
    if isinstance(node, ast.Attribute) and old.rpartition(".")[0] == new.rpartition(".")[0]:
        return rename_member(Place(source, node), new.rpartition(".")[2])
    code, imports = (shown, ()) if shown != new else edits.spell(source, new, written.statement)
    if imports and "." in code and not code.startswith(f"{written.parts[0]}."):  # `import a` may not load `a.b`
        line = edits.line_after_imports(source, written.statement.lineno)
        imports = (edits.insert_lines(source, line, [f"import {new.rpartition('.')[0]}"]),)
    return write(shown, edits.replace(Place(source, node), code), *imports)


def _rename_import(source: Source, written: ImportedName, alias: ast.alias, new: str) -> list[Edit | None]:
    statement, (module, _, last) = written.statement, new.rpartition(".")
    if not isinstance(statement, ast.ImportFrom):
        return [edits.replace(Place(source, alias), f"{new} as {alias.asname}") if alias.asname else None]
    if alias.name == "*":
        return [None]
    local, uses = alias.asname or alias.name, []
    is_free = last not in bindings(source) and last not in members_of(source).read and module != "builtins"
    if not alias.asname and is_free and len(bindings(source)[local]) == 1:
        names = (one.up_to(one.imported) for one in imported_names(source).values() if one.imported)
        local, uses = (
            last,
            [edits.replace(Place(source, one), last) for one in names if getattr(one, "id", "") == local],
        )
    code = last if local == last else f"{last} as {local}"
    if module == statement.module:
        return [edits.replace(Place(source, alias), code), *uses]
    line = f"from {module} import {code}" if module else f"import {code}"
    if len(statement.names) > 1:
        return [remove_item(source, alias), edits.insert_after(source, statement, line), *uses]
    return [None if "#" in source.code(statement) else edits.replace(Place(source, statement), line), *uses]


def remove_item(source: Source, node: Node) -> Edit:
    """Remove an argument or an imported name with its comma. A comment on its line stays."""
    start, end, text = source.start(node), source.end(node), source.text
    before, after = text[source.line_start(node.lineno) : start], re.compile(r"[ \t]*,[ \t]*").match(text, end)
    end = after.end() if after else end
    if not before.strip() and (line_end := re.compile(r"\r?\n").match(text, end)):
        return edits.splice(source, start - len(before), line_end.end(), "")
    comma = None if after else re.search(r",[ \t]*$", before)
    return edits.splice(source, start - len(comma[0]) if comma else start, end, "")


def change_keyword(use: LibraryCall, keyword: str, new: str | None, change: Change | None) -> Fix | None:
    place = use.call.keyword_place(keyword)
    if place is None or not isinstance(node := place.node, ast.keyword):
        return None
    source, (name, _, value) = place.source, (new or "").replace("'", '"').partition("=")
    flag = node.value.value if isinstance(node.value, ast.Constant) else None
    if change and change.moved_to:
        return _move_to_settings(use, node, change.moved_to)
    if (change and change.can_be_dropped) or (value and flag is False):
        return edits.fix(Message("Remove `{keyword}`", keyword=keyword), remove_item(source, node))
    if not name or use.call.keyword_place(name):
        return None
    if value:
        return write(f"{name}={value}", edits.replace(place, f"{name}={value}") if flag is True else None)
    return write(name, edits.splice(source, source.start(node), source.start(node) + len(keyword), name))


def _move_to_settings(use: LibraryCall, keyword: ast.keyword, cls: str) -> Fix | None:
    """To the call that makes the trainer's settings. Where that is of their base class, it changes its class too."""
    given, source = use.call.keywords.get(SETTINGS_KEYWORD), use.call.source
    made: Call | None = given.made_by if given else None
    if made is None or made.scope is not use.call.scope or not isinstance(made.node, ast.Call):
        return None
    written, value = imported_names(source).get(made.node.func), Place(source, keyword.value)
    if written is None or written.dotted not in (cls, SETTINGS_BASE) or made.keyword_place(keyword.arg or ""):
        return None
    if not edits.is_ready_at(made.statement, value) and made.statement is not use.call.statement:
        return None
    changes = [remove_item(source, keyword), _add_keyword(source, made.node, source.code(keyword))]
    if written.dotted != cls:
        if not any(one.arg in (None, *PRECISIONS) for one in made.node.keywords):
            changes.append(_add_keyword(source, made.node, FULL_PRECISION))
        code, imports = edits.spell(source, cls, made.statement)
        changes += [edits.replace(made.callee_place, code), *imports]
    title = Message("Move `{keyword}` to `{settings}`", keyword=keyword.arg or "", settings=cls.rpartition(".")[2])
    return edits.fix(title, *changes)


def _add_keyword(source: Source, call: ast.Call, code: str) -> Edit | None:
    """On a line of its own, where the last keyword has one."""
    last = call.keywords[-1] if call.keywords else None
    if last and not (indent := source.text[source.line_start(last.lineno) : source.start(last)]).strip():
        return edits.insert_lines(source, last.lineno, [f"{code},"], indent)
    return edits.add_argument(source, call, code)


def add_parameters(function: Place, code: str) -> Fix | None:
    """After the last parameter, or before a `**` one."""
    source, node = function
    written = vars(node)["args"]
    title = Message("Add `{code}`", code=code)
    if written.kwarg:
        start = source.text.rindex("**", 0, source.start(written.kwarg))
        return edits.fix(title, edits.splice(source, start, start, f"{code}, "))
    parts = [*written.args, *written.defaults, *written.kwonlyargs, *written.kw_defaults, written.vararg]
    end = max(source.end(one) for one in parts if one)
    return edits.fix(title, edits.splice(source, end, end, f", {code}"))


def read_number(source: Source, indexed: ast.Subscript) -> Fix | None:
    return write(
        ".item()", edits.replace(Place(source, indexed), f"{edits.as_operand(Place(source, indexed.value))}.item()")
    )
