//! Rendering several notebooks at once, and again when they are saved.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, bail};
use fitbook_session::{PARSER_STACK, Settings};

use crate::execute::{Ran, Work};
use crate::html::{self, Chapter, Course};
use crate::options::name_of;
use crate::{Format, Notebook, Options, pdf, write_whole};

/// What is kept of a notebook from one round of `--watch` to the next.
#[derive(Default)]
struct Memory {
    saved: Option<(SystemTime, u64)>,
    last_run: Option<(Work, Vec<Ran>)>,
    chapter: Option<Chapter>,
}

struct Job<'a> {
    options: &'a Options,
    settings: &'a Settings,
    course: Course,
}

fn folder_of(notebook: &Path) -> &Path {
    notebook.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn stamp(path: &Path) -> std::io::Result<(SystemTime, u64)> {
    path.metadata().and_then(|about| Ok((about.modified()?, about.len())))
}

impl Job<'_> {
    fn render(&self, path: &Path, notebook: Result<Notebook>, memory: &mut Memory) -> Result<()> {
        let (started, mut notebook) = (Instant::now(), notebook?);
        if !self.options.no_execute {
            let work = Work::of(&notebook, self.options.timeout)?;
            // An edit to the prose alone runs nothing. A run that failed is tried again, since its cause may lie outside.
            let results = match memory.last_run.take() {
                Some((last, results)) if last == work => results,
                _ => work.run(folder_of(path), self.settings, &|cell, cells| {
                    eprintln!("{}: running cell {cell} of {cells}", path.display())
                })?,
            };
            notebook.fill(&results)?;
            memory.last_run = Some((work, results));
        }
        if self.options.student {
            notebook = notebook.for_students()?;
        }
        for &format in &self.options.formats {
            let content = match format {
                Format::Ipynb => notebook.to_json().into_bytes(),
                _ => {
                    let (page, warnings) =
                        html::document(&notebook, &name_of(path), folder_of(path), &self.course, format)?;
                    warnings.iter().for_each(|warning| eprintln!("warning: {}: {warning}", path.display()));
                    if format.is_pdf() { pdf::print(&page)? } else { page.into_bytes() }
                }
            };
            let target = self.options.target(path, format);
            if target == path && Some(stamp(path)?) != memory.saved {
                bail!("it was saved again while it ran, so it is left as it is. Render it again");
            }
            write_whole(&target, |out| Ok(out.write_all(&content)?))?;
            println!("{} -> {} ({:.2} s)", path.display(), target.display(), started.elapsed().as_secs_f64());
        }
        Ok(())
    }
}

/// Renders the notebooks that have changed since `memories` were made, and says whether all succeeded.
fn round(
    options: &Options,
    settings: &Settings,
    memories: &mut BTreeMap<PathBuf, Memory>,
    course: &mut Course,
) -> Result<bool> {
    let paths = options.notebooks()?;
    let mut changed = BTreeMap::new();
    for path in &paths {
        let (memory, saved) = (memories.entry(path.clone()).or_default(), stamp(path)?);
        if memory.saved.replace(saved) != Some(saved) {
            let notebook = Notebook::read(path);
            // A title may stand in a solution, and must not reach the index from there.
            let shown = notebook.as_ref().ok().and_then(|notebook| {
                if options.student { notebook.for_students().ok() } else { Some(notebook.clone()) }
            });
            memory.chapter = shown.map(|notebook| Chapter::of(&notebook, name_of(path)));
            changed.insert(path.clone(), notebook);
        }
    }
    let has_index = (paths.len() > 1 || options.inputs.iter().any(|input| input.is_dir()))
        && paths.iter().all(|path| name_of(path) != "index");
    let next = Course { chapters: paths.iter().filter_map(|path| memories[path].chapter.clone()).collect(), has_index };
    let has_new_outline = next != *course;
    // Every page names its neighbours.
    for path in paths.iter().filter(|_| next.titles().ne(course.titles())) {
        changed.entry(path.clone()).or_insert_with(|| Notebook::read(path));
    }
    *course = next;

    let job = Job { options, settings, course: course.clone() };
    let workers = std::thread::available_parallelism().map_or(1, usize::from).min(changed.len());
    let queue =
        Mutex::new(memories.iter_mut().filter_map(|(path, memory)| Some((path, changed.remove(path)?, memory))));
    let work = || {
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let render = |(path, notebook, memory): (&PathBuf, _, _)| {
            job.render(path, notebook, memory).map_err(|error| eprintln!("error: {}: {error:#}", path.display()))
        };
        std::iter::from_fn(next).map(render).filter(Result::is_err).count()
    };
    let failures: usize = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..workers)
            .map(|_| std::thread::Builder::new().stack_size(PARSER_STACK).spawn_scoped(scope, work))
            .collect();
        threads.into_iter().map(|thread| thread.ok().and_then(|thread| thread.join().ok()).unwrap_or(1)).sum()
    });
    for &format in options
        .formats
        .iter()
        .filter(|format| has_index && has_new_outline && matches!(format, Format::Html | Format::Slides))
    {
        write_whole(&options.target(Path::new("index"), format), |out| {
            Ok(out.write_all(html::index(course, format)?.as_bytes())?)
        })?;
    }
    Ok(failures == 0)
}

/// Says whether every notebook rendered. Under `--watch` it does not return.
pub fn render(options: &Options, settings: &Settings) -> Result<bool> {
    let (mut memories, mut course) = Default::default();
    let succeeded = round(options, settings, &mut memories, &mut course)?;
    if !options.watch {
        return Ok(succeeded);
    }
    eprintln!("Watching for changes. Ctrl-C stops.");
    let mut last_error = None;
    loop {
        std::thread::sleep(Duration::from_millis(20));
        // An editor may take a file away for a moment while it saves it.
        let error = round(options, settings, &mut memories, &mut course).err().map(|error| format!("{error:#}"));
        error.iter().filter(|_| error != last_error).for_each(|error| eprintln!("error: {error}"));
        last_error = error;
    }
}
