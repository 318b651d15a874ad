//! A model's price and window: as the host says, or else as the table of prices does.

use std::sync::OnceLock;

use crate::price::{Price, listed_window};

/// The table is slow to load, so it is not opened before it is needed.
pub(super) struct Rates {
    /// The table's names for the vendor and the model.
    entry: Option<(&'static str, String)>,
    price: OnceLock<Option<Price>>,
    window: OnceLock<Option<u64>>,
}

impl Rates {
    pub(super) fn new(
        entry: Option<(&'static str, String)>,
        price: Option<Price>,
        window: Option<u64>,
    ) -> Self {
        Self { entry, price: settled_if_given(price), window: settled_if_given(window) }
    }

    pub(super) fn price(&self) -> Option<&Price> {
        self.price.get_or_init(|| self.look_up(Price::listed)).as_ref()
    }

    pub(super) fn window(&self) -> Option<u64> {
        *self.window.get_or_init(|| self.look_up(listed_window))
    }

    fn look_up<T>(&self, find: fn(&str, &str) -> Option<T>) -> Option<T> {
        self.entry.as_ref().and_then(|(vendor, model)| find(vendor, model))
    }
}

fn settled_if_given<T>(value: Option<T>) -> OnceLock<Option<T>> {
    value.map_or_else(OnceLock::new, |value| Some(value).into())
}
