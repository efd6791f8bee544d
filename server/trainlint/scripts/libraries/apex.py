"""NVIDIA's Apex."""

from trainlint.scripts.effects import E
from trainlint.scripts.engine.machine import Machine
from trainlint.scripts.engine.trace import Call
from trainlint.scripts.engine.values import Value
from trainlint.scripts.libraries.entries import api, matching
from trainlint.scripts.libraries.torch import first_argument


def _initialize(m: Machine, call: Call) -> Value | None:
    """It patches the models and the optimizers in place, and returns them as it got them."""
    models, optimizers = call.given("models"), call.given("optimizers")
    return m.seq("tuple", [models, optimizers]) if models and optimizers else models


APIS = [
    api("apex.amp.initialize", E.HARMLESS, signature="models, optimizers", result=_initialize),
    # It unscales the gradients when its block ends, so the rest of the loop is as without it.
    api("apex.amp.scale_loss", E.HARMLESS, E.PLAIN_CONTEXT, result=first_argument),
    api("apex.amp.master_params", E.HARMLESS),
    api("apex.parallel.convert_syncbn_model", E.HARMLESS, result=first_argument),
    matching(r"apex\.optimizers\.Fused\w+", E.OPTIMIZER, E.HARMLESS, signature="params"),
]
