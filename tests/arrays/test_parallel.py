from evodedup.arrays.parallel import cores, streamed


def test_streamed_results_keep_their_order_and_few_are_made_ahead():
    made = []

    def square(number):
        made.append(number)
        return number**2

    results = streamed(square, range(100 * cores()))
    assert next(results) == 0
    assert len(made) <= 2 * cores() + 1
    assert list(results) == [number**2 for number in range(1, 100 * cores())]
