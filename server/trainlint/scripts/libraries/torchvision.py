"""torchvision and timm, which have ready-made networks."""

from trainlint.scripts.effects import E
from trainlint.scripts.libraries.entries import api, matching

APIS = [
    matching(r"torchvision(?:\..+)?", E.HARMLESS),
    matching(r"torchvision\.models\..+", E.MODULE, E.READY_MADE_MODEL, E.DEPENDS_ON_MODE),
    matching(r"torchvision\.(?:transforms|datasets)\.(?:\w+\.)*[A-Z]\w*", E.KEEPS_ARGUMENTS),
    matching(r"torchvision\.transforms\.(?:\w+\.)*Random\w*", E.DIFFERS_BY_PROCESS),
    api("torchvision.ops.sigmoid_focal_loss", E.APPLIES_SIGMOID, signature="input=inputs"),
    api("timm.{- models.}create_model", E.MODULE, E.READY_MADE_MODEL),
    matching(r"timm\.scheduler\..+", E.READS_OPTIMIZER),
]
