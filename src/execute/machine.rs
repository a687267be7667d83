//! The one function that runs an action, on whichever machine an executor has brought it to.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, anyhow};
use respline_stage::{Allowance, Context, Cores, Inputs, Outputs, Stopped};

use super::workplace::Provider;
use super::{Action, CRASHED, Finished};
use crate::load::kinds::Kind;
use crate::store::{Log, Output, Shelf, Store};

/// How long a built-in stage has to notice that it should stop, before it is left behind.
const GRACE: Duration = Duration::from_millis(300);

pub struct Machine {
    pub store: Arc<Store>,
    pub cores: Arc<Cores>,
    /// Where commands get their folders. It is an absolute path.
    pub scratch: PathBuf,
}

/// Called as a task starts, with the context in which it runs.
pub type OnStart<'a> = &'a dyn Fn(Arc<Context>);

impl Machine {
    /// Without `scratch`, commands run in the system's temporary folder.
    pub fn new(store: Arc<Store>, cores: usize, scratch: Option<PathBuf>) -> Result<Self> {
        if let Some(folder) = &scratch {
            fs_err::create_dir_all(folder)?;
        }
        Ok(Self {
            store,
            cores: Arc::new(Cores {
                count: cores,
                ..Cores::default()
            }),
            scratch: std::path::absolute(scratch.unwrap_or_else(std::env::temp_dir))?,
        })
    }

    /// Runs `action` within `memory` and stores its result, unless the cache has one by now.
    pub fn perform(
        &self,
        action: &Arc<Action>,
        memory: Option<u64>,
        on_start: OnStart,
    ) -> Result<Finished> {
        let store = &self.store;
        // Another process may be running the same action. Its result is there once this is ours.
        let _claim = store.claim(action.key, &store.monitor.interrupt)?;
        if !action.forced
            && let Some(done) = store.lookup(action.key)?
        {
            return Ok(Finished::cached(done));
        }
        let started = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let trial = self.compute(action, memory, on_start, |outputs| self.keep(outputs))?;

        let [stdout, mut stderr] = trial.context.printed();
        let warnings = trial.context.warnings();
        stderr.extend(
            warnings
                .iter()
                .map(|warning| format!("warning: {warning}\n")),
        );
        let mut record = action.record(Log { stdout, stderr });
        record.provenance.host = sysinfo::System::host_name().unwrap_or_default();
        record.provenance.started = started.as_secs();
        record.provenance.seconds = trial.seconds;
        match trial.outcome {
            Ok(outputs) => record.outputs = outputs,
            Err(error) => {
                let message = format!("{error:#}");
                let first_line = message.lines().next().unwrap_or_default();
                record.log.stderr += &format!("error: {first_line}\n");
                // The task's own failure matters more than a failure to keep its log.
                store.put_record(Shelf::Failures, &record).ok();
                return Err(error);
            }
        }
        store.put_record(Shelf::Records, &record)?;
        Ok(Finished {
            done: Arc::new(record.into()),
            ran: true,
            warnings,
        })
    }

    /// Runs `action` and hands its outputs to `collect`. It stores nothing itself.
    pub fn compute<T>(
        &self,
        action: &Arc<Action>,
        memory: Option<u64>,
        on_start: OnStart,
        collect: impl FnOnce(&Outputs) -> Result<T>,
    ) -> Result<Trial<T>> {
        let start = Instant::now();
        let allowance = Arc::new(memory.map_or_else(Allowance::default, Allowance::of));
        allowance.reserve(action.cost.bytes)?;
        let provider = Arc::new(Provider::new(self, action, allowance.clone())?);
        let interrupt = self.store.monitor.interrupt.clone();
        let deadline = action.resources.time.map(|limit| start + limit);
        let context = Context::new(provider.snapshots()?, interrupt, deadline)
            .on(self.cores.clone(), action.resources.threads, action.gpu)
            .within(allowance.clone())
            .at(provider.clone());
        let context = Arc::new(context);
        on_start(context.clone());

        let kind = action.kind()?;
        let run = {
            let (action, provider, context) = (action.clone(), provider.clone(), context.clone());
            move || run_kind(kind, &action.parameters, &provider.inputs(), &context)
        };
        let outputs = if kind.is_command() {
            run()
        } else {
            run_until_stopped(run, &context)
        };
        let seconds = start.elapsed().as_secs_f64();
        // A stage may have taken a refused reservation for a missing table, and gone on.
        allowance.check()?;
        let (outcome, _folders) = match outputs {
            Ok(outputs) => (collect(&outputs), Some(outputs)),
            Err(error) => (Err(error), None),
        };
        // An output may be a link to an input, so the inputs go last.
        let outcome = provider.recall_loans().and(outcome);
        Ok(Trial {
            outcome,
            context,
            seconds,
        })
    }

