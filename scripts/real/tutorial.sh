# The tutorial's own commands, on cachetools from PyPI.

# The tests' selection of packages, so that this is the `lh` that they built.
lh=$(cargo test --workspace --all-features --test lh --no-run --message-format json-render-diagnostics |
  sed -n 's|.*"executable":"\([^"]*/lh\)".*|\1|p')
scripts/check-tutorial.py "$lh"
