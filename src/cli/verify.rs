//! `respline verify`.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use super::diff::output_lines;
use super::run::MachineShare;
use super::terminal::duration;
use super::{FAILED, Global, Targets, print, say};
use crate::audit::verify::{
    Check, Finding, Integrity, Method, Subject, Tolerance, Topic, Verdict, Verification,
    VolatileMatches, verify,
};
use crate::label::{at_most, describe_axes, describe_task};
use crate::load::parse_time;

#[derive(Args)]
pub struct Verify {
    #[command(flatten)]
    targets: Targets,
    /// Also compute the targets' cached tasks, and those behind them, again and compare
    #[arg(long)]
    rerun: bool,
    /// Compute the targets from nothing, apart from the cache, and compare them with the lock file
    #[arg(long, conflicts_with = "rerun")]
    recompute: bool,
    /// Do the same for random trials (tasks that train, simulate or are commands) behind the targets, for about this long, such as 1m
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    #[arg(conflicts_with_all = ["rerun", "recompute"])]
    sample: Option<Duration>,
    /// It decides the sample [default: another each time]
    #[arg(long, requires = "sample")]
    seed: Option<u64>,
    /// How far each number may move from the locked one, as a share of its size
    #[arg(long, default_value_t = 1e-6, value_parser = parse_tolerance)]
    tolerance: f64,
    /// A move no larger than this always passes, as rounding around zero should
    #[arg(long, default_value_t = 0.0, value_parser = parse_tolerance)]
    absolute_tolerance: f64,
    #[command(flatten)]
    machine: MachineShare,
}

fn parse_tolerance(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|it: &f64| *it >= 0.0);
    number.ok_or("expected a number that is not negative")
}

impl Verify {
    pub fn run(self, global: &Global) -> Result<u8> {
        let seed = self.seed.unwrap_or_else(crate::clock::now);
        let method = match self.sample {
            Some(budget) => Method::Sample { budget, seed },
            None if self.recompute => Method::Recompute,
            None if self.rerun => Method::Rerun,
            None => Method::Cache,
        };
        if method != Method::Cache {
            global.check_device()?;
        }
        let tolerance = Tolerance {
            relative: self.tolerance,
            absolute: self.absolute_tolerance,
        };
        let (project, limits) = (global.project()?, self.machine.limits(global)?);
        let report = verify(&project, &self.targets.query(), method, tolerance, limits)?;
        if global.json {
            print::json(&as_json(&report))?;
        } else {
            print::lines(lines(&report))?;
            let differs = |check: &Check| check.verdict() == Verdict::Differs;
            if method != Method::Cache && report.checks.iter().any(differs) {
                say(
                    "if a key, column or file differs in every run, as a timing does, name it in its stage's `volatile`",
                );
            }
        }
        Ok(if report.has_passed() { 0 } else { FAILED })
    }
}

/// What a check is called, and what it counts.
fn words(topic: Topic) -> [&'static str; 2] {
    match topic {
        Topic::Lock => ["lock", "files"],
        Topic::Published => ["published", "files"],
        Topic::Unpublished => ["unpublished", "tasks"],
        Topic::Rerun => ["rerun", "tasks"],
        Topic::Sample { .. } => ["sample", "trials"],
    }
}

fn as_json(report: &Verification) -> Value {
    let mut all = json!({"ok": report.has_passed(), "store": report.integrity});
    if !report.left_out.0.is_empty() {
        all["volatile"] = json!(report.left_out);
    }
    for check in &report.checks {
        let [name, items] = words(check.topic);
        let (verdict, findings) = (check.verdict(), &check.findings);
        all[name] = match check.topic {
            // The lock file and the result tables also call trials `runs`.
            Topic::Sample { seed, of, .. } => {
                json!({"verdict": verdict, "runs": findings, "seed": seed, "of": of})
            }
            _ => json!({"verdict": verdict, items: findings}),
        };
    }
    all
}

