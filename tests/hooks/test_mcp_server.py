"""The MCP server, through the SDK's real client."""

import asyncio
import json
import subprocess
import sys

from mcp_client import connect, need_sdk
from support import MEMWATCHD

NOTES = """\
- [2026-03-01 decision high #aa] We use pnpm as the package manager.
- [2026-03-02 convention #bb] 金额一律用整数分保存，不要用浮点数。
- [2026-03-03 preference low #cc] Call parse_http_header() before retryCount reaches 3.
- [2026-03-04 decision #dd] The staging database is wiped every Sunday, NOT on Monday.
"""


def talk(box, *calls):
    """The tools' schemas, and each call's result, through the SDK's real client."""

    async def session():
        async with connect(box) as client:
            tools = (await client.list_tools()).tools
            return tools, [await client.call_tool(name, arguments) for name, arguments in calls]

    return asyncio.run(session())


def test_the_tools(box):
    box.write("notes.md", NOTES)
    tools, results = talk(
        box,
        ("remember", {"text": "We use yarn.", "replaces": "aa", "importance": "high"}),
        ("recall", {"query": "pnpm yarn", "limit": 3}),
        ("forget", {"id": "bb"}),
        ("briefing", {}),
        ("remember", {"text": "x", "kind": "mistake"}),
    )
    stored, recalled, forgot, briefed, refused = (result.content[0].text for result in results)
    assert "It replaces #aa" in stored
    assert recalled.startswith("memory/notes.md:5 ")
    assert "pnpm" not in recalled + briefed
    assert ("We use yarn." in briefed, "金额" in forgot, "金额" in box.read("notes.md")) == (
        True,
        True,
        False,
    )
    assert (results[-1].is_error, "what to do instead" in refused) == (True, True)
    assert sum(len(tool.model_dump_json(exclude_none=True, by_alias=True)) for tool in tools) <= 4096


def test_it_exits_when_its_input_closes_and_needs_no_project_to_start(tmp_path):
    need_sdk()
    assert subprocess.run([*MEMWATCHD, "mcp"], input=b"", cwd=tmp_path, timeout=60).returncode == 0


def test_without_the_client_connect_prints_the_entry(box, monkeypatch):
    monkeypatch.setenv("PATH", "")
    entry = json.loads(
        next(line for line in box.cli("connect", "claude").splitlines() if line.startswith("{"))
    )
    assert entry["mcpServers"]["memwatchd"]["command"] == sys.executable


def test_tidy_is_a_tool_and_a_prompt_and_its_verdict_on_a_rule_waits(box):
    box.write("HANDOFF.md", "## Next\n- Ship the export\n- TODO: release. Never run: `git tag`\n")
    task, rule = (claim["id"] for claim in box.json("tidy"))

    async def session():
        async with connect(box) as client:
            prompt = await client.get_prompt("tidy")
            listed = await client.call_tool("tidy", {})
            judged = await client.call_tool("tidy", {"retire": {task: "shipped", rule: "done"}})
            return prompt.messages[0].content.text, listed.content[0].text, judged.content[0].text

    prompt, listed, judged = asyncio.run(session())
    assert all("a true line is worse than leaving an old one" in text for text in (prompt, listed))
    assert (f"Retired #{task}" in judged, "waits for a person" in judged) == (True, True)
    assert box.read("HANDOFF.md").count("[retired") == 1
