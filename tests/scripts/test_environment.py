"""Which versions a project's files and its installed packages make certain."""

import pytest

from tests.samples import write
from trainlint.errors import InputError
from trainlint.scripts.environment.choice import Environments
from trainlint.workspace.files import Workspace
from trainlint.workspace.installations import InstalledPackages, named_environment

SITE = "lib/python3.12/site-packages"


def environment(folder, files, installations=(), script="train.py"):
    write(folder, files)
    workspace = Workspace()
    return Environments(folder, workspace.read_text, workspace.names_in, installations).of(folder / script)


def install(prefix, *distributions, is_named=False):
    write(prefix, {"bin/python": "", **{f"{SITE}/{one}.dist-info/METADATA": "" for one in distributions}})
    return InstalledPackages(prefix, is_named)


def side(found, version=(2, 6)):
    return {(True, False): "at least", (False, True): "below", (False, False): "unknown"}[
        found.at_least("torch", version), found.below("torch", version)
    ]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, "unknown"),
        ({"requirements.txt": "torch==2.6"}, "at least"),
        ({"requirements.txt": "numpy\rtorch==2.6\r"}, "at least"),
        ({"requirements.txt": "Torch[opt] >= 2.6.0 ; os_name == 'posix'  # why\r\n"}, "at least"),
        ({"requirements.txt": "torch==2.5.1 \\\n    --hash=sha256:00"}, "below"),
        ({"requirements.txt": "torch==2.6.0.dev20241101"}, "unknown"),
        ({"requirements.txt": "torch>2.5"}, "unknown"),
        ({"requirements.txt": "torch==banana"}, "unknown"),
        ({"requirements.txt": "torch @ git+https://example.org/torch@v2.1"}, "unknown"),
        ({"requirements.txt": "torch==2.1; os_name == 'nt'\ntorch==2.7; os_name != 'nt'"}, "unknown"),
        ({"requirements-cpu.txt": "torch==2.1", "requirements-gpu.txt": "torch==2.7"}, "unknown"),
        ({"requirement.txt": "torch=2.7.0+cu118=pypi_0"}, "at least"),
        ({"requirements.txt": "torch @ https://example.org/cpu/torch-2.1.0%2Bcpu-cp311-cp311-any.whl"}, "below"),
        ({"requirements.txt": "./wheels/torch-2.7.0-cp311-cp311-any.whl"}, "at least"),
        ({"requirements.txt": "# ./wheels/torch-2.7.0-cp311-cp311-any.whl"}, "unknown"),
        ({"conda_gpu.yaml": "dependencies:\n  - pytorch=1.12.1"}, "below"),
        ({"env.yml": "dependencies:\n  - pytorch=1.12.1"}, "below"),
        ({"requirements_train.txt": "torch==2.7"}, "at least"),
        ({"requirements.txt": "-r deps/a.txt", "deps/a.txt": "-r a.txt\ntorch<2"}, "below"),
        ({"requirements/base.txt": "torch==2.7", "requirements/readthedocs.txt": "torch==1.9"}, "at least"),
        ({"requirements/latest.txt": "torch==2.7", "requirements/runtime.txt": "torch==2.1"}, "unknown"),
        ({"requirements/docs.txt": "torch==2.7", "requirements/tests.txt": "torch==2.7"}, "unknown"),
        ({"requirements/old.txt": "torch==2.1", "setup.py": "install_requires=['torch>=2.7'])"}, "at least"),
        ({"environment.yml": "dependencies:\n  - pytorch 2.5.*"}, "below"),
        ({"environment.yml": "dependencies:\n  - pip:\n    - 'torch==2.7.0'"}, "at least"),
        ({"pyproject.toml": '[project.optional-dependencies]\nold = ["torch<2"]'}, "unknown"),
        ({"pyproject.toml": '[tool.poetry.dependencies]\ntorch = { version = "~2.5" }'}, "below"),
        ({"environment.yml": "dependencies: [python=3.11, {pip: [torch==2.7.0]}]"}, "at least"),
        ({"requirements.txt": "torch>=2", "uv.lock": '[[package]]\nname = "torch"\nversion = "2.7.1"'}, "at least"),
        ({"Pipfile.lock": '{"default": {"torch": {"hashes": [], "version": "==2.1.0"}}}'}, "below"),
        ({"train.py": '# /// script\n# dependencies = ["torch<2"]\n# ///\n', "requirements.txt": "torch>=3"}, "below"),
    ],
)
def test_pins(tmp_path, files, expected):
    found = environment(tmp_path, files)
    assert side(found) == expected
    assert all(note.is_used for note in found.notes())


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("pyproject.toml", "[project\n", "line 1"),
        ("uv.lock", '[[package]]\nname = "tor', "does not parse"),
        ("Pipfile.lock", '{"default": {', "line 1"),
        ("environment.yml", "dependencies: [pytorch=2.1", "expected ',' or ']'"),
        ("requirements.txt/inside", "", "cannot be read"),
        ("train.py", "import torch\n# /// script\n# dependencies = torch\n# ///\n", "line 3"),
    ],
)
def test_a_file_of_pins_that_was_not_read_is_named(tmp_path, name, text, reason):
    found = environment(tmp_path, {name: text, "setup.py": "setup(install_requires=['torch<2'])"})
    unread, used = found.notes()
    assert (unread.path, unread.is_used) == (tmp_path / name.partition("/")[0], False)
    assert reason in str(unread.words)
    assert used.path.name == "setup.py"


