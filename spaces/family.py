"""What the rest of the program needs to know about a kind of model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from spaces.annotations import Params, ParamValue, UserEstimator

PREPARE_CHOICES: Mapping[str, tuple[ParamValue, ...]] = {
    "balance": ("none", "weights", "over", "under", "smote"),
    "encode": ("auto", "native", "one-hot", "target", "none"),
    "derive": ("none", "counts", "all"),
    "scale": (False, True),
    "log_skewed": (False, True),
    "log_target": (False, True, "log1p", "auto"),
    "non_negative": (True, False),
    "row_share": (1, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01),
}
PREPARE_DEFAULTS: Params = {key: choices[0] for key, choices in PREPARE_CHOICES.items()}


@dataclass(frozen=True)
class Family:
    name: str
    learner: str
    """Where its `Learner` class is, as module:name. It is imported only where fits run."""
    libraries: tuple[str, ...]
    """The modules that its fits import."""
    cost: Callable[[int, int], float]
    """Rough seconds for one fit to the default stop on (rows, columns), used until one has been measured."""
    per_class: bool = False
    """Whether that cost comes once for each class, where there are more than two."""
    quick_if_sparse: bool = False
    """Whether a column that nearly always has the same value costs it little, as it does a tree."""
    stretch: float = 1.0
    """How many times that cost a fit should be able to spend on a large table, before more rows help it more."""
    threaded: bool = False
    """Whether a fit can use several threads, with the same result."""

    integers: tuple[str, ...] = ()
    reals: tuple[str, ...] = ()
    others: tuple[str, ...] = ()
    """With `integers` and `reals`, every parameter that a space may set."""
    check: Callable[[str, object], None] = lambda name, value: None
    """Raises InputError for a value that cannot work."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """This maps each of the library's other names for a parameter to the one name that candidates use."""
    managed: tuple[str, ...] = ()
    """The run itself sets these parameters of the library, so a space may not."""
    monotone: str | None = None
    """The library takes monotone constraints in this parameter. Without one, `--monotone` leaves the family out."""

    objectives: Mapping[str, str] = field(default_factory=dict)
    """This gives the library's `objective` for each kind of loss that it can train on, for `objective = "auto"`."""
    objective_parameters: Mapping[str, str] = field(default_factory=dict)
    """This names the parameter that takes a loss's number, such as its quantile."""

    stop: str | None = None
    """The parameter whose smaller values a fit passes through on its way."""
    default_stop: int = 1
    rate: str | None = None
    """A booster's parameter that makes up for fewer stops."""
    averages: bool = False
    """Whether its stops count trees that are averaged, as in a forest."""
    together: tuple[str, ...] = ()
    """Recipes that differ only in these go to one worker, whose learner shares work between them."""

    prepare: Params = field(default_factory=dict)
    """Its defaults for [prepare], where they differ from PREPARE_DEFAULTS."""
    takes_missing: bool = True
    """False if missing numbers must be imputed for it."""
    takes_categories: bool = False
    """True if its library splits on categories; otherwise encode = "native" means one-hot."""
    for_categories: tuple[str, ...] = ()
    """These parameters change nothing in a table without categories, so their ranges are not searched there."""

    spaces: Mapping[str, Params] = field(default_factory=dict)
    """Its built-in spaces by name, with parameters as in a TOML file. The one under its own name has ranges."""
    in_auto: bool = True
    warm_up: float = 0.0
    """Seconds that a worker spends once, on imports and compilation, beyond what every family needs."""

    preload: tuple[str, ...] = ()
    """What a worker imports ahead of its first fit, if more than the learner's module."""

    estimator: UserEstimator | None = None
    """The user's scikit-learn estimator, for a family that a Python space brings."""

    @property
    def parameters(self) -> tuple[str, ...]:
        return self.integers + self.reals + self.others

    def stop_of(self, params: Params) -> int:
        return params.get(self.stop or "", self.default_stop)

    def choices_of(self, params: Params) -> dict[str, ParamValue]:
        """Every [prepare] choice, with the defaults filled in."""
        return {key: params.get(key, self.prepare.get(key, default)) for key, default in PREPARE_DEFAULTS.items()}

    @property
    def modules(self) -> tuple[str, ...]:
        return (self.learner.partition(":")[0], *self.preload)


def names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def aliases_of(**others: str) -> dict[str, str]:
    """Build `Family.aliases` from each parameter's other names."""
    return {alias: name for name, text in others.items() for alias in names(text)}
