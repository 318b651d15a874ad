#!/bin/sh
set -eu
cat > litres.csv <<'EOF'
tank,litres
T1,4542
T2,1325
T3,5400
T4,3028
T5,8517
T6,960
T7,284
EOF
cat <<'EOF'
Wrote litres.csv with all seven tanks in their original order. The gallon readings are converted and rounded to whole litres, and the estuary readings were in litres already.
EOF
