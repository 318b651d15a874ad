//! The little that is read from a git repository: its HEAD and its ignore rules.

use std::path::{Path, PathBuf};

use rustix::fs::CWD;

use super::disk;
use super::rules::{IGNORE_FILE, MAX_RULE_BYTES, RuleFile};

const MAX_POINTER_BYTES: u64 = 8 << 10;
const MAX_PACKED_REFS_BYTES: u64 = 256 << 20;
const MAX_REF_HOPS: usize = 5;

/// The repository whose working tree holds a workspace.
pub(super) struct Repository<'a> {
    workspace: &'a Path,
    top: &'a Path,
    /// This working tree's own git folder.
    own: PathBuf,
    /// The git folder that all its working trees share.
    common: PathBuf,
}

impl<'a> Repository<'a> {
    pub(super) fn around(workspace: &'a Path) -> Option<Self> {
        workspace.ancestors().find_map(|top| {
            let mut own = top.join(".git");
            if !own.metadata().ok()?.is_dir() {
                own = top.join(pointer(&own)?.strip_prefix("gitdir:")?.trim());
            }
            let common = pointer(&own.join("commondir")).map_or(own.clone(), |it| own.join(it));
            own.join("HEAD").exists().then_some(Self { workspace, top, own, common })
        })
    }

    /// The commit that HEAD names, unless its branch has none yet.
    pub(super) fn head(&self) -> Option<String> {
        let mut value = pointer(&self.own.join("HEAD"))?;
        for _ in 0..MAX_REF_HOPS {
            let Some(name) = value.strip_prefix("ref:").map(str::trim) else { break };
            value = pointer(&self.own.join(name))
                .or_else(|| pointer(&self.common.join(name)))
                .or_else(|| self.packed(name))?;
        }
        let is_commit =
            matches!(value.len(), 40 | 64) && value.bytes().all(|b| b.is_ascii_hexdigit());
        is_commit.then_some(value)
    }

    fn packed(&self, name: &str) -> Option<String> {
        let refs = disk::read_text(CWD, self.common.join("packed-refs"), MAX_PACKED_REFS_BYTES)?;
        let commit = refs.lines().find_map(|line| line.strip_suffix(name)?.strip_suffix(' '))?;
        Some(commit.to_owned())
    }

    /// The ignore files that lie outside the workspace and bear on it, weakest first.
    pub(super) fn rule_files(&self) -> Vec<RuleFile> {
        let above = self.workspace.ancestors().skip(1).take_while(|it| it.starts_with(self.top));
        let mut files: Vec<_> = above.map(|folder| (folder, folder.join(IGNORE_FILE))).collect();
        files.push((self.top, self.common.join("info/exclude")));
        let read = |(folder, file): (&Path, PathBuf)| {
            let way_down = self.workspace.strip_prefix(folder).ok()?;
            Some(RuleFile::above(way_down, disk::read_text(CWD, file, MAX_RULE_BYTES)?))
        };
        files.into_iter().rev().filter_map(read).collect()
    }
}

fn pointer(path: &Path) -> Option<String> {
    Some(disk::read_text(CWD, path, MAX_POINTER_BYTES)?.trim().to_owned())
}
