import logging

import pytest

from tests.scripts.warm_python import WarmPython

FRAMEWORKS = {"torch": ("torch", "torch._dynamo", "torch.utils.data"), "paddle": ("paddle",)}


@pytest.fixture(autouse=True)
def no_crashes(request, caplog):
    """A crash in a rule is only logged, which would let a test of silence pass."""
    yield
    crashes = [record for record in caplog.get_records("call") if record.levelno >= logging.WARNING]
    assert not crashes or "crash" in request.node.name, logging.Formatter().format(crashes[0])


@pytest.fixture(scope="session")
def run_program(tmp_path_factory):
    """Runs a project's `train.py` under the real framework, and gives its exit status and output."""
    pythons = {}

    def run(files, arguments=(), verify=""):
        framework = "paddle" if any("import paddle" in text for text in files.values()) else "torch"
        if framework not in pythons:
            pythons[framework] = WarmPython(*FRAMEWORKS[framework])
        folder = tmp_path_factory.mktemp("run")
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8", newline="")
        return pythons[framework].run(folder, ["train.py", *arguments], verify)

    yield run
    for python in pythons.values():
        python.close()
