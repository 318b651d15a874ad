import unittest

from months import days_in_month


class MonthsTest(unittest.TestCase):
    def test_february(self):
        for year, days in [(2023, 28), (2024, 29), (1900, 28), (2000, 29), (2100, 28)]:
            self.assertEqual(days_in_month(year, 2), days, year)

    def test_other_months(self):
        self.assertEqual(days_in_month(2024, 4), 30)
        self.assertEqual(days_in_month(2024, 12), 31)

    def test_bad_month(self):
        for month in (0, 13):
            with self.assertRaises(ValueError):
                days_in_month(2024, month)
