"""The real server, driven over its standard input as an editor would."""

import ast
import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from benchmarks.figures import Figure, wall_seconds
from trainlint.lsp.session import DEBOUNCE_SECONDS

TYPED = "state = torch.load(args.resume, map_location='cpu')"
KEYSTROKES = 300
EDITS = 60
BURST = 10  # edits that follow each other faster than a check ends
MAX_MEGABYTES = 300
SERVER = "from trainlint import cli; from trainlint.lsp import session; session.DEBOUNCE_SECONDS = {}; cli.main()"

Change = dict[str, object]


class Editor:
    def __init__(self, script: Path, debounce: float = DEBOUNCE_SECONDS, text: str | None = None) -> None:
        """`text` is what the editor shows, where that is not what the file has."""
        self.rules: set[str] = set()  # of the last diagnostics
        self.uri, self.version = script.absolute().as_uri(), 0
        command = [sys.executable, "-c", SERVER.format(debounce), "server"]
        self._server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        capabilities = {"textDocument": {"publishDiagnostics": {"versionSupport": True}}}
        self._send("initialize", {"processId": None, "rootUri": None, "capabilities": capabilities}, id=1)
        self._receive()
        self._send("initialized", {})
        opened = {"uri": self.uri, "languageId": "python", "version": 0, "text": text or script.read_text("utf-8")}
        self._send("textDocument/didOpen", {"textDocument": opened})
        self.wait()

    def __enter__(self) -> "Editor":
        return self

    def __exit__(self, *error: object) -> None:
        self._server.kill()
        self._server.wait()

    def edit(self, change: Change) -> None:
        self.version += 1
        document = {"uri": self.uri, "version": self.version}
        self._send("textDocument/didChange", {"textDocument": document, "contentChanges": [change]})

    def wait(self) -> None:
        """For the diagnostics of the present text."""
        while True:
            message = self._receive()
            if message.get("method") == "textDocument/publishDiagnostics":
                published = message["params"]
                if published["uri"] == self.uri and published.get("version") == self.version:
                    self.rules = {diagnostic["code"] for diagnostic in published["diagnostics"]}
                    return

    def megabytes(self) -> int:
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(self._server.pid)])) >> 10

    def _send(self, method: str, params: object, **rest: int) -> None:
        assert self._server.stdin
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **rest}).encode()
        self._server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._server.stdin.flush()

    def _receive(self) -> Any:
        assert self._server.stdout
        headers = dict(line.strip().split(b": ") for line in iter(self._server.stdout.readline, b"\r\n"))
        return json.loads(self._server.stdout.read(int(headers[b"Content-Length"])))


def keystrokes(script: Path) -> list[Figure]:
    """From sending one character to receiving the diagnostics, with a pause after each.

    A check runs during the debounce. A server that has none shows what the check itself takes.
    """
    slow, parse = _typed(script, DEBOUNCE_SECONDS)
    alone, its_parse = _typed(script, 0)
    return [
        Figure("keystroke, p95, in all", slow, "ast.parse", parse, None),
        Figure(f"the same, less the debounce of {DEBOUNCE_SECONDS} s", slow - DEBOUNCE_SECONDS, "ast.parse", parse, 6),
        Figure("the same, in a server with no debounce", alone, "ast.parse", its_parse, None),
    ]


def edits_with_finding(script: Path) -> list[Figure]:
    """A script that clips under a scaler has its `unscale_` taken out. Each edit adds a statement."""
    text = re.sub(r"[\w.]+\.unscale_\(.*", "pass", script.read_text("utf-8"))
    waits, parses = [], []
    with Editor(script, 0, text) as editor:
        for line, indent in islice(cycle(_assignments(text)), EDITS):
            place = {"line": line, "character": indent}
            change: Change = {"range": {"start": place, "end": place}, "text": "_ = 1; "}
            waits.append(wall_seconds(partial(editor.edit, change)) + wall_seconds(editor.wait))
            parses.append(wall_seconds(partial(ast.parse, text)))
            if "clip-before-unscale" not in editor.rules:
                raise SystemExit(f"{script} gets no clip-before-unscale without its unscale_")
    median, parse = statistics.median(waits), statistics.median(parses)
    return [Figure("an edit in a script with a finding, median", median, "ast.parse", parse, 30)]


def _assignments(text: str) -> list[tuple[int, int]]:
    """The line, counted from 0, and the column of six assignments, spread over a file."""
    found = sorted((one.lineno - 1, one.col_offset) for one in ast.walk(ast.parse(text)) if type(one) is ast.Assign)
    return found[:: max(len(found) // 6, 1)]


def _typed(script: Path, debounce: float) -> tuple[float, float]:
    """The 95th percentile of the waits, and the quickest parse of the script between them."""
    text = script.read_text("utf-8")
    waits, parses = [], []
    with Editor(script, debounce) as editor:
        for change in islice(_typing(text), KEYSTROKES):
            waits.append(wall_seconds(partial(editor.edit, change)) + wall_seconds(editor.wait))
            time.sleep(DEBOUNCE_SECONDS)
            parses.append(wall_seconds(partial(ast.parse, text)))
    return statistics.quantiles(waits, n=20)[-1], min(parses)


def memory(script: Path, edits: int = 10_000) -> list[str]:
    sizes = []
    with Editor(script) as editor:
        for count, change in enumerate(islice(_typing(script.read_text("utf-8")), edits), 1):
            editor.edit(change)
            time.sleep(0.005)
            if count % BURST == 0:
                editor.wait()
            if count % (edits // 5) == 0:
                sizes.append(editor.megabytes())
    verdict = "within" if max(sizes) < MAX_MEGABYTES else "MISSES"
    return [
        f"the server, after each fifth of {edits:,} edits: {', '.join(map(str, sizes))} MB ({verdict} {MAX_MEGABYTES})"
    ]


def _typing(text: str) -> Iterator[Change]:
    """A line is typed above one assignment after another, all through the file, and deleted again."""

    def change(line: int, column: int, end_line: int, new: str) -> Change:
        start, end = {"line": line, "character": column}, {"line": end_line, "character": column}
        return {"range": {"start": start, "end": end}, "text": new}

    for line, indent in cycle(_assignments(text)):
        yield change(line, 0, line, " " * indent + "\n")
        for column, character in enumerate(TYPED, indent):
            yield change(line, column, line, character)
        yield change(line, 0, line + 1, "")
