"""What a function is about, going by its name and the names that it calls. It costs far less than walking it."""

import ast
import re
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import lru_cache, partial
from typing import NamedTuple

from trainlint.scripts.engine.values import Value
from trainlint.scripts.syntax.source import FunctionNode, Source, last_line, statements_in, targets

MAX_KEPT_NAMES = 50_000

_CALLED_BACKWARDS = re.compile(r"\(([\w.]+)")  # a search for the bracket is far quicker than one for any name
_GRADIENT_FLAG = re.compile(r"\.(?=\w*[gG](?:ra|ar|a|r)d)\w++(?= ?=[^=])")


class Topic(IntEnum):
    OTHER = 0
    NETWORK = 1  # it builds or runs a network
    LEADS_THERE = 2  # its name, or one that it calls, speaks of training
    SETTING_UP = 3  # checkpoints, processes, frozen parameters
    TRAINING = 4


class Vocabulary:
    """Patterns for a dotted name that is called, or an attribute such as `.requires_grad` that is set.

    Those of `names` match its whole last part. Those of `paths` are searched for in it, with a dot put in front.
    """

    def __init__(
        self,
        names: dict[Topic, str],
        paths: dict[Topic, str],
        is_watched: Callable[[Value], bool],
        speaks_of_training: Callable[[str], bool],
    ) -> None:
        self.is_watched = is_watched
        self.speaks_of_training = speaks_of_training
        self._names = [(topic, re.compile(pattern).fullmatch) for topic, pattern in names.items()]
        self._paths = [(topic, re.compile(pattern).search) for topic, pattern in paths.items()]
        self._by_last_part = lru_cache(MAX_KEPT_NAMES)(partial(_first_fitting, self._names))
        self.topic_of = lru_cache(MAX_KEPT_NAMES)(self._topic_of)

    def _topic_of(self, name: str) -> Topic:
        return max(self._by_last_part(name.rpartition(".")[2]), _first_fitting(self._paths, f".{name}"))


def _first_fitting(patterns: Sequence[tuple[Topic, Callable[[str], object]]], name: str) -> Topic:
    for topic, fits in patterns:
        if fits(name):
            return topic
    return Topic.OTHER


class Profile(NamedTuple):
    topic: Topic
    statements: int


def names_called(source: Source, node: FunctionNode) -> frozenset[str]:
    def find() -> frozenset[str]:
        is_documented = len(node.body) > 1 and ast.get_docstring(node, clean=False)
        code = "\n".join(source.lines[node.body[bool(is_documented)].lineno - 1 : last_line(node)])
        names = {*" ".join(_CALLED_BACKWARDS.findall(code[::-1]))[::-1].split(), *_GRADIENT_FLAG.findall(code)}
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
        return Profile(max(topic, by_name), len(statements_in(node.body)))

    return source.remember(node, work_out)
