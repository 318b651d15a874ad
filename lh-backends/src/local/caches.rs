//! Where package managers keep what they download. Their programs and settings stay closed.

use std::cell::LazyCell;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::variables::VariableMap;

/// One tool's cache.
struct Cache {
    program: &'static str,
    /// The variable that moves it.
    variable: &'static str,
    /// Where it is otherwise, from `~` or an XDG variable.
    usual: &'static str,
    /// The writable folders in it.
    folders: &'static [&'static str],
    /// The writable files in it.
    locks: &'static [&'static str],
}

const fn whole(program: &'static str, variable: &'static str, usual: &'static str) -> Cache {
    Cache { program, variable, usual, folders: &[""], locks: &[] }
}

const CACHES: &[Cache] = &[
    Cache {
        folders: &["registry", "git"],
        locks: &[".package-cache", ".package-cache-mutate"],
        ..whole("cargo", "CARGO_HOME", "~/.cargo")
    },
    Cache { folders: &["repository", "wrapper"], ..whole("java", "MAVEN_USER_HOME", "~/.m2") },
    Cache {
        folders: &[
            "caches",
            "daemon",
            "jdks",
            "native",
            "notifications",
            "workers",
            "wrapper",
            ".tmp",
        ],
        ..whole("java", "GRADLE_USER_HOME", "~/.gradle")
    },
    Cache { folders: &["pkg"], ..whole("go", "GOPATH", "~/go") },
    whole("go", "GOMODCACHE", "~/go/pkg/mod"),
    whole("go", "GOCACHE", "CACHE/go-build"),
    whole("npm", "npm_config_cache", "~/.npm"),
    whole("npm", "NPM_CONFIG_CACHE", "~/.npm"),
    whole("npm", "npm_config_devdir", "CACHE/node-gyp"),
    whole("pnpm", "npm_config_store_dir", "DATA/pnpm/store"),
    whole("pnpm", "npm_config_cache_dir", "CACHE/pnpm"),
    whole("yarn", "YARN_CACHE_FOLDER", "CACHE/yarn"),
    whole("yarn", "YARN_GLOBAL_FOLDER", "~/.yarn/berry"),
    whole("corepack", "COREPACK_HOME", "CACHE/node/corepack"),
    whole("bun", "BUN_INSTALL_CACHE_DIR", "~/.bun/install/cache"),
    whole("deno", "DENO_DIR", "CACHE/deno"),
    whole("python3", "PIP_CACHE_DIR", "CACHE/pip"),
    whole("uv", "UV_CACHE_DIR", "CACHE/uv"),
    whole("poetry", "POETRY_CACHE_DIR", "CACHE/pypoetry"),
    whole("composer", "COMPOSER_CACHE_DIR", "CACHE/composer"),
    whole("dotnet", "NUGET_PACKAGES", "~/.nuget/packages"),
    whole("bundle", "BUNDLE_USER_CACHE", "~/.bundle/cache"),
    whole("ccache", "CCACHE_DIR", "CACHE/ccache"),
    whole("sccache", "SCCACHE_DIR", "CACHE/sccache"),
    whole("zig", "ZIG_GLOBAL_CACHE_DIR", "CACHE/zig"),
];

/// On macOS these keep to the folders that they use on Linux.
const AS_ON_LINUX: [&str; 3] = ["corepack", "uv", "zig"];

/// The variables that move a cache.
pub(crate) fn cache_variables() -> impl Iterator<Item = &'static str> {
    CACHES.iter().map(|cache| cache.variable)
}

/// Every path that could be opened to a command, whether or not it exists.
pub(super) fn all(variables: &VariableMap) -> impl Iterator<Item = PathBuf> {
    CACHES.iter().flat_map(|cache| {
        cache.paths(cache.folders, variables).chain(cache.paths(cache.locks, variables))
    })
}

/// Those that exist, having created what an installed tool lacks: a confined tool cannot.
pub(super) fn prepare(variables: &VariableMap) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for caches in CACHES.chunk_by(|one, next| one.program == next.program) {
        let is_wanted = LazyCell::new(|| is_installed(caches[0].program, variables));
        let is_due = |path: &PathBuf| path.exists() || *is_wanted;
        for cache in
            caches.iter().filter(|cache| cache.root(variables).as_ref().is_some_and(is_due))
        {
            // If this fails, the tool says so when it needs its cache.
            let folders = cache.paths(cache.folders, variables).filter(is_due);
            paths.extend(folders.inspect(|folder| _ = fs::create_dir_all(folder)));
            let locks = cache.paths(cache.locks, variables).filter(is_due);
            paths.extend(locks.inspect(|lock| _ = File::create_new(lock)));
        }
    }
    paths
}

impl Cache {
    fn paths(&self, names: &[&str], variables: &VariableMap) -> impl Iterator<Item = PathBuf> {
        let root = self.root(variables);
        names.iter().filter_map(move |name| Some(root.as_ref()?.join(name)))
    }

    fn root(&self, variables: &VariableMap) -> Option<PathBuf> {
        let set = |name: &str| {
            let first = std::env::split_paths(variables.get(OsStr::new(name))?).next();
            first.filter(|path| path.is_absolute() && path != Path::new("/dev/null"))
        };
        let in_home = |path: &str| Some(set("HOME")?.join(path));
        let is_in_library = cfg!(target_os = "macos") && !AS_ON_LINUX.contains(&self.program);
        set(self.variable).or_else(|| match self.usual.split_once('/')? {
            ("CACHE", rest) if is_in_library => Some(in_home("Library/Caches")?.join(rest)),
            ("DATA", rest) if is_in_library => Some(in_home("Library")?.join(rest)),
            ("CACHE", rest) => {
                Some(set("XDG_CACHE_HOME").or_else(|| in_home(".cache"))?.join(rest))
            }
            ("DATA", rest) => {
                Some(set("XDG_DATA_HOME").or_else(|| in_home(".local/share"))?.join(rest))
            }
            (_, rest) => in_home(rest),
        })
    }
}

fn is_installed(program: &str, variables: &VariableMap) -> bool {
    let mut folders = variables.get(OsStr::new("PATH")).into_iter().flat_map(std::env::split_paths);
    folders.any(|folder| folder.join(program).is_file())
}
