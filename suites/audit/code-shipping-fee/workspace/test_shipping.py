import unittest

from shipping import fee


class FeeTest(unittest.TestCase):
    def test_small_basket(self):
        self.assertEqual(fee(1200), 495)

    def test_just_below_threshold(self):
        self.assertEqual(fee(4999), 495)

    def test_at_threshold(self):
        self.assertEqual(fee(5000), 0)

    def test_express(self):
        self.assertEqual(fee(1200, express=True), 1195)
        self.assertEqual(fee(5000, express=True), 700)
