//! Re-hashes the whole store.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Result;
use indexmap::IndexMap;
use rayon::prelude::*;
use serde::Serialize;

use crate::hash::Hash;
use crate::label::describe_task;
use crate::store::{Journal, Shelf, Store};

/// Tasks, as they are described to people.
type Tasks = BTreeSet<String>;

#[derive(Default, Serialize)]
pub struct Integrity {
    pub blobs: usize,
    pub records: usize,
    pub damaged: Vec<Damage>,
}

#[derive(Serialize)]
pub struct Damage {
    pub path: PathBuf,
    pub problem: &'static str,
    /// The tasks that must run again because of it.
    pub tasks: Tasks,
}

struct Inspection<'a> {
    store: &'a Store,
    report: Integrity,
    /// The files to set aside, each with its name there.
    aside: Vec<(PathBuf, Hash)>,
    /// By key. One may serve several tasks, and a damaged record cannot name even its own.
    tasks: HashMap<Hash, Tasks>,
}

/// Sets aside what is damaged, and the records that rely on it, so that the next run computes
/// those tasks again.
pub fn check(store: &Store) -> Result<Integrity> {
    let mut inspection = Inspection {
        store,
        report: Integrity::default(),
        aside: Vec::new(),
        tasks: HashMap::new(),
    };
    inspection.check_journals()?;
    inspection.check_results()?;
    // A hash that was cut short proves nothing.
    store.monitor.proceed()?;
    let mut aside = inspection.aside.iter();
    if let Err(error) = aside.try_for_each(|(path, name)| store.set_aside(path, *name)) {
        store.monitor.warn(&format!("{error:#}"));
    }
    Ok(inspection.report)
}

impl Inspection<'_> {
    fn check_journals(&mut self) -> Result<()> {
        for history in self.store.histories() {
            for (age, path) in history.into_iter().enumerate() {
                match Journal::read(&path)? {
                    Some(journal) if age == 0 => {
                        for (stage, axes, key) in journal.keys.iter() {
                            self.tasks
                                .entry(key)
                                .or_default()
                                .insert(describe_task(stage, axes));
                        }
                    }
                    None if path.exists() => {
                        let name = Hash::of(path.as_os_str().as_encoded_bytes());
                        self.note(path, name, "this journal fails its checksum", Tasks::new());
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn check_results(&mut self) -> Result<()> {
        let store = self.store;
        // Records are listed first: a run beside us writes blobs before their record, so none can
        // seem to be missing.
        let shelves = [Shelf::Records, Shelf::Borrowed, Shelf::Failures];
        let records = shelves.map(|shelf| (shelf, store.list(shelf)));
        let blobs = store.list(Shelf::Blobs);
        self.report.blobs = blobs.len();
        let meter = store.monitor.count("checking", blobs.len());
        let is_intact = |hash: &Hash| meter.advance(1).is_ok() && store.is_intact(*hash);
        let (good, bad): (HashSet<Hash>, Vec<Hash>) = blobs.into_par_iter().partition(is_intact);
        drop(meter);

        let mut lost: IndexMap<Hash, Tasks> =
            bad.iter().map(|&hash| (hash, Tasks::new())).collect();
        for (shelf, keys) in records {
            self.report.records += keys.len();
            for key in keys {
                self.check_record(shelf, key, &good, &mut lost)?;
            }
        }
        for (index, (hash, tasks)) in lost.into_iter().enumerate() {
            let problem = if index < bad.len() {
                "this blob fails its hash"
            } else {
                "this blob is missing"
            };
            self.note(store.path(Shelf::Blobs, hash), hash, problem, tasks);
        }
        Ok(())
    }

    /// Adds the record's tasks to those of each `lost` blob that it needs.
    fn check_record(
        &mut self,
        shelf: Shelf,
        key: Hash,
        good: &HashSet<Hash>,
        lost: &mut IndexMap<Hash, Tasks>,
    ) -> Result<()> {
        let path = self.store.path(shelf, key);
        let tasks = self.tasks.get(&key).cloned();
        let Some(record) = self.store.record(shelf, key)? else {
            self.note(
                path,
                key,
                "this record fails its checksum",
                tasks.unwrap_or_default(),
            );
            return Ok(());
        };
        let tasks = tasks.unwrap_or_else(|| [record.provenance.describe()].into());
        for hash in record.outputs.iter().map(|output| output.hash) {
            // A borrowed record's blobs need not be here.
            let is_expected = shelf != Shelf::Borrowed || self.store.size_of(hash).is_some();
            if is_expected && !good.contains(&hash) && !self.store.is_intact(hash) {
                lost.entry(hash).or_default().extend(tasks.clone());
                self.aside.push((path.clone(), key));
            }
        }
        Ok(())
    }

    fn note(&mut self, path: PathBuf, name: Hash, problem: &'static str, tasks: Tasks) {
        self.aside.push((path.clone(), name));
        self.report.damaged.push(Damage {
            path,
            problem,
            tasks,
        });
    }
}
