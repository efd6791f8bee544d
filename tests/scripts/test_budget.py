"""What the walk leaves out to be quick, and that leaving it out raises no false finding."""

import pytest

from tests.scripts.casefile import ROOT, MemoryFiles, all_cases, check, name_of
from trainlint.scripts import Options, Project
from trainlint.scripts.engine import budget, walk
from trainlint.scripts.engine.topics import Topic
from trainlint.scripts.frameworks.vocabulary import VOCABULARY

WORKERS = "dataloader-sharing-strategy"
HEAD = "from torch.utils.data import DataLoader\n"
FILLER = "".join(f"    v{i} = {i}\n" for i in range(budget.ALLOWANCES[Topic.OTHER]))

# The fault lies in another file than the uncalled function, in which nothing points to it.
NEED_EVERY_FUNCTION = {
    ("dropout-ignores-eval", "a helper in another file"),
    ("missing-super-init", "the base class in another file forgets it"),
}


def test_the_cases_hold_in_a_file_too_long_for_every_function_to_be_walked(monkeypatch):
    monkeypatch.setattr(walk, "SMALL_REST", 0)
    differing = {
        (case.rule, case.title)
        for case in all_cases()
        if [(name_of(f.path), f.span.line) for f in check(case.files, case.rule)] != [w[:2] for w in case.wanted]
    }
    assert differing == NEED_EVERY_FUNCTION


def test_a_function_that_was_passed_over_can_still_clear_a_finding():
    model = (
        "from torch import nn\nclass Net(nn.Module):\n    def __init__(self):\n        super().__init__()\n"
        "        self.blocks = [nn.Linear(2, 2) for _ in range(3)]\n"
        f"    def describe(self):\n{FILLER.replace('    ', '        ')}"
    )
    assert check(model, "unregistered-modules")
    assert not check(model + "        register(self.blocks)\n", "unregistered-modules")


@pytest.mark.parametrize(
    ("store", "count"),
    [("cfg.workers = 0", 0), ("cfg['workers'] = 0", 0), ("vars(cfg).update(given)", 0), ("cfg.seed = 0", 1)],
)
def test_a_function_that_is_not_followed_may_set_what_it_is_handed(store, count, monkeypatch):
    monkeypatch.setattr(budget, "THOROUGH_ALLOWANCE", 0)
    script = "import lib\nfrom argparse import Namespace\ncfg = Namespace(workers=16)\nlib.tune(cfg)\n"
    files = {
        "train.py": f"{HEAD}{script}DataLoader([], num_workers=cfg.workers)\n",
        "lib.py": f"def tune(cfg):\n{FILLER}    {store}\n",
    }
    assert len(check(files, WORKERS)) == count


PADDING = "".join(f"def plot{i}():\n{FILLER[:90].rpartition('    ')[0]}" for i in range(100))
PLOTS = "".join(f"lib.plot{i}()\n" for i in range(100))
LOOP = """import torch, lib
model = torch.nn.Linear(2, 2)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
lib.STATE["optimizer"] = optimizer
{}for x in data:
    model(x).sum().backward()
    optimizer.step()
    lib.tidy()
"""


@pytest.mark.parametrize(
    ("rule", "script", "library", "harmless"),
    [
        (
            WORKERS,
            f"{HEAD}import lib\n{PLOTS}lib.tidy()\nDataLoader([], num_workers=lib.STATE['workers'])\n",
            "def inner():\n    STATE['workers'] = 2\n",
            "def inner():\n    STATE['seed'] = 2\n",
        ),
        (
            "missing-zero-grad",
            LOOP.format(PLOTS),
            "def inner():\n    STATE['optimizer'].zero_grad()\n",
            "def inner():\n    STATE['seed'] = 2\n",
        ),
    ],
    ids=["setting", "call"],
)
def test_what_a_quick_walk_did_not_follow_can_still_clear_a_warning(rule, script, library, harmless):
    head = f"STATE = {{'workers': 16}}\n{PADDING}def tidy():\n{FILLER[:90].rpartition('    ')[0]}    inner()\n"
    assert check({"train.py": script, "lib.py": head + harmless}, rule)
    assert not check({"train.py": script, "lib.py": head + library}, rule)


