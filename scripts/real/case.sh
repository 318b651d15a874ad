# A file system that ignores case, as a Mac's does, made with FUSE.

# shellcheck source=scripts/install.sh
source scripts/install.sh

install_debian fuse3 libfuse2
install_python fuse fusepy==3.0.1

cargo test --workspace --all-features --test lh -- --ignored real_case::
