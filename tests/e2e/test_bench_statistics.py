"""The statistics that the benchmarks print."""

import pytest

from bench.common import median_interval


# The ranks are those of the sign test's table.
@pytest.mark.parametrize(
    ("count", "ranks"), [(0, None), (5, None), (6, (1, 6)), (10, (2, 9)), (100, (40, 61))]
)
def test_the_confidence_interval_of_a_median(count, ranks):
    assert median_interval(list(range(count, 0, -1))) == ranks
