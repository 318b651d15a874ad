//! Copies snapshots to and from a store's blobs, so that another machine can rebuild a workspace.
//!
//! A root tree is always copied last, so wherever it is, its whole snapshot is. Objects never
//! change, so an owner that has lost its lease can do no harm here.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use blake3::Hash;
use futures_util::{StreamExt, TryStreamExt, stream};
use lh_core::{BlobId, ContextStore, Error, ErrorKind, Result, RunId, SnapshotId};

use super::diff;
use super::disk::{Doing, unblock};
use super::store::{SnapshotStore, write_durably};
use super::tree::{self, Kind};

const COPIES_AT_ONCE: usize = 8;

#[derive(Clone)]
pub(super) struct Shared(pub(super) Arc<dyn ContextStore>);

impl fmt::Debug for Shared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Shared")
    }
}

impl SnapshotStore {
    /// Shares a run's snapshot, given those of its snapshots that are shared already.
    pub(super) async fn upload(
        &self,
        run: &RunId,
        snapshot: &SnapshotId,
        known: &[SnapshotId],
    ) -> Result<()> {
        let Some(shared) = self.shared().filter(|_| !known.contains(snapshot)) else {
            return Ok(());
        };
        let (snapshot, known) = (snapshot.clone(), known.to_vec());
        let list = move |store: &Self| {
            let base = known.iter().rev().find_map(|id| store.root_tree(id).ok());
            let (root, mut objects) = (store.root_tree(&snapshot)?, HashSet::new());
            diff::walk(store, base, root, |it| {
                objects.extend(
                    it.new.filter(|node| node.kind != Kind::Oversize).map(|node| node.hash),
                );
            })?;
            Ok((root, objects))
        };
        let (root, objects) = self.reading(list).await?;
        let send = async |hash: Hash| {
            let store = self.clone();
            shared
                .put_blob_of(run, &blob_of(&hash)?, &unblock(move || store.read(&hash)).await?)
                .await
        };
        each(objects, &send).await?;
        send(root).await
    }

    /// Fetches a snapshot that only the shared store has.
    pub(super) async fn download(&self, snapshot: &SnapshotId) -> Result<()> {
        let (Some(shared), Ok(root)) = (self.shared(), Hash::from_hex(snapshot.as_str())) else {
            return Ok(());
        };
        if self.object(&root).exists() {
            return Ok(());
        }
        self.packs().forget();
        let fetch = async |hash: Hash| {
            let bytes = shared.blob(&blob_of(&hash)?).await;
            bytes.map_err(|error| {
                error.context(format_args!("snapshot {snapshot} cannot be fetched"))
            })
        };
        let (mut trees, mut files, mut pending) = (Vec::new(), HashSet::new(), vec![root]);
        while let Some(hash) = pending.pop() {
            let bytes = if self.contains(&hash) { self.read(&hash)? } else { fetch(hash).await? };
            let damaged =
                || Error::new(ErrorKind::Corrupt, format!("snapshot {snapshot} is damaged"));
            for (_, node) in tree::decode(&bytes).ok_or_else(damaged)? {
                match node.kind {
                    Kind::Folder | Kind::Passage => pending.push(node.hash),
                    Kind::File | Kind::Link => _ = files.insert(node.hash),
                    Kind::Oversize => {}
                }
            }
            trees.push((hash, bytes));
        }
        files.retain(|hash| !self.contains(hash));
        each(files, &async |hash| self.keep(hash, fetch(hash).await?).await).await?;
        for (hash, bytes) in trees.into_iter().rev() {
            if hash == root || !self.contains(&hash) {
                self.keep(hash, bytes).await?;
            }
        }
        Ok(())
    }

    async fn keep(&self, hash: Hash, bytes: Vec<u8>) -> Result<()> {
        let (store, path) = (self.clone(), self.object(&hash));
        unblock(move || {
            let group = path.parent().into_iter().map(Into::into).collect();
            store.prepare_groups(&group).doing("make a folder for", &path)?;
            if path.exists() { Ok(()) } else { write_durably(&path, &bytes) }
        })
        .await
    }
}

async fn each<F: Future<Output = Result<()>>>(
    objects: HashSet<Hash>,
    copy: &impl Fn(Hash) -> F,
) -> Result<()> {
    stream::iter(objects).map(Ok).try_for_each_concurrent(COPIES_AT_ONCE, copy).await
}

/// Both are BLAKE3 hashes, and a blob's id is the first half.
fn blob_of(hash: &Hash) -> Result<BlobId> {
    hash.to_hex()[..32].parse()
}
