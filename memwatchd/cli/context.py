"""`context` prints what the agent is given, or what it is not given and why."""

from collections import defaultdict
from pathlib import Path

import click

from memwatchd.base.app_dirs import AppDirs, find_app_dirs
from memwatchd.base.messages import _
from memwatchd.cli.output import say, translated
from memwatchd.cli.targets import directory_argument, require_project
from memwatchd.clients import NAMES, load_client
from memwatchd.clients.instructions import how_to_use_memory, loaded_text
from memwatchd.notes.briefing import BRIEFING_UNITS, GAP, Briefing, LeftOut, Part, brief
from memwatchd.project.listing import Listing
from memwatchd.project.locate import real_path
from memwatchd.project.project import Project
from memwatchd.text.formatting import units


@click.command()
@directory_argument
@click.option("--explain", is_flag=True, help="List what is left out, and why.")
@click.option(
    "--client",
    type=click.Choice(NAMES, case_sensitive=False),
    default=NAMES[0],
    help="Leave out what this client loads by itself.",
)
def context(directory: Path | None, explain: bool, client: str) -> None:
    """Print exactly what the agent is given when a conversation starts."""
    dirs = find_app_dirs()
    briefing = briefing_for(
        dirs, require_project(dirs, directory), client, real_path(directory or Path.cwd())
    )
    if explain:
        _explain(briefing)
    else:
        click.echo(briefing.text)


def briefing_for(
    dirs: AppDirs,
    project: Project,
    client: str = NAMES[0],
    start: Path | None = None,
    *,
    with_personal: bool = True,
) -> Briefing:
    """Return the briefing that a client's hook gives, whose last part may be our instructions."""
    loaded = loaded_text(project, load_client(client), start)
    listing = Listing(project.memory_owner)
    instructions = how_to_use_memory(project, listing, loaded)
    room = BRIEFING_UNITS - units(GAP + instructions) if instructions else BRIEFING_UNITS
    briefing = brief(
        dirs,
        project,
        room,
        listing=listing,
        start=start,
        loaded=loaded,
        with_personal=with_personal,
        preview=True,
    )
    if not instructions:
        return briefing
    return briefing._replace(parts=[*briefing.parts, Part("opening", instructions)])


def _explain(briefing: Briefing) -> None:
    """Print, file by file, which lines are given, and why the others are not."""
    given = defaultdict(list)
    for part in briefing.parts:
        for entry in part.entries:
            given[part.name].append((entry.number, entry.lines[-1].number))
    left_out: dict[str, list[LeftOut]] = defaultdict(list)
    for item in briefing.left_out:
        left_out[item.name].append(item)
    for name in [*given, *sorted(left_out.keys() - given.keys())]:
        say(name)
        if name in given:
            say("  " + translated(_("Given: lines {lines}", lines=_describe_spans(sorted(given[name])))))
        for item in left_out[name]:
            if item.lines:
                lines = _describe_spans(list(item.lines))
                text = _("Left out, because {why}: lines {lines}", why=item.why, lines=lines)
            else:
                text = _("Left out, because {why}", why=item.why)
            say("  " + translated(text))
    say()
    say(_("To overrule this, mark an entry, a section or a file with <!-- memwatchd: always --> or `never`."))


def _describe_spans(spans: list[tuple[int, int]]) -> str:
    """Return sorted spans of lines as "3-9, 14", joining those that touch."""
    joined = [spans[0]]
    for first, last in spans[1:]:
        if first <= joined[-1][1] + 1:
            joined[-1] = joined[-1][0], last
        else:
            joined.append((first, last))
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in joined)
