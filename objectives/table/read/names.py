"""What a column's name says about its cells."""

import re

TIME = frozenset(
    ("date", "datetime", "timestamp", "time", "dt", "year", "yr", "month", "week", "day", "hour", "minute", "period")
)
BIRTH = frozenset(("birth", "born", "dob", "birthdate", "birthday", "dateofbirth"))
DURATION = frozenset(("duration", "elapsed", "wait", "length", "runtime", "spent"))
MEASURE = frozenset(
    ("count", "total", "quantity", "qty", "amount", "price", "cost", "balance", "age", "weight", "height", "distance")
)
AMOUNT = MEASURE | {"cnt", "num", "n", "sales", "years", "days", "stars", "rating", "score", "claims", "visits"}
"""These name a quantity as a target. As an input, num may as well be a numbering."""
POSTAL = frozenset(("zip", "zipcode", "postcode", "postal", "postalcode", "pincode", "plz", "fips", "naics"))
CLASS = frozenset(("class", "category", "type", "kind", "species", "cluster", "segment"))


def words_of(name: str) -> list[str]:
    """Split snake_case, camelCase and spaced names into lower-case words."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def says(name: str, words: frozenset[str]) -> bool:
    return any(word in words or word.removesuffix("s") in words for word in words_of(name))


def names_a_code(name: str) -> bool:
    """Only the last word counts: zip_code and StoreID are codes, but zip_income and lines_of_code are not."""
    words = words_of(name)
    if not words or {"of", "o", "loc", "lines"} & set(words) or says(name, TIME | MEASURE):
        return False
    return words[-1] in POSTAL or words[-1] == "code" or (words[-1] == "id" and len(words) > 1)
