"""Short ways to write a library's entries."""

import re
from typing import Any

from trainlint.scripts.effects import Effect
from trainlint.scripts.engine.library import Api


def api(names: str, *effects: Effect, **fields: Any) -> list[Api]:
    """Entries for names that are alike: `torch.nn.{Linear Bilinear}` is two. `fields` are those of `Api`."""
    return [Api(name, frozenset(effects), **fields) for name in expand(names)]


def matching(pattern: str, *effects: Effect, **fields: Any) -> list[Api]:
    """One entry for every dotted name that a pattern matches whole."""
    return [Api(re.compile(pattern), frozenset(effects), **fields)]


def expand(names: str) -> list[str]:
    """Each choice in braces, as a shell does. `-` stands for nothing."""
    found = re.search(r"\{([^{}]*)\}", names)
    if found is None:
        return [names]
    choices = ("" if choice == "-" else choice for choice in found[1].split())
    return [name for choice in choices for name in expand(names[: found.start()] + choice + names[found.end() :])]
