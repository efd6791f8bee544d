"""Runs a command with one of its streams on a pseudo-terminal."""

import os
import pty
import subprocess
import termios


def on_terminal(shell, command, stream="stdout", columns=80, **env):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, stream: theirs}
    with subprocess.Popen(command, cwd=shell.folder, env=shell.env | {"TERM": "xterm"} | env, **streams):
        os.close(theirs)
        output = b""
        with open(ours, "rb", buffering=0) as terminal:
            try:
                while chunk := terminal.read(4096):
                    output += chunk
            except OSError:  # how Linux says that the other end has closed
                pass
    return output.decode()
