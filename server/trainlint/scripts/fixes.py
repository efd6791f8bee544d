"""The fixes that more than one rule offers, or a rule and a log's cause."""

import ast

from trainlint.findings import Fix
from trainlint.scripts.effects import E
from trainlint.scripts.engine.trace import Call, Store
from trainlint.scripts.model import order
from trainlint.scripts.model.optimizers import given_parameters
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


def build_after(head: Store, construction: Call) -> Fix | None:
    taken = min((one.at for one in given_parameters(construction)), key=lambda event: event.index, default=construction)
    pair = order.side_by_side(taken, head)
    if pair is None or taken.scope is not construction.scope:
        return None
    built, replaced, source = pair
    block = source.siblings(built)
    between = block[block.index(built) + 1 : block.index(replaced) + 1]
    moved = [built]
    for statement in between:  # a scheduler, or whatever else needs the optimizer, moves with it
        if edits.reads_from(statement, moved):
            moved.append(statement)
    is_left = (
        construction.index < head.index and construction.statement in between and construction.statement not in moved
    )
    if (
        replaced in moved
        or is_left
        or not all(isinstance(statement, (ast.Assign, ast.AnnAssign)) for statement in moved)
    ):
        return None
    return edits.fix("Build the optimizer after the new head", *edits.move(source, moved, replaced, after=True))
