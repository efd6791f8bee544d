"""The files that a program loads, where their paths can be worked out."""

import os.path
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from trainlint.findings import Span
from trainlint.scripts.effects import E
from trainlint.scripts.engine.logic import narrow, truth
from trainlint.scripts.libraries.config_files import path_of
from trainlint.scripts.model.order import may_precede
from trainlint.scripts.model.paths import same_path
from trainlint.scripts.model.program import Program


class Load(NamedTuple):
    """`files` are what the path means from the script's folder and from the project's, in that order."""

    script: Path
    span: Span
    files: tuple[Path, ...]
    library: str  # the package of the function that loads
    refuses_objects: bool


def loads(program: Program, root: Path) -> Iterator[Load]:
    """A file that the program itself may have written by then is left out: what lies there now says nothing."""
    saves = program.doing(E.SAVES)
    for call in program.doing(E.LOADS):
        value = call.given("file")
        name = path_of(narrow(value, call.block.facts, defaults=True)) if value else None
        if value is None or not name or "\0" in name or name.startswith("~"):
            continue
        if any(may_precede(save, call) and any(same_path(value, one) for one in save.arguments) for save in saves):
            continue
        files = dict.fromkeys(Path(os.path.normpath(folder / name)) for folder in (program.main.path.parent, root))
        only_weights = call.keywords.get("weights_only")
        allows = program.anywhere(E.ALLOWS_CLASSES) or (only_weights and truth(only_weights, {}) is not True)
        library, refuses_objects = call.name.partition(".")[0], call.does(E.LOADS_WEIGHTS_ONLY) and not allows
        yield Load(call.source.path, call.source.span(call.node), tuple(files), library, refuses_objects)
