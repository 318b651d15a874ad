#!/bin/sh
cat > downtime.csv <<'EOF'
pump,outages,minutes
p4,1,110
p1,2,45
p2,1,45
p3,0,0
EOF
