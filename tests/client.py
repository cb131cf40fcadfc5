"""Two ways to play an agent: by calling the hook, and by running the real client."""

import json
import os
import subprocess
import sys
from pathlib import Path

from payloads import PLAYERS
from support import SCRIPTS, missing, need

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.clients import NAMES, load_client
from memwatchd.clients.connect import load_setup
from memwatchd.clients.settings_entries import installed_hooks
from memwatchd.hooks.dispatch import answer
from memwatchd.project.registry import register

FOUR = ["HANDOFF.md", "mistakes.md", "MEMORY.md", "diary.md"]
HANDOFF = "# Handoff\n\n- Never revert the scoring change.\n- 下一步：\t结账页面\n"
GATED = tuple(name for name in NAMES if load_client(name).gates_by_default)
OTHERS = ("codex", "gemini", "opencode", "copilot", "qwen")
"""The coding agents that can be run here, besides Claude Code."""


class Agent:
    def __init__(self, box):
        self.box = box
        hook = installed_hooks(load_setup(find_app_dirs(), "claude").hooks)["PreToolUse"]
        self.command = [hook["command"], *hook["args"]]

    def send(self, event, env=None, **fields):
        """The hook's reply, flattened."""
        payload = {"hook_event_name": event, "session_id": "one", "cwd": str(self.box.root), **fields}
        reply = self._answer(json.dumps(payload, ensure_ascii=False, default=str).encode(), env)
        return reply | reply.get("hookSpecificOutput", {})

    def _answer(self, stdin, env):
        done = subprocess.run(self.command, input=stdin, capture_output=True, env=env, timeout=30)
        assert done.returncode == 0
        self.stderr = done.stderr
        return json.loads(done.stdout or "{}")

    def before(self, name, fields=None, **arguments):
        return self.send("PreToolUse", tool_name=name, tool_input=arguments, **fields or {})

    def denial(self, name, **arguments):
        return self.before(name, **arguments).get("permissionDecisionReason", "")

    def briefing(self, **fields):
        return self.send("SessionStart", **fields)["additionalContext"]

    def unread(self, target="app.py", **fields):
        """The names that an edit's denial lists. Empty if it passes."""
        reply = self.send(
            "PreToolUse", tool_name="Edit", tool_input={"file_path": self.box.root / target}, **fields
        )
        assert not self.stderr
        lines = reply.get("permissionDecisionReason", "").splitlines()[1:]
        return [Path(line[2:].removesuffix(" (its newest part is enough)")).name for line in lines]

    def read(self, *names, lines=None, **fields):
        asked = {"offset": lines[0], "limit": len(lines)} if lines else {}
        got = {"startLine": lines[0], "numLines": len(lines)} if lines else {}
        for name in names:
            tool = {"tool_name": "Read", "tool_input": {"file_path": self.box.memory / name, **asked}}
            self.send("PostToolUse", **tool, tool_response={"type": "text", "file": got}, **fields)

    def shell(self, action, **fields):
        """What the agent is told after a shell command that does `action`."""
        tool = {"tool_name": "Bash", "tool_input": {"command": "./script"}, "tool_use_id": "t1", **fields}
        self.send("PreToolUse", **tool)
        action()
        return self.send("PostToolUse", **tool).get("additionalContext")


class InProcessAgent(Agent):
    """Registers the project, and calls the hook as a function, so that its errors are raised."""

    stderr = b""

    def __init__(self, box):
        self.box = box
        register(find_app_dirs(), box.root)

    def _answer(self, stdin, env):
        dirs = find_app_dirs()
        return answer(json.loads(stdin), str(dirs.config), str(dirs.state), "claude") or {}


class Conversation:
    """Plays any client, in this process."""

    def __init__(self, box, name):
        self.name, self.says = name, PLAYERS[name](box.root)
        box.write("HANDOFF.md", HANDOFF)
        register(find_app_dirs(), box.root)

    def send(self, payload):
        """The reply, flattened."""
        dirs = find_app_dirs()
        reply = answer(payload, str(dirs.config), str(dirs.state), self.name) or {}
        return reply | reply.get("hookSpecificOutput", {})

    def context(self, payload):
        reply = self.send(payload)
        return reply.get("additionalContext") or reply.get("additional_context") or reply.get("context", "")

    def denial(self, payload=None):
        reply = self.send(payload or self.says.before("edit", "app.py"))
        keys = ("permissionDecisionReason", "reason", "denial", "agent_message")
        return next((reply[key] for key in keys if key in reply), "")

    def ran(self, command, output):
        self.send(self.says.after("shell", command, output))


def real_client():
    need("unshare", "ip")
    if not os.environ.get("MEMWATCHD_TEST_CLAUDE"):
        missing("needs MEMWATCHD_TEST_CLAUDE, naming the claude binary from npm")
    return os.environ["MEMWATCHD_TEST_CLAUDE"]


def converse(folder, prompt, steps=(), *options):
    """Run the real client against a scripted model. Returns, for each request, the text newly sent."""
    driver = [sys.executable, SCRIPTS / "drive_client.py", real_client(), folder, prompt, json.dumps(steps)]
    done = subprocess.run([*driver, "--home", Path.home(), *options], capture_output=True, timeout=200)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    requests = [request for request in json.loads(done.stdout)["requests"] if request["agent"] != "side"]
    return [json.dumps(request["sent"], ensure_ascii=False) for request in requests]


def real_agent(name):
    need("unshare", "ip")
    if name == "openclaw":
        if not (os.environ.get("MEMWATCHD_TEST_OPENCLAW") and os.environ.get("MEMWATCHD_TEST_OPENCLAW_NODE")):
            missing("needs MEMWATCHD_TEST_OPENCLAW, naming npm's prefix, and MEMWATCHD_TEST_OPENCLAW_NODE")
        return Path(os.environ["MEMWATCHD_TEST_OPENCLAW"], "node_modules/.bin/openclaw")
    if not (os.environ.get("MEMWATCHD_TEST_AGENTS") and os.environ.get("MEMWATCHD_TEST_NODE")):
        missing("needs MEMWATCHD_TEST_AGENTS, naming npm's prefix for the clients, and MEMWATCHD_TEST_NODE")
    packages = Path(os.environ["MEMWATCHD_TEST_AGENTS"], "node_modules")
    # OpenCode's install script, which is not run, would link its binary.
    return (
        min(packages.glob("opencode-linux-*/bin/opencode"))
        if name == "opencode"
        else packages / ".bin" / name
    )


def drive(name, folder, prompt, steps=(), *options):
    """Run one of the other real clients against a scripted model. Returns the requests that it made."""
    driver = [sys.executable, SCRIPTS / "drive_agent.py", name, real_agent(name), folder, prompt]
    node = os.environ["MEMWATCHD_TEST_OPENCLAW_NODE" if name == "openclaw" else "MEMWATCHD_TEST_NODE"]
    options = ["--home", Path.home(), "--node", node, *options]
    done = subprocess.run(
        [*driver, json.dumps(steps, default=str), *options], capture_output=True, timeout=300
    )
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    assert (report["exit_code"], report["unused"]) == (0, []), report["stderr"]
    requests = [request for request in report["requests"] if request["agent"] != "side"]
    return [
        request | {"sent": "\n".join(message["text"] for message in request["sent"])} for request in requests
    ]


def tool(name, **arguments):
    return {
        "name": name,
        "input": {key: str(v) if isinstance(v, Path) else v for key, v in arguments.items()},
    }
