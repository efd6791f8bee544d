"""The last line of a check."""

from collections import Counter

from trainlint.findings import Finding, Role, Severity
from trainlint.wording import counted


def summary(findings: list[Finding], checked: int, fixed: int, *, safe_applied: bool, unsafe_applied: bool) -> str:
    if not checked:
        return "No scripts or logs were found."
    counts = Counter(_noun(finding) for finding in findings)
    nouns = ("error", "warning", "note", "hint", "consequence")
    found = ", ".join(counted(counts[noun], noun) for noun in nouns if counts[noun])
    line = f"Checked {counted(checked, 'file')}: "
    line += f"fixed {fixed:,}; {found or 'nothing'} left." if fixed else f"{found or 'no findings'}."
    offered = {finding.fixes[0] for finding in findings if finding.fixes}  # a root and its source line share theirs
    safe = sum(fix.safe for fix in offered)
    unsafe = len(offered) - safe
    if safe and not safe_applied:
        line += f" --fix would fix {safe:,}."
    if unsafe and not unsafe_applied:
        line += f" --fix --unsafe-fixes would fix {unsafe:,}{' more' if safe or fixed else ''}."
    return line


def _noun(finding: Finding) -> str:
    if finding.log is not None and finding.log.role is Role.CONSEQUENCE:
        return "consequence"
    return "note" if finding.severity is Severity.INFO else finding.severity.value
