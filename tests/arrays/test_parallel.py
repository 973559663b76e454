from hypothesis import given
from hypothesis import strategies as st

from evodedup.arrays.parallel import cores, shares, streamed


def test_streamed_results_keep_their_order_and_few_are_made_ahead():
    made = []

    def square(number):
        made.append(number)
        return number**2

    results = streamed(square, range(100 * cores()))
    assert next(results) == 0
    assert len(made) <= 2 * cores() + 1
    assert list(results) == [number**2 for number in range(1, 100 * cores())]


@given(st.integers(0, 3_000_000), st.integers(1_000, 300_000))
def test_shares_cover_every_item_once_and_keep_to_the_limit(count, most):
    parts = [range(count)[part] for part in shares(count, most)]
    assert [part.start for part in parts] == [0, *(part.stop for part in parts[:-1])]
    assert parts[-1].stop == count
    assert max(map(len, parts)) <= most
