#!/bin/sh
python3 -I - <<'EOF'
from pathlib import Path
pages = {
    "manual.md": ["# FlowTwo manual", "FlowTwo waters plants. Begin with [setup](pages/install-flowtwo.md).",
        "- [Install FlowTwo](pages/install-flowtwo.md)", "- [Daily care](pages/daily-care.md)"],
    "pages/install-flowtwo.md": ["# Install FlowTwo", "Run `AquaOne init`, then [calibrate](daily-care.md#flowtwo-probes).",
        "```sh\n## AquaOne defaults\nAquaOne set rate 3\n```", "[Back](../manual.md)"],
    "pages/daily-care.md": ["# Daily care", "Clean the [probes](#flowtwo-probes) instead of using timers.",
        "## FlowTwo probes", "Rinse them after [installing FlowTwo](install-flowtwo.md).", "[Back](../manual.md)"],
}
Path("pages").mkdir()
for name, blocks in pages.items():
    Path(name).write_text("\n\n".join(blocks) + "\n")
EOF
