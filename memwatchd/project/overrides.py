"""What `exclude` and `[roles]` in the settings say about a file."""

from memwatchd.project.folders import Glob
from memwatchd.project.names import Rank, words_of
from memwatchd.project.roles import MAIN
from memwatchd.project.settings import Settings


class Overrides:
    """The patterns of some settings. A file is named as `Project.name` shows it."""

    def __init__(self, settings: Settings) -> None:
        self._excluded = [Glob(pattern) for pattern in settings.exclude]
        self.roles = [(role, Glob(pattern)) for role, patterns in settings.roles for pattern in patterns]

    def excludes(self, name: str) -> bool:
        return any(glob.matches(name) for glob in self._excluded)

    def rank(self, name: str) -> Rank | None:
        """Return the rank that the settings give. A file's exact name goes before a pattern."""
        matching = [(at, role, glob) for at, (role, glob) in enumerate(self.roles) if glob.matches(name)]
        for at, role, glob in matching:
            if words_of(glob.pattern) == words_of(name):
                return Rank(role, MAIN, at - len(self.roles))
        return Rank(matching[0][1], MAIN, -1) if matching else None
