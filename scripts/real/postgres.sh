# The Postgres store, and `lh --store`, on a real server with TLS.

# shellcheck source=scripts/servers.sh
source scripts/servers.sh

start_postgres
# One at a time, since some restart the server.
cargo test --workspace --all-features --test memory --test lh -- \
  --ignored --test-threads=1 real_postgres
