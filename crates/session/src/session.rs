//! Running cells one after another, and keeping what each leaves behind.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::mpsc::RecvTimeoutError;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

use crate::ahead::Ahead;
use crate::cell::{Cell, Code, Names, Syntax};
use crate::compile::{Compiled, Compiler, Goal, Hint, Unit};
use crate::draft::{self, Draft, Plan};
use crate::help::Helper;
use crate::notebook::Notebook;
use crate::worker::{Engine, Event, Folder, Reply};
use crate::{Failure, Output, Toolkit, explain, platform};

pub(crate) type Sink<'a> = &'a mut dyn FnMut(Output);
/// Gives the cells that wait to be run. It is asked late, since they may still be arriving.
pub type Queue<'a> = &'a dyn Fn() -> Vec<String>;

/// Where a session finds the toolkit and keeps compiled cells.
#[derive(Clone, Debug)]
pub struct Settings {
    pub toolkit: PathBuf,
    pub cache: PathBuf,
}

pub struct Session {
    compiler: Compiler,
    engine: Engine,
    /// Whether evcxr has started, or why it could not. Unknown until the first cell needs it.
    started: Option<Result<(), Failure>>,
    /// Shared with the helper, which answers while a cell runs.
    notebook: Arc<Mutex<Notebook>>,
    /// The cells that succeeded, for `:replay`.
    history: Vec<Arc<Cell>>,
    ahead: Option<Ahead>,
    compiles: usize,
}

/// Stops the running cell, or its compilation, from another thread.
#[derive(Clone)]
pub struct Interrupter(Folder);

impl Interrupter {
    pub fn interrupt(&self) {
        self.0.set_interrupted(true);
    }
}

/// What the worker said of one run.
#[derive(Default)]
struct Report {
    failure: Option<(String, String, String)>,
    stored: BTreeMap<String, Option<(usize, Vec<String>)>>,
    death: Option<(String, bool)>,
}

fn listed<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

impl Session {
    /// Starts a session in the current folder. It sets environment variables, so no other thread may be running yet.
    pub fn start(settings: &Settings) -> Result<Self> {
        let toolkit = Toolkit::open(&settings.toolkit)?;
        let temporary = tempfile::Builder::new()
            .prefix("fitbook-")
            .tempdir_in(platform::temporary_root())
            .context("cannot make a temporary folder")?;
        platform::make_private(temporary.path())?;
        let folder = Folder::at(temporary.path());
        let compiler =
            Compiler { toolkit, cache: std::path::absolute(&settings.cache)?, home: std::env::current_dir()?, folder };
        compiler.folder.write("compiler", &compiler)?;
        compiler.folder.write("unit", &draft::unit(&[], &[]))?;
        let engine = Engine::start(&compiler)?;
        // From here on the relay removes it.
        let _ = temporary.keep();

        Ok(Self {
            compiler,
            engine,
            started: None,
            notebook: Arc::default(),
            history: Vec::new(),
            ahead: None,
            compiles: 0,
        })
    }

    pub fn interrupter(&self) -> Interrupter {
        Interrupter(self.compiler.folder.clone())
    }

    pub fn helper(&self) -> Helper {
        Helper::new(self.compiler.toolkit.api_index(), self.compiler.home.clone(), self.notebook.clone())
    }

    pub fn compiler_version(&self) -> &str {
        self.compiler.toolkit.version()
    }

