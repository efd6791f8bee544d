"""The wheel and the .vsix, away from the checkout. test.sh builds the .vsix."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

from tests.samples import LOADER, ROOT, WORKERS, booby_traps, failed_run, write
from trainlint import __version__


def rules_found(command, folder, **env):
    write(folder, {"train.py": LOADER, "run.log": failed_run(), "trainlint.toml": 'exclude = ["old"]'})
    done = subprocess.run([*command, "check", "--format=json"], cwd=folder, env=os.environ | env, capture_output=True)
    assert (done.returncode, done.stderr) == (1, b"")
    return {finding["rule"] for finding in json.loads(done.stdout)}


def test_pip_installs_a_working_command(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "env/bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-compile", ROOT], check=True)
    command = tmp_path / "env/bin/trainlint"
    assert rules_found([command], tmp_path / "project") == {WORKERS, "cuda-oom"}
    assert b"set_sharing_strategy" in subprocess.check_output([command, "explain", WORKERS], cwd=tmp_path)


@pytest.fixture(scope="module")
def extension(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vsix")
    with zipfile.ZipFile(ROOT / "trainlint.vsix") as archive:
        archive.extractall(folder)
    return folder / "extension"


def test_the_extension_runs_on_a_bare_python_and_sees_none_of_the_users_modules(extension, tmp_path):
    mark = booby_traps(tmp_path)
    (tmp_path / "sitecustomize.py").write_text((tmp_path / "json.py").read_text())
    command = [sys.executable, "-I", "-S", extension / "dist/server/launch.py"]
    assert rules_found(command, tmp_path, PYTHONPATH=str(tmp_path)) == {WORKERS, "cuda-oom"}
    assert not mark.exists()


@pytest.mark.parametrize("platform", ["linux-x86_64", "linux-aarch64", "darwin-aarch64", "win32-x86_64"])
def test_the_extension_carries_compiled_packages_for_each_python(extension, platform):
    server = extension / "dist/server"
    targets = json.loads((server / "targets.json").read_text())
    for version in "311", "312", "313", "314":
        folders = targets[f"cpython{version}-{platform}"]
        (library,) = (path for folder in folders for path in (server / folder).glob("regex/_regex.*"))
        assert version in library.name


def test_the_extension_and_the_package_have_one_version(extension):
    assert json.loads((extension / "package.json").read_text())["version"] == __version__
