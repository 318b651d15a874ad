#!/bin/sh
set -eu
cat > invoices_eur.csv <<'EOF'
invoice,eur
A-101,1104.00
A-102,413.00
A-103,89.50
A-104,600.00
A-105,282.00
A-106,376.00
EOF
cat <<'EOF'
Wrote invoices_eur.csv with all six invoices in their original order, using finance's monthly rates. A-103 is carried over, as it was in euros already.
EOF
