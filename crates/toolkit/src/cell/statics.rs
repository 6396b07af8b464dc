//! Statics that hold state. Every cell is a library with its own copy of each static, so the value must live here.

use std::any::Any;
use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::{Mutex, OnceLock, PoisonError};

static VALUES: Mutex<BTreeMap<String, &'static (dyn Any + Send + Sync)>> = Mutex::new(BTreeMap::new());

/// Stands in for a `static NAME: T = value`.
pub struct Static<T: 'static> {
    name: &'static str,
    make: fn() -> T,
    found: OnceLock<&'static T>,
}

impl<T> Static<T> {
    pub const fn new(name: &'static str, make: fn() -> T) -> Self {
        Self { name, make, found: OnceLock::new() }
    }
}

impl<T: Send + Sync> Deref for Static<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.found.get_or_init(|| {
            let mut values = VALUES.lock().unwrap_or_else(PoisonError::into_inner);
            let known = values.get(self.name).and_then(|value| (*value as &dyn Any).downcast_ref());
            let value: &T = known.unwrap_or_else(|| Box::leak(Box::new((self.make)())));
            values.insert(self.name.to_owned(), value);
            value
        })
    }
}

impl<T: Send + Sync + std::fmt::Debug> std::fmt::Debug for Static<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (**self).fmt(f)
    }
}

/// Called by the cell that defines the static, so that running it again starts afresh.
pub fn reset_static(name: &str) {
    VALUES.lock().unwrap_or_else(PoisonError::into_inner).remove(name);
}
