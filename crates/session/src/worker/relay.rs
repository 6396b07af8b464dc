//! The process that evcxr takes for its worker. It starts the real one, and stands between the two.
//!
//! evcxr reads its worker by lines, obeys markers anywhere in them, and keeps one output of each type. So the relay
//! turns whatever a cell prints into one-line events that evcxr passes on untouched. It also cuts floods, kills a cell
//! that ignores an interrupt, and removes the session's folder however the kernel ended.

use std::hash::{BuildHasher, RandomState};
use std::io::{BufRead, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::stream::{Displays, Piece, Printed, Records};
use super::{Event, Folder, WORKER_ROLE};
use crate::compile::Compiler;
use crate::{Bundle, Output, platform};

/// What evcxr's worker prints when a cell has returned, and what evcxr waits for.
const COMPLETE: &str = "EVCXR_EXECUTION_COMPLETE\n";
const TICK: Duration = Duration::from_millis(30);
/// How long a cell has to notice an interrupt before it is killed.
const GRACE: Duration = Duration::from_millis(700);
const MOST_TEXT_BYTES: usize = 500_000;
const MOST_LINES: usize = 10_000;
const MOST_OUTPUTS: usize = 500;
const MOST_RICH_BYTES: usize = 60_000_000;

enum Message {
    Run(String),
    /// From the worker with this number: a piece of its standard output (`true`) or error, or `None` at the end.
    Piece(usize, bool, Option<Piece>),
}

type Shared = Arc<Mutex<Option<Child>>>;

/// One cell's output so far.
#[derive(Default)]
struct Printer {
    /// Held back until the next tick, so that many small writes make one message.
    waiting: Option<Output>,
    displays: Displays,
    text_bytes: usize,
    lines: usize,
    outputs: usize,
    rich_bytes: usize,
    is_cut: bool,
}

fn send(event: &Event) {
    let line = serde_json::to_string(event).expect("events are plain data");
    // JSON's escape for the letter E, so that evcxr finds none of its markers.
    let _ = writeln!(std::io::stdout(), "{}", line.replace("EVCXR_", "\\u0045VCXR_"));
}

impl Printer {
    fn flush(&mut self) {
        self.waiting.take().into_iter().for_each(|output| send(&Event::Output(output)));
    }

    fn add(&mut self, mut output: Output) {
        let mut overflows = self.is_cut;
        match &mut output {
            Output::Stdout(text) | Output::Stderr(text) if !self.is_cut => {
                let by_lines = text.match_indices('\n').nth(MOST_LINES - self.lines).map_or(text.len(), |(end, _)| end);
                let fits = text.floor_char_boundary(by_lines.min(MOST_TEXT_BYTES - self.text_bytes));
                overflows = fits < text.len();
                text.truncate(fits);
                (self.text_bytes, self.lines) = (self.text_bytes + fits, self.lines + text.matches('\n').count());
            }
            Output::Display(bundle) => self.rich_bytes += bundle.values().map(String::len).sum::<usize>(),
            // The last value and progress are one each, and are still wanted after a flood.
            Output::Result(_) | Output::Progress(_) => {
                self.flush();
                return send(&Event::Output(output));
            }
            _ => {}
        }
        match (&mut self.waiting, output) {
            _ if self.is_cut => return,
            (Some(Output::Stdout(waiting)), Output::Stdout(text))
            | (Some(Output::Stderr(waiting)), Output::Stderr(text)) => waiting.push_str(&text),
            (_, output) => {
                self.outputs += usize::from(self.waiting.is_some() || matches!(output, Output::Display(_)));
                self.flush();
                overflows |= self.outputs > MOST_OUTPUTS || self.rich_bytes > MOST_RICH_BYTES;
                self.waiting = (self.outputs <= MOST_OUTPUTS && self.rich_bytes <= MOST_RICH_BYTES).then_some(output);
            }
        }
        if overflows {
            self.flush();
            self.is_cut = true;
            send(&Event::Output(Output::Stderr(format!(
                "\nThe output is cut here: a cell may show {MOST_LINES} lines, {} kB of text, {MOST_OUTPUTS} outputs and {} MB in all. \
                 The cell runs on; interrupt it if you wish.\n",
                MOST_TEXT_BYTES / 1000,
                MOST_RICH_BYTES / 1_000_000
            ))));
        }
    }

    fn print(&mut self, text: &str) {
        for printed in if self.is_cut { Vec::new() } else { self.displays.feed(text) } {
            match (printed, &mut self.waiting) {
                (Printed::Text(text), _) => self.add(Output::Stdout(text)),
                (Printed::Display(forms), Some(Output::Display(bundle)))
                    if forms.keys().all(|mime| !bundle.contains_key(mime)) =>
                {
                    bundle.extend(forms)
                }
                (Printed::Display(forms), _) => self.add(Output::Display(forms)),
            }
        }
    }

    fn record(&mut self, kind: &str, mut fields: Vec<String>) {
        let bundle = |fields: &[String]| {
            fields.as_chunks().0.iter().map(|[mime, content]| (mime.clone(), content.clone())).collect::<Bundle>()
        };
        match (kind, &fields[..]) {
            ("display", _) => {
                self.add(Output::Display(bundle(&fields)));
                self.flush();
            }
            ("result", _) => self.add(Output::Result(bundle(&fields))),
            ("stderr", _) => self.add(Output::Stderr(fields.concat())),
            ("progress", _) => self.add(Output::Progress(fields.pop())),
            ("failure", [name, message, place]) => {
                let message = message[..message.floor_char_boundary(MOST_TEXT_BYTES / 10)].to_owned();
                send(&Event::Failed { name: name.clone(), message, place: place.clone() });
            }
            ("variable", [name, frame @ ..]) => {
                let frame = frame.split_first().map(|(rows, columns)| (rows.parse().unwrap_or(0), columns.to_vec()));
                send(&Event::Variable(name.clone(), frame));
            }
            _ => {}
        }
    }

    fn finish(&mut self) {
        let unfinished = self.displays.finish();
        if !unfinished.is_empty() {
            self.add(Output::Stdout(unfinished));
        }
        self.flush();
        *self = Self::default();
    }
}

fn spawn_worker(compiler: &Compiler, number: usize, messages: &SyncSender<Message>) -> Result<Child> {
    let mark = format!("\x01{:016x}", RandomState::new().hash_one(number));
    let libraries = [compiler.toolkit.libraries(), compiler.toolkit.standard_library()];
    let mut command = Command::new(std::env::current_exe()?);
    platform::detach(&mut command);
    let mut worker = command
        .arg(WORKER_ROLE)
        .envs(platform::worker_environment())
        .env("FITBOOK_MARK", &mark)
        .env("RUST_BACKTRACE", "0")
        .env(platform::LIBRARY_PATH, platform::prepended(platform::LIBRARY_PATH, &[&libraries[0], &libraries[1]]))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let streams: [(bool, Box<dyn Read + Send>); 2] = [
        (true, Box::new(worker.stdout.take().context("no pipe")?)),
        (false, Box::new(worker.stderr.take().context("no pipe")?)),
    ];
    for (is_stdout, mut stream) in streams {
        let (messages, mut records) = (messages.clone(), Records::new(&mark));
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = stream.read(&mut buffer) {
                records
                    .feed(&buffer[..length])
                    .into_iter()
                    .try_for_each(|piece| messages.send(Message::Piece(number, is_stdout, Some(piece))))?;
            }
            messages.send(Message::Piece(number, is_stdout, None))
        });
    }
    Ok(worker)
}