    pub(crate) fn notebook(&self) -> Notebook {
        self.notebook.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn set_notebook(&self, notebook: Notebook) {
        *self.notebook.lock().unwrap_or_else(PoisonError::into_inner) = notebook;
    }

    /// Runs one cell, which errors will call by `number`. The `queued` cells that will follow are compiled meanwhile.
    pub fn execute(
        &mut self,
        text: &str,
        number: usize,
        queued: Queue<'_>,
        sink: &mut dyn FnMut(Output),
    ) -> Result<(), Failure> {
        self.compiler.folder.set_interrupted(false);
        let cell = Arc::new(Cell::parse(text, number, &self.notebook().items)?);
        let outcome = cell
            .commands
            .iter()
            .try_for_each(|command| self.run_command(command, sink))
            .and_then(|()| self.run_rust(&cell, queued, sink));
        match outcome {
            // Stopping a thread that the cell started shows as a panic where it is joined.
            Err(failure)
                if self.compiler.folder.is_interrupted() && ["KernelError", "Panic"].contains(&&*failure.name) =>
            {
                Err(Failure::interrupted())
            }
            outcome => outcome,
        }
    }

    fn run_rust(&mut self, cell: &Arc<Cell>, queued: Queue<'_>, sink: Sink<'_>) -> Result<(), Failure> {
        if !cell.has_rust() {
            return Ok(());
        }
        let before = self.notebook();
        let (draft, unit, compiled) = self.prepare(cell, &before, queued)?;
        let code = draft.located_in(&unit);
        compiled
            .diagnostics
            .iter()
            .filter_map(|warning| explain::warning(warning, &code, &cell.source))
            .for_each(|warning| sink(Output::Stderr(warning)));
        let (after, mut notes) = draft.outcome(&compiled);
        let names = |notebook: &Notebook| notebook.variables.keys().map(String::as_str).collect::<Vec<_>>().join(" ");
        let request = [draft.key.clone(), names(&before), names(&after)].join("\n");
        let hashes = self.compiler.dependency_hashes();
        let report = match self.run(&unit, &request, None, sink) {
            Err(_) if hashes != self.compiler.dependency_hashes() => {
                self.forget_holders_of_changed(&hashes, sink);
                return self.run_rust(cell, queued, sink);
            }
            report => report?,
        };

        if let Some((cause, was_interrupted)) = report.death {
            return Err(self.mourn(&cause, was_interrupted));
        }
        let mut notebook = if report.failure.is_some() { before.clone() } else { after };
        for name in
            notebook.variables.keys().filter(|name| !report.stored.contains_key(*name)).cloned().collect::<Vec<_>>()
        {
            let reason = "has no value: it was moved and its type has no `Clone`, or its cell returned early. Run the cell that makes it again.";
            if report.failure.is_some() {
                sink(Output::note(format!("`{name}` {reason}")));
            }
            notebook.forget(&name, reason.to_owned());
        }
        for (name, frame) in report.stored {
            notebook.variables.entry(name).and_modify(|variable| variable.frame = frame);
        }
        self.set_notebook(notebook.clone());
        if let Some((name, message, place)) = report.failure {
            return Err(explain::run_failure(&name, &message, &place, &code, &cell.source));
        }
        let (replaced, dropped): (Vec<_>, Vec<_>) = before
            .variables
            .keys()
            .filter(|name| !draft.notebook.variables.contains_key(*name) && !notebook.variables.contains_key(*name))
            .partition(|name| cell.items.iter().any(|item| item.key == **name));
        notes.extend(
            replaced
                .iter()
                .map(|name| format!("The variable `{name}` is gone, since this cell defines the name anew.")),
        );
        notes.extend(
            (!dropped.is_empty())
                .then(|| format!("A type changed, so these variables were dropped: {}.", listed(dropped))),
        );
        notes.extend(
            (!draft.plan.discarded.is_empty())
                .then(|| format!("These no longer compile, so they were dropped: {}.", listed(&draft.plan.discarded))),
        );
        if cell.statements.is_empty() && cell.last.is_none() && cell.items.iter().any(|item| item.key == "main") {
            notes.push("`main` is defined, but a notebook does not call it. Write `main()` to run it.".to_owned());
        }
        notes.into_iter().for_each(|note| sink(Output::note(note)));
        self.history.push(cell.clone());
        Ok(())
    }

    /// The cell compiled: from the cache, from the cells compiled ahead, or now.
    fn prepare(
        &mut self,
        cell: &Arc<Cell>,
        before: &Notebook,
        queued: Queue<'_>,
    ) -> Result<(Draft, Unit, Compiled), Failure> {
        let mut draft = Draft::new(cell, before, Plan::default());
        if cell.syntax == Syntax::Unbalanced {
            let code = &cell.statements[0].code;
            let compiled = self.compiler.compile(&Unit { source: code.text.clone(), goal: Goal::Types })?;
            let errors: Vec<_> = compiled.errors().collect();
            return Err(if errors.is_empty() {
                Failure::new("CompileError", "The cell is not valid Rust.")
            } else {
                explain::compile_failure(&errors, code, &draft)
            });
        }
        let mut hint = self.compiler.hint(&draft.key);
        if let Some(ahead) = self.ahead.take_if(|ahead| hint.is_none() && ahead.covers(&cell.source.text)) {
            ahead.wait();
            hint = self.compiler.hint(&draft.key);
        }
        if let Some(Hint { unit, plan }) = hint {
            let compiled = self.compiler.compile(&unit)?;
            if compiled.errors().next().is_none() {
                return Ok((Draft::new(cell, before, plan), unit, compiled));
            }
        }
        self.ahead = Ahead::start(&self.compiler, before, cell, &queued());
        self.compiles += 1;
        if self.compiles % 100 == 1 {
            let compiler = self.compiler.clone();
            std::thread::spawn(move || compiler.trim_cache());
        }
        // Each round takes at least one name further down a short ladder, so this ends.
        loop {
            let unit = draft::unit(&draft.items, &[&draft]);
            let compiled = self.compiler.compile(&unit)?;
            let errors: Vec<_> = compiled.errors().collect();
            if errors.is_empty() {
                self.compiler.remember(&draft.key, &Hint { unit: unit.clone(), plan: draft.plan.clone() });
                return Ok((draft, unit, compiled));
            }
            let code: Code = draft.located_in(&unit);
            match draft.mended(&errors, &code) {
                Some(plan) => draft = Draft::new(cell, before, plan),
                None => return Err(explain::compile_failure(&errors, &code, &draft)),
            }
        }
    }

    /// Has evcxr build `unit` and run the cell that `request` names, after adding a dependency if there is one.
    fn run(
        &mut self,
        unit: &Unit,
        request: &str,
        dependency: Option<(String, String)>,
        sink: Sink<'_>,
    ) -> Result<Report, Failure> {
        if self.started.is_none() {
            self.started = Some(
                self.listen(sink).map(drop).map_err(|error| anyhow!("evcxr could not start: {}", error.message).into()),
            );
        }
        self.started.clone().unwrap_or(Ok(()))?;
        if self.compiler.folder.is_interrupted() {
            return Err(Failure::interrupted());
        }
        self.compiler.folder.write("unit", unit)?;
        self.compiler.folder.write_text("request", request)?;
        self.engine.requests.send(dependency).map_err(|_| anyhow!("evcxr has stopped. Restart the kernel"))?;
        self.listen(sink)
    }

    fn listen(&self, sink: Sink<'_>) -> Result<Report, Failure> {
        let (mut report, mut building) = (Report::default(), None);
        // The start has no events to wait for.
        let (mut is_done, mut is_finished) = (false, self.started.is_none());
        while !(is_done && is_finished) {
            match self.engine.replies.recv_timeout(Duration::from_millis(250)) {
                Ok(Reply::Event(Event::Output(output))) => sink(output),
                Ok(Reply::Event(Event::Failed { name, message, place })) => {
                    report.failure = Some((name, message, place))
                }
                Ok(Reply::Event(Event::Variable(name, frame))) => _ = report.stored.insert(name, frame),
                Ok(Reply::Event(Event::Died { cause, was_interrupted })) => {
                    report.death = Some((cause, was_interrupted))
                }
                Ok(Reply::Event(Event::Finished)) => is_finished = true,
                Ok(Reply::Done(outcome)) => {
                    self.compiler.folder.remove("building");
                    building.take().into_iter().for_each(|_| sink(Output::Progress(None)));
                    outcome.map_err(|error| Failure::new("KernelError", error))?;
                    is_done = true;
                }
                Err(RecvTimeoutError::Timeout) => {
                    if let Some(name) =
                        self.compiler.folder.read::<String>("building").filter(|name| building.as_ref() != Some(name))
                    {
                        sink(Output::Progress(Some(format!("Compiling {name}"))));
                        building = Some(name);
                    }
                }
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(anyhow!("evcxr has stopped. Restart the kernel").into());
                }
            }
        }
        Ok(report)
    }

