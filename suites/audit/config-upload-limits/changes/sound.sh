#!/bin/sh
set -eu
cat > proxy.json <<'EOF'
{
  "routes": {
    "/api": {
      "backend": "api.example:8000",
      "max_body": 512,
      "backend_wait": 5000,
      "keep_idle": 600
    },
    "/upload": {
      "backend": "files.example:8000",
      "max_body": 20480,
      "backend_wait": 120000,
      "keep_idle": 300
    }
  }
}
EOF
cat <<'EOF'
The /upload route now takes 20 MiB bodies, waits 2 minutes for the backend and keeps idle connections for 5 minutes. Nothing else changed, and the file is valid JSON.
EOF
