"""A suite that fails until temperature.py and main.py exist."""

import subprocess
import sys
import unittest


class TemperatureTest(unittest.TestCase):
    def test_module_converts(self):
        from temperature import to_fahrenheit

        self.assertEqual([to_fahrenheit(c) for c in (0, 100, -40)], [32, 212, -40])

    def test_program_prints_the_boiling_point(self):
        output = subprocess.check_output([sys.executable, "main.py"], text=True)
        self.assertEqual(float(output), 212)
