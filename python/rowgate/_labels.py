"""Gives a frame's columns the names by which rules know them."""

from collections import Counter
from collections.abc import Iterable
from itertools import count

from rowgate._errors import Error
from rowgate._sql import ROW_ID


def column_names(labels: Iterable[object]) -> list[str]:
    """Each label as text, numbered if another has the same text in any case.

    DuckDB would leave the first of such columns its name, and a rule on that name would then pass over the others.
    """
    texts = [_text(label) for label in labels]
    if not texts:
        raise Error("the frame has no columns")
    uses = Counter(text.lower() for text in texts)
    if ROW_ID in uses:
        raise Error(f"the frame has a column {ROW_ID}, a name that rowgate needs; rename it")
    taken = set(uses)
    return [text if text and uses[text.lower()] == 1 else _numbered(text, taken) for text in texts]


def _text(label: object) -> str:
    if isinstance(label, tuple):
        return "_".join(filter(None, map(_text, label)))
    return str(label)


def _numbered(text: str, taken: set[str]) -> str:
    name = next(name for number in count(1) if (name := f"{text}_{number}").lower() not in taken)
    taken.add(name.lower())
    return name
