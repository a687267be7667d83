//! What a task has in the cache between its first start and its success: a claim, a live log and a
//! checkpoint.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};

use anyhow::{Context, Result};
use fs_err as fs;
use respline_stage::{Stream, remove_empty_folder};
use serde::{Deserialize, Serialize};

use super::claims::{Claim, is_claimed};
use super::survey::entries;
use super::{CANNOT_WRITE, FORMAT, Log, Reads, Store, TaskName, Unseen, sealed};
use crate::clock;
use crate::disk::{remove_tree, tree_stamp};
use crate::hash::Hash;

/// The endings of a task's files.
const CLAIM: &str = "lock";
const CHECKPOINT: &str = "checkpoint";
const READS: &str = "reads";

const NEW_TRY: &[u8] = b"\n[respline: another try starts here]\n";

pub static HOST: LazyLock<String> =
    LazyLock::new(|| sysinfo::System::host_name().unwrap_or_default());

/// One try at a task. While it lives, nobody else runs that key.
pub struct Attempt {
    pub traces: Arc<Traces>,
    /// What a try before this one said of itself, if it was killed or left a checkpoint.
    pub earlier: Option<Runner>,
    has_succeeded: bool,
    is_retried: bool,
    claim: Claim,
}

/// What the running task itself adds to its attempt.
pub struct Traces {
    store: Arc<Store>,
    key: Hash,
    owner: Owner,
    call: u64,
    claim: File,
    /// Whether an earlier try may have left files.
    is_resumed: bool,
    has_checkpoint: AtomicBool,
    logs: Mutex<[Option<File>; 2]>,
}

/// Who runs a task, as its claim's file says.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Runner {
    pub host: String,
    pub started: u64,
    /// A command's process group.
    pub group: Option<u32>,
    pub owner: Owner,
    /// The call of respline that asked for it.
    #[serde(default)]
    pub call: u64,
}

/// Whom a task runs for, whatever its key.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Owner {
    /// The id of the project and its params.
    pub variant: Hash,
    pub task: TaskName,
}

impl Attempt {
    /// Waits until no other process runs `key`.
    pub fn begin(store: &Arc<Store>, key: Hash, owner: Owner, call: u64) -> Result<Self> {
        let claim = store.claim_at(store.task_file(key, CLAIM), &store.monitor.interrupt)?;
        let traces = Traces {
            store: store.clone(),
            key,
            owner,
            call,
            claim: claim.file.try_clone()?,
            is_resumed: claim.has_content,
            has_checkpoint: claim.has_content.into(),
            logs: Mutex::default(),
        };
        Ok(Self {
            traces: Arc::new(traces),
            earlier: claim.has_content.then(|| store.runner(key)).flatten(),
            has_succeeded: false,
            is_retried: false,
            claim,
        })
    }

