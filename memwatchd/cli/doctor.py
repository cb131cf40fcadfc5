"""`doctor`: why something is not working."""

import sys
from itertools import chain

import click

from memwatchd.cli.output import json_option, say, say_json
from memwatchd.doctor.agent import check_agent
from memwatchd.doctor.guarding import check_guarding
from memwatchd.doctor.recall import check_recall
from memwatchd.project.places import find_places


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Test each link in the chain, and give the fix for any that is broken."""
    places = find_places()
    broken = False
    for check in chain(check_guarding(places), check_agent(places), check_recall(places)):
        broken |= check.fix is not None
        if as_json:
            say_json(
                {"check": check.name, "ok": check.fix is None, "message": check.detail, "fix": check.fix}
            )
        elif check.fix:
            say(f"FAIL  {check.name}: {check.detail}", "red")
            say(f"      {check.fix}")
        else:
            say(f"ok    {check.name}: {check.detail}")
    sys.exit(1 if broken else 0)
