"""Fill the page's templates. Other people's text is shown as text, and can do nothing else."""

import re
import time
import unicodedata
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from html import escape, unescape
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from memwatchd import __version__
from memwatchd.base.language import load_catalog, translate
from memwatchd.text.dates import day_of
from memwatchd.text.display import excerpt, printable
from memwatchd.text.formatting import quoted
from memwatchd.text.secrets import mask

_PACKAGE = "memwatchd.cli.page"

# These are harmless in a terminal, but a reader of the page would miss them. Emoji, Persian and rare Han
# characters need a joiner or a selector or two, so those are escaped only in runs or after ASCII.
_JOINERS = "\u200c\u200d\ufe00-\ufe0f\U000e0100-\U000e01ef"
_INVISIBLE = re.compile(
    "[\xad\u034f\u061c\u115f\u1160\u180e\u200b\u200e\u200f\u2060-\u2065\u3164\ufeff\uffa0]"
    f"|[{_JOINERS}](?:[{_JOINERS}]{{2,}}|(?<![^ -~].)[{_JOINERS}]?(?!\u20e3))"
)
_CODE_SPAN = re.compile(r"(?<![`\\])`([^\s`][^`\n]*+)`(?!`)")

# Links, images, HTML, entities and backslash escapes are not enabled, so they are shown as written.
_BLOCK_SYNTAX = ["blockquote", "code", "fence", "heading", "hr", "list", "table"]
_INLINE_SYNTAX = ["backticks", "emphasis", "newline", "strikethrough"]
_CODE_OR_WORD = re.compile(r"`[^`\n]++`|\\\||\w++")


def render(template: str, language: str, **values: object) -> str:
    """Return a whole page, with its style, its script, and a security policy that admits only those."""
    style = _read_asset("page.css")
    script = _read_asset("page.js")
    policy = (
        f"default-src 'none'; style-src {_policy_hash(style)}; script-src {_policy_hash(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    page = _make_environment(language).get_template(template)
    return page.render(values, style=style, script=script, policy=Markup(policy), now=time.time())


def visible(text: str) -> str:
    """Return `text` with its secrets masked and its hidden characters escaped."""
    return escape_hidden(mask(text))


def escape_hidden(masked: str) -> str:
    """Return text with the characters that would hide or reorder it written as escapes."""
    lines = [line if line.isprintable() else printable(line) for line in masked.split("\n")]
    return _INVISIBLE.sub(lambda match: ascii(match[0]).strip("'"), "\n".join(lines))


def note_html(masked: str) -> str:
    """Return a note's Markdown as HTML, with every word as it was written. It must be masked already."""
    text = escape_hidden(masked).rstrip()
    html: str = _markdown().render(text)
    if "<table>" in html and _loses_text(text, html):
        return f"<pre>{escape(text, quote=False)}</pre>"
    # A note's headings stay out of the page's outline.
    html = re.sub(r"<h\d>", '<p class="heading">', html)
    html = re.sub(r"</h\d>", "</p>", html)
    # The security policy forbids a style attribute.
    return html.replace(' style="text-align:', ' class="align-').rstrip()


def command_line(words: str, *arguments: object) -> str | None:
    """Return a memwatchd command for the person to copy.

    Return None if an argument cannot be shown as it is, because what is copied must be what was seen.
    """
    quoted_arguments = [quoted(str(argument)) for argument in arguments]
    line = " ".join(["memwatchd", words, *quoted_arguments])
    # `isprintable` refuses every space but ASCII's, though a full-width one is seen and copied well enough.
    if all(c.isprintable() or unicodedata.category(c) == "Zs" for c in line) and visible(line) == line:
        return line
    return None


def _make_environment(language: str) -> Environment:
    environment = Environment(
        loader=PackageLoader(_PACKAGE),
        extensions=["jinja2.ext.i18n"],
        autoescape=True,
        finalize=_make_visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    catalog = load_catalog(language)
    environment.install_gettext_translations(catalog, newstyle=True)  # type: ignore[attr-defined]
    environment.policies["ext.i18n.trimmed"] = True
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.globals.update(version=__version__, command=command_line)
    environment.filters.update(
        message=lambda text: _message_html(translate(text, language)),
        excerpt=lambda text, length: excerpt(translate(text, language), length),
        number="{:,}".format,
        day=day_of,
        clock=lambda when: time.strftime("%H:%M", time.localtime(when)),
    )
    return environment


def _make_visible(value: object) -> object:
    """Apply `visible` to all that a template prints. The variables of a translated sentence bypass this."""
    if isinstance(value, Markup | int | float):
        return value
    return visible(str(value))


def _message_html(text: str) -> Markup:
    """Return one of our own messages as HTML. Only `code` in backticks is markup."""
    escaped = escape(visible(text), quote=False)
    return Markup(_CODE_SPAN.sub(r"<code>\1</code>", escaped))


@cache
def _markdown() -> MarkdownIt:
    """Return a parser whose output keeps the marks within a line, since `*.log` may not be emphasis."""
    parser = MarkdownIt("zero", {"breaks": True}).enable(_BLOCK_SYNTAX + _INLINE_SYNTAX)
    for tag in ("em", "strong", "s"):
        parser.add_render_rule(f"{tag}_open", _render_mark)
        parser.add_render_rule(f"{tag}_close", _render_mark)
    parser.add_render_rule("code_inline", _render_code)
    parser.add_render_rule("fence", _render_fence)
    parser.add_render_rule("list_item_open", _render_item)
    return parser


def _render_mark(_renderer: object, tokens: Sequence[Token], index: int, *_rest: object) -> str:
    token = tokens[index]
    if token.markup not in ("**", "~~"):  # The others are as often part of a name, as in `__init__.py`.
        return token.markup
    mark = f'<span class="mark">{token.markup}</span>'
    return f"{mark}<{token.tag}>" if token.nesting > 0 else f"</{token.tag}>{mark}"


def _render_code(_renderer: object, tokens: Sequence[Token], index: int, *_rest: object) -> str:
    token = tokens[index]
    mark = f'<span class="mark">{token.markup}</span>'
    return f"<code>{mark}{escape(token.content, quote=False)}{mark}</code>"


def _render_fence(_renderer: object, tokens: Sequence[Token], index: int, *_rest: object) -> str:
    token = tokens[index]
    info = f'<span class="mark">{escape(token.info, quote=False)}</span>\n' if token.info else ""
    return f"<pre>{info}{escape(token.content, quote=False)}</pre>\n"


def _render_item(_renderer: object, tokens: Sequence[Token], index: int, *_rest: object) -> str:
    """Open a list item with the number that it was given, which a browser would otherwise count itself."""
    number = tokens[index].info
    return f'<li value="{int(number)}">' if number else "<li>"


def _loses_text(text: str, html: str) -> bool:
    """Return whether a table has dropped a cell that has no column, or a `|` that was part of a cell."""
    shown = unescape(re.sub("<[^>]*>", "", html))
    return bool(Counter(_CODE_OR_WORD.findall(text)) - Counter(_CODE_OR_WORD.findall(shown)))


def _read_asset(name: str) -> Markup:
    # It is read as text, because a browser hashes it with plain line ends, whatever the checkout has.
    return Markup((files(_PACKAGE) / "templates" / name).read_text(encoding="utf-8"))


def _policy_hash(text: str) -> str:
    digest = b64encode(sha256(text.encode()).digest()).decode()
    return f"'sha256-{digest}'"
