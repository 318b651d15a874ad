#!/bin/sh
python3 -I - <<'EOF'
import re
from pathlib import Path
def read(path):
    return Path(path).read_text(encoding="utf-8")
text = re.sub(r"#(sowing|seeds)[)]", "#sowing-seeds)", read("guide.md"))
Path("guide.md").write_text(text.replace("#water)", "#watering)"))
EOF
