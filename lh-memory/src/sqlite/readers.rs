//! Connections that read, kept between calls along with their prepared statements.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rusqlite::Connection;

use super::database;
use super::fault::Fallible;

#[derive(Default)]
pub(super) struct Readers {
    idle: Mutex<Vec<Connection>>,
}

impl Readers {
    pub(super) fn query<T>(
        &self,
        path: &Path,
        query: impl FnOnce(&Connection) -> Fallible<T>,
    ) -> Fallible<T> {
        let idle = self.idle().pop();
        let connection = idle.map_or_else(|| database::connect(path), Ok)?;
        let result = query(&connection);
        self.idle().push(connection);
        result
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
