"""The architecture page's three examples, each added as the one file that the page says it is."""

import json
import os
import re
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from tests.site.test_door import PACKAGES
from tests.support.factories import ROOT, employee_file, write_files
from tests.support.provider import Reply


class Plain(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"text": "It lost jobs.", "tokens_in": 1000, "tokens_out": 10}')


def test_a_reader_a_tool_and_a_provider_are_one_file_each(installation, provider, tmp_path):
    examples = dict(
        re.findall(r"```python\n# (\S+)\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.S)
    )
    for package in PACKAGES:
        folder = f"client/{package}" if package == "alembic_client" else package
        shutil.copytree(ROOT / folder, tmp_path / "copy" / folder)
    write_files(tmp_path / "copy", examples)
    installation.command = [sys.executable, "-m", "alembic_site"]
    bound = {"stores": ["transcript"], "agents": ["team"]}
    files = {
        "a.jsonl": [{"scribe": "s", "n": 0, "role": "user", "text": "We left Redis."}],
        "e/ana.json": employee_file(**bound),
        "e/bob.json": employee_file("bob", model="plain:small", **bound),
    }
    write_files(tmp_path, files)
    provider.will(Reply("", tools=[("memory_quote", {"id": "import-s-0"})]))

    with HTTPServer(("127.0.0.1", 0), Plain) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        installation.env |= {
            "PYTHONPATH": os.pathsep.join([str(tmp_path / "copy"), str(tmp_path / "copy" / "client")]),
            "PLAIN_URL": f"http://127.0.0.1:{server.server_port}",
        }
        installation("import", tmp_path / "a.jsonl", "--write")
        installation("employee", "import", tmp_path / "e", "--write")
        installation("price", "set", "plain:small", "--input", 1, "--output", 0)
        run = installation("employee", "run", "bob", "--goal", "Why not Redis?", "--online")
    [receipt] = installation("chat", "ana", "--message", "Quote it", "--online")["tools"]

    assert run["request"] == server.asked
    assert run["memory"] == ["import-s-0"]
    assert run["response"] == "It lost jobs."
    assert run["cost_usd"] == "0.001"
    assert receipt["result"] == "It has no quote."
