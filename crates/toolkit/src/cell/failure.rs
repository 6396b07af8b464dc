//! Why a cell stopped: a failed `?`, a panic or an interrupt.

use std::any::Any;
use std::cell::RefCell;
use std::fmt::{Debug, Display};
use std::panic::Location;

use super::record;

/// It must not be `Debug`, or it would conflict with its own conversion from every error.
pub struct Failure {
    name: &'static str,
    message: String,
    /// "line:column" in the compiled unit, or nothing if it was elsewhere.
    place: String,
}

thread_local! {
    static FIRST: RefCell<Option<Failure>> = const { RefCell::new(None) };
    static LAST_PANIC: RefCell<Option<Failure>> = const { RefCell::new(None) };
}

impl Failure {
    pub(super) fn new(name: &'static str, message: String, location: Option<&Location<'_>>) -> Self {
        // The unit is given to rustc on standard input, which it calls this.
        let own = location.filter(|location| location.file() == "<anon>");
        Self {
            name,
            message,
            place: own.map(|location| format!("{}:{}", location.line(), location.column())).unwrap_or_default(),
        }
    }

    /// The common errors are shown as their message, and others as `main` would show them.
    #[track_caller]
    pub(super) fn of_error(error: &dyn Any, debug: &dyn Debug) -> Self {
        macro_rules! first_of {
            ($($known:ty),*) => { None$(.or(error.downcast_ref::<$known>().map(|error| error as &dyn Display)))* };
        }
        let display = first_of!(
            String,
            &str,
            std::io::Error,
            std::num::ParseIntError,
            std::num::ParseFloatError,
            Box<dyn std::error::Error>,
            Box<dyn std::error::Error + Send + Sync>,
            fitbook::polars::error::PolarsError
        );
        Self::new("Error", display.map_or_else(|| format!("{debug:?}"), ToString::to_string), Some(Location::caller()))
    }

    pub(super) fn from_payload(payload: Box<dyn Any + Send>) -> Self {
        match payload.downcast::<Self>() {
            Ok(failure) => *failure,
            Err(payload) => LAST_PANIC.take().unwrap_or_else(|| {
                let text =
                    payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
                Self::new("Panic", text.unwrap_or("another thread panicked").to_owned(), None)
            }),
        }
    }

    /// Stops the cell without the noise of a panic.
    pub(super) fn unwind(self) -> ! {
        std::panic::resume_unwind(Box::new(self))
    }

    pub(super) fn note(self) {
        FIRST.set(FIRST.take().or(Some(self)));
    }
}

impl<E: Debug + 'static> From<E> for Failure {
    #[track_caller]
    fn from(error: E) -> Self {
        Self::of_error(&error, &error)
    }
}

pub(super) fn has_failed() -> bool {
    FIRST.with_borrow(Option::is_some)
}

pub(super) fn report() {
    LAST_PANIC.take();
    if let Some(failure) = FIRST.take() {
        record::send("failure", &[failure.name, &failure.message, &failure.place]);
    }
}

pub(super) fn catch_panics() {
    let cell_thread = std::thread::current().id();
    std::panic::set_hook(Box::new(move |panic| {
        let message = panic.payload_as_str().unwrap_or("the cell panicked").to_owned();
        if std::thread::current().id() == cell_thread {
            LAST_PANIC.set(Some(Failure::new("Panic", message, panic.location())));
        } else {
            record::print_error(format_args!("A thread panicked: {message}\n"));
        }
    }));
}
