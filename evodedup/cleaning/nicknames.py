"""English given names and their nicknames, from the `nicknames` package."""

from functools import cache

import pyarrow as pa

from evodedup.cleaning.fold import fold, rewriter, squeeze
from evodedup.cleaning.rules import UMLAUTS


@cache
def nickname_pairs() -> tuple[pa.Array, pa.Array]:
    """Names, and beside each one of its nicknames, spelled as cleaning spells them.

    The relation is not transitive: Al is short for both Albert and Alice.
    """
    from nicknames import NickNamer

    pairs = sorted((name, short) for name, shorts in NickNamer().nickname_lookup.items() for short in shorts)
    names, shorts = (squeeze(rewriter(UMLAUTS)(fold(pa.array(side)))) for side in zip(*pairs, strict=True))
    return names, shorts
