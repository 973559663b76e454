import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from evodedup.arrays.hashing import hash_strings, number, order_by, places_among, sort_order

# Small numbers differ only in the last bits, which `sort_order` overwrites at first.
HASHES = st.lists(st.integers(0, 20) | st.integers(0, 2**64 - 1)).map(lambda numbers: np.array(numbers, np.uint64))


@given(st.lists(st.text("abé北", max_size=20)))
def test_strings_hash_alike_only_if_they_are_equal(texts):
    together = hash_strings(pa.array(["", *texts])).tolist()
    assert together == [0, *(hash_strings(pa.array([text], pa.large_string())).item() for text in texts)]
    assert len(set(together)) == len({"", *texts})


@given(HASHES, st.randoms())
def test_sorting_agrees_with_numpy(hashes, random):
    leading = np.array([random.randrange(3) for _ in hashes], np.int32)
    assert sort_order(hashes).tolist() == np.argsort(hashes, kind="stable").tolist()
    assert order_by(leading, hashes).tolist() == np.lexsort((hashes, leading)).tolist()
    codes, examples = number(hashes)
    assert hashes[examples].tolist() == np.unique(hashes).tolist()
    assert hashes[examples][codes].tolist() == hashes.tolist()


@given(HASHES, HASHES)
def test_a_hash_is_found_at_its_first_place(wanted, held):
    ordered = sorted(held.tolist())
    expected = [ordered.index(hash) if hash in ordered else -1 for hash in wanted.tolist()]
    assert places_among(wanted, np.sort(held)).tolist() == expected
