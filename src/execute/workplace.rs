//! Gives a running task its sources and inputs, as bytes, as copies or on loan, and its checkpoint
//! and log.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result};
use fs_err as fs;
use respline_stage::{
    Allowance, Files, Input, Inputs, Part, Setting, Snapshot, Snapshots, Stream, Workplace,
};
use tempfile::TempDir;

use super::gpus::{self, Lease};
use super::watch::Watch;
use super::{Action, Machine};
use crate::disk::make_read_only;
use crate::load::kinds::working_folder;
use crate::results::{Stored, read_listing};
use crate::store::{Loans, Output, Store, Traces};

/// A built-in stage decodes a file into about this many times its size.
const DECODED_SIZE: u64 = 8;

/// What a built-in stage is taken to need for a file that its parameters name.
pub fn memory_to_decode(file: &Output) -> u64 {
    file.size.saturating_mul(DECODED_SIZE)
}

pub struct Provider {
    store: Arc<Store>,
    action: Arc<Action>,
    sources: Vec<Output>,
    memory: Arc<Allowance>,
    loans: Loans,
    scratch: PathBuf,
    /// A folder in the cache, if there is something to lend and `scratch` cannot hold links.
    near_blobs: Option<TempDir>,
    setting: Setting,
    traces: Option<Arc<Traces>>,
    /// The checkpoint of a run without traces.
    passing_checkpoint: OnceLock<TempDir>,
    /// The working folder of a command that has succeeded and left files there, and any to warn of.
    strays: OnceLock<(PathBuf, Option<String>)>,
    /// The files that it has been given, each with whether it is large.
    placed: Mutex<HashMap<PathBuf, bool>>,
    pub watch: Option<Watch>,
}

impl Provider {
    pub fn new(
        machine: &Machine,
        action: &Arc<Action>,
        lease: &Lease,
        memory: Arc<Allowance>,
        traces: Option<Arc<Traces>>,
        watch: Option<Watch>,
    ) -> Result<Self> {
        let store = &machine.store;
        let listing = action.sources.as_ref();
        let sources = listing
            .map(|listing| read_listing(store, listing))
            .transpose()?;
        let sources = sources.unwrap_or_default();
        let lends = action.kind()?.is_command()
            && sources
                .iter()
                .chain(action.input_files())
                .any(Output::can_be_lent);
        let is_too_far = lends && !store.can_link_into(machine.scratch.path());
        Ok(Self {
            store: store.clone(),
            action: action.clone(),
            sources,
            memory,
            loans: Loans::default(),
            scratch: machine.scratch.path().to_owned(),
            near_blobs: is_too_far.then(|| store.folder_for_links()).transpose()?,
            setting: setting(action, lease, store)?,
            traces,
            passing_checkpoint: OnceLock::new(),
            strays: OnceLock::new(),
            placed: Mutex::default(),
            watch,
        })
    }

    /// Lets `status` say who runs the task.
    pub fn announce(&self, group: Option<u32>) {
        self.traces.iter().for_each(|traces| traces.announce(group));
    }

    /// The contents of the files that a built-in stage's parameters name.
    pub fn snapshots(&self) -> Result<Snapshots> {
        if self.action.kind()?.is_command() {
            return Ok(Snapshots::new());
        }
        let read = |file: &Output| {
            self.memory.reserve(memory_to_decode(file))?;
            let snapshot = Snapshot {
                name: file.name.clone(),
                bytes: self.store.read_blob(file.blob())?,
            };
            Ok((file.hash.to_string(), snapshot))
        };
        self.sources.iter().map(read).collect()
    }

    pub fn inputs(&self) -> Inputs<'_> {
        let mut inputs = Inputs::new();
        for delivery in &self.action.inputs {
            let parts = delivery.parts.iter().zip(&delivery.from_commands);
            let parts = parts.map(|((labels, outputs), &is_command)| Part {
                is_command,
                labels: labels.clone(),
                files: Box::new(Provided {
                    provider: self,
                    stored: Stored::new(&self.store, outputs),
                }),
            });
            let output = delivery.output.clone();
            let input = Input::new(parts.collect(), output);
            inputs = inputs.with(&delivery.port, input);
        }
        inputs
    }

    /// Fails if the task changed a file that it was lent.
    pub fn recall_loans(&self) -> Result<()> {
        self.loans.recall(&self.store)
    }

    /// Call it once a success's outputs are stored and its loans recalled. It replaces the folders of
    /// the task's earlier tries, and returns a warning if the command has left files behind.
    pub fn keep_strays(&self) -> Result<Option<String>> {
        let Action { owner, key, .. } = *self.action;
        if self.traces.is_none() {
            return Ok(None);
        }
        let Some((work, files)) = self.strays.get() else {
            self.store.forget_folders(owner.task);
            return Ok(None);
        };
        let kept = self.store.keep_folders(owner.task, key, work, None);
        let kept = kept.context("cannot keep the files that it left outside `$out`")?;
        Ok(files.as_ref().map(|files| format!(
            "it left {files} outside `$out`, in a folder that is kept as `{}` until the task's \
             next try, or a `gc` that forgets runs; list its results in `outputs`, or write temporary files to `$TMPDIR`",
            kept.display()
        )))
    }

    fn place(&self, files: &[Output], folder: &Path) -> Result<()> {
        let meter = self.store.monitor.count("copying", files.len());
        let mut made = HashSet::new();
        let mut placed = self.placed.lock().expect("inserting cannot panic");
        for file in files {
            meter.advance(1)?;
            let path = folder.join(&file.name);
            // Inputs come first, and the project may hold an old copy of one.
            if placed.contains_key(&path) {
                continue;
            }
            if made.insert(Path::new(&file.name).parent()) {
                fs::create_dir_all(path.with_file_name(""))?;
            }
            self.place_one(file, &path)
                .with_context(|| format!("cannot put `{}` in the command's folder", file.name))?;
            placed.insert(path, file.is_large());
        }
        Ok(())
    }

    fn place_one(&self, file: &Output, path: &Path) -> Result<()> {
        if file.can_be_lent() && self.loans.lend(&self.store, file, path)? {
            return Ok(());
        }
        // `x` and `../work/x` can be one path, and writing through a link would harm its blob.
        let mut copy = fs::File::create_new(path)?.into_file();
        self.store.copy_out(file, &mut copy)?;
        if file.is_large() {
            make_read_only(&copy)?;
        }
        Ok(())
    }

    fn folder_for<'a>(&self, mut files: impl Iterator<Item = &'a Output>) -> Option<&Path> {
        let folder = self.near_blobs.as_ref()?;
        files.any(Output::can_be_lent).then(|| folder.path())
    }
}

