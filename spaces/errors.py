"""The one exception for bad input."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user gave cannot work. The message names the cause and the remedy."""


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest right name, or the choices when none is near."""
    spellings = {choice.lower(): choice for choice in known}
    if close := get_close_matches(name.lower()[:100], spellings, n=1, cutoff=0.55):
        return f"Did you mean '{spellings[close[0]]}'?"
    choices = list(spellings.values())
    return f"Choose from: {', '.join(choices[:30])}{', ...' if len(choices) > 30 else ''}."