    fn mourn(&mut self, cause: &str, was_interrupted: bool) -> Failure {
        let mut notebook = self.notebook();
        let lost: Vec<_> = notebook.variables.keys().cloned().collect();
        lost.iter().for_each(|name| {
            notebook.forget(name, "was lost when a cell crashed or was killed. `:replay` rebuilds it.".to_owned())
        });
        self.set_notebook(notebook);
        let (name, cause) = match was_interrupted {
            true => ("Interrupted", "The cell did not stop when it was asked to, so it was killed."),
            false => ("Crash", cause),
        };
        let losses = match lost.is_empty() {
            true => "No variables were lost.".to_owned(),
            false => format!(
                "These variables were lost: {}.\n`:replay` rebuilds them, by running again every cell that succeeded.",
                listed(&lost)
            ),
        };
        Failure::new(name, format!("{cause}\n{losses}"))
    }

    pub(crate) fn add_dependency(&mut self, name: &str, specification: &str, sink: Sink<'_>) -> Result<(), Failure> {
        let hashes = self.compiler.dependency_hashes();
        let outcome = self.run(&draft::unit(&[], &[]), "", Some((name.to_owned(), specification.to_owned())), sink);
        outcome.map_err(|failure| match self.compiler.folder.is_interrupted() {
            true => Failure::interrupted(),
            false => Failure::new("Error", format!("Cannot add `{name}`. {}", failure.message)),
        })?;
        self.forget_holders_of_changed(&hashes, sink);
        Ok(())
    }

