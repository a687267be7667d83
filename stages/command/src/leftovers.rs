//! The processes that outlast a script, as far as the system's `/proc` shows them.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use rustix::process::Pid;

/// In the columns of `/proc/net/tcp`.
const LISTENING: &str = "0A";

#[derive(Default)]
pub struct Leftovers(Vec<Process>);

struct Process {
    folder: PathBuf,
    name: String,
    /// The processor's time that it has used, in hundredths of a second.
    ticks: u64,
}

impl Leftovers {
    pub fn of(groups: &[Pid]) -> Self {
        let entries = Path::new("/proc")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        Self(
            entries
                .filter_map(|entry| Process::if_in(groups, entry.path()))
                .collect(),
        )
    }

    pub fn names(&self) -> Vec<String> {
        self.0.iter().map(|process| process.name.clone()).collect()
    }

    /// Whether they are plainly no unfinished work: each is `sleep` or a server, and has been idle
    /// since the `earlier` look.
    pub fn only_wait(&self, earlier: &Self) -> bool {
        let is_idle = |process: &Process| {
            let was = earlier.0.iter().find(|was| was.folder == process.folder);
            was.is_some_and(|was| process.ticks <= was.ticks + 1)
        };
        let waits = |process: &Process| process.name == "sleep" || process.is_listening();
        !self.0.is_empty() && self.0.iter().all(|it| is_idle(it) && waits(it))
    }
}

impl Process {
    fn if_in(groups: &[Pid], folder: PathBuf) -> Option<Self> {
        // proc_pid_stat(5) lists the fields. The name, in brackets, may hold anything.
        let status = read_to_string(folder.join("stat")).ok()?;
        let (name, rest) = status.split_once('(')?.1.rsplit_once(") ")?;
        let field = |index| rest.split(' ').nth(index)?.parse::<u64>().ok();
        let [own_group, user_ticks, system_ticks] = [2, 11, 12].map(field);
        let own_group = Pid::from_raw(own_group?.try_into().ok()?)?;
        groups.contains(&own_group).then_some(Self {
            name: name.to_owned(),
            ticks: user_ticks? + system_ticks?,
            folder,
        })
    }

    fn is_listening(&self) -> bool {
        let descriptors = self
            .folder
            .join("fd")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        let targets = Vec::from_iter(descriptors.flat_map(|entry| entry.path().read_link()));
        let is_its_listener = |row: &str| match Vec::from_iter(row.split_whitespace())[..] {
            [_, _, _, LISTENING, _, _, _, _, _, inode, ..] => {
                targets.contains(&format!("socket:[{inode}]").into())
            }
            _ => false,
        };
        let tables = ["net/tcp", "net/tcp6"].map(|name| read_to_string(self.folder.join(name)));
        tables
            .iter()
            .flatten()
            .any(|table| table.lines().any(is_its_listener))
    }
}
