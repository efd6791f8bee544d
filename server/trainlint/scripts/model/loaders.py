"""Data loaders."""

from typing import NamedTuple

from trainlint.scripts.engine.trace import Call
from trainlint.scripts.engine.values import Const, Instance
from trainlint.scripts.model.numbers import largest_count
from trainlint.scripts.syntax.source import Place

_WORKERS_POSITION = 5


class Workers(NamedTuple):
    """A loader's `num_workers`. `call` is the one in which the user gives it, and `place` the argument."""

    call: Call
    constant: Const
    number: int
    position: int | None
    place: Place


def workers_of(loader: Call) -> Workers | None:
    """The worker count of a `DataLoader(...)`, with settings at their defaults. None where it is not known."""
    count = largest_count(loader.argument(_WORKERS_POSITION, "num_workers"), loader)
    if count is None or not isinstance(count.value, int):
        return None
    call, position = loader, _WORKERS_POSITION if loader.receiver is None else None
    subclass = loader.receiver
    if isinstance(subclass, Instance) and subclass.created and "num_workers" in subclass.created.keywords:
        call = subclass.created
    place = call.keyword_place("num_workers") or call.argument_place(position) or call.spread_place or call.place
    return Workers(call, count, count.value, position, place)
