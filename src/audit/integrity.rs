//! Re-hashes the whole store.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use crate::cli::say;
use crate::store::{Hash, Journal, Output, Shelf, Store};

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
    pub tasks: BTreeSet<String>,
}

/// Sets aside what is damaged, and the records that rely on it, so that the next run computes those tasks again.
pub fn check_store(store: &Store) -> Result<Integrity> {
    let mut report = Integrity::default();
    let mut aside = Vec::new();
    // One key may serve several tasks, and a damaged record cannot name even its own.
    let mut names = HashMap::<Hash, BTreeSet<String>>::new();
    for (age, path) in store
        .histories()
        .into_iter()
        .flat_map(|history| history.into_iter().enumerate())
    {
        match Journal::read(&path)? {
            Some(journal) if age == 0 => {
                for (stage, place, key) in journal.keys.iter().flat_map(|(stage, keys)| {
                    keys.iter().map(move |(place, key)| (stage, place, key))
                }) {
                    names.entry(*key).or_default().insert(if place.is_empty() {
                        stage.clone()
                    } else {
                        format!("{stage} ({place})")
                    });
                }
            }
            None if path.exists() => {
                aside.push((path.clone(), Hash::of(path.as_os_str().as_encoded_bytes())));
                report.damaged.push(Damage {
                    path,
                    problem: "this journal fails its checksum",
                    tasks: BTreeSet::new(),
                });
            }
            _ => {}
        }
    }

    // Records are listed first: a run beside us writes blobs before their record, so none can seem to be missing.
    let shelves =
        [Shelf::Records, Shelf::Borrowed, Shelf::Failures].map(|shelf| (shelf, store.list(shelf)));
    let blobs = store.list(Shelf::Blobs);
    let intact = |hash: &Hash| {
        fs_err::read(store.path(Shelf::Blobs, *hash)).is_ok_and(|bytes| Hash::of(&bytes) == *hash)
    };
    let (good, bad): (HashSet<Hash>, Vec<Hash>) = blobs.par_iter().copied().partition(intact);
    let mut lost: indexmap::IndexMap<Hash, BTreeSet<String>> =
        bad.iter().map(|&hash| (hash, BTreeSet::new())).collect();
    report.blobs = blobs.len();
    for (shelf, key) in shelves
        .iter()
        .flat_map(|(shelf, keys)| keys.iter().map(move |key| (*shelf, *key)))
    {
        report.records += 1;
        let path = store.path(shelf, key);
        let Some(record) = store.record(shelf, key)? else {
            aside.push((path.clone(), key));
            report.damaged.push(Damage {
                path,
                problem: "this record fails its checksum",
                tasks: names.get(&key).cloned().unwrap_or_default(),
            });
            continue;
        };
        // A borrowed record's blobs need not be here.
        let expected = |hash: &Hash| !matches!(shelf, Shelf::Borrowed) || bad.contains(hash);
        for output in record
            .outputs
            .iter()
            .filter(|Output { hash, .. }| !good.contains(hash) && expected(hash) && !intact(hash))
        {
            lost.entry(output.hash).or_default().extend(
                names
                    .get(&key)
                    .cloned()
                    .unwrap_or_else(|| [record.provenance.describe()].into()),
            );
            aside.push((path.clone(), key));
        }
    }
    for (index, (hash, tasks)) in lost.into_iter().enumerate() {
        let path = store.path(Shelf::Blobs, hash);
        aside.push((path.clone(), hash));
        report.damaged.push(Damage {
            path,
            problem: if index < bad.len() {
                "this blob fails its hash"
            } else {
                "this blob is missing"
            },
            tasks,
        });
    }
    if let Err(error) = aside
        .iter()
        .try_for_each(|(path, name)| store.set_aside(path, *name))
    {
        say(&format!("warning: {error:#}"));
    }
    Ok(report)
}
