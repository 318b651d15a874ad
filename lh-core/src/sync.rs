use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Locks a mutex whose data stays valid if a holder panics, as a contained plugin may.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The one `T` among `values`, which is made if there is none yet.
pub(crate) fn find_or_add<T: Any + Default + Send + Sync>(
    values: &Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
) -> Arc<T> {
    let mut values = lock(values);
    if let Some(value) = values.iter().find_map(|value| value.clone().downcast().ok()) {
        return value;
    }
    let value = Arc::<T>::default();
    values.push(value.clone());
    value
}
