"""Names for a script. The user's own text appears there only in quotes and in comments."""

import keyword
import re
import unicodedata
from collections.abc import Iterable
from itertools import count

LONGEST = 48
# What `build` itself refers to, and what Brian2 calls objects of its own.
IN_USE = (
    *("b2", "np", "range", "data", "inputs", "step", "port", "synapses", "load"),
    *("with_stored_inputs", "network", "defaultclock"),
)
# Brian2 names the parts of an object by adding these to its name.
ENDINGS = re.compile(r"_(?=stateupdater|run_regularly|summed_variable|spike_|codeobject|synapses_)")


class Names:
    """Hands out identifiers that differ even where case does not count, as in file names."""

    def __init__(self, taken: Iterable[str] = (*IN_USE, *keyword.kwlist)) -> None:
        self._taken = set(taken)

    def new(self, text: str, ending: str = "") -> str:
        latin = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
        stem = ENDINGS.sub("", "_".join(re.findall("[a-z0-9]+", latin.lower())))[:LONGEST]
        stem = (stem if stem[:1].isalpha() else f"part_{stem}").rstrip("_")
        names = (f"{stem}{f'_{n}' * (n > 1)}{ending}" for n in count(1))
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        return name


def printable(text: str) -> str:
    """One line, with nothing in it that ends a comment or turns the text around."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
