"""Which known word a wrong one stands for, where that is all but certain."""

from collections.abc import Collection

from trainlint.scripts.libraries.releases.usage import MIX_UPS

_SHORTEST = 4


def misspelt(word: str, known: Collection[str]) -> str | None:
    """The word that differs only in case and underscores, or by one slip of the finger."""
    plain = _plain(word)
    candidates = sorted(one for one in known if abs(len(one) - len(word)) <= 2 and one.strip("_") != word.strip("_"))
    alike = (one for one in candidates if _plain(one) == plain)
    return next(alike, None) or next((one for one in candidates if _is_slip(word, one)), None)


def mistyped(word: str, known: Collection[str]) -> str | None:
    """The same for the user's own names, where `seed` beside `seeds`, or `topk` beside `top_k`, may both exist."""
    others = (
        one for one in known if not (_plain(one).startswith(_plain(word)) or _plain(word).startswith(_plain(one)))
    )
    return misspelt(word, list(others))


def mixed_up(word: str, known: Collection[str]) -> str | None:
    return next((one for group in MIX_UPS if word in group for one in group if one in known), None)


def _plain(word: str) -> str:
    return word.lower().replace("_", "").replace("-", "").replace(" ", "")


def _shared(word: str, other: str) -> int:
    """The length of their common start."""
    pairs = enumerate(zip(word, other, strict=False))
    return next((at for at, (ours, theirs) in pairs if ours != theirs), min(len(word), len(other)))


def _is_slip(word: str, other: str) -> bool:
    """The first letter of a word, a capital or a digit tells new names from old: `hstack`, `NAdam`, `Gemma3n`."""
    start = _shared(word, other)
    end = _shared(word[start:][::-1], other[start:][::-1])
    ours, theirs = word[start : len(word) - end], other[start : len(other) - end]
    is_one_edit = max(len(ours), len(theirs)) == 1 or (len(ours) == 2 and ours == theirs[::-1])
    is_in_word = start > 0 and word[start - 1].isalpha() and (ours + theirs).isalpha()
    is_same_case = (ours + theirs).islower() or other.isupper()
    return is_one_edit and is_in_word and is_same_case and min(len(word), len(other)) >= _SHORTEST
