import shutil
import subprocess

import pytest

from tests.samples import ROOT

GIT = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false"]


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """The package's part of the work tree, committed or not, as a repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    shutil.copytree(ROOT / "server", folder / "server", ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md", "LICENSE", ".gitignore", ".pre-commit-hooks.yaml":
        shutil.copy(ROOT / name, folder)
    for arguments in ["init", "-q"], ["add", "."], ["commit", "-q", "-m", "All"], ["tag", "v1"]:
        subprocess.run([*GIT, *arguments], cwd=folder, check=True)
    return folder
