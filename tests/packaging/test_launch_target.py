"""The extension picks the compiled packages that fit the interpreter, whatever the hardware is."""

import runpy

import pytest

from tests.samples import ROOT


@pytest.mark.parametrize(
    ("suffix", "hardware", "machine"),
    [
        (".cp313-win_amd64.pyd", "ARM64", "x86_64"),
        (".cp313-win_arm64.pyd", "ARM64", "aarch64"),
        (".cp313-win32.pyd", "AMD64", "x86"),
        (".cpython-313-x86_64-linux-gnu.so", "x86_64", "x86_64"),
        (".cpython-313t-aarch64-linux-gnu.so", "aarch64", "aarch64"),
        (".cpython-313-i386-linux-gnu.so", "x86_64", "i386"),
        (".cpython-313-darwin.so", "arm64", "aarch64"),
    ],
)
def test_the_packages_are_for_the_interpreter(monkeypatch, suffix, hardware, machine):
    monkeypatch.setattr("importlib.machinery.EXTENSION_SUFFIXES", [suffix])
    monkeypatch.setattr("platform.machine", lambda: hardware)
    assert runpy.run_path(str(ROOT / "client-vscode/launch.py"))["target"]().endswith(f"-{machine}")
