"""Backward passes, what feeds them, and where gradients are on and off."""

from typing import NamedTuple

from trainlint.scripts.effects import E
from trainlint.scripts.engine.library import NO_API, Api
from trainlint.scripts.engine.logic import truth
from trainlint.scripts.engine.trace import Block, Call, Event, Invocation, Loop, With
from trainlint.scripts.engine.values import Attribute, Element, External, Item, Mapping, Value, held, objects, sources
from trainlint.scripts.model import order
from trainlint.scripts.model.frameworks.hooks import hook_runs, is_automatic
from trainlint.scripts.model.program import Program, may_be_same, once
from trainlint.scripts.model.readers import computed_from
from trainlint.scripts.model.training.optimizers import is_scaler, steps
from trainlint.scripts.syntax.source import Place


class Backward(NamedTuple):
    """`loss.backward()`. With `scaler.scale(loss).backward()`, `scaled_by` is that scaler."""

    call: Call
    loss: Value
    scaled_by: Value | None

    @property
    def written(self) -> Place:
        """The expression whose gradients are computed."""
        return self.call.written("loss") or self.call.receiver_place


@once
def backwards(program: Program) -> list[Backward]:
    """The backward passes whose loss is known. `x.backward(y)` is one only where `x` is of a known framework."""
    found = []
    for call in program.doing(E.BACKWARD):
        is_plain = not (call.followed or call.skipped or call.args or call.keywords.keys() & {"loss"})
        loss = call.given("loss") if call.does(E.RUNS_BACKWARD) else call.receiver if is_plain else None
        if loss is None:
            continue
        scaling = next((one.made_by for one in objects(loss) if _scales(program, one.made_by)), None)
        if scaling is not None:
            found.append(Backward(call, scaling.args[0], scaling.receiver))
        else:
            found.append(Backward(call, loss, None))
    return found


class Training(NamedTuple):
    """A loss that gets gradients in `block`, by the backward pass or the `return` at `place`."""

    loss: Value
    place: Place
    block: Block
    call: Call | None


@once
def trainings(program: Program) -> list[Training]:
    """With those of the steps whose backward pass a trainer runs."""
    found = [Training(one.loss, one.call.place, one.call.block, one.call) for one in backwards(program)]
    for run in hook_runs(program, E.GIVES_LOSS):
        for result in run.results if len(run.results) == 1 and is_automatic(program, run.owner) else ():
            if loss := result.entries.get("loss") if isinstance(result, Mapping) else result:
                found.append(Training(loss, run.last_statement, run.block, None))
    return found


def _scales(program: Program, call: Call | None) -> bool:
    return bool(call and call.does(E.SCALES_LOSS) and call.args and call.receiver and is_scaler(program, call.receiver))


@once
def gradient_sources(program: Program) -> list[Call]:
    """Every call that may compute gradients, whatever its form."""
    unknown = (call for call in program.calls if "backward" in (call.name or call.method) and not call.skipped)
    found = {*program.doing(E.COMPUTES_GRADIENTS), *unknown}
    return sorted((call for call in found if not call.followed), key=lambda call: call.index)


def may_compute_gradients_anywhere(program: Program) -> bool:
    """Whether any file of the program names a way to do so, even in code that the walk never came to."""
    return program.anywhere(E.COMPUTES_GRADIENTS) or program.mentions(r"backward\(")


def backwards_of(program: Program, step: Call) -> list[Backward]:
    """The backward passes whose gradients a step takes: those before it in its round, since any other step."""

    def collect() -> list[Backward]:
        before = [one for one in backwards(program) if order.precedes(one.call, step)]
        others = [one.call for one in reversed(steps(program)) if order.precedes(one.call, step)]
        fresh = [one for one in before if not any(order.precedes(one.call, other) for other in others)]
        return fresh or before[-1:]

    return program.remember((backwards_of, step), collect)


def training_loop(program: Program, step: Call) -> Loop | None:
    """The innermost loop in whose rounds one optimizer takes this step again, with a backward pass for it."""
    passes = [one.call for one in backwards(program) if not order.exclusive(one.call, step)]
    optimizer = next(one.optimizer for one in steps(program) if one.call is step)
    loops = (loop for loop in reversed(step.block.loops) if loop.repeats and not differs_by_round(optimizer, loop))
    return next((loop for loop in loops if any(loop in one.block.loops for one in passes)), None)


def differs_by_round(optimizer: Value, loop: Loop) -> bool:
    """Whether each round has an optimizer of its own, built in it or taken from a list."""
    if loop.element is not None and any(may_be_same(optimizer, one) for one in (loop.element, *held(loop.element))):
        return True
    while isinstance(optimizer, (Attribute, Item)):
        if isinstance(optimizer, Item) and order.varies(optimizer.key, loop):
            return True
        optimizer = optimizer.base
    return all(
        one.loop is loop if isinstance(one, Element) else one.made_by is not None and one.made_by.block.within(loop)
        for one in objects(optimizer)
    )


def feeding_calls(program: Program, loss: Value) -> set[Call]:
    """The calls that a value was computed by, with the project's own calls that they happened in."""
    return program.remember((feeding_calls, loss), lambda: _feeding_calls(loss))


def _feeding_calls(loss: Value) -> set[Call]:
    found: set[Call] = set()
    seen: set[Block] = set()
    for call in (one.made_by for one in sources(loss) if one.made_by):
        found.add(call)
        for block in call.block.outward():
            if block in seen:
                break
            seen.add(block)
            if isinstance(block, Invocation) and block.call:
                found.add(block.call)
    return found


def manager_api(manager: Value) -> Api:
    """What is known of a context manager or a decorator, called or not."""
    return manager.api if isinstance(manager, External) else manager.made_by.api if manager.made_by else NO_API


def grad_enabled(event: Event) -> bool | None:
    """Whether the `with` blocks and decorators around an event leave gradients on. None where that is not known."""
    for block in event.block.around(With):
        for manager in reversed(block.managers):
            states = {_sets_grad(one, event) for one in objects(manager)} - {""}
            if states:
                return None if len(objects(manager)) > 1 or states == {"?"} else states == {"on"}
    return True


def _sets_grad(manager: Value, at: Event) -> str:
    api = manager_api(manager)
    if not api.does(E.DISABLES_GRADIENTS, E.ENABLES_GRADIENTS):
        return "" if api.does(E.PLAIN_CONTEXT) else "?"
    mode = manager.made_by.given("mode") if manager.made_by else None
    is_active = truth(mode, at.block.facts) if mode else True
    return "?" if is_active is None else "on" if is_active is api.does(E.ENABLES_GRADIENTS) else "off"


def touches_gradients(program: Program, block: Block) -> bool:
    """Whether code in a block may read or set the gradients of parameters itself."""
    events = (*program.reads(E.GRADIENT), *program.stores_to(E.GRADIENT))
    return any(event.block.within(block) for event in events) or program.unseen(E.GRADIENT, within=block)


def is_read_as_array(program: Program, tensor: Value) -> bool:
    """Whether a tensor reaches NumPy or an unknown library, which may refuse one that needs a gradient."""
    results = computed_from(program, tensor, E.CUTS_GRAPH, E.DESCRIBES_TENSOR, E.BACKWARD)
    calls = (one.made_by for one in results if one.made_by)
    return any(
        one.does(E.READS_AS_ARRAY) or (one.name and not one.does(E.FRAMEWORK) and not one.name.startswith("builtins."))
        for one in calls
    )
