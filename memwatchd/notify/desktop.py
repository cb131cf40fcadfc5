"""Show one notification. The text travels as data, and is shown as it is."""

import html

from memwatchd.errors import Error

_TIMEOUT_SECONDS = 3


class NotShown(Error):
    """The desktop did not take the notification."""


class NoAnswer(NotShown):
    """The desktop has the notification but did not answer. It may yet show it, so do not send it again."""


def show(title: str, body: str) -> None:
    from jeepney import DBusAddress, DBusErrorResponse, new_method_call
    from jeepney.io.blocking import open_dbus_connection
    from jeepney.wrappers import unwrap_msg

    name = "org.freedesktop.Notifications"
    server = DBusAddress("/org/freedesktop/Notifications", name, name)
    try:
        with open_dbus_connection() as bus:
            ask = new_method_call(server, "GetCapabilities")
            (abilities,) = unwrap_msg(bus.send_and_get_reply(ask, timeout=_TIMEOUT_SECONDS))
            body = html.escape(body, quote=False) if "body-markup" in abilities else body
            notify = new_method_call(
                server, "Notify", "susssasa{sv}i", ("memwatchd", 0, "", title, body, [], {}, -1)
            )
            try:
                unwrap_msg(bus.send_and_get_reply(notify, timeout=_TIMEOUT_SECONDS))
            except TimeoutError:
                raise NoAnswer("the notification server is not answering") from None
    except DBusErrorResponse:
        raise NotShown("no notification server is running") from None
    except TimeoutError:
        raise NotShown("the notification server is not answering") from None
    except (KeyError, OSError, RuntimeError, ValueError):
        raise NotShown("there is no desktop session (D-Bus) to notify") from None
