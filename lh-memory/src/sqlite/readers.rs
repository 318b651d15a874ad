//! Connections that read, kept between calls along with their prepared statements.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rusqlite::Connection;

use super::database;
use super::failure::Fallible;

#[derive(Default)]
pub(super) struct Readers {
    idle: Mutex<Vec<Connection>>,
    /// Waits for no lock, so that it can be used on the runtime.
    impatient: Mutex<Option<Connection>>,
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

    /// Answers a query of a few pages on this thread, which is far quicker than a trip to another.
    /// It gives `None` rather than wait or fail.
    pub(super) fn glance<T>(
        &self,
        path: &Path,
        query: impl FnOnce(&Connection) -> Fallible<T>,
    ) -> Option<T> {
        let mut connection = self.impatient.try_lock().ok()?;
        if connection.is_none() {
            *connection =
                database::connect(path).ok().filter(|it| it.busy_timeout(Duration::ZERO).is_ok());
        }
        query(connection.as_ref()?).ok()
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
