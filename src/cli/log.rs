//! `respline log`.

use std::io::{BufWriter, Write, stdout};

use anyhow::{Result, ensure};
use clap::Args;
use respline_stage::Stream;
use serde_json::{Value, json};

use super::terminal::as_shown;
use super::{Global, Subject, print, say};
use crate::audit::{Need, Progress, TaskLog};
use crate::store::{Follower, Node};

#[derive(Args)]
pub struct Log {
    #[command(flatten)]
    subject: Subject,
    /// Print what the running tasks print, until none of the target's is running
    #[arg(long, conflicts_with_all = ["at", "json"])]
    follow: bool,
}

impl Log {
    pub fn run(self, global: &Global) -> Result<u8> {
        let project = global.project_to_read()?;
        let selection = project.select_stage(&self.subject.query(), Need::Key)?;
        let (store, nodes) = (&project.store, selection.nodes());
        if self.follow && nodes.iter().any(|node| store.is_running(node.key)) {
            let show = |node: &Node, line: &str| match nodes.len() {
                1 => writeln!(stdout(), "{}", as_shown(line)),
                _ => writeln!(stdout(), "[{}] {}", node.describe(), as_shown(line)),
            };
            return TaskLog::follow(store, &nodes, show).map(|()| 0);
        }
        let mut items = Vec::new();
        let (mut has_run, mut has_printed) = (false, false);
        for node in nodes {
            let log = TaskLog::of(store, node)?;
            if log.progress == Progress::NotRun {
                continue;
            }
            has_run = true;
            match global.json {
                true => items.push(as_json(&log)?),
                false => has_printed |= print_log(&log)?,
            }
        }
        let name = &self.subject.target;
        ensure!(
            has_run,
            "`{name}` has not run as it now stands, so it has no log; `--at @0` gives the latest run's"
        );
        if global.json {
            print::json(&items)?;
        } else if !has_printed {
            say("nothing was printed");
        }
        Ok(0)
    }
}

/// Returns whether there was anything to print.
fn print_log(log: &TaskLog) -> Result<bool> {
    let remark = match log.progress {
        Progress::Done | Progress::NotRun => "",
        Progress::Failed => ", failed",
        Progress::Running => ", running",
        Progress::Killed => ", killed",
    };
    let task = log.node.describe();
    let mut follower = Follower::from_start(log.node.key);
    let mut out = BufWriter::new(stdout().lock());
    let mut has_printed = false;
    for stream in Stream::BOTH {
        let mut heading = Some(format!("--- {task}{remark}: {}", stream.name()));
        log.read(&mut follower, stream, |line| {
            if let Some(heading) = heading.take() {
                writeln!(out, "{heading}")?;
            }
            has_printed = true;
            line.split('\r')
                .try_for_each(|part| writeln!(out, "{}", as_shown(part)))
        })?;
    }
    out.flush()?;
    Ok(has_printed)
}

fn as_json(log: &TaskLog) -> Result<Value> {
    Ok(json!({
        "stage": log.node.stage,
        "axes": log.node.axes,
        "failed": matches!(log.progress, Progress::Failed | Progress::Killed),
        "running": log.progress == Progress::Running,
        "stdout": log.text(Stream::Stdout)?,
        "stderr": log.text(Stream::Stderr)?,
    }))
}