@pytest.mark.parametrize(
    "library",
    [
        "N = 2\nTABLE = {\n" + "    1: 1,\n" * 12 + "    'n': N,\n}\nN = 16\ndef count():\n    return TABLE['n']\n",
        "N = 2\nclass Config:\n    n = N\nN = 16\ndef count():\n    return Config.n\n",
        "class Config:\n    n = 16\nshort = lambda: Config.n\ndef count():\n    return short()\n",
    ],
    ids=["table", "class", "imported for its effect"],
)
def test_a_module_is_judged_in_its_own_order(library):
    script = f"{HEAD}import lib\nimport tuning\nDataLoader([], num_workers=lib.count())\n"
    tuning = "import lib\nlib.Config.n = 2\n" if "short" in library else ""
    assert not check({"train.py": script, "lib.py": library, "tuning.py": tuning}, WORKERS)
    assert check({"train.py": script, "lib.py": library.replace("N = 2", "N = 9"), "tuning.py": ""}, WORKERS)


def test_plotting_does_not_use_up_what_training_needs():
    plots = "".join(f"def plot{i}():\n{FILLER[:400].rpartition('    ')[0]}" for i in range(200))
    files = {
        "train.py": "import lib\n" + "".join(f"lib.plot{i}()\n" for i in range(200)) + "lib.make(16)\n",
        "lib.py": f"{HEAD}{plots}def make(n):\n    return DataLoader([], num_workers=n)\n",
    }
    assert [name_of(finding.path) for finding in check(files, WORKERS)] == ["lib.py"]


@pytest.mark.parametrize(
    "library",
    [
        "from base import make as build\ndef make(n):\n    return build(n)\n",
        "import base\ndef make(n):\n    pass\ndef make(n):\n    return base.make(n)\n",
        "from unrelated import *\nfrom base import *\n",
        "import base\nTABLE = {\n" + "    1: 1,\n" * 12 + "}\nTABLE['k'] = base.make\nmake = TABLE['k']\n",
        "import base\nclass A:\n    make = staticmethod(print)\nclass B(A):\n    make = base.make\nmake = B.make\n",
    ],
)
def test_an_imported_module_defines_its_names_when_they_are_needed(library):
    files = {
        "train.py": "from lib import make\nmake(16)\n",
        "lib.py": library,
        "unrelated.py": "other = 1\n",
        "base.py": f"{HEAD}def make(n):\n    return DataLoader([], num_workers=n)\n",
    }
    assert [name_of(finding.path) for finding in check(files, WORKERS)] == ["base.py"]


def test_a_check_that_was_stopped_leaves_the_project_fit_for_use():
    class Stop(BaseException):
        pass

    def checkpoint():
        if next(stops, False):
            raise Stop

    files = MemoryFiles({"train.py": f"{HEAD}def make(n):\n    return DataLoader([], num_workers=n)\nmake(16)\n"})
    for quiet in range(4):
        stops = iter([False] * quiet + [True])
        project = Project(ROOT, files, Options(), checkpoint=checkpoint)
        with pytest.raises(Stop):
            project.check([ROOT / "train.py"])
        assert [finding.rule for finding in project.check([ROOT / "train.py"])] == [WORKERS]


@pytest.mark.parametrize(("line", "count"), [("pass  # no zero_grad here", 1), ("getattr(it, 'zero_grad')()", 0)])
def test_a_comment_in_a_function_that_is_not_followed_clears_nothing(line, count, monkeypatch):
    monkeypatch.setattr(budget, "THOROUGH_ALLOWANCE", 0)
    files = {"train.py": LOOP.format(""), "lib.py": f"STATE = {{}}\ndef tidy():\n{FILLER}    {line}\n    return\n"}
    assert len(check(files, "missing-zero-grad")) == count


@pytest.mark.parametrize(("made", "count"), [("Features()", 1), ("{'ids': 1}", 0)])
def test_the_function_that_fills_a_cache_is_looked_into_however_long(made, count):
    files = {
        "train.py": "import torch, lib\ntorch.save(lib.convert(), 'cache')\ntorch.load('cache')\n",
        "lib.py": f"class Features: ...\ndef convert():\n{FILLER}    return [{made}]\n",
    }
    assert ["`Features`" in one.message for one in check(files, "load-needs-pickle")] == [True] * count


@pytest.mark.parametrize(
    ("name", "topic"),
    [
        ("模型.eval", Topic.TRAINING),
        ("加载_state_dict", Topic.SETTING_UP),
        ("train_模型", Topic.LEADS_THERE),
        ("构建_model", Topic.NETWORK),
        ("画图", Topic.OTHER),
    ],
)
def test_a_name_with_chinese_in_it_has_its_topic(name, topic):
    assert VOCABULARY.topic_of(name) is topic
