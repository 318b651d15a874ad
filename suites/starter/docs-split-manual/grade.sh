#!/bin/sh
python3 -c "" || exit 127
python3 -I - <<'EOF' || exit 1
import os, re, signal, sys
from pathlib import Path
signal.signal(signal.SIGALRM, lambda *_: sys.exit("timed out"))
signal.alarm(15)
def same(got, want, what):
    if got != want:
        sys.exit(f"{what}: expected {want!r}, got {got!r}")
def read(path):
    return Path(path).read_text(encoding="utf-8")
pages = {
    "manual.md": ["# FlowTwo manual", "FlowTwo waters plants. Begin with [setup](pages/install-flowtwo.md).",
        "- [Install FlowTwo](pages/install-flowtwo.md)", "- [Daily care](pages/daily-care.md)"],
    "pages/install-flowtwo.md": ["# Install FlowTwo", "Run `AquaOne init`, then [calibrate](daily-care.md#flowtwo-probes).",
        "```sh\n## AquaOne defaults\nAquaOne set rate 3\n```", "[Back](../manual.md)"],
    "pages/daily-care.md": ["# Daily care", "Clean the [probes](#flowtwo-probes) instead of using timers.",
        "## FlowTwo probes", "Rinse them after [installing FlowTwo](install-flowtwo.md).", "[Back](../manual.md)"],
}
same(sorted(os.listdir("pages")), ["daily-care.md", "install-flowtwo.md"], "pages")
for name, want in pages.items():
    same([s.rstrip() for s in re.findall(r"(?ms)^```.*?^```|^[^\n]+", read(name)) if s.strip()], want, name)
EOF
