"""Takes user names and credentials out of a text that is about to be shared."""

import os
import re

MASK = "***"

_HOMES = re.compile(
    r"(?:\b[A-Za-z]:[\\/]+Users[\\/]+[^\\/\n\"':]+(?=[\\/])"
    r"|(?<![\w.~-])(?:(?:/[\w.-]+){0,4}?/(?:homes?\d*|[Uu]sers)/[^/\s\"':,;)]+|/root(?![\w.-])))"
)
_TOKENS = re.compile(
    r"\b(?:hf_[A-Za-z0-9]{16,}|(?:gh[pousr]_|github_pat_|glpat-|sk-|xox[a-z]-|wandb_v1_|AIza)[\w-]{12,}"
    r"|A[KS]IA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w.-]{8,}|[0-9a-f]{40}\b)"  # the last is a Weights & Biases key
)
# What stands before a secret. `eos_token` and its like are a tokenizer's, and belong in a bug report.
_INTRODUCED = re.compile(
    r"(\b(?:Bearer|Basic) (?=[\w+/=.-]{12})"
    r"|--[\w-]{0,30}(?:token|secret|password|api[_-]?key) +(?!-)"
    r"|(?:(?<![be]os_)(?<!pad_)(?<!unk_)(?<!sep_)(?<!cls_)(?<!mask_)token|secret|passw(?:or)?d|signature|credential"
    r"|(?:api|access|secret|private)[_-]?key)[\"']? ?[=:] ?)"
    r"(?:\"[^\"\n]+\"|'[^'\n]+'|[\"']?[^\s\"',;&)]+)",
    re.IGNORECASE,
)
_URL_LOGIN = re.compile(r"(?<=://)[^/\s]+(?=@)")


def masked(text: str) -> str:
    home = os.path.expanduser("~").rstrip("/\\")
    if len(home) > 3:
        text = re.sub(rf"(?<![\w.-]){re.escape(home)}(?![\w.-])", "~", text)
    text = _URL_LOGIN.sub(MASK, text)
    text = _HOMES.sub("~", text)
    text = _INTRODUCED.sub(rf"\1{MASK}", text)
    return _TOKENS.sub(MASK, text)
