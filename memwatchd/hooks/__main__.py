"""Run one hook. Whatever happens, exit 0 and print one JSON object or nothing: exit 2 blocks the agent."""

import gc
import json
import os
import sys
import time
from _thread import start_new_thread  # `threading` would add half a millisecond to every tool call.

_DEADLINE_SECONDS = 8


def run_hook(*, is_users_own: bool) -> None:
    """Answer the event on stdin, and end the process.

    The person's own hooks are given `CONFIG STATE CLIENT`, and the others `hook CLIENT [--plugin]`.
    """
    gc.disable()  # The process is too short for a collection to free anything worth its time.
    start_new_thread(_give_up_in_time, ())
    try:
        from memwatchd.hooks.dispatch import answer, answer_for_others

        payload = json.loads(sys.stdin.buffer.read())
        if is_users_own:
            config, state, client_name = sys.argv[1:4]
            output = answer(payload, config, state, client_name)
        else:
            output = answer_for_others(payload, sys.argv[2], "plugin" if "--plugin" in sys.argv else "team")
        if output:
            print(json.dumps(output), end="", flush=True)
    except Exception as error:  # noqa: BLE001 - A hook fails open.
        print(f"memwatchd: the hook was skipped ({type(error).__name__})", file=sys.stderr, flush=True)
    os._exit(0)  # The agent is waiting, and tearing the interpreter down would add several milliseconds.


def _give_up_in_time() -> None:
    """End the process before the client does. The journal covers a repair that is cut off."""
    time.sleep(_DEADLINE_SECONDS)
    os._exit(0)


if __name__ == "__main__":
    run_hook(is_users_own=True)
