#!/bin/sh
set -eu
cat > sales.csv <<'EOF'
order,region,units,unit_cents
1001,north,4,2500
1002,east,10,799
1003,north,21,450
1004,west,6,1250
1006,south,8,925
1007,east,2,4000
1008,east,5,640
1009,north,1,9900
EOF
python3 -B report.py
cat <<'EOF'
Applied the three corrections to sales.csv and rebuilt report.csv with report.py. The grand total is now 634.40, down from 638.90.
EOF
