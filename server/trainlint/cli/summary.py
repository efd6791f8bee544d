"""The last line of a check."""

from trainlint.editing.fixes import first_fixes
from trainlint.findings import Finding
from trainlint.wording import counted, tally


def summary(findings: list[Finding], checked: int, fixed: int, *, safe_applied: bool, unsafe_applied: bool) -> str:
    if not checked:
        return "No scripts or logs were found."
    found = tally(findings)
    line = f"Checked {counted(checked, 'file')}: "
    line += f"fixed {fixed:,}; {found or 'nothing'} left." if fixed else f"{found or 'no findings'}."
    offered = first_fixes(findings, unsafe=True)
    safe = sum(fix.safe for fix in offered)
    unsafe = len(offered) - safe
    if safe and not safe_applied:
        line += f" --fix would fix {safe:,}."
    if unsafe and not unsafe_applied:
        line += f" --fix --unsafe-fixes would fix {unsafe:,}{' more' if safe or fixed else ''}."
    return line
