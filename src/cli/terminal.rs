//! Messages and progress on stderr: a bar on a terminal, and plain lines elsewhere.

use std::io::{IsTerminal, Write, stderr};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};

use crate::label::printable;
use crate::monitor::{Event, Monitor, Unit};

/// The time between two lines of progress, where there is no bar.
const LINE_EVERY: Duration = Duration::from_secs(10);

/// Writes a line to stderr. A closed stderr must not end a run.
pub fn say(line: &str) {
    stderr().write_all(format!("{line}\n").as_bytes()).ok();
}

/// A line that a program printed, as a terminal would leave it but without its colours. It can
/// drive no terminal.
pub fn as_shown(line: &str) -> String {
    let last_drawn = line
        .rsplit('\r')
        .find(|part| !part.is_empty())
        .unwrap_or_default();
    let plain = console::strip_ansi_codes(last_drawn);
    Vec::from_iter(plain.split('\t').map(printable)).join("\t")
}

/// A monitor that shows what it is told.
pub fn monitor() -> Monitor {
    let display = Mutex::new(Display {
        is_terminal: stderr().is_terminal() && !ProgressBar::new(0).is_hidden(),
        bar: None,
        tasks: None,
        measures: IndexMap::new(),
        last_line: Instant::now(),
    });
    Monitor::new(move |event| display.lock().expect("printing does not panic").show(event))
}

struct Display {
    is_terminal: bool,
    bar: Option<ProgressBar>,
    tasks: Option<Gauge>,
    /// The hashes, copies and transfers under way, oldest first.
    measures: IndexMap<String, Gauge>,
    last_line: Instant,
}

struct Gauge {
    done: u64,
    total: u64,
    text: String,
}

impl Display {
    fn show(&mut self, event: Event) {
        match event {
            Event::Note(note) => self.print(&printable(note)),
            Event::Warning(warning) => self.print(&format!("warning: {}", printable(warning))),
            Event::Printed { task, line } => self.print(&format!("[{task}] {}", as_shown(line))),
            Event::TaskFailed { task, message } => {
                let lines = Vec::from_iter(message.lines().map(as_shown));
                self.print(&format!("error: {task} failed: {}", lines.join("\n  ")));
            }
            Event::StageEnded {
                ended,
                total,
                stage,
                ran,
                seconds,
            } if !self.is_terminal => {
                let time = duration(seconds);
                self.print(&format!("[{ended}/{total}] {stage}: ran {ran} in {time}"));
            }
            Event::StageEnded { .. } => {}
            Event::Tasks {
                ended,
                total,
                seconds_left,
                oldest,
            } => {
                let outlook = match seconds_left {
                    Some(seconds) => format!("about {} left", duration(seconds.ceil())),
                    None => "waiting for the cluster".to_owned(),
                };
                let doing = oldest.map(|task| format!("; running {task}"));
                self.tasks = Some(Gauge {
                    done: ended as u64,
                    total: total as u64,
                    text: format!("[{ended}/{total}] {outlook}{}", doing.unwrap_or_default()),
                });
            }
            Event::Expected {
                tasks,
                seconds,
                is_guess,
            } => {
                let time = duration(seconds.ceil());
                let outlook = match is_guess {
                    true => format!("never timed; a rough guess is {time}"),
                    false => format!("in about {time}"),
                };
                self.print(&format!("{tasks} tasks to run, {outlook}"));
            }
            Event::TasksEnded => self.tasks = None,
            Event::Measured {
                work,
                unit,
                done,
                total,
            } => {
                let amount = match unit {
                    // A server need not state a size.
                    Unit::Bytes if total == 0 => HumanBytes(done).to_string(),
                    Unit::Bytes => format!("{} of {}", HumanBytes(done), HumanBytes(total)),
                    Unit::Files => format!("{done} of {total} files"),
                };
                let text = format!("{}: {amount}", printable(work));
                self.measures
                    .insert(work.to_owned(), Gauge { done, total, text });
            }
            Event::MeasureEnded { work } => drop(self.measures.shift_remove(work)),
        }
        self.refresh();
    }

    fn refresh(&mut self) {
        let gauges = Vec::from_iter(self.tasks.iter().chain(self.measures.values().next()));
        let Some(first) = gauges.first() else {
            self.bar.take().inspect(ProgressBar::finish_and_clear);
            return;
        };
        let text = Vec::from_iter(gauges.iter().map(|gauge| gauge.text.as_str())).join("; ");
        if self.is_terminal {
            let bar = self.bar.get_or_insert_with(new_bar);
            bar.set_length(first.total);
            bar.set_position(first.done);
            bar.set_message(text);
        } else if self.last_line.elapsed() >= LINE_EVERY {
            self.last_line = Instant::now();
            say(&text);
        }
    }

    fn print(&self, line: &str) {
        match &self.bar {
            Some(bar) => bar.println(line),
            None => say(line),
        }
    }
}

fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("[{bar:24}] {wide_msg}");
    let style = style.expect("the template is valid").progress_chars("=> ");
    ProgressBar::new(0).with_style(style)
}

pub fn duration(seconds: f64) -> String {
    let whole = seconds.round() as u64;
    match whole {
        0..10 if seconds.fract() != 0.0 => format!("{seconds:.2} s"),
        0..60 => format!("{whole} s"),
        60..3600 => format!("{} min {} s", whole / 60, whole % 60),
        _ => format!("{} h {} min", whole / 3600, whole / 60 % 60),
    }
}
