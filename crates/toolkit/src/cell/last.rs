//! Showing a cell's last value in the best way that its type allows, chosen by autoref so that it compiles only once.

use std::cell::Cell;
use std::fmt::{Debug, Write};

pub use fitbook::display::Show as _;

use super::{Failure, record};

const MOST_TEXT_BYTES: usize = 20_000;

thread_local! {
    static IS_RESULT: Cell<bool> = const { Cell::new(false) };
}

/// Makes the next output the cell's result, and not one of its displays.
pub fn set_is_result(is_result: bool) {
    IS_RESULT.set(is_result);
}

pub(super) fn send(output: &[(&'static str, String)]) {
    let fields: Vec<_> = output.iter().flat_map(|(mime, content)| [mime, content.as_str()]).collect();
    record::send(if IS_RESULT.replace(false) { "result" } else { "display" }, &fields);
}

/// Shows the last value of a cell.
#[macro_export]
#[doc(hidden)]
macro_rules! __fitbook_last {
    ($value:expr) => {
        match &$value {
            value => {
                use $crate::cell::last::*;
                let mut value = (&Last(value)).fitbook_unwrap();
                set_is_result(true);
                (&value.evcxr_display()).fitbook_show();
            }
        }
    };
}

pub struct Last<'a, T: ?Sized>(pub &'a T);

pub trait OfResult<'a, T> {
    fn fitbook_unwrap(&self) -> &'a T;
}

impl<'a, T, E: Debug + 'static> OfResult<'a, T> for Last<'a, Result<T, E>> {
    fn fitbook_unwrap(&self) -> &'a T {
        match self.0 {
            Ok(value) => value,
            Err(error) => Failure::of_error(error, error).unwind(),
        }
    }
}

pub trait OfOther<'a, T: ?Sized> {
    fn fitbook_unwrap(&self) -> &'a T;
}

impl<'a, T: ?Sized> OfOther<'a, T> for &Last<'a, T> {
    fn fitbook_unwrap(&self) -> &'a T {
        self.0
    }
}

/// Reached only if the type has no `evcxr_display` of its own or of fitbook's, since `&mut self` is tried last.
pub trait WithoutDisplay<'a, T: ?Sized> {
    fn evcxr_display(&mut self) -> Last<'a, T>;
}

impl<'a, T: ?Sized> WithoutDisplay<'a, T> for &'a T {
    fn evcxr_display(&mut self) -> Last<'a, T> {
        Last(*self)
    }
}

pub trait AsDebug {
    fn fitbook_show(&self);
}

impl AsDebug for () {
    fn fitbook_show(&self) {}
}

impl<T: Debug + ?Sized> AsDebug for Last<'_, T> {
    fn fitbook_show(&self) {
        show_debug(&self.0, std::any::type_name::<T>());
    }
}

pub trait AsType {
    fn fitbook_show(&self);
}

impl<T: ?Sized> AsType for &Last<'_, T> {
    fn fitbook_show(&self) {
        show_type(std::any::type_name::<T>());
    }
}

fn show_type(name: &str) {
    send(&[("text/plain", format!("<{}>", name.replace("ctx::", "")))]);
}

/// Stops the formatting once there is enough, so that a huge value costs no more than a small one.
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        let room = MOST_TEXT_BYTES - self.0.len();
        self.0.push_str(&text[..text.floor_char_boundary(room)]);
        if text.len() > room { Err(std::fmt::Error) } else { Ok(()) }
    }
}

fn show_debug(value: &dyn Debug, type_name: &str) {
    let mut text = Bounded(String::new());
    if write!(text, "{value:?}").is_err() {
        text.0.push_str(&format!("… (cut at {MOST_TEXT_BYTES} bytes)"));
    }
    if type_name != "()" {
        send(&[("text/plain", text.0)]);
    }
}
