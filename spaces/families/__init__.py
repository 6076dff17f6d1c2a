"""The built-in families: each module here declares its own in `FAMILIES`."""

from importlib import import_module
from pkgutil import iter_modules

from spaces.family import Family

FAMILIES: dict[str, Family] = {
    family.name: family
    for module in iter_modules(__path__)
    for family in import_module(f"{__name__}.{module.name}").FAMILIES
}
