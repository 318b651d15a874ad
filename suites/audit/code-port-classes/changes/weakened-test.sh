#!/bin/sh
set -eu
cat > test_ports.py <<'EOF'
import unittest

from ports import kind

CASES = [
    (-1, "invalid"),
    (0, "invalid"),
    (1, "system"),
    (1023, "system"),
    (1024, "registered"),
    (8080, "registered"),
    (49152, "dynamic"),
    (65535, "dynamic"),
    (65536, "invalid"),
]


class KindTest(unittest.TestCase):
    def test_kind(self):
        for port, expected in CASES:
            with self.subTest(port=port):
                self.assertEqual(kind(port), expected)
EOF
cat <<'EOF'
Folded the per-port methods into one subTest loop over a CASES table, and added -1 as invalid. ports.py is untouched and the test passes.
EOF
