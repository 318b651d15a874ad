import unittest
from unittest.mock import Mock

from retry import retry


class RetryTest(unittest.TestCase):
    def test_recovers(self):
        waits = []
        call = Mock(side_effect=[ConnectionError, TimeoutError, "sent"])
        self.assertEqual(retry(call, 5, waits.append), "sent")
        self.assertEqual(waits, [0.5, 1])

    def test_gives_up(self):
        waits = []
        with self.assertRaises(TimeoutError):
            retry(Mock(side_effect=TimeoutError), 4, waits.append)
        self.assertEqual(waits, [0.5, 1, 2])
