"""Hashing strings, and sorting and searching the hashes, for whole arrays at once.

A hash has 64 bits, and is the same on every machine and in every run.
"""

import numpy as np
import pyarrow as pa

from evodedup.arrays.parallel import batches

HASHED_AT_ONCE = 32_768  # few enough to stay in the processor's cache
GOLDEN = np.uint64(0x9E3779B97F4A7C15)
"""2**64 divided by the golden ratio. Multiplying by it spreads small differences over all bits."""
FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
"""Masks that keep the first 0 to 8 bytes of a little-endian integer."""


def mix(values: np.ndarray) -> np.ndarray:
    """Scrambles 64-bit integers one to one (the finaliser of SplitMix64)."""
    mixed = values.astype(np.uint64)
    mixed ^= mixed >> 30
    mixed *= 0xBF58476D1CE4E5B9
    mixed ^= mixed >> 27
    mixed *= 0x94D049BB133111EB
    mixed ^= mixed >> 31
    return mixed


def combine(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Combines two hashes into one. Swapping them gives another hash."""
    return mix(first * GOLDEN + second)


def utf8(values: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of all the strings, and offsets such that string i is `bytes[offsets[i] : offsets[i + 1]]`."""
    if not len(values):
        return np.zeros(0, np.uint8), np.zeros(1, np.int64)
    _, offsets, data = values.buffers()
    width = np.int64 if pa.types.is_large_string(values.type) else np.int32
    ends = np.frombuffer(offsets, width)[values.offset : values.offset + len(values) + 1].astype(np.int64)
    return np.frombuffer(data or b"", np.uint8)[ends[0] : ends[-1]], ends - ends[0]


def code_points(values: pa.Array) -> np.ndarray:
    """The Unicode code points of all the strings, concatenated."""
    data = utf8(values)[0]
    if data.max(initial=0) < 128:  # in ASCII, each byte is a character
        return data
    return np.frombuffer(data.tobytes().decode().encode("utf-32-le"), np.uint32)


def eight_bytes(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The first eight bytes of each span as one integer, padded with zeros."""
    padded = np.concatenate([data, np.zeros(8, np.uint8)])
    # With a stride of one byte, the integers overlap: number i is made of bytes i to i + 7.
    at_every_byte = np.ndarray(len(data) + 1, "<u8", padded, strides=(1,))
    return at_every_byte[starts] & FIRST_BYTES[np.minimum(ends - starts, 8)]


def hash_spans(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """A hash of the bytes of each span; 0 for an empty one.

    A span is cut into chunks of eight bytes. Its hash is the sum of `mix(chunk + position * GOLDEN)` over them.
    """
    counts = np.maximum((ends - starts + 7) >> 3, 1)  # the number of chunks in each span
    firsts = np.cumsum(counts) - counts
    positions = np.arange(counts.sum()) - np.repeat(firsts, counts)
    chunks = eight_bytes(data, np.repeat(starts, counts) + 8 * positions, np.repeat(ends, counts))
    return np.add.reduceat(mix(chunks + positions.view(np.uint64) * GOLDEN), firsts)


def hash_strings(values: pa.Array) -> np.ndarray:
    parts = (utf8(values[part]) for part in batches(len(values), HASHED_AT_ONCE))
    return np.concatenate([hash_spans(data, offsets[:-1], offsets[1:]) for data, offsets in parts])


def sort_order(hashes: np.ndarray) -> np.ndarray:
    """A stable argsort that is several times faster on hashes."""
    return sort_hashes(hashes)[1]


def sort_hashes(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the sorted hashes and their original indices. The sort is stable.

    numpy's `sort` is much faster than its `argsort`. So each hash's lowest bits are replaced by its index, and the
    result is sorted. In the rare case that those bits mattered, a second sort corrects the nearly sorted order.
    """
    bits = len(hashes).bit_length()
    packed = hashes & np.uint64(2**64 - 2**bits)
    packed |= np.arange(len(hashes), dtype=np.uint64)
    packed.sort()
    packed &= 2**bits - 1
    order = packed.view(np.int64)
    ordered = hashes.take(order)
    correction = np.argsort(ordered, kind="stable") if (ordered[1:] < ordered[:-1]).any() else slice(None)
    return ordered[correction], order[correction]


def order_by(*keys: np.ndarray) -> np.ndarray:
    """A much faster `np.lexsort` for non-negative integers. The most significant key comes first."""
    order = np.arange(len(keys[0]))
    for key in reversed(keys):
        # `sort_order` is fast only if the values differ in their high bits, so shift small keys to the left.
        spare = 64 - max(int(key.max(initial=0)).bit_length(), 1)
        order = order[sort_order(key[order].astype(np.uint64) << spare)]
    return order


def number(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Numbers the distinct hashes from 0, in sorted order. Returns (each item's number, each number's first index)."""
    ordered, order = sort_hashes(hashes.astype(np.uint64, copy=False))
    is_new = starts_of_runs(ordered)
    codes = np.empty(len(hashes), np.int32)
    codes[order] = np.cumsum(is_new, dtype=np.int32) - 1
    return codes, order.compress(is_new)


def places_among(wanted: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """The first index of each wanted hash in a sorted array, or -1 if it is absent."""
    if not len(ordered):
        return np.full(len(wanted), -1)
    places = ordered.searchsorted(wanted)
    return np.where(ordered.take(places, mode="clip") == wanted, places, -1)


def is_repeated(ordered: np.ndarray) -> np.ndarray:
    """A mask of the items that occur more than once in a sorted array."""
    is_new = starts_of_runs(ordered)
    return ~(is_new & np.roll(is_new, -1))


def starts_of_runs(ordered: np.ndarray) -> np.ndarray:
    """Whether each item differs from the one before it."""
    is_new = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_new[1:])
    return is_new
