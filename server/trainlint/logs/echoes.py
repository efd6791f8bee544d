"""Spots the tracebacks that rank after rank prints word for word, so that only the first is parsed."""

from collections.abc import Iterator

from trainlint.logs.scanning import Passage

_HEADER = "]: Traceback (most recent call last):"


def without_echoes(passage: Passage) -> Iterator[tuple[Passage, list[int]]]:
    """Parts of the passage, each with the ranks that print the traceback at its end once more."""
    text = passage.text
    done, part = 0, passage
    first, second = _next_traceback(text, 0), None
    while first is not None and (second := _next_traceback(text, text.find("\n", first) + 1 or len(text))) is not None:
        label = text[first : text.index("]", first) + 2]
        lines = text[first:second].split(label)
        ranks: list[int] = []
        end = second
        if text.count("\n", first, second) == len(lines) - 1 and text.count("Traceback (", first, second) == 1:
            while text.startswith("[rank", end) and (rank := text[end + 5 : end + 12].partition("]")[0]).isdecimal():
                echo = f"[rank{rank}]:".join(lines)
                if not text.startswith(echo, end):
                    break
                ranks.append(int(rank))
                end += len(echo)
        if ranks:
            yield part._replace(text=text[done:second]), ranks
            part, done = Passage("", part.line + text.count("\n", done, end), 1, 0, 0), end
        first = _next_traceback(text, end)
    if done < len(text):
        yield part._replace(text=text[done:]), []


def _next_traceback(text: str, start: int) -> int | None:
    """Where the next line starts that is a rank's label and a traceback's first words."""
    while (found := text.find(_HEADER, start)) >= 0:
        line = text.rfind("[rank", max(0, found - 12), found)
        if line == 0 or (line > 0 and text[line - 1] == "\n"):
            return line
        start = found + 1
    return None
