//! `respline verify` and `respline lock`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use super::run::Machine;
use super::{FAILED, Global, INTERRUPTED, Targets, print};
use crate::audit::{Lock, Verdict, check_store};
use crate::load::Overrides;
use crate::plan::Plan;
use crate::problem::Problem;
use crate::run::{self, Outcome, Results};
use crate::store::{Store, read_if_present};

#[derive(Args)]
pub struct Verify {
    #[command(flatten)]
    targets: Targets,
    /// Also compute the targets' cached tasks, and those behind them, again and compare
    #[arg(long)]
    rerun: bool,
    /// How far a column's numbers may move from the lock file's, as a share of their size
    #[arg(long, default_value_t = 1e-6)]
    tolerance: f64,
    #[command(flatten)]
    machine: Machine,
}

/// What a check has to say.
#[derive(Default)]
struct Check {
    lines: Vec<String>,
    json: Value,
    failed: bool,
}

impl Verify {
    pub fn run(self, global: &Global) -> Result<u8> {
        let (plan, store) = (global.plan()?, global.store()?);
        let targets = self.targets.select(&plan, &store)?;
        let needed = plan.with_ancestors(targets.into_iter().flat_map(|target| target.tasks));
        let integrity = integrity(&store)?;
        let results = Results::look_up(&plan, &store, &needed, &|_| false)?;
        if self.rerun {
            global.check_device()?;
        }
        let options = self.machine.options()?;
        let rerun = if self.rerun {
            rerun(&results, &needed, &options)?
        } else {
            Check::default()
        };
        if options.interrupted() {
            return Ok(INTERRUPTED);
        }
        let lock = self.against_lock(&plan, &results, &needed)?;
        let failed = integrity.failed || rerun.failed || lock.failed;
        if global.json {
            print::json(
                &json!({"ok": !failed, "store": integrity.json, "rerun": rerun.json, "lock": lock.json}),
            )?;
        } else {
            print::lines([integrity.lines, rerun.lines, lock.lines].concat())?;
        }
        Ok(if failed { FAILED } else { 0 })
    }

    fn against_lock(&self, plan: &Plan, results: &Results, needed: &[bool]) -> Result<Check> {
        // The lock describes the paper, and not a variant of it.
        let Some(mut lock) =
            Lock::read(&plan.pipeline)?.filter(|_| plan.overrides == Overrides::default())
        else {
            return Ok(Check::default());
        };
        let folders: HashMap<PathBuf, usize> = (0..needed.len())
            .filter(|&task| needed[task])
            .filter_map(|task| Some((plan.published(task)?, task)))
            .collect();
        lock.results
            .retain(|folder, _| self.targets.names.is_empty() || folders.contains_key(folder));
        let findings = lock.compare(
            |path: &Path| Ok(read_if_present(&plan.pipeline.root().join(path))?),
            self.tolerance,
        )?;
        let count = |verdict| {
            findings
                .iter()
                .filter(|finding| finding.verdict == verdict)
                .count()
        };
        let name = |verdict| json!(verdict).as_str().unwrap_or_default().to_owned();
        let worst = [Verdict::Differs, Verdict::Close]
            .into_iter()
            .find(|&verdict| count(verdict) > 0)
            .unwrap_or(Verdict::Identical);
        let mut lines: Vec<_> = findings
            .iter()
            .filter_map(|finding| {
                Some(format!(
                    "{}: {}: {}",
                    name(finding.verdict),
                    finding.path.display(),
                    finding.detail.as_ref()?
                ))
            })
            .collect();
        lines.push(format!(
            "lock: {} ({} of {} files)",
            name(worst),
            count(worst),
            findings.len()
        ));
        // Files that came with the project match its lock trivially.
        let unmade = lock
            .results
            .keys()
            .filter(|folder| {
                folders
                    .get(*folder)
                    .is_none_or(|&task| results.get(task).is_none())
            })
            .count();
        lines.extend((unmade > 0).then(|| format!("note: {unmade} of the locked results have not been computed here; `respline run` first, to test that they reproduce")));
        Ok(Check {
            lines,
            json: json!({"verdict": worst, "not_computed": unmade, "files": findings}),
            failed: worst == Verdict::Differs,
        })
    }
}

fn integrity(store: &Store) -> Result<Check> {
    let report = check_store(store)?;
    let mut lines = Vec::new();
    for damage in &report.damaged {
        lines.push(format!(
            "damaged: {}: {}",
            damage.path.display(),
            damage.problem
        ));
        lines.extend(damage.tasks.iter().map(|task| format!("  affects {task}")));
    }
    let failed = !report.damaged.is_empty();
    let verdict = if failed {
        format!(
            "{} damaged; `respline run` computes them again",
            report.damaged.len()
        )
    } else {
        "all intact".to_owned()
    };
    lines.push(format!(
        "store: {} blobs and {} records, {verdict}",
        report.blobs, report.records
    ));
    Ok(Check {
        lines,
        json: json!(report),
        failed,
    })
}

fn rerun(results: &Results, needed: &[bool], options: &run::Options) -> Result<Check> {
    let plan = results.plan;
    let (cached, absent): (Vec<usize>, Vec<usize>) = (0..needed.len())
        .filter(|&task| needed[task])
        .partition(|&task| results.get(task).is_some());
    let (mut lines, mut differing) = (Vec::new(), Vec::new());
    for (task, outcome) in run::recheck(results, &cached, options)? {
        let (details, found) = match &outcome {
            Outcome::Ran | Outcome::Cached => continue,
            Outcome::Differs(changes) => (
                changes.iter().map(ToString::to_string).collect(),
                json!({"outputs": **changes}),
            ),
            Outcome::Failed(error) => (
                vec![format!("it failed: {error}")],
                json!({"error": **error}),
            ),
            Outcome::Skipped => (
                vec!["it could not be checked".to_owned()],
                json!({"error": "it could not be checked"}),
            ),
        };
        lines.push(format!("not deterministic: {}", plan.describe(task)));
        lines.extend(details.iter().map(|line: &String| format!("  {line}")));
        differing.push(print::merged(
            json!({"stage": plan.stage_of(task).name, "axes": plan.axes(task)}),
            found,
        ));
    }
    lines.push(format!(
        "rerun: {} of {} tasks gave the same bytes; {} have no result to compare",
        cached.len() - differing.len(),
        cached.len(),
        absent.len()
    ));
    // With nothing cached, nothing has been verified.
    let failed = !differing.is_empty() || cached.is_empty();
    Ok(Check {
        lines,
        json: json!({"checked": cached.len(), "not_cached": absent.len(), "differing": differing}),
        failed,
    })
}

pub fn lock(global: &Global) -> Result<u8> {
    let (plan, store) = (global.plan()?, global.store()?);
    if plan.overrides != Overrides::default() {
        return Err(Problem::new(
            "the lock file describes the pipeline as written, so `lock` takes no `--profile` or `--set`",
        )
        .into());
    }
    let published: Vec<usize> = (0..plan.tasks.len())
        .filter(|&task| plan.stage_of(task).publish.is_some())
        .collect();
    let lock = Lock::of(&Results::require(&plan, &store, &published)?)?;
    lock.write(&plan.pipeline)?;
    let (path, files) = (
        Lock::path(&plan.pipeline),
        lock.results
            .values()
            .map(|entries| entries.len())
            .sum::<usize>(),
    );
    if global.json {
        print::json(&json!({"path": path.to_string_lossy(), "files": files}))?;
    }
    super::say(&format!("locked {files} files in {}", path.display()));
    Ok(0)
}
