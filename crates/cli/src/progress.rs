//! Progress of the long steps: a bar on a terminal, and a line now and then in a log.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

pub struct Progress {
    bar: ProgressBar,
    last_line: Instant,
}

impl Progress {
    pub fn new(title: &str, steps: usize) -> Self {
        eprintln!("{title}");
        let style = ProgressStyle::with_template("  {spinner} [{elapsed}] {bar:30} {pos}/{len} {wide_msg}")
            .expect("a valid template");
        let bar = ProgressBar::new(steps as u64).with_style(style).with_finish(indicatif::ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(200));
        Self { bar, last_line: Instant::now() }
    }

    pub fn advance(&mut self, message: &str) {
        self.bar.inc(1);
        self.bar.set_length(self.bar.length().unwrap_or(0).max(self.bar.position()));
        self.bar.set_message(message.to_owned());
        if self.bar.is_hidden() && self.last_line.elapsed() > Duration::from_secs(10) {
            eprintln!("  {}/{} {message}", self.bar.position(), self.bar.length().unwrap_or(0));
            self.last_line = Instant::now();
        }
    }
}
