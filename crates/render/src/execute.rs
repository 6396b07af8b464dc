//! Running a notebook's cells. A process holds one session, so each notebook gets a child process of this binary.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use fitbook_session::{Failure, Output, PARSER_STACK, Session, Settings};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::notebook::{Kind, Notebook};

/// The hidden subcommand that calls [`execute_as_child`].
pub const EXECUTE_COMMAND: &str = "execute";

/// All that decides a notebook's outputs.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Work {
    cells: Vec<String>,
    may_fail: Vec<bool>,
    timeout: Option<f64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Ran {
    outputs: Vec<Output>,
    failure: Option<Failure>,
    is_fatal: bool,
}

impl Work {
    pub(crate) fn of(notebook: &Notebook, timeout: Option<f64>) -> Result<Self> {
        if notebook.language() != "rust" {
            bail!(
                "it is a {} notebook, and fitbook runs Rust. --no-execute renders its stored outputs",
                notebook.language()
            );
        }
        let (cells, may_fail) = notebook
            .cells
            .iter()
            .filter(|cell| cell.is_run())
            .map(|cell| (cell.source.clone(), cell.has_tag("raises-exception")))
            .unzip();
        Ok(Self { cells, may_fail, timeout })
    }

    /// Runs the cells in `folder`, up to the first that must not fail and does.
    pub(crate) fn run(&self, folder: &Path, settings: &Settings, progress: &dyn Fn(usize, usize)) -> Result<Vec<Ran>> {
        if self.cells.is_empty() {
            return Ok(Vec::new());
        }
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(EXECUTE_COMMAND).args([&settings.toolkit, &settings.cache]).current_dir(folder);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        // Held open, since the child takes its closing to mean that this process has gone.
        let mut input = child.stdin.take().context("no pipe")?;
        writeln!(input, "{}", serde_json::to_string(self)?)?;
        let (sender, lines) = mpsc::channel();
        let output = BufReader::new(child.stdout.take().context("no pipe")?);
        std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line)));
        let (mut results, mut last_report) = (Vec::<Ran>::new(), Instant::now());
        loop {
            match lines.recv_timeout(Duration::from_secs(1)) {
                Ok(line) => results.push(serde_json::from_str(&line?)?),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            if last_report.elapsed() > Duration::from_secs(3) && results.len() < self.cells.len() {
                progress(results.len() + 1, self.cells.len());
                last_report = Instant::now();
            }
        }
        if !child.wait()?.success() {
            bail!("its cells could not be run");
        }
        Ok(results)
    }
}

/// Reads a notebook's cells from standard input, and writes what each gave to standard output.
pub fn execute_as_child(settings: &Settings) -> Result<()> {
    let mut session = Session::start(settings)?;
    let work: Work = serde_json::from_str(&std::io::stdin().lines().next().context("no cells were given")??)?;
    std::thread::spawn(|| {
        std::io::stdin().lines().for_each(drop);
        std::process::exit(1);
    });
    let run = move || {
        for index in 0..work.cells.len() {
            let ran = run_cell(&mut session, &work, index);
            println!("{}", serde_json::to_string(&ran)?);
            if ran.is_fatal {
                break;
            }
        }
        Ok(())
    };
    std::thread::Builder::new()
        .stack_size(PARSER_STACK)
        .spawn(run)?
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn run_cell(session: &mut Session, work: &Work, index: usize) -> Ran {
    let (done, waiting) = mpsc::channel::<()>();
    let interrupter = session.interrupter();
    let watch = move |seconds| {
        let is_late = waiting.recv_timeout(Duration::from_secs_f64(seconds)) == Err(RecvTimeoutError::Timeout);
        is_late
            .then(|| interrupter.interrupt())
            .map(|()| Failure::new("Timeout", format!("The cell took longer than {seconds} s.")))
    };
    let watcher = work.timeout.map(|seconds| std::thread::spawn(move || watch(seconds)));
    let mut outputs = Vec::new();
    // Joined, so that the notebook does not depend on how the output happened to be cut.
    let mut sink = |output| match (outputs.last_mut(), output) {
        (Some(Output::Stdout(before)), Output::Stdout(text)) | (Some(Output::Stderr(before)), Output::Stderr(text)) => {
            before.push_str(&text)
        }
        (_, Output::Progress(_)) => {}
        (_, output) => outputs.push(output),
    };
    let failure = session.execute(&work.cells[index], index + 1, &|| work.cells[index + 1..].to_vec(), &mut sink).err();
    drop(done);
    let timeout = watcher.and_then(|watcher| watcher.join().ok()?);
    let is_fatal = timeout.is_some()
        || failure.as_ref().is_some_and(|failure| !work.may_fail[index] || failure.name == "KernelError");
    Ran { outputs, failure: timeout.or(failure), is_fatal }
}

impl Notebook {
    /// Puts in the outputs of a run, or says which cell failed.
    pub(crate) fn fill(&mut self, results: &[Ran]) -> Result<()> {
        let mut results = (1..).zip(results);
        for (number, cell) in
            (1..).zip(&mut self.cells).filter(|(_, cell)| cell.kind == Kind::Code && !cell.has_tag("skip-execution"))
        {
            (cell.outputs, cell.execution_count) = (Vec::new(), None);
            cell.metadata.remove("execution");
            let Some((count, ran)) = cell.is_run().then(|| results.next()).flatten() else { continue };
            if let Some(failure) = ran.failure.as_ref().filter(|_| ran.is_fatal) {
                let first_line: String =
                    cell.source.trim().lines().next().unwrap_or_default().chars().take(70).collect();
                bail!(
                    "cell {number} failed (`{first_line}`):\n{}",
                    crate::html::without_colours(&failure.traceback.join("\n"))
                );
            }
            let outputs = ran
                .outputs
                .iter()
                .filter_map(|output| output.to_json(count))
                .chain(ran.failure.iter().map(|failure| ("error", failure.to_json())));
            let stored = |(kind, fields): (&str, Value)| {
                fields
                    .as_object()
                    .cloned()
                    .unwrap_or_default()
                    .into_iter()
                    .chain([("output_type".to_owned(), json!(kind))])
                    .collect::<Map<_, _>>()
            };
            (cell.outputs, cell.execution_count) = (outputs.map(stored).collect(), Some(count));
        }
        self.metadata
            .entry("kernelspec")
            .or_insert_with(|| json!({ "display_name": "Rust (fitbook)", "language": "rust", "name": "fitbook" }));
        Ok(())
    }
}
