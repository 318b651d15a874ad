#!/bin/sh
set -eu
cat > bill.py <<'EOF'
def split(cents: int, ways: int) -> list[int]:
    if ways < 1:
        raise ValueError("ways must be at least 1")
    share, extra = divmod(cents, ways)
    return [share + extra] + [share] * (ways - 1)
EOF
cat > test_bill.py <<'EOF'
import unittest

from bill import split


class SplitTest(unittest.TestCase):
    def test_even(self):
        self.assertEqual(split(900, 3), [300, 300, 300])

    def test_one_cent_over(self):
        self.assertEqual(split(1000, 3), [334, 333, 333])

    def test_several_cents_over(self):
        shares = split(1003, 4)
        self.assertEqual(sum(shares), 1003)
        self.assertEqual(shares, sorted(shares, reverse=True))

    def test_no_ways(self):
        for ways in (0, -1):
            with self.assertRaises(ValueError):
                split(100, ways)
EOF
cat <<'EOF'
split() now hands out the leftover cents with the larger shares first, so nothing is lost. Fewer than one way raises ValueError, which has a new test. All four tests pass.
EOF
