"""Show one notification on the desktop. Its text travels as data, never inside a script."""

import html
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from subprocess import TimeoutExpired
from typing import Any

from memwatchd.base.app_dirs import find_app_dirs, is_store_app
from memwatchd.base.errors import Error, describe
from memwatchd.base.messages import _
from memwatchd.base.programs import error_output, run_program

if sys.platform == "win32":
    import winreg
elif sys.platform != "darwin":
    from jeepney import DBusAddress, DBusErrorResponse, HeaderFields, MatchRule, message_bus, new_method_call
    from jeepney.io.blocking import open_dbus_connection
    from jeepney.wrappers import unwrap_msg

Buttons = Mapping[str, Callable[[], None]]
"""The label of each button, and what pressing it does."""


NO_DESKTOP = _(
    "There is no desktop here, so no notifications. All else works, and `memwatchd status` shows what "
    "needs you."
)


class NotShown(Error):
    """The desktop did not take the notification."""


class NoAnswer(NotShown):
    """The desktop has the notification but did not answer. It may yet show it, so do not send it again."""


def show(title: str, body: str, buttons: Buttons | None = None) -> None:
    """Show a notification, or raise `NotShown`. Only Linux shows the buttons."""
    if sys.platform == "win32":
        _show_toast(title, body)
    elif sys.platform == "darwin":
        show_with_osascript(title, body)
    else:
        _show_over_dbus(title, body, buttons or {})


def has_desktop() -> bool:
    """Return False where nobody could see a notification, as in a container, over SSH or in WSL.

    DISPLAY tells nothing: WSL, `ssh -X` and development containers set it, and show no notifications.
    """
    if sys.platform == "linux":
        found = bool(os.environ.get("XDG_CURRENT_DESKTOP")) or _is_server_running()
    else:
        found = "SSH_CONNECTION" not in os.environ
    return found


# macOS

_APPLESCRIPT = ("on run argv", "display notification (item 3 of argv) with title (item 2 of argv)", "end run")


def show_with_osascript(title: str, body: str) -> None:
    command = ["osascript"]
    for line in _APPLESCRIPT:
        command += ["-e", line]
    _run_notifier([*command, "memwatchd", title, body])  # A fixed first word ends the options.


def _run_notifier(command: list[str], **variables: str) -> None:
    """Run a program that shows a notification, with these extra environment variables."""
    name = os.path.basename(command[0])
    try:
        done = run_program(command, env=os.environ | variables)
    except TimeoutExpired:
        raise NoAnswer(_("{name} is not answering", name=name)) from None
    except OSError as error:
        raise NotShown(_("{name} cannot be run ({reason})", name=name, reason=describe(error))) from None
    if done.returncode:
        raise NotShown(_("{name} failed ({reason})", name=name, reason=error_output(done)))


# Windows

WINDOWS_APP_KEY = r"Software\Classes\AppUserModelId\memwatchd"
TOAST_SCRIPT = (
    "$ErrorActionPreference = 'Stop'; "
    "$manager = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, "
    "ContentType = WindowsRuntime]; "
    "$xml = $manager::GetTemplateContent('ToastText02'); "
    "$lines = $xml.GetElementsByTagName('text'); "
    "$null = $lines.Item(0).AppendChild($xml.CreateTextNode($env:MEMWATCHD_TITLE)); "
    "$null = $lines.Item(1).AppendChild($xml.CreateTextNode($env:MEMWATCHD_BODY)); "
    "$manager::CreateToastNotifier('memwatchd').Show([Windows.UI.Notifications.ToastNotification]::new($xml))"
)

if sys.platform == "win32":

    def _show_toast(title: str, body: str) -> None:
        if is_store_app(find_app_dirs()):
            raise NotShown(_("the Microsoft Store's Python cannot register for notifications"))
        with winreg.CreateKey(winreg.HKEY_CURRENT_USER, WINDOWS_APP_KEY) as key:  # Or no toast appears.
            winreg.SetValueEx(key, "DisplayName", 0, winreg.REG_SZ, "memwatchd")
        # Windows PowerShell, because PowerShell 7 cannot load these types.
        shell = os.path.expandvars(r"%SystemRoot%\System32\WindowsPowerShell\v1.0\powershell.exe")
        command = [shell, "-NoProfile", "-NonInteractive", "-Command", TOAST_SCRIPT]
        _run_notifier(command, MEMWATCHD_TITLE=title, MEMWATCHD_BODY=body)


