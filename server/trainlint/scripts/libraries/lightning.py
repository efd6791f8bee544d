"""Lightning and DeepSpeed, which run the training loop themselves."""

from trainlint.scripts.effects import E
from trainlint.scripts.libraries.entries import api, matching

APIS = [
    matching(r"(?:pytorch_)?lightning\..*LightningModule", E.LIBRARY_MODULE_BASE),
    api(".is_global_zero", E.IS_MAIN_PROCESS),
    api("deepspeed", E.PASSES_LOCAL_RANK),
]