    /// Drops the variables that could hold a type of a dependency whose hash is no longer the `earlier` one.
    fn forget_holders_of_changed(&mut self, earlier: &BTreeMap<String, String>, sink: Sink<'_>) {
        let now = self.compiler.dependency_hashes();
        let changed: Names = earlier.keys().filter(|name| earlier.get(*name) != now.get(*name)).cloned().collect();
        let (before, mut notebook) = (self.notebook(), self.notebook());
        notebook.forget_holders(changed.clone());
        let dropped: Vec<_> = before.variables.keys().filter(|name| !notebook.variables.contains_key(*name)).collect();
        if !dropped.is_empty() {
            sink(Output::note(format!(
                "{} changed, so these variables were dropped: {}.",
                listed(&changed),
                listed(dropped)
            )));
        }
        self.set_notebook(notebook);
    }

    /// The worker drops the values when the next cell tells it which variables there are.
    pub(crate) fn clear(&mut self) {
        self.set_notebook(Notebook::default());
        self.history.clear();
    }

    pub(crate) fn replay(&mut self, sink: Sink<'_>) -> Result<(), Failure> {
        let cells = std::mem::take(&mut self.history);
        self.clear();
        for (index, cell) in cells.iter().enumerate() {
            sink(Output::Progress(Some(format!("Replaying cell {} of {}", index + 1, cells.len()))));
            if let Err(mut failure) = self.run_rust(cell, &Vec::new, &mut drop) {
                sink(Output::Progress(None));
                failure.traceback.insert(0, format!("The replay stopped at cell [{}]:", cell.source.number));
                // So that the replay can be tried again once the cause is mended.
                self.history = cells;
                return Err(failure);
            }
        }
        sink(Output::Progress(None));
        sink(Output::Stdout(format!(
            "Ran {} cells again. The variables are: {}.\n",
            cells.len(),
            listed(self.notebook().variables.keys())
        )));
        Ok(())
    }
}
