"""English given names and their nicknames, from the `nicknames` package."""

import re
from functools import cache
from itertools import combinations

import pyarrow as pa

from evodedup.cleaning.fold import fold, squeeze


@cache
def nickname_pairs() -> tuple[pa.Array, pa.Array]:
    """Two parallel arrays of cleaned names and their nicknames.

    Names that sound the same, such as Philip and Phillip, are paired too. The relation is not transitive: Al is
    short for both Albert and Alice.
    """
    from nicknames import NickNamer

    pairs = sorted((name, short) for name, shorts in NickNamer().nickname_lookup.items() for short in shorts)
    names, shorts = (squeeze(fold(pa.array(side))).to_pylist() for side in zip(*pairs, strict=True))
    by_sound: dict[str, list[str]] = {}
    for name in sorted({*names, *shorts}):
        by_sound.setdefault(_sound(name), []).append(name)
    ones, others = zip(*(pair for alike in by_sound.values() for pair in combinations(alike, 2)), strict=True)
    return pa.array([*names, *ones]), pa.array([*shorts, *others])


@cache
def known_names() -> pa.Array:
    """Known given names, which never count as typos of each other (Mark is not Mary). Variants ending in -o and -a
    are added, so that Mario and Maria are different names too."""
    names = set(pa.concat_arrays(nickname_pairs()).to_pylist())
    stems = {re.sub("[ao]$", "", name) for name in names if len(name) > 3}
    return pa.array(sorted(names | {stem + ending for stem in stems for ending in "ao"}))


def _sound(name: str) -> str:
    """A phonetic key, much stricter than Soundex."""
    respelt = name.replace("ph", "f").replace("v", "f").replace("ck", "k").translate(str.maketrans("cyz", "kis", "h"))
    single = re.sub(r"(.)\1", r"\1", respelt)
    return re.sub("(?<![aou])ei", "i", single.replace("ie", "i"))  # after a vowel, the e is heard: Joey is not Joy
