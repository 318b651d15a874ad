# pytest from PyPI, as `lh eval` installs it for a staged problem, and the labels of the audit suite.

scripts/prove-audit-suite.sh

cargo test --workspace --all-features --test lh -- --ignored real_suites
