"""Messages that are malformed, or come before `initialize` or after `shutdown`."""

import json
import re
import subprocess

from tests.samples import TRAINLINT


def test_a_request_that_is_malformed_or_out_of_turn_gets_the_error_that_lsp_names():
    lens = "textDocument/codeLens", {"textDocument": {"uri": "file:///a.log"}}
    requests = [lens, ("initialize", {"capabilities": {}}), ("textDocument/hover", {}), ("shutdown", None), lens]
    messages = [{"id": number, "method": method, "params": params} for number, (method, params) in enumerate(requests)]
    bodies = [json.dumps({"jsonrpc": "2.0", **message}) for message in (*messages, {"method": "exit"})]
    sent = "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies)
    done = subprocess.run([TRAINLINT, "server"], input=sent.encode(), capture_output=True, timeout=60, check=True)
    answers = map(json.loads, re.split(rb"Content-Length:.*?\r\n\r\n", done.stdout, flags=re.DOTALL)[1:])
    codes = {one["id"]: one.get("error", {}).get("code") for one in answers if "id" in one}
    assert codes == {0: -32002, 1: None, 2: -32602, 3: None, 4: -32600}