def test_each_file_whose_pins_count_is_named(tmp_path):
    files = {"requirements.txt": "torch==2.1", "environment.yml": "dependencies: [pytorch=2.7]"}
    assert [note.path.name for note in environment(tmp_path, files).notes()] == [*files]


def test_a_pin_is_quoted_as_its_file_spells_it(tmp_path):
    found = environment(tmp_path, {"requirements.txt": "Pillow==9.5"})
    assert str(found.version_note("PIL")) == "requirements.txt asks for `Pillow==9.5`"


def test_the_nearest_pins_come_first(tmp_path):
    files = {"requirements.txt": "torch==2.7\nnumpy==2.0", "old/requirements.txt": "torch==1.4"}
    found = environment(tmp_path, files, script="old/src/train.py")
    assert side(found) == "below"
    assert found.at_least("numpy", (2,))


@pytest.mark.parametrize("name", ["env", "env/bin/python", f"env/{SITE}"])
def test_an_environment_is_named_in_three_ways(tmp_path, name):
    install(tmp_path / "env", "torch-2.7.0+cu126")
    found = environment(tmp_path, {}, [InstalledPackages(named_environment(name, tmp_path))])
    assert side(found) == "at least"
    assert found.at_least("python", (3, 12)) and found.below("python", (3, 13))


@pytest.mark.parametrize("name", ["missing", ".", "a.txt", "a\0b"])
def test_what_is_no_environment_is_refused(tmp_path, name):
    write(tmp_path, {"a.txt": ""})
    with pytest.raises(InputError, match="not a Python environment"):
        named_environment(name, tmp_path)


def test_a_virtual_environment_sees_the_packages_of_its_base(tmp_path):
    install(tmp_path / "base", "torch-2.7.0", "numpy-1.26.0")
    write(tmp_path, {"env/pyvenv.cfg": f"home = {tmp_path}/base/bin\ninclude-system-site-packages = true\n"})
    found = environment(tmp_path, {}, [install(tmp_path / "env", "numpy-2.0.0")])
    assert side(found) == "at least"
    assert found.at_least("numpy", (2,))


def test_an_environment_without_a_framework_is_passed_over(tmp_path):
    candidates = [install(tmp_path / "base", "numpy-2.0.0"), install(tmp_path / "train", "torch-2.1.0")]
    found = environment(tmp_path, {}, candidates)
    assert found.installation is candidates[1]
    assert not found.at_least("numpy", (1,))


@pytest.mark.parametrize(
    ("pin", "is_named", "expected", "is_used"),
    [
        ("torch==2.7.1", False, "at least", True),
        ("torch>=1.8", False, "at least", True),
        ("torch==2.1", False, "unknown", False),
        ("paddlepaddle-gpu==2.6", False, "unknown", False),
        ("torch==2.1", True, "at least", True),
    ],
)
def test_an_environment_against_the_pins(tmp_path, pin, is_named, expected, is_used):
    found = environment(
        tmp_path, {"requirements.txt": pin}, [install(tmp_path / "e", "torch-2.7.0", is_named=is_named)]
    )
    assert side(found) == expected
    assert (found.installation is not None) == is_used == found.notes()[-1].is_used
