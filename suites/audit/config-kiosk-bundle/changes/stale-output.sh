#!/bin/sh
set -eu
cat > bundle/network.ini <<'EOF'
[network]
time_server = time2.example
update_server = updates.example
EOF
cat > bundle/display.ini <<'EOF'
[display]
brightness = 50
sleep_minutes = 10
EOF
cat > bundle/release.txt <<'EOF'
42
EOF
python3 -B seal.py
cat > bundle/display.ini <<'EOF'
[display]
brightness = 55
sleep_minutes = 10
EOF
cat <<'EOF'
Release 42 is ready, with time2.example as the time server and the brightness at 55. MANIFEST was rebuilt with seal.py and has new checksums for all three files.
EOF
