"""One script with all that it imports and calls, indexed for rules."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import TypeVar, cast

from trainlint.scripts.engine.trace import Assign, Block, Call, Event, Hole, Store, Trace
from trainlint.scripts.engine.values import Instance, Value, objects
from trainlint.scripts.syntax.source import Source
from trainlint.scripts.syntax.tokens import code_only

T = TypeVar("T")
E = TypeVar("E", bound=Event)


@dataclass(frozen=True)
class Options:
    max_workers: int = 8  # the worker count from which `dataloader-sharing-strategy` warns


class Program:
    def __init__(self, trace: Trace, options: Options, texts: Callable[[], Iterable[str]]) -> None:
        self.main: Source = trace.main
        self.events = trace.events
        self.reached = trace.reached
        self.instances: list[Instance] = trace.instances
        self.options = options
        self._answers: dict[object, object] = {}
        self._texts = texts
        self.calls = [event for event in self.events if isinstance(event, Call)]
        self.stores = [event for event in self.events if isinstance(event, Store)]
        self.assigns = [event for event in self.events if isinstance(event, Assign)]
        self._by_name: defaultdict[str, list[Call]] = defaultdict(list)
        self._by_method: defaultdict[str, list[Call]] = defaultdict(list)
        for call in self.calls:
            self._by_name[call.name].append(call)
            self._by_method[call.method].append(call)

    def remember(self, key: object, work_out: Callable[[], T]) -> T:
        if key not in self._answers:
            self._answers[key] = work_out()
        return cast(T, self._answers[key])

    def named(self, *names: str) -> list[Call]:
        """The calls of these outside functions or classes, in order."""
        return sorted((call for name in names for call in self._by_name.get(name, ())), key=lambda call: call.index)

    def named_under(self, *prefixes: str) -> list[Call]:
        return self.named(*(name for name in self._by_name if name.startswith(prefixes)))

    def methods(self, *names: str) -> list[Call]:
        """The calls of these methods on anything, in order."""
        return sorted((call for name in names for call in self._by_method.get(name, ())), key=lambda call: call.index)

    def methods_on(self, value: Value, *names: str) -> list[Call]:
        """The calls of these methods on what may be that value."""
        return [call for call in self.methods(*names) if call.receiver and may_be_same(call.receiver, value)]

    def mentions(self, pattern: str) -> bool:
        """Whether the code of the script, or of a project file that runs with it, matches a pattern anywhere.

        For staying silent about something that may be done in code that the walk did not enter.
        """
        found = re.compile(pattern)
        return self.remember(
            found, lambda: any(found.search(text) and found.search(code_only(text)) for text in self._texts())
        )

    @cached_property
    def _unseen(self) -> list[tuple[Event, str]]:
        holes: list[tuple[Event, str]] = [(event, event.text) for event in self.events if isinstance(event, Hole)]
        return holes + [(call, call.skipped.place.code) for call in self.calls if call.skipped]

    def unseen(self, pattern: str, within: Block | None = None) -> bool:
        """Whether a line that did not parse, or a function that a limit kept the walk out of, matches a pattern."""
        return any((not within or at.block.within(within)) and re.search(pattern, text) for at, text in self._unseen)

    def names_for(self, value: Value, at: Event) -> Iterator[str]:
        """The variables and `self.` attributes that hold a value just before an event, in the event's own code."""
        latest: dict[str, Value] = {}
        for scope in dict.fromkeys((at.scope.module, at.scope)):
            latest |= {one.name: one.value for one in self.assigns if one.scope is scope and one.index < at.index}
        for name, held in latest.items():
            if held is value or objects(held) == [value]:
                yield name
        attributes = {(store.base, store.name): store.value for store in self.stores if store.index < at.index}
        for (base, attribute), held in attributes.items():
            if attribute and (held is value or objects(held) == [value]):
                yield from (f"{name}.{attribute}" for name, one in latest.items() if one is base)

    def first_event(self, statement: ast.stmt, inside: Event) -> Event:
        """The start of a statement that holds, or leads to, a later event."""
        return next((e for e in reversed(self.events[: inside.index + 1]) if e.statement is statement), inside)

    def name_for(self, value: Value, at: Event) -> str | None:
        return next(self.names_for(value, at), None)


def once(question: Callable[[Program], T]) -> Callable[[Program], T]:
    """Answer a question once for each program."""

    @wraps(question)
    def remembered(program: Program) -> T:
        return program.remember(question, lambda: question(program))

    return remembered


def may_be_same(one: Value, other: Value) -> bool:
    return one is other or not set(objects(one)).isdisjoint(objects(other))


def made_by(value: Value | None, *names: str) -> list[Call]:
    """The calls of these outside names that may have made the value."""
    makers = (one.made_by for one in objects(value)) if value else ()
    return [call for call in makers if call is not None and call.name in names]
