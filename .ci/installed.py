"""Builds the wheel, installs it into an empty environment, and runs the main job, the page and MCP from there.

With --from-git, it installs this checkout's last commit by its git address instead.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MCP_CLIENT = """
import asyncio, os, sys, mcp
async def main():
    async with mcp.Client(mcp.StdioServerParameters(command=sys.argv[1], args=["mcp"], env=dict(os.environ))) as client:
        print((await client.call_tool("search", {"query": "refund window"})).structured_content)
asyncio.run(main())
"""


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    run(sys.executable, "-m", "venv", "environment")
    python, openbook = (
        Path("environment", "Scripts" if os.name == "nt" else "bin", name).absolute() for name in ("python", "openbook")
    )
    if "--from-git" not in sys.argv:
        run(python, "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT)
    run(python, "-m", "pip", "install", "--quiet", next(Path().glob("*.whl"), f"git+{ROOT.as_uri()}"))
    size = sum(file.lstat().st_size for file in Path("environment").rglob("*"))
    run(openbook, "add", shutil.copytree(ROOT / "examples" / "handbook", "handbook"))
    assert json.loads(run(openbook, "ask", "How long is the refund window?", "--json"))["short"] == "30 days"
    assert "30 days" in run(python, "-c", MCP_CLIENT, openbook)
    with subprocess.Popen([openbook, "serve", "--port", "0", "--json"], stdout=subprocess.PIPE) as server:
        try:
            address = json.loads(server.stdout.readline())["address"]
            for path, text in (("", b"Ask your documents"), ("static/main.js", b"import")):
                assert text in urllib.request.urlopen(address + path, timeout=60).read()
        finally:
            server.terminate()
    os.chdir(ROOT)
print(f"The installed openbook works, and takes {size / 1e6:.0f} MB.")
