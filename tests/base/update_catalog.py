"""Bring zh.po up to date with the source, compile it, and list what is left to translate.

Fill in what it lists, run it again, and commit zh.po with zh.mo. A command's docstring and an option's `help`
are translated without `_`. The translations use these terms:

    memory 记忆     entry 条目      note 笔记       handoff 交接      briefing 简报    agent 智能体
    finding 问题    repair 修复     remedy 修复方案  dismiss 忽略      marker 标记      guard 守护
    change 更改     undo 撤销       restore 恢复    secret 敏感信息   mask 遮盖        daemon 守护进程
"""

import ast
from pathlib import Path

import click
from babel.messages import Catalog
from babel.messages.extract import extract
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po
from jinja2.ext import babel_extract

import memwatchd

PACKAGE = Path(memwatchd.__file__).parent
PO = PACKAGE / "base/zh.po"
MO = PO.with_suffix(".mo")
_JINJA = {"trimmed": "true", "newstyle_gettext": "true", "silent": "false"}


def nodes_under(folder):
    """Each node of each module, after the module's name."""
    for path in sorted(folder.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            yield path.relative_to(folder).as_posix(), node


def called(node):
    return ast.unparse(node.func) if isinstance(node, ast.Call) else ""


def _ids_in(node):
    """A message's id is its template, or its singular and plural templates."""
    name = called(node)
    if name == "_":
        yield ast.literal_eval(node.args[0])
    elif name == "plural":
        noun = ast.literal_eval(node.args[1])
        yield f"{{count:,}} {noun}", f"{{count:,}} {noun}s"
    elif name == "click.option":
        yield from (ast.literal_eval(keyword.value) for keyword in node.keywords if keyword.arg == "help")
    elif isinstance(node, ast.FunctionDef) and {"click.command", "click.group"} & {
        called(decorator) for decorator in node.decorator_list
    }:
        yield ast.get_docstring(node)


def our_messages():
    """The files that use each id. It fails on a template that is not a literal."""
    places = {}
    for name, node in nodes_under(PACKAGE):
        for message_id in _ids_in(node):
            places.setdefault(message_id, {})[name] = None
    for path in sorted(PACKAGE.rglob("*.html")):
        with open(path, "rb") as file:
            for _, message_id, *_ in extract(babel_extract, file, options=_JINJA):
                places.setdefault(message_id, {})[path.relative_to(PACKAGE).as_posix()] = None
    return places


def clicks_messages():
    """The catalog translates those of them that our commands can show."""
    found = set()
    for _, node in nodes_under(Path(click.__file__).parent):
        forms = {"_": 1, "ngettext": 2}.get(called(node))
        if forms and isinstance(node.args[0], ast.Constant):
            texts = tuple(argument.value for argument in node.args[:forms])
            found.add(texts if forms == 2 else texts[0])
    return found


def read_catalog():
    with open(PO, "rb") as file:
        return read_po(file, abort_invalid=True)


def translation_of(message):
    """Chinese has one form for every number."""
    return message.string[0] if message.pluralizable else message.string


def main():
    catalog, template = read_catalog(), Catalog()
    for message_id, names in our_messages().items():
        template.add(message_id, locations=[(name, None) for name in names])
    for message_id in clicks_messages() & {message.id for message in catalog}:
        template.add(message_id, locations=[("click", None)])
    catalog.update(template, no_fuzzy_matching=True, update_creation_date=False)
    with open(PO, "wb") as file:
        write_po(file, catalog, width=110, sort_by_file=True, ignore_obsolete=True)
    with open(MO, "wb") as file:
        write_mo(file, catalog)
    for message in catalog:
        if not translation_of(message):
            print(f"To translate: {message.id!r}")


if __name__ == "__main__":
    main()
