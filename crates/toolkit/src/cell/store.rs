//! The variables that live between cells.

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::marker::PhantomData;

use fitbook::polars::prelude::DataFrame;

use super::{Failure, record};

type Values = BTreeMap<String, Box<dyn Any>>;

thread_local! {
    static STORED: RefCell<Values> = const { RefCell::new(BTreeMap::new()) };
    /// The running cell's new variables, which replace the stored ones only if it succeeds.
    static PENDING: RefCell<Values> = const { RefCell::new(BTreeMap::new()) };
}

fn gone(name: &str) -> ! {
    Failure::new("Error", format!("The value of `{name}` is gone. Run the cell that defines it again."), None).unwind()
}

fn remove(name: &str) -> Box<dyn Any> {
    STORED.with_borrow_mut(|stored| stored.remove(name)).unwrap_or_else(|| gone(name))
}

fn insert(name: &str, value: Box<dyn Any>) {
    STORED.with_borrow_mut(|stored| stored.insert(name.to_owned(), value));
}

fn propose(name: &str, value: Box<dyn Any>) {
    PENDING.with_borrow_mut(|pending| pending.insert(name.to_owned(), value));
}

/// Takes a variable out, for as long as the cell runs.
#[inline(never)]
pub fn take<T: 'static>(name: &str) -> T {
    match remove(name).downcast() {
        Ok(value) => *value,
        Err(_) => gone(name),
    }
}

/// Puts back what [`take`] took, whether or not the cell succeeded.
#[inline(never)]
pub fn restore<T: 'static>(name: &str, value: T) {
    insert(name, Box::new(value));
}

/// The session reads `T` from the compiler's MIR, where a local of this type stands. Without a size it would not.
pub struct Kept<T>(pub u8, PhantomData<fn() -> T>);

/// Offers a new variable.
#[inline(never)]
pub fn keep<T: 'static>(name: &str, value: T) -> Kept<T> {
    propose(name, Box::new(value));
    Kept(0, PhantomData)
}

/// A stored variable that the cell moves. `(&slot).fitbook_fetch()` clones it if it can, and takes it if not.
pub struct Slot<T>(pub &'static str, pub PhantomData<T>);

pub trait ByClone<T> {
    fn fitbook_fetch(&self) -> T;
}

impl<T: Clone + 'static> ByClone<T> for Slot<T> {
    #[inline(never)]
    fn fitbook_fetch(&self) -> T {
        let value = take::<T>(self.0);
        let copy = value.clone();
        restore(self.0, value);
        copy
    }
}

pub trait ByMove<T> {
    fn fitbook_fetch(&self) -> T;
}

impl<T: 'static> ByMove<T> for &Slot<T> {
    fn fitbook_fetch(&self) -> T {
        take(self.0)
    }
}

/// A variable that the cell may have changed and is about to move. `(&value).fitbook_keep(name)` offers a clone, if it can.
pub struct Snapshot<'a, T>(pub &'a T);

pub trait KeepClone {
    fn fitbook_keep(&self, name: &str);
}

impl<T: Clone + 'static> KeepClone for Snapshot<'_, T> {
    fn fitbook_keep(&self, name: &str) {
        keep(name, self.0.clone());
    }
}

pub trait KeepNothing {
    fn fitbook_keep(&self, _name: &str) {}
}

impl<T> KeepNothing for &Snapshot<'_, T> {}

/// Carries a variable's type from one queued cell to the next, in code that is only type-checked and never run.
pub struct Kind<T>(pub PhantomData<fn() -> T>);

impl<T> Kind<T> {
    pub fn value(&self) -> T {
        unreachable!("a forecast is never run")
    }
}

/// Ties a variable's type to its [`Kind`].
pub fn forecast<T>(_kind: &Kind<T>, _value: &T) -> Kept<T> {
    Kept(0, PhantomData)
}

pub(super) fn keep_only(names: &[&str]) {
    // Dropped once the store is free again, since dropping runs the user's code.
    let others: Vec<_> =
        STORED.with_borrow_mut(|stored| stored.extract_if(.., |name, _| !names.contains(&name.as_str())).collect());
    drop(others);
}

pub(super) fn settle(succeeded: bool, names: &[&str]) {
    let pending = PENDING.take();
    if succeeded {
        pending.into_iter().for_each(|(name, value)| insert(&name, value));
        keep_only(names);
    }
}

/// Tells the session which variables there are, and each frame's rows and columns.
pub(super) fn report() {
    STORED.with_borrow(|stored| {
        for (name, value) in stored {
            let frame = value.downcast_ref::<DataFrame>();
            let rows = frame.map(|frame| frame.height().to_string());
            let columns = frame.into_iter().flat_map(DataFrame::columns).map(|column| column.name().as_str());
            record::send(
                "variable",
                &[name.as_str()].into_iter().chain(rows.as_deref()).chain(columns).collect::<Vec<_>>(),
            );
        }
    });
}
