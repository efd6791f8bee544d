"""A command passes an option that the script's argparse parser does not have.

The script stops at the start with `unrecognized arguments` or `ambiguous option`, often after hours in a queue.
Launchers add options too: `deepspeed`, and `torch.distributed.launch` without `--use_env`, pass the local rank.

Abbreviations are accepted as in argparse. The rule reports nothing for `parse_known_args`, for a parser that is built
from data or passed to other code, or if it is not clear which script is meant.

The unknown options of one command are one finding. An option with a similar name in the script is reported by itself.

## Wrong
```sh
python train.py --batch_size 64  # the script has --batch-size
```

## Right
```sh
python train.py --batch-size 64
```

## Fix
Use the script's spelling, if exactly one option has a similar name. The fix is safe if only `-` and `_` differ.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from trainlint.findings import Finding, Severity
from trainlint.launch.file import LaunchFile
from trainlint.launch.launchers import DEEPSPEED, TORCH_LAUNCH, Launch
from trainlint.launch.script_facts import ScriptFacts, ScriptParser
from trainlint.launch.words import Argument
from trainlint.messages import Message, listed_with_and, listed_with_or, sentences

RULE = "launch-unknown-argument"

_FLAG = re.compile(r"--?[A-Za-z][\w.-]{0,200}")


def check(file: LaunchFile, launch: Launch, scripts: ScriptFacts) -> Iterator[Finding]:
    added = _added_flags(launch)
    if launch.program is None or not (added or any(one.text.startswith("-") for one in launch.arguments)):
        return
    if (parser := scripts.parser(launch)) is None:
        return
    script = parser.place.path.name if not launch.program.known else launch.program.text
    if added and not any(_accepts(parser, flag) for flag in added):
        switch = "--no_local_rank" if launch.launcher == DEEPSPEED else "--use_env"
        message = Message(
            "`{launcher}` passes `{flag}`, which {script} does not accept. Add that option to the script, or pass "
            "`{switch}` to the launcher and read `LOCAL_RANK` from the environment.",
            launcher=launch.launcher,
            flag=added[0],
            script=script,
            switch=switch,
        )
        yield file.finding(RULE, Severity.ERROR, launch.word, message, parser.place)
    lacking = []
    for flag in _flags(launch, parser):
        if not _accepts(parser, flag.text):
            if misspelt := _misspelt(file, launch, script, parser, flag):
                yield misspelt
            else:
                lacking.append(flag)
        elif flag.text not in parser.flags and flag.text.startswith("--"):
            meant = [name for names in parser.sure for name in [n for n in names if n.startswith(flag.text)][:1]]
            if len(meant) > 1:
                choices = listed_with_or(f"`{name}`" for name in meant[:2])
                message = Message(
                    "`{flag}` could be short for {choices}, so {script} stops with `ambiguous option`.",
                    script=script,
                    flag=flag.text,
                    choices=choices,
                )
                yield file.finding(RULE, Severity.ERROR, flag, message, parser.place)
    if lacking:
        others = (file.related(one, Message("`{flag}` is not known either", flag=one.text)) for one in lacking[1:])
        yield file.finding(RULE, Severity.ERROR, lacking[0], _refusal(script, lacking), parser.place, *others)


def _added_flags(launch: Launch) -> tuple[str, ...]:
    """The flags that the launcher may add. The script must accept one; which is passed depends on PyTorch's version."""
    if not launch.options.complete:
        return ()
    if launch.launcher == TORCH_LAUNCH and not any(name.startswith("use") for name in launch.options):
        return "--local-rank", "--local_rank"
    if launch.launcher == DEEPSPEED and not launch.options.first("no-local-rank", "launcher"):
        return ("--local_rank",)
    return ()


def _flags(launch: Launch, parser: ScriptParser) -> Iterator[Argument]:
    """The arguments that argparse is sure to take for options."""
    previous = ""
    for argument in launch.arguments:
        name = argument.text.partition("=")[0]
        if argument.text in ("--", "-h", "--help"):
            return
        if _FLAG.fullmatch(name) and " " not in argument.text:
            yield argument.cut(0, len(name))
            if parser.takes_rest and name not in parser.single:
                return
        elif parser.takes_rest and previous not in parser.single:
            return
        previous = argument.text


def _accepts(parser: ScriptParser, flag: str) -> bool:
    if flag in parser.flags:
        return True
    is_short = not flag.startswith("--")
    if is_short and flag[:2] in parser.flags:  # `-j4`, `-xv`
        return True
    return (parser.abbreviates or is_short) and any(known.startswith(flag) for known in parser.flags)


def _refusal(script: str, flags: list[Argument]) -> Message:
    first, *others = names = dict.fromkeys(one.text for one in flags)
    if not others:
        return Message(
            "{script} has no option `{flag}`, so it stops with `unrecognized arguments`.", script=script, flag=first
        )
    return Message(
        "{script} does not have the options {flags}, so it stops with `unrecognized arguments`.",
        script=script,
        flags=listed_with_and(f"`{name}`" for name in names),
    )


def _misspelt(file: LaunchFile, launch: Launch, script: str, parser: ScriptParser, flag: Argument) -> Finding | None:
    from difflib import get_close_matches

    given = sorted(name for names in parser.sure for name in names)
    same = [name for name in given if name.replace("_", "-") == flag.text.replace("_", "-")]
    used = {one.text.partition("=")[0] for one in launch.arguments}
    near = [name for name in same or get_close_matches(flag.text, given, 2, 0.88) if name not in used]
    if len(near) != 1:
        return None
    message = sentences(_refusal(script, [flag]), Message("Did you mean `{flag}`?", flag=near[0]))
    fix = file.replacement(Message("Change to `{flag}`", flag=near[0]), flag, near[0])
    return file.finding(RULE, Severity.ERROR, flag, message, parser.place, fix=fix and replace(fix, safe=bool(same)))
