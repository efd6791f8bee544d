"""`--format json`."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import TextIO

from trainlint.cli.terminal import shown_path
from trainlint.findings import Finding, Fix, LogDetails
from trainlint.wording import full_message


def print_json(findings: Iterable[Finding], stream: TextIO) -> None:
    """In ASCII, so that it is the same in every locale and no control character is raw."""
    ordered = sorted(findings, key=lambda finding: (shown_path(finding.path), finding.span, finding.rule))
    print(json.dumps([_finding(finding) for finding in ordered], indent=2), file=stream)


def _finding(finding: Finding) -> dict[str, object]:
    return {
        "path": shown_path(finding.path),
        "rule": finding.rule,
        "severity": finding.severity.value,
        "message": full_message(finding),
        **finding.span._asdict(),
        "related": [{"path": shown_path(r.path), **r.span._asdict(), "message": r.message} for r in finding.related],
        "fixes": [_fix(fix) for fix in finding.fixes],
        **({} if finding.log is None else _log(finding.log)),
    }


def _fix(fix: Fix) -> dict[str, object]:
    edits = [{"path": shown_path(edit.path), **edit.span._asdict(), "text": edit.text} for edit in fix.edits]
    return {"title": fix.title, "safe": fix.safe, "edits": edits}


def _log(log: LogDetails) -> dict[str, object]:
    return {
        "role": log.role.value,
        "run": log.run,
        "frame": None if log.frame is None else asdict(log.frame),
        "source": None if log.source is None else {"path": shown_path(log.source.path), "line": log.source.line},
        "ranks": log.ranks,
        "count": log.count,
        "advice": asdict(log.advice),
    }
