"""Fixes for how a network is built and used."""

import ast

from trainlint.findings import Fix
from trainlint.scripts.engine.trace import Call, Store
from trainlint.scripts.model import order
from trainlint.scripts.model.optimizers import given_parameters
from trainlint.scripts.syntax import edits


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
