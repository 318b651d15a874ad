# The Temporal driver, and `lh worker`, on Temporal's development server and Postgres.

# shellcheck source=scripts/servers.sh
source scripts/servers.sh

start_postgres
start_temporal
cargo test --workspace --all-features --test fleet --test lh -- --ignored real_temporal
