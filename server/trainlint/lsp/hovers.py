"""What the pointer shows over a finding: a rule's page, or for a log the explanation and what to try."""

import re

from lsprotocol import types

from trainlint.findings import Finding, LogDetails
from trainlint.link.catalog import all_rules
from trainlint.lsp.results import Result
from trainlint.wording import advice_sections, describe_frame, full_message, printable

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
_NUMBERED = re.compile(r"^\d+\. ")
_ADDRESS = re.compile(r"https://[\w./#?=%-]+", re.ASCII)


def hover_at(result: Result, position: types.Position, markdown: bool) -> types.Hover | None:
    under: dict[str, tuple[Finding, types.Range]] = {}
    for finding, diagnostic in zip(result.findings, result.diagnostics, strict=True):
        if diagnostic.range.start <= position <= diagnostic.range.end:
            under.setdefault(finding.rule, (finding, diagnostic.range))
    if not under:
        return None
    pages = [(_markdown if markdown else _plain)(finding) for finding, _ in under.values()]
    kind = types.MarkupKind.Markdown if markdown else types.MarkupKind.PlainText
    return types.Hover(types.MarkupContent(kind, "\n\n---\n\n".join(pages)), next(iter(under.values()))[1])


def escaped(text: str) -> str:
    """One line of Markdown that shows as this very text."""
    return _PUNCTUATION.sub(r"\\\g<0>", printable(" ".join(text.split())))


def _markdown(finding: Finding) -> str:
    body = all_rules()[finding.rule].page if finding.log is None else _diagnosis(finding.message, finding.log)
    return f"**{finding.rule}** (trainlint)\n\n" + re.sub(r"(?m)^## (.+)$", r"**\1**\n", body)


def _plain(finding: Finding) -> str:
    body = all_rules()[finding.rule].page if finding.log is None else printable(full_message(finding))
    return f"{finding.rule} (trainlint)\n\n{body}"


def _diagnosis(message: str, log: LogDetails) -> str:
    parts = [escaped(message)]
    if log.frame is not None:
        parts.append(f"Your code: {escaped(describe_frame(log.frame))}")
    for title, entries in advice_sections(log):
        items = (_NUMBERED.sub("", entry, count=1) for entry in entries)
        shown = (
            f"<{item}>" if item in log.advice.links and _ADDRESS.fullmatch(item) else escaped(item) for item in items
        )
        parts += [f"**{title}**", "\n".join(f"- {item}" for item in shown)]
    return "\n\n".join(parts)