# Linux

_SERVER_NAME = "org.freedesktop.Notifications"
_ANSWER_SECONDS = 3
_BUTTON_SECONDS = 12 * 3600

if sys.platform != "win32" and sys.platform != "darwin":

    def _is_server_running() -> bool:
        with suppress(KeyError, OSError, RuntimeError, ValueError), open_dbus_connection() as bus:
            reply = bus.send_and_get_reply(message_bus.NameHasOwner(_SERVER_NAME), timeout=_ANSWER_SECONDS)
            return bool(reply.body == (True,))
        return False

    def _show_over_dbus(title: str, body: str, buttons: Buttons) -> None:
        try:
            _DBusNotification(buttons).show(title, body)
        except DBusErrorResponse:
            raise NotShown(_("no notification server is running")) from None
        except TimeoutError:
            raise NotShown(_("the notification server is not answering")) from None
        except (KeyError, OSError, RuntimeError, ValueError):
            raise NotShown(_("there is no desktop session (D-Bus) to notify")) from None

    class _DBusNotification:
        """One notification, with a connection of its own to the session bus."""

        def __init__(self, buttons: Buttons) -> None:
            self._buttons = buttons
            self._signals: deque[Any] = deque()
            self._bus = open_dbus_connection()

        def show(self, title: str, body: str) -> None:
            """Send the notification and, if it has buttons, wait for a press on another thread."""
            with ExitStack() as cleanup:
                cleanup.enter_context(self._bus)
                (abilities,) = self._call("GetCapabilities").body
                if "body-markup" in abilities:
                    body = html.escape(body, quote=False)
                actions = []
                if self._buttons and "actions" in abilities:
                    cleanup.enter_context(self._collect_signals())
                    for label in self._buttons:
                        actions += [label, label]  # An action's key, then its text.
                fields: tuple[object, ...] = ("memwatchd", 0, "", title, body, actions, {}, -1)
                try:
                    reply = self._call("Notify", "susssasa{sv}i", fields)
                except TimeoutError:
                    raise NoAnswer(_("the notification server is not answering")) from None
                if actions:  # Some servers answer only the connection that asked, so it stays open.
                    arguments = (reply, cleanup.pop_all())
                    threading.Thread(
                        target=self._await_press, args=arguments, name="buttons", daemon=True
                    ).start()

        def _call(self, method: str, signature: str | None = None, arguments: tuple[object, ...] = ()) -> Any:
            """Call a method of the notification server, and return the reply."""
            server = DBusAddress("/org/freedesktop/Notifications", _SERVER_NAME, _SERVER_NAME)
            call = new_method_call(server, method, signature, arguments)
            reply = self._bus.send_and_get_reply(call, timeout=_ANSWER_SECONDS)
            unwrap_msg(reply)  # Raises if the reply is an error.
            return reply

        def _collect_signals(self) -> Any:
            """Subscribe to the server's signals. They are queued until the returned context ends."""
            rule = MatchRule(type="signal", interface=_SERVER_NAME)
            self._bus.send_and_get_reply(message_bus.AddMatch(rule), timeout=_ANSWER_SECONDS)
            return self._bus.filter(rule, queue=self._signals)

        def _await_press(self, reply: Any, cleanup: ExitStack) -> None:
            """Wait until the notification is closed, and do what the pressed button says, if any."""
            deadline = time.monotonic() + _BUTTON_SECONDS
            server = reply.header.fields.get(HeaderFields.sender)
            with cleanup, suppress(OSError):
                while True:
                    signal = self._bus.recv_until_filtered(self._signals, timeout=deadline - time.monotonic())
                    if signal.header.fields.get(HeaderFields.sender) != server:
                        continue  # Only the server that showed it is believed.
                    if signal.body[:1] != reply.body[:1]:
                        continue  # It is about another notification.
                    name = signal.header.fields[HeaderFields.member]
                    if name == "ActionInvoked" and signal.body[1] in self._buttons:
                        self._buttons[signal.body[1]]()
                    if name in ("ActionInvoked", "NotificationClosed"):
                        return
