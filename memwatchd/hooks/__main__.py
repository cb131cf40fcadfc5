"""Run one hook. Whatever happens, exit 0 and print one JSON object or nothing: exit 2 blocks the agent."""

import gc
import json
import os
import sys
import threading

_DEADLINE_SECONDS = 8


def main() -> None:
    gc.disable()  # The process is too short for a collection to free anything worth its time.
    # Give up before the client does. The journal covers a repair that is cut off.
    deadline = threading.Timer(_DEADLINE_SECONDS, os._exit, args=[0])
    deadline.daemon = True
    deadline.start()
    try:
        from memwatchd.hooks.dispatch import answer

        config, state, client_name = sys.argv[1:4]
        payload = json.loads(sys.stdin.buffer.read())
        if output := answer(payload, config, state, client_name):
            print(json.dumps(output), end="", flush=True)
    except Exception as error:  # noqa: BLE001 - A hook fails open.
        print(f"memwatchd: the hook was skipped ({type(error).__name__})", file=sys.stderr, flush=True)
    os._exit(0)  # The agent is waiting, and tearing the interpreter down would add several milliseconds.


main()