/// Passes on evcxr's requests. Their pipe closes when the kernel ends, even if it was killed.
fn listen(folder: &Path, worker: &Shared, messages: &SyncSender<Message>) -> ! {
    for line in std::io::stdin().lock().lines().map_while(Result::ok) {
        let _ = messages.send(Message::Run(line));
    }
    let mut worker = worker.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(worker) = worker.as_mut() {
        platform::kill_with_children(worker);
        let _ = worker.wait();
    }
    // A compiler that was cut off may still be writing there.
    for _ in 0..20 {
        if std::fs::remove_dir_all(folder).is_ok() || !folder.exists() {
            break;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    std::process::exit(0)
}

/// What is still to come before the running cell is over.
#[derive(Default)]
struct Awaited {
    /// The end records on standard output and on standard error.
    ends: [bool; 2],
    /// What standard output has said since its end record, in which evcxr's own line is looked for.
    tail: String,
    interrupted_at: Option<Instant>,
}

pub(crate) fn relay(folder: &Path) -> Result<i32> {
    let compiler: Compiler = Folder::at(folder).read("compiler").context("the session has ended")?;
    // Bounded, so that a flood makes the cell wait and does not fill the memory.
    let (messages, inbox) = mpsc::sync_channel(16);
    let mut number = 0;
    let shared: Shared = Arc::new(Mutex::new(Some(spawn_worker(&compiler, number, &messages)?)));
    let (path, worker, requests) = (folder.to_owned(), shared.clone(), messages.clone());
    std::thread::spawn(move || listen(&path, &worker, &requests));

    let (mut printer, mut running, mut open_streams) = (Printer::default(), None::<Awaited>, 2);
    let (mut next_tick, mut exited_at) = (Instant::now(), None);
    // evcxr tries its worker once as it starts. Until that is over nobody takes events, and it would wait for ever.
    let mut has_started = false;
    loop {
        let wait = if running.is_some() || open_streams < 2 { TICK } else { Duration::from_secs(1) };
        let message = inbox.recv_timeout(wait);
        let mut guard = shared.lock().unwrap_or_else(PoisonError::into_inner);
        let worker = guard.as_mut().context("no worker")?;
        let status = worker.try_wait()?;
        match (message, &mut running) {
            (Ok(Message::Run(line)), _) => {
                running = Some(Awaited::default());
                let _ = worker.stdin.as_mut().map(|stdin| writeln!(stdin, "{line}"));
            }
            (Ok(Message::Piece(from, ..)), _) if from != number => {}
            (Ok(Message::Piece(_, _, None)), _) => open_streams -= 1,
            (Ok(Message::Piece(_, is_stdout, Some(Piece::Record(kind, _)))), Some(awaited)) if kind == "end" => {
                awaited.ends[usize::from(is_stdout)] = true
            }
            (Ok(Message::Piece(_, _, Some(Piece::Record(kind, fields)))), _) => printer.record(&kind, fields),
            (Ok(Message::Piece(_, true, Some(Piece::Text(text)))), Some(awaited)) if awaited.ends[1] => {
                awaited.tail.push_str(&text)
            }
            (Ok(Message::Piece(_, true, Some(Piece::Text(text)))), _) => printer.print(&text),
            (Ok(Message::Piece(_, false, Some(Piece::Text(text)))), _) if !has_started => eprint!("{text}"),
            (Ok(Message::Piece(_, false, Some(Piece::Text(text)))), _) => printer.add(Output::Stderr(text)),
            (Err(RecvTimeoutError::Timeout), _) => {}
            (Err(RecvTimeoutError::Disconnected), _) => return Ok(0),
        }
        if let (Some(awaited), true) = (&mut running, Instant::now() >= next_tick) {
            next_tick = Instant::now() + TICK;
            printer.flush();
            awaited.interrupted_at =
                awaited.interrupted_at.or_else(|| compiler.folder.is_interrupted().then(Instant::now));
            if awaited.interrupted_at.is_some_and(|time| time.elapsed() > GRACE) {
                platform::kill_with_children(worker);
            }
        }
        // A process that the cell started may hold the pipes open after the worker has gone.
        let death =
            status.filter(|_| open_streams == 0 || exited_at.get_or_insert_with(Instant::now).elapsed() > 3 * TICK);
        if let Some(status) = death {
            if !has_started {
                std::fs::remove_dir_all(folder)?;
                bail!(
                    "The worker cannot load a cell ({status}). Is the temporary folder mounted `noexec`? Set TMPDIR."
                );
            }
            platform::kill_with_children(worker);
            printer.finish();
            let was_interrupted = running.as_ref().is_some_and(|awaited| awaited.interrupted_at.is_some());
            send(&Event::Died { cause: platform::describe_exit(status), was_interrupted });
            (number, open_streams, exited_at) = (number + 1, 2, None);
            *worker = spawn_worker(&compiler, number, &messages)?;
        }
        drop(guard);
        if running.take_if(|awaited| death.is_some() || (awaited.ends[0] && awaited.tail.contains(COMPLETE))).is_some()
        {
            printer.finish();
            if std::mem::replace(&mut has_started, true) {
                send(&Event::Finished);
            }
            let _ = std::io::stdout().write_all(COMPLETE.as_bytes());
        }
    }
}
