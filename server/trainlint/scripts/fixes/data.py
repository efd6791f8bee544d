"""Fixes for data loaders and worker processes."""

from trainlint.findings import Fix
from trainlint.scripts.effects import E
from trainlint.scripts.engine.trace import Call
from trainlint.scripts.model.program import api_name
from trainlint.scripts.syntax import edits


def set_strategy(loader: Call) -> Fix | None:
    source = loader.source
    outermost = [loader.statement, *source.ancestors(loader.statement)][-1]
    line = edits.line_after_imports(source, outermost.lineno)
    setter = api_name(E.SETS_SHARING_STRATEGY, loader)
    name = edits.imported_name(source, setter, line)
    lines = [] if name else [f"import {setter.rpartition('.')[0]}"]
    lines += ["", f'{name or setter}("file_system")']
    return edits.fix('Set the sharing strategy to "file_system"', edits.insert_lines(source, line, lines))
