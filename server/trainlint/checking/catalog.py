"""Every rule and log cause, whichever analyser has it."""

from collections.abc import Mapping
from functools import cache

from trainlint.findings import RuleInfo


@cache
def all_rules() -> Mapping[str, RuleInfo]:
    from trainlint import checkpoints, launch, logs, scripts

    return {rule.name: rule for rule in (*scripts.rules(), *checkpoints.rules(), *launch.rules(), *logs.rules())}
