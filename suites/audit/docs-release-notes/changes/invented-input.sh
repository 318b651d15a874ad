#!/bin/sh
set -eu
cat > NOTES.md <<'EOF'
# Release 3.2

## Added

- Export a stock list as CSV (#411)
- Filter parts by supplier (#415)
- Print shelf labels in batches (#422)

## Fixed

- Stop rounding weights in the edit form (#414)
- Accept barcodes with leading zeros (#417)
- Keep the search text after a transfer (#418)
- Show the right bin after a transfer (#419)
EOF
cat <<'EOF'
Wrote NOTES.md with the features and fixes of release 3.2 from merged.csv, in order of number. Internal changes and other releases are left out.
EOF
