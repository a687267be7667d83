//! `respline gc`.

use std::time::Duration;

use anyhow::Result;
use clap::{ArgGroup, Args};
use glob::Pattern;
use indicatif::HumanBytes;
use serde_json::{Value, json};

use super::{Global, print, say};
use crate::audit::{Fate, Garbage, PastRun, Policy};
use crate::clock::utc;
use crate::label::printable;
use crate::load::parse_time;
use crate::store::moment;

#[derive(Args)]
#[command(group(ArgGroup::new("forgetting").multiple(true)))]
pub struct Gc {
    /// List what would go, with sizes, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// Forget all but the latest N runs of each project and profile
    #[arg(long, value_name = "N", group = "forgetting")]
    keep_runs: Option<usize>,
    /// Forget the runs before this last stretch of time, such as 30d or 12w
    #[arg(long, value_name = "TIME", value_parser = parse_age, group = "forgetting")]
    keep_for: Option<Duration>,
    /// Forget this project's runs with --set
    #[arg(long, group = "forgetting")]
    forget_set: bool,
    /// Do not keep runs for this git tag. It may be a pattern, such as 'draft-*'
    #[arg(long, value_name = "TAG", requires = "forgetting")]
    forget_tag: Vec<Pattern>,
}

impl Gc {
    pub fn run(self, global: &Global) -> Result<u8> {
        let policy = Policy {
            forget_set: self.forget_set,
            runs: self.keep_runs,
            age: self.keep_for,
            forgotten_tags: self.forget_tag,
        };
        let garbage = Garbage::find(global.plan()?, &global.store()?, &policy)?;
        let Garbage { runs, files } = &garbage;
        let (forget, remove) = match self.dry_run {
            true => ("would forget", "would remove"),
            false => ("forgetting", "removed"),
        };
        for run in runs {
            let run_is = match &run.fate {
                Fate::Kept => continue,
                Fate::Locked(Some(tag)) => format!("keeping, for the tag {tag},"),
                Fate::Locked(None) => "keeping, for the lock file,".to_owned(),
                Fate::Forgotten => forget.to_owned(),
            };
            say(&printable(&format!("{run_is} {}", describe(run))));
        }
        if !self.dry_run {
            garbage.remove()?;
        }
        let bytes = files.iter().map(|file| file.bytes).sum();
        if global.json {
            let forgotten = runs.iter().filter(|run| run.fate == Fate::Forgotten);
            let forgotten = Vec::from_iter(forgotten.map(as_json));
            let files = files
                .iter()
                .map(|it| json!({"path": it.path.to_string_lossy(), "bytes": it.bytes}));
            let files = Vec::from_iter(files);
            print::json(
                &json!({"removed": !self.dry_run, "bytes": bytes, "runs": forgotten, "files": files}),
            )?;
        } else if self.dry_run {
            print::lines(
                files
                    .iter()
                    .map(|it| format!("{:>10}  {}", it.bytes, it.path.display())),
            )?;
        }
        for file in files.iter().filter(|file| file.is_checkpoint()) {
            let path = file.path.display();
            say(&format!("the checkpoint `{path}` is of no more use"));
        }
        say(&format!(
            "{remove} {} files, {}",
            files.len(),
            HumanBytes(bytes)
        ));
        if !policy.forgets() && !runs.is_empty() {
            say(&format!(
                "{} past runs stay; `--keep-runs N` or `--keep-for TIME` frees their space",
                runs.len()
            ));
        }
        Ok(0)
    }
}

/// As in "@3 of pipeline.yaml --profile quick (2026-01-31T12:00:00Z, commit 58b7e3c723)".
fn describe(PastRun { journal, age, .. }: &PastRun) -> String {
    let project = journal.variant.project.to_string_lossy();
    let mut variant = vec![&*project];
    variant.extend(journal.variant.overrides.arguments());
    let moment = moment(journal.time, &journal.git);
    format!("@{age} of {} ({moment})", variant.join(" "))
}

fn as_json(PastRun { journal, age, .. }: &PastRun) -> Value {
    json!({
        "run": format!("@{age}"),
        "project": journal.variant.project.to_string_lossy(),
        "overrides": journal.variant.overrides,
        "time": utc(journal.time),
        "git": journal.git,
    })
}

/// `30` could be meant as days and `3m` as months, and a slip here would remove a history.
fn parse_age(text: &str) -> Result<Duration, String> {
    match parse_time(text) {
        Ok(age) if text.to_lowercase().ends_with(['h', 'd', 'w']) => Ok(age),
        _ => Err("expected hours, days or weeks, such as `12h`, `30d` or `8w`".to_owned()),
    }
}