impl Workplace for Provider {
    fn scratch(&self) -> &Path {
        &self.scratch
    }

    fn folder_for_files(&self) -> Option<&Path> {
        let inputs = self.action.inputs.iter().filter(|input| input.at.is_some());
        let parts = inputs.flat_map(|input| &input.parts);
        self.folder_for(
            self.sources
                .iter()
                .chain(parts.flat_map(|(_, files)| files)),
        )
    }

    fn folder_for_inputs(&self) -> Option<&Path> {
        self.folder_for(self.action.input_files())
    }

    fn file_names(&self) -> Vec<&str> {
        Vec::from_iter(self.sources.iter().map(|file| file.name.as_str()))
    }

    fn place_of(&self, port: &str) -> Option<&str> {
        let input = self.action.inputs.iter().find(|input| input.port == port);
        input?.at.as_deref()
    }

    fn place_files(&self, folder: &Path) -> Result<()> {
        self.place(&self.sources, folder)
    }

    fn seal(&self) {
        self.loans.seal();
    }

    fn setting(&self) -> &Setting {
        &self.setting
    }

    fn checkpoint(&self) -> Result<Option<PathBuf>> {
        if let Some(traces) = &self.traces {
            return traces.checkpoint().map(Some);
        }
        let made = TempDir::with_prefix_in("respline-", &self.scratch)?;
        let folder = self.passing_checkpoint.get_or_init(|| made);
        Ok(Some(folder.path().to_owned()))
    }

    fn start(&self, mut program: Command) -> Result<Child> {
        let child = match &self.watch {
            Some(watch) => {
                let depth = working_folder(self.file_names().into_iter()).iter().count();
                let work = program
                    .get_current_dir()
                    .context("it has no working folder")?;
                let around = work.ancestors().nth(depth).unwrap_or(work).to_owned();
                watch.spawn(program, &around)?
            }
            None => program.spawn()?,
        };
        self.announce(Some(child.id()));
        Ok(child)
    }

    fn print(&self, stream: Stream, bytes: &[u8]) -> Result<()> {
        let mut traces = self.traces.iter();
        traces.try_for_each(|traces| traces.print(stream, bytes))
    }

    fn has_changed(&self, name: &str, path: &Path) -> Result<bool> {
        let place = self
            .sources
            .binary_search_by(|file| file.name.as_str().cmp(name));
        // A change to a large file shows when it is recalled.
        let copy = place.ok().map(|place| &self.sources[place]);
        match copy.filter(|file| !file.is_large() && path.is_file()) {
            Some(file) => Ok(self.store.hash_file(path, name)?.0 != file.blob()),
            None => Ok(false),
        }
    }

    fn failed(&self, work: &Path, out: &Path) {
        if self.traces.is_none() {
            return;
        }
        // `shell` places these again, and a link to a blob must not outlast its loan.
        let placed = self.placed.lock().expect("inserting cannot panic");
        for (path, _) in placed
            .iter()
            .filter(|(path, is_large)| **is_large && path.starts_with(work))
        {
            std::fs::remove_file(path).ok();
        }
        let Action { owner, key, .. } = *self.action;
        if let Err(error) = self.store.keep_folders(owner.task, key, work, Some(out)) {
            let message = format!("a failed command's folder is not kept: {error:#}");
            self.store.monitor.warn(&message);
        }
    }

    fn left_behind(&self, work: &Path, files: Option<String>) {
        self.strays.get_or_init(|| (work.to_owned(), files));
    }
}

fn setting(action: &Action, lease: &Lease, store: &Store) -> Result<Setting> {
    let packages = action
        .environment
        .as_ref()
        .map(|packages| packages.provide(store));
    let resources = action.resources;
    let is_kept_from_gpus = action.hides_gpus && resources.gpus == 0;
    Ok(Setting {
        threads: Some(resources.threads()),
        gpus: match is_kept_from_gpus {
            true => Some(String::new()),
            false => lease.list().or_else(gpus::given),
        },
        grace: resources.grace(),
        packages: packages.transpose()?,
    })
}

/// One upstream task's outputs, as a running task sees them.
struct Provided<'a> {
    provider: &'a Provider,
    stored: Stored<'a>,
}

impl Files for Provided<'_> {
    fn names(&self) -> Vec<&str> {
        self.stored.names()
    }

    fn read(&self, name: &str) -> Result<Vec<u8>> {
        self.reserve(self.stored.output(name)?.size)?;
        self.stored.read(name)
    }

    fn place(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        self.provider.place(&self.stored.for_stages()?, folder)
    }

    fn reserve(&self, bytes: u64) -> Result<()> {
        Ok(self.provider.memory.reserve(bytes)?)
    }
}
