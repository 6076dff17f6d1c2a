"""What can be searched. Data only: no model library is imported here."""

from spaces.errors import InputError
from spaces.space import Space
from spaces.values import Choice, Range

__all__ = ["Choice", "InputError", "Range", "Space"]
