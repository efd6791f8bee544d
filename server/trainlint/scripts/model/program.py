"""One script with all that it imports and calls, indexed for rules."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, wraps
from operator import attrgetter
from typing import TypeVar, cast

from trainlint.scripts.engine.trace import Assign, Block, Call, Event, Hole, Store, Trace
from trainlint.scripts.engine.values import Attribute, Bound, Class, Function, Instance, Value, objects
from trainlint.scripts.sources import View
from trainlint.scripts.syntax.source import Source
from trainlint.scripts.syntax.tokens import without_comments

T = TypeVar("T")

MAX_ALIKE = 200
_COMPARED = ("backward", "step", "minimize", "zero_grad", "clear_grad", "eval", "train", "requires_grad_")


@dataclass(frozen=True)
class Options:
    max_workers: int = 8  # the worker count from which `dataloader-sharing-strategy` warns
    reports_syntax: bool = False  # whether `syntax-error` is reported


class Program:
    def __init__(self, trace: Trace, options: Options, project: View) -> None:
        self.project = project
        self.main: Source = trace.main
        self.is_thorough = trace.is_thorough  # else a warning only asks for a thorough walk, which has to agree
        self._trace = trace
        self.events = trace.events
        self.reached = trace.reached
        self.instances: list[Instance] = trace.instances
        self.options = options
        self._answers: dict[object, object] = {}
        self.calls = [event for event in self.events if type(event) is Call]
        self.stores = [event for event in self.events if type(event) is Store]
        self.assigns = [event for event in self.events if type(event) is Assign]
        self._by_name: defaultdict[str, list[Call]] = defaultdict(list)
        self._by_method: defaultdict[str, list[Call]] = defaultdict(list)
        for call in self.calls:
            self._by_name[call.name].append(call)
            self._by_method[call.method].append(call)

    @property
    def refusal(self) -> str:
        """Rules compare these calls with each other, at a cost that grows with the cube of their number."""
        crowded = next((name for name in _COMPARED if len(self._by_method.get(name, ())) > MAX_ALIKE), None)
        return f"it calls `{crowded}()` in more than {MAX_ALIKE} places" if crowded else ""

    @property
    def computed(self) -> Iterable[Value]:
        """The results of operators and of indexing. They are no events."""
        return self._trace.computed

    def release(self) -> None:
        """Nothing more will be asked."""
        self._answers.clear()
        self._trace.release()

    def remember(self, key: object, work_out: Callable[[], T]) -> T:
        if key not in self._answers:
            self._answers[key] = work_out()
        return cast(T, self._answers[key])

    def named(self, *names: str) -> list[Call]:
        """The calls of these outside functions or classes, in order."""
        return _listed(self._by_name, names)

    def named_under(self, *prefixes: str) -> list[Call]:
        return self.named(*(name for name in self._by_name if name.startswith(prefixes)))

    def methods(self, *names: str) -> list[Call]:
        """The calls of these methods on anything, in order."""
        return _listed(self._by_method, names)

    def matching(self, pattern: str) -> list[Call]:
        """The calls whose outside name, or else whose method's name, matches a pattern, in order."""
        search = re.compile(pattern).search
        methods = (call for call in self.methods(*filter(search, self._by_method)) if not call.name)
        return sorted((*self.named(*filter(search, self._by_name)), *methods), key=attrgetter("index"))

    def methods_on(self, value: Value, *names: str) -> list[Call]:
        """The calls of these methods on what may be that value."""
        return [call for call in self.methods(*names) if call.receiver and may_be_same(call.receiver, value)]

    def mentions(self, pattern: str) -> bool:
        """Whether the code of the script, or of a project file that runs with it, matches a pattern anywhere.

        For staying silent about something that may be done in code that the walk did not enter.
        """
        return self.remember(pattern, lambda: self.project.mentions(self.main.path, pattern))

    @cached_property
    def _holes(self) -> list[Hole]:
        return [event for event in self.events if type(event) is Hole]

    @cached_property
    def object_calls(self) -> list[Call]:
        """The calls of what may be a layer or a loss: of objects, and not of functions or methods."""
        kinds = (Attribute, Bound, Function, Class)
        calls = self._by_name.get("", ())
        return [call for call in calls if type(call.callee) not in kinds or call.method in ("", "module")]

    @cached_property
    def skipping(self) -> list[Call]:
        """The calls of the project's functions that a limit kept the walk out of."""
        return [call for call in self.calls if call.skipped]

    def unseen(self, pattern: str, within: Block | None = None) -> bool:
        """Whether a line that did not parse, or a function that a limit kept the walk out of, matches a pattern."""
        found: list[Event] = [hole for hole in self._holes if re.search(pattern, hole.text)]
        skipping = self.remember((Hole, pattern), lambda: [one for one in self.skipping if skipped_says(one, pattern)])
        found += [call for call in skipping if within or not call.repeats_phase]
        return any(not within or event.block.within(within) for event in found)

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


def _listed(index: Mapping[str, list[Call]], names: tuple[str, ...]) -> list[Call]:
    found: list[Call] = []
    for name in names:
        if name in index:
            found += index[name]
    return sorted(found, key=attrgetter("index")) if len(names) > 1 and found else found


def once(question: Callable[[Program], T]) -> Callable[[Program], T]:
    """Answer a question once for each program."""

    @wraps(question)
    def remembered(program: Program) -> T:
        return program.remember(question, lambda: question(program))

    return remembered


def skipped_says(call: Call, pattern: str) -> bool:
    """Whether a call was not followed into a function whose code matches a pattern."""
    if call.skipped is None:
        return False
    place = call.skipped.place

    def says() -> bool:
        return bool(re.search(pattern, place.code) and re.search(pattern, without_comments(place.code)))

    return place.source.remember((skipped_says, place.node, pattern), says)


def may_be_same(one: Value, other: Value) -> bool:
    return one is other or not set(objects(one)).isdisjoint(objects(other))


def made_by(value: Value | None, *names: str) -> list[Call]:
    """The calls of these outside names that may have made the value."""
    makers = (one.made_by for one in objects(value)) if value else ()
    return [call for call in makers if call is not None and call.name in names]
