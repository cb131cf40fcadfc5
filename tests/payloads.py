"""Payloads in the shapes that each real client has been seen to send. Cursor's follow its SDK."""

import json


def patch(*names):
    files = "".join(f"*** Update File: {name}\n@@\n-a\n+b\n" for name in names)
    return f"*** Begin Patch\n{files}*** End Patch\n"


class Claude:
    """`tools` gives, for each kind of call, the tool's name and that of its argument."""

    tools = (("read", "Read", "file_path"), ("edit", "Edit", "file_path"), ("shell", "Bash", "command"))
    events = ("UserPromptSubmit", "PreToolUse", "PostToolUse")

    def __init__(self, folder, session="one"):
        self.folder, self.session = str(folder), session

    def event(self, name, **fields):
        return {"hook_event_name": name, "session_id": self.session, "cwd": self.folder, **fields}

    def start(self):
        return self.event("SessionStart", source="startup")

    def prompt(self, text):
        return self.event(self.events[0], prompt=text)

    def call(self, kind, value):
        return next((name, {key: value}) for own, name, key in self.tools if own == kind)

    def before(self, kind, value):
        name, arguments = self.call(kind, value)
        return self.event(self.events[1], tool_name=name, tool_input=arguments)

    def after(self, kind, value, output):
        return self.before(kind, value) | {"hook_event_name": self.events[2]} | self.result(output)

    def result(self, output):
        return {"tool_response": {"stdout": output}}


class Codex(Claude):
    def call(self, kind, value):
        if kind == "edit":
            return "apply_patch", {"command": patch(value)}
        return "Bash", {"command": f"cat {value}" if kind == "read" else value}

    def result(self, output):
        return {"tool_response": output}


class Gemini(Claude):
    tools = (
        ("read", "read_file", "file_path"),
        ("edit", "write_file", "file_path"),
        ("shell", "run_shell_command", "command"),
    )
    events = ("BeforeAgent", "BeforeTool", "AfterTool")

    def result(self, output):
        return {"tool_response": {"llmContent": output, "returnDisplay": ""}}


class Qwen(Gemini):
    events = Claude.events

    def start(self):
        return self.prompt("")


class Copilot(Claude):
    tools = (("read", "Read", "path"), ("edit", "Edit", "path"), ("shell", "Bash", "command"))

    def event(self, name, **fields):
        return super().event(name, timestamp="2026-01-01T00:00:00.000Z", **fields)

    def result(self, output):
        return {"tool_result": {"result_type": "success", "text_result_for_llm": output}}


class OpenCode(Claude):
    tools = (("read", "read", "filePath"), ("edit", "edit", "filePath"), ("shell", "bash", "command"))

    def event(self, name, output=None, **fields):
        given = {"sessionID": self.session, **fields}
        return {
            "hook": name,
            "directory": self.folder,
            "main": self.session,
            "input": given,
            "output": output,
        }

    def start(self):
        return self.event("experimental.chat.system.transform")

    def prompt(self, text):
        return self.event("chat.message", {"parts": [{"type": "text", "text": text}]})

    def before(self, kind, value):
        name, arguments = self.call(kind, value)
        return self.event("tool.execute.before", {"args": arguments}, tool=name, callID="c1")

    def after(self, kind, value, output):
        name, arguments = self.call(kind, value)
        return self.event("tool.execute.after", {"output": output}, tool=name, callID="c1", args=arguments)


class OpenClaw(Claude):
    """Its owner writes at its command line, unless `turn` is changed."""

    tools = (("read", "read", "path"), ("edit", "edit", "path"), ("shell", "exec", "command"))

    def __init__(self, folder, session="one"):
        super().__init__(folder, session)
        self.turn = {
            "sessionId": session,
            "sessionKey": "agent:main:main",
            "runId": "r1",
            "workspaceDir": self.folder,
            "trigger": "user",
            "sender": {"senderIsOwner": True},
            "files": [f"{self.folder}/MEMORY.md"],
        }

    def event(self, name, prompt="", **fields):
        return {"hook": name, "turn": {"prompt": prompt} | self.turn, **fields}

    def start(self):
        return self.event("start")

    def prompt(self, text):
        return self.event("prompt", text)

    def before(self, kind, value):
        name, arguments = self.call(kind, value)
        return self.event("before tool", toolName=name, params=arguments, toolCallId="c1", runId="r1")

    def after(self, kind, value, output):
        result = {"content": [{"type": "text", "text": output}]}
        return self.before(kind, value) | {"hook": "after tool", "result": result}


class Cursor(Claude):
    tools = (("read", "Read", "file_path"), ("edit", "Write", "file_path"), ("shell", "Shell", "command"))
    events = ("beforeSubmitPrompt", "preToolUse", "postToolUse")

    def event(self, name, **fields):
        common = {"conversation_id": self.session, "session_id": self.session, "transcript_path": None}
        common |= {"cursor_version": "2.4.0", "workspace_roots": [self.folder]}
        return {"hook_event_name": name, **common, **fields}

    def start(self):
        return self.event("sessionStart", composer_mode="agent")

    def result(self, output):
        return {"tool_output": json.dumps({"output": output, "exitCode": 0})}


PLAYERS = {
    player.__name__.lower(): player
    for player in (Claude, Codex, Gemini, OpenCode, Copilot, Qwen, OpenClaw, Cursor)
}