    /// Drops the checkpoint and the log, unless they are from a try of this same call.
    pub fn forget_earlier_calls(&self) -> Result<()> {
        let Traces {
            store, key, call, ..
        } = &*self.traces;
        if self
            .earlier
            .as_ref()
            .is_none_or(|earlier| earlier.call != *call)
        {
            remove_tree(&store.checkpoint(*key))?;
            for (_, path) in self.traces.log_files() {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    /// All that it has printed, in tries that it went on from too, and then our `remarks`.
    pub fn log(&self, remarks: String) -> Result<Log> {
        let mut log = Log::default();
        for (stream, path) in self.traces.log_files() {
            log.take(stream, &path, &self.traces.store)?;
        }
        log.remark(&remarks);
        Ok(log)
    }

    /// Leaves its log, with `cause` at the end, for the next try to add to.
    pub fn fail_for_now(&mut self, cause: &str) {
        let line = format!("[respline: this try failed: {cause}]\n");
        self.is_retried = self.traces.print(Stream::Stderr, line.as_bytes()).is_ok();
    }

    /// Call it once the task has its record.
    pub fn succeed(mut self) {
        self.has_succeeded = true;
    }
}

impl Drop for Attempt {
    /// `gc` removes whatever cannot be removed here.
    fn drop(&mut self) {
        let traces = &self.traces;
        let checkpoint = traces.store.checkpoint(traces.key);
        let has_content = traces.has_checkpoint.load(Relaxed)
            && remove_empty_folder(&checkpoint).is_err()
            && checkpoint.exists();
        self.claim.stays = self.is_retried || (has_content && !self.has_succeeded);
        if self.claim.stays {
            return;
        }
        if has_content {
            remove_tree(&checkpoint).ok();
        }
        for (_, path) in traces.log_files() {
            std::fs::remove_file(path).ok();
        }
    }
}

impl Traces {
    /// Says who runs the task. Without that, `status` only tells less.
    pub fn announce(&self, group: Option<u32>) {
        let runner = Runner {
            host: HOST.clone(),
            started: clock::now(),
            group,
            owner: self.owner,
            call: self.call,
        };
        let text = serde_json::to_vec(&runner).expect("its keys are text");
        self.claim.write_all_at(&text, 0).ok();
    }

    /// An absolute path, which is the same on each try.
    pub fn checkpoint(&self) -> Result<PathBuf> {
        let folder = std::path::absolute(self.store.checkpoint(self.key))?;
        fs::create_dir_all(&folder).context(CANNOT_WRITE)?;
        self.has_checkpoint.store(true, Relaxed);
        Ok(folder)
    }

    /// What the tries behind its checkpoint have read, if it has one. The note is removed, so that
    /// after a kill it does not pass for complete.
    pub fn take_earlier_reads(&self) -> Option<Reads> {
        if !self.is_resumed {
            return None;
        }
        let path = self.store.task_file(self.key, READS);
        let noted = std::fs::read(&path)
            .ok()
            .filter(|_| std::fs::remove_file(&path).is_ok());
        let reads = noted.and_then(|bytes| sealed::decode(&bytes));
        let has_checkpoint = self.store.has_checkpoint(self.key);
        has_checkpoint.then(|| reads.unwrap_or(Reads::not_seen(Unseen::Killed)))
    }

    /// Call it when a try has failed.
    pub fn keep_reads(&self, reads: &Reads) {
        if self.store.has_checkpoint(self.key) {
            // Without the note, the next try counts all its files as read.
            self.store
                .write(
                    &self.store.task_file(self.key, READS),
                    &sealed::encode(reads),
                )
                .ok();
        }
    }

    pub fn print(&self, stream: Stream, bytes: &[u8]) -> Result<()> {
        let mut logs = self.logs.lock().expect("writing cannot panic");
        let file = match &mut logs[stream as usize] {
            Some(file) => file,
            unopened => unopened.insert(self.open_log(stream).context(CANNOT_WRITE)?),
        };
        file.write_all(bytes).context(CANNOT_WRITE)
    }

    fn open_log(&self, stream: Stream) -> Result<File> {
        let path = self.store.live_log(self.key, stream);
        if self.is_resumed && path.exists() {
            let mut file = fs::OpenOptions::new().append(true).open(path)?;
            file.write_all(NEW_TRY)?;
            return Ok(file.into_file());
        }
        Ok(fs::File::create(path)?.into_file())
    }

    fn log_files(&self) -> Vec<(Stream, PathBuf)> {
        let logs = self.logs.lock().expect("writing cannot panic");
        let if_written = |stream: Stream| {
            let path = self.store.live_log(self.key, stream);
            let exists = logs[stream as usize].is_some() || (self.is_resumed && path.exists());
            exists.then_some((stream, path))
        };
        Stream::BOTH.into_iter().filter_map(if_written).collect()
    }
}

impl Store {
    pub fn is_running(&self, key: Hash) -> bool {
        is_claimed(&self.task_file(key, CLAIM))
    }

    /// Who runs `key`, or who last did and left something behind.
    pub fn runner(&self, key: Hash) -> Option<Runner> {
        let bytes = std::fs::read(self.task_file(key, CLAIM)).ok()?;
        // The end of a longer, earlier text may follow.
        let mut values = serde_json::Deserializer::from_slice(&bytes).into_iter();
        values.next()?.ok()
    }

    pub fn checkpoint(&self, key: Hash) -> PathBuf {
        self.task_file(key, CHECKPOINT)
    }

    pub fn has_checkpoint(&self, key: Hash) -> bool {
        let entries = self.checkpoint(key).read_dir();
        entries.is_ok_and(|mut entries| entries.next().is_some())
    }

    /// It changes when the task saves something.
    pub fn checkpoint_stamp(&self, key: Hash) -> Hash {
        tree_stamp(&self.checkpoint(key))
    }

    /// Every file and folder of a task that has started and not succeeded, with its key.
    pub fn unfinished(&self) -> Vec<(Hash, PathBuf)> {
        let key_of = |path: &Path| path.file_stem()?.to_str()?.parse().ok();
        let paths = entries(&self.tasks_folder(), |kind| !kind.is_symlink());
        let with_key = |path: PathBuf| Some((key_of(&path)?, path));
        paths.into_iter().filter_map(with_key).collect()
    }

    pub(super) fn live_log(&self, key: Hash, stream: Stream) -> PathBuf {
        self.task_file(key, stream.name())
    }

    pub(super) fn tasks_folder(&self) -> PathBuf {
        self.root.join(format!("v{FORMAT}/tasks"))
    }

    fn task_file(&self, key: Hash, ending: &str) -> PathBuf {
        self.tasks_folder().join(format!("{key}.{ending}"))
    }
}