/// What is not made comes first, as it explains the rest, and the verdicts last.
fn lines(report: &Verification) -> Vec<String> {
    let checks = &report.checks;
    let mut lines = Vec::from_iter(checks.iter().filter_map(not_made));
    let findings = checks.iter().flat_map(|check| &check.findings);
    let needs_a_line =
        |it: &&Finding| it.verdict >= Verdict::Close && it.verdict != Verdict::NotMade;
    for finding in findings.filter(needs_a_line) {
        let (verdict, detail) = (print::word(finding.verdict), finding.detail.as_deref());
        let detail = detail.unwrap_or_default();
        lines.push(format!("{verdict}: {}: {detail}", subject(finding)));
        lines.extend(print::indented(
            finding.outputs.iter().flat_map(output_lines).collect(),
        ));
    }
    lines.extend(left_out_lines(&report.left_out));
    lines.extend(report.integrity.iter().flat_map(integrity_lines));
    lines.extend(checks.iter().map(summary));
    lines
}

fn subject(finding: &Finding) -> String {
    match &finding.subject {
        Subject::File { path } => path.display().to_string(),
        Subject::Task { stage, axes } => {
            let axes = axes.iter().map(|(axis, value)| (axis.as_str(), value));
            describe_task(stage, &describe_axes(axes))
        }
    }
}

fn with_verdict(check: &Check, verdict: Verdict) -> impl Iterator<Item = &Finding> {
    let findings = check.findings.iter();
    findings.filter(move |it| it.verdict == verdict)
}

fn not_made(check: &Check) -> Option<String> {
    let subjects = at_most(1, with_verdict(check, Verdict::NotMade).map(subject)).join(" ");
    let advice = "the pipeline as it stands has no result here; `respline run` makes it, or `--remote` may have it";
    (!subjects.is_empty()).then(|| format!("not made: {subjects}; {advice}"))
}

/// As in `lock: differs (1 of 6 files), 5 identical`.
fn summary(check: &Check) -> String {
    use Verdict::{Close, Differs, Identical, LeftOut, NotMade, Steady, Unknown};
    let ([name, items], worst) = (words(check.topic), check.verdict());
    let count = |verdict| with_verdict(check, verdict).count();
    let (verdict, total) = (print::word(worst), check.findings.len());
    let mut line = format!("{name}: {verdict} ({} of {total} {items})", count(worst));
    for other in [Differs, Unknown, NotMade, Close, Steady, Identical, LeftOut] {
        if other != worst && count(other) > 0 {
            line += &format!(", {} {}", count(other), print::word(other));
        }
    }
    match check.topic {
        Topic::Sample { seed, of, seconds } => {
            let time = duration(seconds);
            format!("{line}, drawn from {of} in {time} with seed {seed}")
        }
        _ if worst == LeftOut => format!("{line}, so nothing was compared"),
        Topic::Published => format!("{line}, with no lock file to compare"),
        Topic::Lock | Topic::Unpublished | Topic::Rerun => line,
    }
}

/// As in "left out of train: `seconds` in metrics.json".
fn left_out_lines(left_out: &VolatileMatches) -> impl Iterator<Item = String> {
    const MOST_FILES: usize = 3;
    let describe = |(name, files): (&String, &BTreeSet<String>)| match &at_most(MOST_FILES, files)[..]
    {
        [] => format!("`{name}`, which matches nothing in the tasks that were checked"),
        [only] if only == name => format!("`{name}`"),
        files => format!("`{name}` in {}", files.join(", ")),
    };
    left_out.0.iter().map(move |(stage, names)| {
        let names = Vec::from_iter(names.iter().map(describe));
        format!("left out of {stage}: {}", names.join("; "))
    })
}

fn integrity_lines(report: &Integrity) -> Vec<String> {
    let mut lines = Vec::new();
    for damage in &report.damaged {
        let path = damage.path.display();
        lines.push(format!("damaged: {path}: {}", damage.problem));
        lines.extend(damage.tasks.iter().map(|task| format!("  affects {task}")));
    }
    let state = match (report.damaged.len(), report.records) {
        (0, 0) => "so no result to check".to_owned(),
        (0, _) => "all intact".to_owned(),
        (count, _) => format!("{count} damaged; `respline run` computes them again"),
    };
    let Integrity { blobs, records, .. } = report;
    lines.push(format!(
        "store: {blobs} blobs and {records} records, {state}"
    ));
    lines
}
