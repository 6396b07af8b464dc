//! evcxr on a thread of its own. It keeps the cargo project with its dependencies, and loads each cell into the worker.

use std::process::Command;
use std::sync::mpsc::{self, Receiver, Sender};

use anyhow::Result;
use evcxr::EvalContext;

use super::{Event, Folder, RELAY_ROLE, SESSION_VARIABLE, tools};
use crate::compile::Compiler;
use crate::platform;

pub(crate) enum Reply {
    Event(Event),
    /// evcxr has finished with a request, or says why it could not.
    Done(Result<(), String>),
}

/// Runs the unit in the session's folder, after adding a dependency if one is given by name and specification.
type Request = Option<(String, String)>;

pub(crate) struct Engine {
    pub(crate) requests: Sender<Request>,
    /// The first `Done` is for the start.
    pub(crate) replies: Receiver<Reply>,
}

impl Engine {
    pub(crate) fn start(compiler: &Compiler) -> Result<Self> {
        let (folder, binary) = (compiler.folder.path(), std::env::current_exe()?);
        let settings = [("EVCXR_TMPDIR", compiler.folder.project().into()), ("EVCXR_CONFIG_DIR", folder.into())];
        let settings = settings.into_iter().chain(tools::make(&binary, &compiler.folder)?);
        let mut relay = Command::new(&binary);
        relay.arg(RELAY_ROLE).current_dir(&compiler.home);
        platform::detach(&mut relay);
        for (name, value) in settings {
            // Cells see the environment as the user has it.
            match std::env::var_os(name) {
                Some(old) => relay.env(name, old),
                None => relay.env_remove(name),
            };
            platform::set_environment(name, &value);
        }
        platform::set_environment(SESSION_VARIABLE, folder.as_ref());

        let ((requests, inbox), (outbox, replies)) = (mpsc::channel(), mpsc::channel());
        let compiler = compiler.clone();
        std::thread::spawn(move || {
            if let Err(error) = serve(relay, &compiler, &inbox, &outbox) {
                let _ = outbox.send(Reply::Done(Err(error.to_string())));
            }
        });
        Ok(Self { requests, replies })
    }
}

fn serve(
    relay: Command,
    compiler: &Compiler,
    inbox: &Receiver<Request>,
    outbox: &Sender<Reply>,
) -> Result<(), evcxr::Error> {
    // evcxr obeys an `evcxr.toml` in the current folder, and one beside a notebook is meant for the stock kernel.
    std::env::set_current_dir(compiler.folder.path())?;
    let started = EvalContext::with_subprocess_command(relay);
    std::env::set_current_dir(&compiler.home)?;
    let (mut context, outputs) = started?;
    let events = outbox.clone();
    std::thread::spawn(move || {
        outputs
            .stdout
            .iter()
            .filter_map(|line| serde_json::from_str(&line).ok())
            .try_for_each(|event| events.send(Reply::Event(event)))
    });
    let _ = outbox.send(Reply::Done(Ok(())));

    // Every request starts from this state, so the entry symbol keeps one number and compiled units can be reused.
    let mut state = context.state();
    for request in inbox {
        let mut next = state.clone();
        let added = match request {
            Some((path, _)) if path.starts_with(['.', '/']) => next.add_local_dep(&path),
            Some((name, specification)) => next.add_dep(&name, &specification),
            None => Ok(()),
        };
        let outcome = added.and_then(|()| context.eval_with_state("();", next.clone()));
        if outcome.is_ok() {
            state = next;
        }
        remove_loaded_libraries(&compiler.folder, compiler.toolkit.host());
        let _ = outbox.send(Reply::Done(outcome.map(drop).map_err(|error| error.to_string())));
    }
    Ok(())
}

fn remove_loaded_libraries(folder: &Folder, host: &str) {
    let built = std::fs::read_dir(folder.libraries(host));
    for entry in
        built.into_iter().flatten().flatten().filter(|entry| entry.file_name().to_string_lossy().contains("code_"))
    {
        let _ = std::fs::remove_file(entry.path());
    }
}
