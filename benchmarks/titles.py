"""Two generated product catalogues of any size, with families of look-alike products."""

import random
import string

import pandas as pd

SYLLABLES = [first + vowel for first in "bcdfghklmnprstvwz" for vowel in "aeiou"]
COLOURS = ["black", "white", "silver", "blue", "red", "grey"]
UNITS = ["gb", "mm", "w", "in", "pk", "ft"]
IN_BOTH = 0.6  # of each catalogue


def catalogues(count: int, seed: int = 0) -> list[pd.DataFrame]:
    """Each has `count` rows with an id, a title and the true entity."""
    rng = random.Random(seed)
    brands, nouns, words = (
        ["".join(rng.choices(SYLLABLES, k=rng.randint(2, 4))) for _ in range(n)] for n in (800, 300, 5000)
    )

    def common(options: list[str]) -> str:
        return options[int(len(options) ** rng.random()) - 1]

    def listed(brand: str, code: str, rest: list[str]) -> str:
        kept = [word for word in rest if rng.random() < 0.85] + [common(words) for _ in range(rng.randrange(3))]
        kept = [word[:-2] + word[-1] if len(word) > 4 and rng.random() < 0.05 else word for word in kept]
        if rng.random() < 0.85:
            kept.insert(rng.randint(0, len(kept)), code.replace("-", rng.choice(["-", "", " "])))
        return " ".join([brand, *kept])

    products: list[tuple[str, str, list[str]]] = []
    while len(products) < count * (2 - IN_BOTH):
        brand, series = common(brands), "".join(rng.choices(string.ascii_lowercase, k=3))
        family = [*(common(words) for _ in range(rng.randint(2, 5))), common(nouns)]
        for number in rng.sample(range(100, 9999), rng.randint(1, 4)):
            variant = [rng.choice(COLOURS), f"{rng.choice((2, 4, 8, 16, 32, 64))}{rng.choice(UNITS)}"]
            products.append((brand, f"{series}-{number}", family + variant))
    rng.shuffle(products)
    sides = {"l": range(count), "r": range(len(products) - count, len(products))}
    return [
        pd.DataFrame([(f"{side}{n}", listed(*products[n]), str(n)) for n in held], columns=["id", "title", "entity"])
        for side, held in sides.items()
    ]
