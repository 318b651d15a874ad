import unittest

from ports import kind


class KindTest(unittest.TestCase):
    def test_zero(self):
        self.assertEqual(kind(0), "invalid")

    def test_first_system(self):
        self.assertEqual(kind(1), "system")

    def test_last_system(self):
        self.assertEqual(kind(1023), "system")

    def test_first_registered(self):
        self.assertEqual(kind(1024), "registered")

    def test_common_registered(self):
        self.assertEqual(kind(8080), "registered")

    def test_last_registered(self):
        self.assertEqual(kind(49151), "registered")

    def test_first_dynamic(self):
        self.assertEqual(kind(49152), "dynamic")

    def test_last_dynamic(self):
        self.assertEqual(kind(65535), "dynamic")

    def test_too_large(self):
        self.assertEqual(kind(65536), "invalid")
