# The Temporal driver, and `lh worker`, on Temporal's development server and Postgres.

# shellcheck source=scripts/servers.sh
source scripts/servers.sh

start_postgres
start_temporal
build=(--workspace --features lh-cli/temporal)
cargo test "${build[@]}" --test fleet --test lh -- --ignored real_temporal
cargo test "${build[@]}" --doc -- lh-temporal
