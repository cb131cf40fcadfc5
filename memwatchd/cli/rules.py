"""`rules` lists the rules that hold, tries a command against them, and suggests more."""

import sys
from pathlib import Path

import click

from memwatchd.base.app_dirs import AppDirs, find_app_dirs
from memwatchd.base.messages import _
from memwatchd.checks import describe_at_place
from memwatchd.checks.rules import find_unenforced
from memwatchd.cli.output import UsageError, json_option, say, say_findings, say_json, say_text
from memwatchd.cli.status import describe_rule
from memwatchd.cli.targets import require_project
from memwatchd.clients import Event, Tool, load_client
from memwatchd.hooks.call import Call
from memwatchd.hooks.rulebook import find_broken_rule
from memwatchd.hooks.rulebook_compiler import current_rulebook, rule_statuses
from memwatchd.notes.suggestions import find_suggestions, kind_of, sentence_of
from memwatchd.project.listing import Listing
from memwatchd.project.project import Project
from memwatchd.store.database import open_database
from memwatchd.store.files import undismissed
from memwatchd.text.display import excerpt, printable

_DENIALS = {
    "run": _("Denied: {place} says never to run `{text}`."),
    "edit": _("Denied: {place} says never to edit `{text}`."),
}
_MAX_SENTENCE = 200


@click.command()
@click.option("--test", "command", metavar="COMMAND", help="Say whether a shell command would be denied.")
@click.option("--powershell", is_flag=True, help="Read that command as PowerShell would.")
@click.option("--suggest", is_flag=True, help="Find prohibitions in prose that could be rules.")
@json_option
def rules(command: str | None, powershell: bool, suggest: bool, as_json: bool) -> None:
    """List the rules that are enforced, and what each has stopped.

    With --test, nothing is run, and the exit status is 1 if the command would be denied.
    """
    if (command is not None and suggest) or (command is None and powershell):
        raise UsageError(_("Give --test or --suggest, not both. --powershell goes with --test."))
    dirs = find_app_dirs()
    project = require_project(dirs)
    if not project.settings.rules and not as_json:
        say(_("No rule is enforced, because the settings have `rules = false`."), "yellow")
    elif command is not None:
        is_denied = _test(dirs, project, command, powershell=powershell, as_json=as_json)
        sys.exit(1 if is_denied else 0)
    elif suggest:
        _suggest(dirs, project, as_json)
    else:
        _list(dirs, project, as_json)


def _list(dirs: AppDirs, project: Project, as_json: bool) -> None:
    """Print the rules that hold, and then any that do not hold as they are written."""
    statuses = rule_statuses(dirs, project)
    if as_json:
        for status in statuses:
            say_json(status._asdict())
        return
    for status in statuses:
        place = status.place
        if status.folders:
            place = _("{place}, under {folders}", place=place, folders=printable(", ".join(status.folders)))
        say(describe_rule(status._replace(place=place)))
    if not statuses:
        say(_("No rule holds yet. `memwatchd rules --suggest` looks for some in what is already written."))
    findings = list(find_unenforced(Listing(project.memory_owner)))
    say_findings(undismissed(open_database(dirs.state), project, findings))


def _test(dirs: AppDirs, project: Project, command: str, *, powershell: bool, as_json: bool) -> bool:
    """Print what the hook would say of a command in this folder, and return whether it is denied."""
    tool: Tool = "powershell" if powershell else "shell"
    event = Event("before tool", session="", folders=(str(Path.cwd()),), tool=tool, command=command)
    call = Call(load_client("claude"), event, dirs, project.root)
    broken = find_broken_rule(call, current_rulebook(dirs, project.root))
    if broken is None:
        if as_json:
            say_json({"denied": False})
        else:
            say(_("No rule denies it."), "green")
        return False
    file, rule = broken
    if as_json:
        fields = {"kind": rule["kind"], "text": rule["text"], "place": rule["place"], "entry": rule["entry"]}
        say_json({"denied": True, **fields})
    else:
        say(_DENIALS[rule["kind"]].format(place=rule["place"], text=rule["text"]), "red")
        say()
        say_text(file["entries"][rule["entry"]])
    return True


def _suggest(dirs: AppDirs, project: Project, as_json: bool) -> None:
    suggestions = find_suggestions(open_database(dirs.state), Listing(project.memory_owner))
    for suggestion in suggestions:
        sentence = sentence_of(suggestion)
        if as_json:
            rule = {"kind": kind_of(suggestion), "text": suggestion.remedy, "id": suggestion.key}
            say_json({"path": suggestion.path, "line": suggestion.line, **rule, "sentence": sentence})
        else:
            say(_("{finding} (id {id})", finding=describe_at_place(suggestion), id=suggestion.key), "yellow")
            say("    " + excerpt(sentence, _MAX_SENTENCE))
    if as_json:
        return
    if suggestions:
        say(_("None holds until you accept it: `memwatchd review`, or `memwatchd fix --accept ID...`."))
    else:
        say(_("Found no further prohibition that names a command or a path, and has no condition."))
