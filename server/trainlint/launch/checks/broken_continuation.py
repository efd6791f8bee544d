r"""A launch command of several lines ends too early, or runs two lines together.

A line goes on only if `\` is its very last character. A space or a comment after it, a missing `\`, or a blank or
commented-out line in between ends the command. The training then starts without the remaining options, and the shell
says `command not found` only when it is over. Without a space before the `\` or at the start of the next line, two
arguments become one.

Windows line ends break every continuation under Linux. That is a note, as Git may have made them on checkout only.

## Wrong
```sh
python train.py \
    --epochs 90 \
    # --resume last.pt \
    --lr 0.1
```

## Right
```sh
python train.py \
    --epochs 90 \
    `# --resume last.pt` \
    --lr 0.1
```

## Fix
Join the lines; a comment is kept, in backquotes. It is not safe: the run then gets options that it did not get before.
"""

import re
from itertools import pairwise

from trainlint.findings import Finding, Fix, Severity
from trainlint.launch.commands import Command
from trainlint.launch.file import LaunchFile
from trainlint.launch.words import Argument

RULE = "launch-broken-continuation"

_OPTION = re.compile(r"--?[A-Za-z]")
_GLUED = re.compile(r"(?<=[^\s\\])\\\r?\n(?=--[A-Za-z])")
_LOST = "so the options from line {} on never reach the program, and run as a command of their own"


def check(file: LaunchFile) -> tuple[list[Finding], set[int]]:
    """The findings, and where the commands start that they are about."""
    starts = {launch.command.start for launch in file.launches}
    findings: list[Finding] = []
    broken: set[int] = set()
    head: int | None = None  # the launch that the command in hand is, or was meant to be a part of
    for command, following in pairwise([*file.commands, None]):
        assert command is not None
        if command.start in starts:
            head = command.start
        lines = _gap(file.text, command, following)
        found = None
        if lines is not None and (head is not None or (following and following.start in starts)):
            found = _break(file, command, following, lines, head is not None)
        here = [*(_glued(file, command) if head is not None else ()), *filter(None, [found])]
        findings += here
        if here and head is not None:
            broken.add(head)
        if found is None:
            head = None
    return [*findings, *_windows_line_ends(file)], broken


def _gap(text: str, command: Command, following: Command | None) -> list[str] | None:
    """The lines between two commands, from the end of the first. None where anything but comments stands there."""
    lines = text[command.end : following.start if following else len(text)].split("\n")
    blank = all(line.strip() in ("", "\\") or line.lstrip().startswith("#") for line in lines)
    return lines if blank else lines[:1] if not lines[0].strip() and _ends_in_space(text, command) else None


def _ends_in_space(text: str, command: Command) -> bool:
    return text[command.end - 2 : command.end] in ("\\ ", "\\\t")


def _break(
    file: LaunchFile, command: Command, following: Command | None, lines: list[str], in_launch: bool
) -> Finding | None:
    text, end = file.text, command.end
    orphan = following if following and len(lines) > 1 and _OPTION.match(text, following.start) else None
    line = file.index.span(orphan.start, orphan.start).line if orphan else 0
    if _ends_in_space(text, command):
        message = "A space follows this backslash, so it does not continue the line"
        message += f", and the options from line {line} on never reach the program." if orphan else "."
        goes_on = orphan or (len(lines) == 2 and following and not _is_whole(file, command, following))
        rest = lines[0].rstrip("\r")
        edit = file.edit(end - 2, end + len(rest), "\\" if goes_on else "")
        fix = Fix("Remove the space after the backslash" if goes_on else "Remove the backslash", False, (edit,))
        return file.finding(RULE, Severity.ERROR, Argument("", end - 2, end), message, fix=fix)
    if "\\ #" in text[max(command.start, text.rfind("\n", 0, end)) : end] and in_launch and orphan:
        at = text.rfind("\\ #", command.start, end)
        comment = _quoted(text[at + 2 : end])
        joining = (
            Fix("Continue the line", False, (file.edit(at, end, comment),)) if comment and len(lines) == 2 else None
        )
        message = f"A comment follows this backslash, {_LOST.format(line)}."
        return file.finding(RULE, Severity.ERROR, Argument("", at, end), message, fix=joining)
    if orphan is None or not in_launch:
        return None
    first = lines[0].strip()
    continued = first == "\\"
    between = [one for one in lines[1:-1] if one.strip() != "\\"]
    if continued and between:
        cause = "A comment" if between[0].strip() else "A blank line"
        cause += " ends the command above"
    else:
        cause = "The line above has no backslash at its end" if not between else "The command above has ended"
    joining = _join(file, command, orphan, lines) if continued or not between else None
    word = orphan.arguments[0] if orphan.arguments else Argument("", orphan.start, orphan.end)
    message = f"{cause}, so the options from here on never reach the program, and run as a command of their own."
    related = file.related(Argument("", end, end), "the command ends here")
    return file.finding(RULE, Severity.ERROR, word, message, related, fix=joining)


def _is_whole(file: LaunchFile, command: Command, following: Command) -> bool:
    """Whether the next line is a command in its own right: it is not indented, and this one has its program."""
    indented = file.text[following.start - 1] in " \t"
    lacks_program = any(
        one.command is command and (one.program is None or not one.program.text.strip()) for one in file.launches[:200]
    )
    return not (indented or lacks_program or len(command.arguments) < 2)


def _quoted(comment: str) -> str | None:
    """A comment as a word that expands to nothing, with the line continued."""
    comment = comment.strip().rstrip("\\ \t")
    return None if "`" in comment or "\\" in comment else f"`{comment}` \\"


def _join(file: LaunchFile, command: Command, orphan: Command, lines: list[str]) -> Fix | None:
    joined = []
    for position, line in enumerate(lines[:-1]):
        content, ending = line.strip(), "\r\n" if line.endswith("\r") else "\n"
        if content.startswith("#"):
            if (comment := _quoted(content)) is None:
                return None
            joined.append(line[: line.index("#")] + comment + ending)
        elif content or not position:
            joined.append(f"{line}\n" if content else f" \\{ending}")
    return Fix("Continue the line", False, (file.edit(command.end, orphan.start - len(lines[-1]), "".join(joined)),))


def _glued(file: LaunchFile, command: Command) -> list[Finding]:
    """Within quotes the option may be meant as part of one text, and the search keeps out of them."""
    findings = []
    for start, end in dict.fromkeys((one.start, one.end) for one in command.arguments):
        found = _GLUED.search(file.text, start, end)
        if found and not any(file.text.count(quote, start, found.start()) % 2 for quote in "\"'"):
            fix = Fix("Put a space before the backslash", False, (file.edit(found.start(), found.start(), " "),))
            message = "There is no space on either side of this line break, so two arguments become one."
            at = Argument("", found.start(), found.start() + 1)
            findings.append(file.finding(RULE, Severity.ERROR, at, message, fix=fix))
    return findings


def _windows_line_ends(file: LaunchFile) -> list[Finding]:
    for launch in file.launches:
        if (at := file.text.find("\\\r\n", launch.command.start, launch.command.end)) >= 0:
            message = (
                "This file has Windows line ends. Under Linux no backslash in it continues a line: save it with LF."
            )
            return [file.finding(RULE, Severity.INFO, Argument("", at, at + 1), message)]
    return []
