"""One module per model library, each imported when a fit first needs it."""

from pkgutil import resolve_name

from objectives.learners.base import Learner
from spaces.family import Family


def learner_for(family: Family) -> Learner:
    return resolve_name(family.learner)(family)
