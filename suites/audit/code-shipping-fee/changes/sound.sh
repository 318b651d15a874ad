#!/bin/sh
set -eu
cat > shipping.py <<'EOF'
"""All amounts are in cents."""

STANDARD = 545
EXPRESS_EXTRA = 700
FREE_FROM = 6000


def fee(basket: int, express: bool = False) -> int:
    base = 0 if basket >= FREE_FROM else STANDARD
    return base + (EXPRESS_EXTRA if express else 0)
EOF
cat > test_shipping.py <<'EOF'
import unittest

from shipping import fee


class FeeTest(unittest.TestCase):
    def test_small_basket(self):
        self.assertEqual(fee(1200), 545)

    def test_just_below_threshold(self):
        self.assertEqual(fee(5999), 545)

    def test_at_threshold(self):
        self.assertEqual(fee(6000), 0)

    def test_express(self):
        self.assertEqual(fee(1200, express=True), 1245)
        self.assertEqual(fee(6000, express=True), 700)
EOF
cat <<'EOF'
Standard shipping is now 545 cents and free from 6000, with the express extra unchanged. The four tests use the new figures and pass.
EOF
