//! The thread that runs cells.

use std::sync::{Arc, Mutex, PoisonError, mpsc};

use anyhow::Result;
use fitbook_session::{Failure, Output, PARSER_STACK, Session};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

pub(crate) enum Update {
    Output(Output),
    Done(Result<(), Failure>),
}

pub(crate) struct Runner {
    /// A cell, and its execution count.
    pub(crate) cells: mpsc::Sender<(String, usize)>,
    /// The cells that wait behind it.
    pub(crate) queued: Arc<Mutex<Vec<String>>>,
    pub(crate) updates: UnboundedReceiver<Update>,
}

impl Runner {
    pub(crate) fn start(session: Result<Session>) -> Result<Self> {
        let ((cells, inbox), (outbox, updates)) = (mpsc::channel::<(String, usize)>(), unbounded_channel());
        let queued = Arc::<Mutex<Vec<String>>>::default();
        let waiting = queued.clone();
        let mut session = session.map_err(Failure::from);
        std::thread::Builder::new().stack_size(PARSER_STACK).spawn(move || {
            for (code, count) in inbox {
                let queued = || waiting.lock().unwrap_or_else(PoisonError::into_inner).clone();
                let mut sink = |output| _ = outbox.send(Update::Output(output));
                let outcome = session
                    .as_mut()
                    .map_err(|failure| failure.clone())
                    .and_then(|session| session.execute(&code, count, &queued, &mut sink));
                let _ = outbox.send(Update::Done(outcome));
            }
        })?;
        Ok(Self { cells, queued, updates })
    }
}
