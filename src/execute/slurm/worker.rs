//! What runs on a node: one job's actions, one after another.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use respline_stage::Stopped;

use super::array::{Build, Event, Folder, Manifest, read_json};
use crate::execute::{Action, Finished, Machine};
use crate::key::Device;
use crate::load::kinds::was_killed;
use crate::load::what_is_absent;
use crate::monitor::Monitor;
use crate::store::{Damaged, Store};

/// `scancel` signals a job's processes one by one, and ours may be the last by this much.
const SIGNAL_DELAY: Duration = Duration::from_millis(200);

/// Runs job number `index` of the array whose folder is given.
pub fn work(folder: &Path, index: usize, monitor: Monitor) -> Result<()> {
    let cache = folder.ancestors().nth(2);
    let store = Store::open(cache.context("a job's folder lies in a cache")?, monitor)?;
    let folder = Folder(folder.to_owned());
    let manifest: Manifest = read_json(&folder.manifest())?;
    ensure!(
        manifest.build == Build::current(),
        "this respline has other code fingerprints than the one that submitted the job; was it \
         rebuilt since?"
    );
    let cores = cores_given();
    let machine = Machine {
        signal_delay: SIGNAL_DELAY,
        ..Machine::new(Arc::new(store), cores, manifest.scratch)?
    };
    let monitor = &machine.store.monitor;
    monitor.note(&format!("this job has {cores} cores"));

    let mut has_tried_gpus = false;
    let mut events = fs_err::File::create(folder.events(index))?;
    for action in read_json::<Vec<Action>>(&folder.actions(index))? {
        let key = action.key;
        let mut report = |event: &Event| {
            let line = serde_json::json!((key, event)).to_string() + "\n";
            events.write_all(line.as_bytes())
        };
        report(&Event::Started)?;
        monitor.note(&format!("running {}", action.provenance.describe()));
        let ends_job_if_failed = !manifest.keep_going && action.kind()?.is_command();
        let result = perform(&machine, action, &mut has_tried_gpus);
        if result.is_err() {
            std::thread::sleep(SIGNAL_DELAY);
            // Slurm signals a command too, and its death is then no failure of the task.
            monitor.proceed()?;
        }
        let event = match result {
            Err(error)
                if error.downcast_ref() == Some(&Stopped::OutOfTime)
                    && machine.store.has_checkpoint(key) =>
            {
                Event::Paused
            }
            result => describe(result, ends_job_if_failed),
        };
        report(&event)?;
        match event {
            Event::Died(_) => break,
            Event::Failed(_) if !manifest.keep_going => break,
            _ => monitor.proceed()?,
        }
    }
    Ok(())
}

/// A node may show a job more cores than it was given. With `--cpus-per-gpu`, Slurm states no
/// number for each task.
fn cores_given() -> usize {
    let number = |name: &str| std::env::var(name).ok()?.parse().ok();
    let stated = match number("SLURM_CPUS_PER_GPU") {
        Some(_) => number("SLURM_CPUS_ON_NODE"),
        None => number("SLURM_CPUS_PER_TASK"),
    };
    stated.unwrap_or(1)
}

fn perform(machine: &Machine, action: Action, has_tried_gpus: &mut bool) -> Result<Finished> {
    if action.device == Device::Cuda && !*has_tried_gpus {
        machine.gpus.check()?;
        *has_tried_gpus = true;
    }
    machine.check_tools(&action)?;
    machine.perform(&Arc::new(action), None, &drop)
}

fn describe(result: Result<Finished>, ends_job_if_failed: bool) -> Event {
    match result {
        Ok(Finished { ran, .. }) => Event::Done { ran },
        Err(error) => match error.downcast_ref() {
            Some(Damaged(hash)) => Event::Damaged(*hash),
            None if let Some(absent) = what_is_absent(&error) => Event::Lacking {
                message: format!("{error:#}"),
                absent,
            },
            None if ends_job_if_failed || was_killed(&error) => Event::Died(format!("{error:#}")),
            None => Event::Failed(format!("{error:#}")),
        },
    }
}
