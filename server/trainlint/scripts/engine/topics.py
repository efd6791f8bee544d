"""What a function is about, going by its name and the names that it calls. It costs far less than walking it."""

import ast
import re
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from trainlint.scripts.engine.values import Value
from trainlint.scripts.syntax.source import FunctionNode, Source, last_line, statements_in, targets

_CALLED = re.compile(r"(?<![\w.])[\w.]++(?=\()")
_GRADIENT_FLAG = re.compile(r"\.(?=\w*[gG](?:ra|ar|a|r)d)\w++(?= ?=[^=])")


class Topic(IntEnum):
    OTHER = 0
    SHORT = 1
    NETWORK = 2  # it builds or runs a network
    ENTRUSTED = 3  # it is handed a network, an optimizer or their like
    LEADS_THERE = 4  # its name, or one that it calls, speaks of training
    SETTING_UP = 5  # checkpoints, processes, frozen parameters
    TRAINING = 6


class Vocabulary:
    """Patterns for a dotted name that is called, or an attribute such as `.requires_grad` that is set."""

    def __init__(
        self, patterns: dict[Topic, str], is_watched: Callable[[Value], bool], speaks_of_training: Callable[[str], bool]
    ) -> None:
        self.is_watched = is_watched
        self.speaks_of_training = speaks_of_training
        self._patterns = {topic: re.compile(pattern) for topic, pattern in patterns.items()}
        self._known: dict[str, Topic] = {}

    def topic_of(self, name: str) -> Topic:
        if (topic := self._known.get(name)) is None:
            fitting = (topic for topic, pattern in self._patterns.items() if pattern.search(name))
            if len(self._known) > 50_000:
                self._known.clear()
            topic = self._known[name] = next(fitting, Topic.OTHER)
        return topic


class Profile(NamedTuple):
    topic: Topic
    statements: int


def names_called(source: Source, node: FunctionNode) -> frozenset[str]:
    def find() -> frozenset[str]:
        is_documented = len(node.body) > 1 and ast.get_docstring(node, clean=False)
        code = "\n".join(source.lines[node.body[bool(is_documented)].lineno - 1 : last_line(node)])
        names = set(_CALLED.findall(code)).union(_GRADIENT_FLAG.findall(code))
        aliases = source.remember(_aliases, lambda: _aliases(source))
        return frozenset(names).union(map(aliases.__getitem__, aliases.keys() & names))

    return source.remember((names_called, node), find)


def names_stored(source: Source, node: FunctionNode) -> list[str]:
    """The attributes, and the keys that are written out, to which a function assigns."""

    def find() -> list[str]:
        stores = [one for statement in statements_in(node.body) for one in targets(statement)]
        keys = (getattr(one.slice, "value", None) for one in stores if isinstance(one, ast.Subscript))
        names = [one.attr for one in stores if isinstance(one, ast.Attribute)]
        return list(dict.fromkeys((*names, *(key for key in keys if isinstance(key, str)))))

    return source.remember((names_stored, node), find)


def _aliases(source: Source) -> dict[str, str]:
    imports = (node for node in source.tree.body if isinstance(node, ast.ImportFrom))
    return {alias.asname: alias.name for node in imports for alias in node.names if alias.asname}


def profile_of(vocabulary: Vocabulary, source: Source, node: FunctionNode) -> Profile:
    def work_out() -> Profile:
        topic = max(map(vocabulary.topic_of, names_called(source, node)), default=Topic.OTHER)
        by_name = min(vocabulary.topic_of(node.name), Topic.LEADS_THERE)
        return Profile(max(topic, by_name), sum(1 for _ in statements_in(node.body)))

    return source.remember(node, work_out)
