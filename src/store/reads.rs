//! What a command was seen to read, and how its record keeps that.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Blob, Output, Store};
use crate::hash::Hash;

/// By path. A name with no `/`, among [`Reads::local`], is a program that `PATH` was searched for.
pub type States = BTreeMap<String, State>;
/// By path from the folder around the working one.
pub type Looks = BTreeMap<String, Look>;

#[derive(Default, Serialize, Deserialize)]
pub struct Reads {
    pub unseen: Option<Unseen>,
    /// What it touched in its own folder.
    pub working: Looks,
    /// The project's files that it reached by their real paths, from the project's root.
    pub project: States,
    /// All that it read on this machine, but for the system's own files.
    pub local: States,
}

/// What was at a path.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Absent,
    Folder,
    Listed(BTreeSet<String>),
    Link(String),
    File(Blob),
    Executable(Blob),
    /// A file by its stamp: one that is too large to hash on each change, or has yet to be hashed.
    Stamped(Hash),
    /// Where `PATH` led.
    Program(String),
    /// A pipe, a socket, a device, or a file that cannot be read.
    Special,
    /// It changed while the task ran, so no state is the one that the result came from.
    Changing,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Look {
    #[default]
    At,
    Listed,
    /// At all that it holds, as when a folder is renamed.
    Whole,
}

/// Why a command may have read more than was seen.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unseen {
    Unsupported,
    Server,
    Writes,
    Privileged,
    Signals,
    Killed,
    Accepted,
    #[serde(other)]
    Hidden,
}

/// [`Reads`] in a record. The lists are blobs, which the tasks of a stage mostly share.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Watched {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unseen: Option<Unseen>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub working: Option<Output>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<Output>,
    /// They never leave this cache, so a result from elsewhere has none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub local: Vec<Blob>,
    /// The key of the task that computed the outputs, if that differs in files which it never read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub computed_as: Option<Hash>,
}

impl Reads {
    pub fn not_seen(why: Unseen) -> Self {
        Self {
            unseen: Some(why),
            ..Self::default()
        }
    }

    /// Adds those of a `later` try, which may have gone on with this one's work.
    pub fn add(&mut self, later: Self) {
        self.unseen = self.unseen.or(later.unseen);
        for (path, look) in later.working {
            let own = self.working.entry(path).or_default();
            *own = look.max(*own);
        }
        for (own, later) in [
            (&mut self.project, later.project),
            (&mut self.local, later.local),
        ] {
            for (path, state) in later {
                let own = own.entry(path).or_insert(state.clone());
                if *own != state {
                    *own = State::Changing;
                }
            }
        }
    }
}

impl Watched {
    pub fn is_from_here(&self) -> bool {
        !self.local.is_empty()
    }

    /// The lists that go with the record, wherever that goes.
    pub fn shared_lists(&self) -> impl Iterator<Item = &Output> {
        self.working.iter().chain(&self.project)
    }
}

/// What stands for an entry of a listed folder in a list that is shared. Its name may be private.
pub fn disguise_name(name: &str) -> String {
    Hash::of(name.as_bytes()).short()
}

impl State {
    /// As it is among [`Reads::project`].
    pub fn disguised(self) -> Self {
        match self {
            Self::Listed(names) => Self::Listed(names.iter().map(|it| disguise_name(it)).collect()),
            other => other,
        }
    }

    pub fn blob(&self) -> Option<Blob> {
        match self {
            Self::File(blob) | Self::Executable(blob) => Some(*blob),
            _ => None,
        }
    }
}

impl Store {
    pub fn put_reads(&self, reads: &Reads) -> Result<Watched> {
        let put_shared = |is_empty: bool, bytes: Vec<u8>| {
            let blob = (!is_empty).then(|| self.put_bytes(&bytes)).transpose()?;
            anyhow::Ok(blob.map(|blob| Output::new("reads.json".into(), blob, false)))
        };
        // Tasks that differ in their data still share the long list of their libraries.
        let (libraries, others): (BTreeMap<_, _>, BTreeMap<_, _>) = reads
            .local
            .iter()
            .partition(|(path, _)| path.contains("/lib"));
        let mut local = vec![self.put_bytes(&serde_json::to_vec(&others)?)?];
        if !libraries.is_empty() {
            local.push(self.put_bytes(&serde_json::to_vec(&libraries)?)?);
        }
        Ok(Watched {
            unseen: reads.unseen,
            working: put_shared(
                reads.working.is_empty(),
                serde_json::to_vec(&reads.working)?,
            )?,
            project: put_shared(
                reads.project.is_empty(),
                serde_json::to_vec(&reads.project)?,
            )?,
            local,
            computed_as: None,
        })
    }

    /// One of the lists of a [`Watched`]. `None` if it is lost.
    pub fn read_list<T: DeserializeOwned>(&self, list: Blob) -> Result<Option<T>> {
        if !self.obtain(list)? || !self.is_intact(list.hash) {
            return Ok(None);
        }
        Ok(serde_json::from_slice(&self.read_blob(list)?).ok())
    }

    /// As much as is at hand.
    pub fn reads_of(&self, watched: &Watched) -> Result<Reads> {
        let mut reads = Reads {
            unseen: watched.unseen,
            ..Reads::default()
        };
        if let Some(list) = &watched.working {
            reads.working = self.read_list(list.blob())?.unwrap_or_default();
        }
        if let Some(list) = &watched.project {
            reads.project = self.read_list(list.blob())?.unwrap_or_default();
        }
        for &list in &watched.local {
            reads
                .local
                .extend(self.read_list::<States>(list)?.unwrap_or_default());
        }
        Ok(reads)
    }
}

impl fmt::Display for Unseen {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Unsupported => "its system does not allow that",
            Self::Server => "it talked to a server",
            Self::Writes => "it wrote outside its folders",
            Self::Privileged => "it ran a setuid program",
            Self::Signals => "its signals interrupted the watching",
            Self::Killed => "it went on from the checkpoint of a try that was killed",
            Self::Accepted => "it was accepted",
            Self::Hidden => "it used a container, io_uring or a program that cannot be looked into",
        })
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Absent => f.write_str("(absent)"),
            Self::Folder | Self::Listed(_) => f.write_str("a folder"),
            Self::Link(target) => write!(f, "a link to {target}"),
            Self::File(blob) => f.write_str(&blob.hash.short()),
            Self::Executable(blob) => write!(f, "{}, executable", blob.hash.short()),
            Self::Stamped(stamp) => write!(f, "a large file with the stamp {}", stamp.short()),
            Self::Program(path) => f.write_str(path),
            Self::Special => f.write_str("no readable file"),
            Self::Changing => f.write_str("(it changed while the task ran)"),
        }
    }
}
