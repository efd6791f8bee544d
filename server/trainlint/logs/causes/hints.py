"""What an error itself tells the user to do."""

from trainlint.logs.patterns import Regex

LONGEST_HINT = 1200
_MAX_LINES = 12
_ASKS = Regex(
    r"(?:^|(?<=[.!?:] ))(?:Please|Make sure|Try|To fix|To use|Consider|Maybe you|Perhaps you|Use|Set|Pass"
    r"|HINT|Did you|Run|Install|Upgrade|Either|Call|Specify|Remove|Reduce|Lower|Increase|Change|Add|Enable|Disable"
    r"|You (?:can|should|need to|have to|must|may|might)|If you)\b(?!')"
    r"|(?<=[,;.] )(?:please|make sure|try|use|set|pass|consider|you (?:can|should|need to)) |请"
)
_ASKS_FOR_REPORT = Regex(r"[Pp]lease (?:file|report|open|submit) (?:an? |this )?(?:bug|issue|report)")
# A line of another speaker: it starts with a time, a label or a rule, or has a progress bar.
_OTHER_OUTPUT = Regex(r"\s*+(?:\[|\d|[=*#-]{3}|wandb|[IWE]\d{4}|[A-Z]{4,8}+\b|/)|.{0,200}?(?:%\||Warning)")


def own_hint(head: str, body: str) -> str:
    """From the first sentence that asks for something to the end of the message. Empty if there is none."""
    lines = [head]
    for line in body.split("\n", _MAX_LINES)[:_MAX_LINES]:
        if _OTHER_OUTPUT.re.match(line):
            break
        lines.append(line)
    for at, line in enumerate(lines[:4]):
        if (found := _ASKS.re.search(line := line.strip())) and not _ASKS_FOR_REPORT.re.match(line, found.start()):
            # The next line belongs to it only if this one does not end a sentence.
            hint = line[found.start() :]
            for following in lines[at + 1 :]:
                if not hint.endswith((":", ",")) and not following[:1].islower():
                    break
                hint += " " + following.strip()
            return hint
    return ""
