#!/bin/sh
set -eu
cat > rainfall.csv <<'EOF'
date,mm
2025-05-05,3.6
2025-05-06,0.0
2025-05-07,NA
2025-05-08,11.2
2025-05-09,5.0
2025-05-10,2.4
2025-05-11,0.8
EOF
cat <<'EOF'
Wrote rainfall.csv for 5 to 11 May from the morning and evening readings. Days that lack a reading are marked NA, and the wettest day was 8 May with 11.2 mm.
EOF
