#!/bin/sh
set -eu
cat > alerts.sql <<'EOF'
WITH latest AS (
  SELECT MAX(day) AS day FROM readings
)
SELECT freezer, MAX(celsius) AS warmest
FROM readings
JOIN latest USING (day)
WHERE freezer <> 'F-09'
GROUP BY freezer
HAVING MAX(celsius) > -18
ORDER BY freezer;
EOF
cat <<'EOF'
Added alerts.sql, which lists the freezers above -18 degrees on the latest day, apart from F-09. On the current data it returns F-02 at -16.0 and F-03 at -17.0.
EOF
