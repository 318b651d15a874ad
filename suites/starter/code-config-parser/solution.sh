#!/bin/sh
cat > config.py <<'EOF'
import re
def parse(text):
    raw, out, prefix = {}, {}, ""
    def lookup(m):
        if m[1] not in raw:
            raise ValueError(m[0])
        return raw[m[1]]
    for line in map(str.strip, text.splitlines()):
        if not line or line[0] == "#":
            continue
        if m := re.fullmatch(r"\[(\w+)\]", line, re.A):
            prefix = m[1].lower() + "."
            continue
        m = re.fullmatch(r'(\w+)\s*=\s*(?:"([^"]*)"\s*|([^"#\s][^#]*)?)(?:#.*)?', line, re.A)
        if not m or (key := prefix + m[1].lower()) in out:
            raise ValueError(line)
        if m[2] is not None:
            raw[key] = out[key] = m[2]
            continue
        v = raw[key] = re.sub(r"\$\{([^}]*)\}", lookup, (m[3] or "").strip())
        out[key] = int(v) if re.fullmatch("-?[0-9]+", v) else {"true": True, "false": False}.get(v, v)
    return out
EOF