    /// Puts a task's outputs in the store.
    fn keep(&self, outputs: &Outputs) -> Result<Vec<Output>> {
        if let Some((folder, names)) = outputs.on_disk() {
            return self.keep_folder(folder, names);
        }
        let put = |(name, bytes): (&str, &[u8])| {
            Ok(Output::new(
                name.into(),
                self.store.put_bytes(bytes)?,
                false,
            ))
        };
        outputs.iter().map(put).collect()
    }

    fn keep_folder(&self, folder: &Path, names: &[String]) -> Result<Vec<Output>> {
        let meter = self.store.monitor.count("storing", names.len());
        let mut linked = LinkFinder::new(folder);
        // A link may lead to a file of the user's, which must stay, or to another output, which
        // is about to move. So what links lead to is copied, and first.
        let mut order = Vec::from_iter(names.iter().map(|name| (!linked.leads_to(name), name)));
        order.sort();
        let mut outputs = Vec::with_capacity(names.len());
        for (is_own, name) in order {
            meter.advance(1)?;
            let path = folder.join(name);
            let executable = crate::disk::is_executable(&fs_err::metadata(&path)?);
            let blob = if is_own {
                self.store.adopt(&path, name)?
            } else {
                self.store.put_copy(&path, name)?
            };
            outputs.push(Output::new(name.clone(), blob, executable));
        }
        outputs.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(outputs)
    }
}

/// One run of an action.
pub struct Trial<T> {
    pub outcome: Result<T>,
    context: Arc<Context>,
    seconds: f64,
}

/// Runs a stage, and passes on the choices that were made in reading its inputs.
fn run_kind(kind: &Kind, parameters: &str, inputs: &Inputs, context: &Context) -> Result<Outputs> {
    let outcome = (kind.run)(parameters, inputs, context);
    let warnings = inputs.warnings();
    match outcome {
        // Such a choice is a likely cause of a failure.
        Err(error) if !warnings.is_empty() => Err(error.context(warnings.join("; "))),
        outcome => {
            warnings
                .into_iter()
                .for_each(|warning| context.warn(warning));
            outcome
        }
    }
}

/// Runs a built-in stage on a thread of its own. Library code cannot be made to stop, so a stage
/// that ignores its context is left behind, to end with the process.
fn run_until_stopped(
    run: impl FnOnce() -> Result<Outputs> + Send + 'static,
    context: &Context,
) -> Result<Outputs> {
    let (sender, ending) = channel();
    std::thread::Builder::new().spawn(move || sender.send(run()).ok())?;
    loop {
        let verdict = context.proceed();
        match ending.recv_timeout(GRACE) {
            Ok(Ok(_)) if context.proceed() == Err(Stopped::OutOfTime) => {
                return Err(Stopped::OutOfTime.into());
            }
            Ok(outputs) => return outputs,
            Err(RecvTimeoutError::Disconnected) => return Err(anyhow!(CRASHED)),
            Err(RecvTimeoutError::Timeout) => verdict?,
        }
    }
}

/// Tells which paths from a folder pass through a symbolic link.
struct LinkFinder<'a> {
    root: &'a Path,
    folders: HashMap<&'a Path, bool>,
}

impl<'a> LinkFinder<'a> {
    fn new(root: &'a Path) -> Self {
        let folders = HashMap::from([(Path::new(""), root.is_symlink())]);
        Self { root, folders }
    }

    fn leads_to(&mut self, name: &'a str) -> bool {
        let root = self.root;
        let is_link = |path: &Path| root.join(path).is_symlink();
        let mut folders = Path::new(name).ancestors().skip(1);
        folders.any(|folder| {
            *self
                .folders
                .entry(folder)
                .or_insert_with(|| is_link(folder))
        }) || is_link(Path::new(name))
    }
}
