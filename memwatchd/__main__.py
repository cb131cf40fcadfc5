"""Start memwatchd. `memwatchd hook` runs before every tool call, so it does not load the command line."""

import gc
import sys


def main() -> None:
    """Answer a committed hook or the plugin's, or else run the command line."""
    if sys.argv[1:2] == ["hook"]:
        from memwatchd.hooks.__main__ import run_hook

        run_hook(is_users_own=False)
    else:
        if sys.argv[1:2] != ["run"]:  # The daemon would keep more garbage while it is idle.
            gc.set_threshold(50_000)  # Imports and parsing make many objects, and little garbage.
        from memwatchd import cli

        cli.main()


if __name__ == "__main__":
    main()
