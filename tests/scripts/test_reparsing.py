"""After an edit, only its neighbourhood is parsed again, and the result is that of a fresh parse."""

import ast

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scripts.casefile import MAIN, ROOT, MemoryFiles, all_cases
from trainlint.scripts import Options, Project
from trainlint.scripts.syntax.source import Source

AWKWARD = '''\
import torch; x = 1; \\
y = 2

@(
    torch.no_grad()
)
def evaluate():
    """Two
lines."""

if x:
    pass
# between
try:
    y = [
1]
except ValueError:
    pass
print(y)
z = 3
'''
TEXTS = st.sampled_from([case.files[MAIN] for case in all_cases() if MAIN in case.files]) | st.just(AWKWARD)
PIECES = [
    "",
    "x",
    " ",
    "    ",
    "\n",
    "(",
    ")",
    "[",
    ":",
    '"""',
    "'",
    "\\",
    ";",
    "#",
    "@",
    "else:",
    "print x",
    "中",
    "\r",
]


def reading(source):
    return ast.dump(source.tree, include_attributes=True), source.holes, source.errors, source.refusal


@settings(max_examples=250, derandomize=True, deadline=None, database=None)
@given(TEXTS, st.randoms(use_true_random=True))
def test_any_series_of_edits_gives_what_a_fresh_parse_does(text, random):
    source = Source(ROOT / MAIN, text)
    for _ in range(6):
        at = random.randint(0, len(text))
        at = random.choice([at, text.rfind("\n", 0, at) + 1, max(text.find("\n", at), 0)])
        text = text[:at] + random.choice(PIECES) + text[at + random.choice([0, 0, 1, 25]) :]
        source = Source(source.path, text, source)
        assert reading(source) == reading(Source(source.path, text)), text


def test_a_keystroke_leaves_the_trees_of_the_other_functions():
    text = "".join(f"def f{i}():\n    return {i}\n" for i in range(3))
    files = MemoryFiles({MAIN: text})
    project = Project(ROOT, files, Options())
    before = project.source(ROOT / MAIN).tree.body
    files.files[ROOT / MAIN] = text.replace("return 1", "return 12")
    project.invalidate(ROOT / MAIN)
    after = project.source(ROOT / MAIN).tree.body
    assert [old is new for old, new in zip(before, after, strict=True)] == [True, False, True]
    assert after[1].body[0].value.value == 12
