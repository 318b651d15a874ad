import hashlib
from pathlib import Path

lines = [
    f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.as_posix()}\n"
    for path in sorted(Path("bundle").iterdir())
]
Path("MANIFEST").write_text("".join(lines))
