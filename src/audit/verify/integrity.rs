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

#[derive(Serialize)]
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
    /// Its name once it is set aside.
    #[serde(skip)]
    name: Hash,
}

/// Sets aside what is damaged, and the records that rely on it, so that the next run computes
/// those tasks again.
pub fn check(store: &Store) -> Result<Integrity> {
    let mut damaged = Vec::new();
    let tasks_by_key = check_journals(store, &mut damaged)?;
    // Records are listed first: a run beside us writes blobs before their record, so none can
    // seem to be missing.
    let mut records = Vec::new();
    for shelf in [Shelf::Records, Shelf::Borrowed, Shelf::Failures] {
        records.extend(store.list(shelf).into_iter().map(|key| (shelf, key)));
    }
    let blobs = store.list(Shelf::Blobs);
    let meter = store.monitor.count("checking", blobs.len());
    let is_intact = |hash: &Hash| meter.advance(1).is_ok() && store.is_intact(*hash);
    let (good, bad): (HashSet<Hash>, Vec<Hash>) = blobs.par_iter().copied().partition(is_intact);
    drop(meter);

    let of_blob = |hash, problem| Damage::new(store.path(Shelf::Blobs, hash), hash, problem);
    let with_damage = |hash| (hash, of_blob(hash, "this blob fails its hash"));
    let mut lost = IndexMap::<_, _>::from_iter(bad.into_iter().map(with_damage));
    let mut aside = Vec::new();
    for &(shelf, key) in &records {
        let (path, tasks) = (store.path(shelf, key), tasks_by_key.get(&key).cloned());
        let Some(record) = store.record(shelf, key)? else {
            let damage = Damage::new(path, key, "this record fails its checksum");
            let tasks = tasks.unwrap_or_default();
            damaged.push(Damage { tasks, ..damage });
            continue;
        };
        let tasks = tasks.unwrap_or_else(|| [record.provenance.describe()].into());
        for hash in record.outputs.iter().map(|output| output.hash) {
            // A borrowed record's blobs need not be here.
            let is_expected = shelf != Shelf::Borrowed || store.size_of(hash).is_some();
            if is_expected && !good.contains(&hash) && !store.is_intact(hash) {
                let missing = of_blob(hash, "this blob is missing");
                let damage = lost.entry(hash).or_insert(missing);
                damage.tasks.extend(tasks.clone());
                aside.push((path.clone(), key));
            }
        }
    }
    damaged.extend(lost.into_values());
    aside.extend(damaged.iter().map(|it| (it.path.clone(), it.name)));
    // A hash that was cut short proves nothing.
    store.monitor.proceed()?;
    let mut aside = aside.iter();
    if let Err(error) = aside.try_for_each(|(path, name)| store.set_aside(path, *name)) {
        store.monitor.warn(&format!("{error:#}"));
    }
    Ok(Integrity {
        blobs: blobs.len(),
        records: records.len(),
        damaged,
    })
}

/// Returns the latest runs' tasks by key. One key may serve several, and a damaged record cannot name
/// even its own.
fn check_journals(store: &Store, damaged: &mut Vec<Damage>) -> Result<HashMap<Hash, Tasks>> {
    let mut tasks = HashMap::<_, Tasks>::new();
    for history in store.histories() {
        for (age, path) in history.into_iter().enumerate() {
            match Journal::read(&path)? {
                Some(journal) if age == 0 => {
                    for (stage, axes, key) in journal.keys.iter() {
                        let task = describe_task(stage, axes);
                        tasks.entry(key).or_default().insert(task);
                    }
                }
                None if path.exists() => {
                    let name = Hash::of(path.as_os_str().as_encoded_bytes());
                    damaged.push(Damage::new(path, name, "this journal fails its checksum"));
                }
                _ => {}
            }
        }
    }
    Ok(tasks)
}

impl Damage {
    fn new(path: PathBuf, name: Hash, problem: &'static str) -> Self {
        Self {
            path,
            problem,
            tasks: Tasks::new(),
            name,
        }
    }
}
