#!/bin/sh
set -eu
cat > parts.csv <<'EOF'
sku,name,bin,status
BO-120,Bolt M6x20,A1,active
BO-135,Bolt M8x35,A2,active
CL-018,Hose clamp,E3,active
GA-044,Gasket 40 mm,D5,active
NU-205,Nut M6,B7,active
PI-077,Split pin,UNASSIGNED,active
RI-262,Rivet 4 mm,F1,active
SP-900,Spring 12 mm,UNASSIGNED,active
WA-310,Washer M6,C4,active
EOF
cat <<'EOF'
Wrote parts.csv with 9 parts, trimmed, deduplicated and sorted by SKU, ready for the import. SE-501 is dropped because its last row is retired.
EOF
