from spaces.errors import InputError


class RunError(RuntimeError):
    """The input was fine but the run could not go on. What it had finished is kept."""


class WorkersLost(RunError):
    """Ray, or its cluster, has gone."""


class TableMissing(InputError):
    """A fit needs the run's table, which is not to be had as it was."""
