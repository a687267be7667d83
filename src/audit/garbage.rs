//! What no user of the cache needs.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;

use crate::load::Overrides;
use crate::plan::Plan;
use crate::run::Results;
use crate::store::{Hash, Journal, Shelf, Store};

/// The files to remove, records before their blobs.
///
/// This project keeps what each of its profiles needs now. Every other user of the cache that still exists keeps what
/// its latest run used, except that `forget_set` drops this project's runs with `--set`.
pub fn garbage(plan: &Plan, store: &Store, forget_set: bool) -> Result<Vec<PathBuf>> {
    let (mut keys, mut files) = (HashSet::<Hash>::new(), Vec::new());
    let profiles = [None]
        .into_iter()
        .chain(plan.pipeline.profiles().into_iter().map(Some));
    let variants: Vec<_> = profiles
        .map(|profile| Overrides {
            profile,
            set: Vec::new(),
        })
        .chain([plan.overrides.clone()])
        .collect();
    for overrides in &variants {
        let plan = Plan::new(&plan.pipeline.files[0].path, overrides)?;
        let results = Results::look_up(&plan, store, &vec![true; plan.tasks.len()], &|_| false)?;
        let journal = store.journal(&store.user(plan.pipeline.identity(), overrides), 0)?;
        // A task that has been edited but not run keeps its last result, which is still the published one.
        let key = |task| {
            results.get(task).map(|done| done.key).or_else(|| {
                journal
                    .as_ref()?
                    .key(&plan.stage_of(task).name, &plan.place(task))
            })
        };
        keys.extend((0..plan.tasks.len()).filter_map(key));
    }
    for mut history in store.histories() {
        let latest = history.iter().enumerate().find_map(|(age, path)| {
            Journal::read(path)
                .transpose()
                .map(|journal| (age, journal))
        });
        if let Some((age, journal)) = latest {
            let Journal {
                user, keys: used, ..
            } = journal?;
            let project = store.project_of(&user);
            let ours = project == plan.pipeline.identity();
            let planned = ours && variants.contains(&user.overrides);
            // A project that we may not look at is not gone.
            let alive = if ours {
                !user.overrides.set.is_empty() && !forget_set
            } else {
                project.try_exists().unwrap_or(true)
            };
            if planned || alive {
                history.remove(age);
                keys.extend(
                    used.values()
                        .flat_map(|keys| keys.values())
                        .filter(|_| !planned),
                );
            }
        }
        files.extend(history);
    }

    let mut blobs = HashSet::new();
    for (shelf, key) in Shelf::RESULTS
        .into_iter()
        .flat_map(|shelf| store.list(shelf).into_iter().map(move |key| (shelf, key)))
    {
        match keys
            .contains(&key)
            .then(|| store.record(shelf, key))
            .transpose()?
            .flatten()
        {
            Some(record) => blobs.extend(record.outputs.iter().map(|output| output.hash)),
            None => files.push(store.path(shelf, key)),
        }
    }
    files.extend(
        store
            .list(Shelf::Failures)
            .into_iter()
            .map(|key| store.path(Shelf::Failures, key)),
    );
    files.extend(
        store
            .list(Shelf::Blobs)
            .into_iter()
            .filter(|hash| !blobs.contains(hash))
            .map(|hash| store.path(Shelf::Blobs, hash)),
    );
    files.extend(store.litter());
    Ok(files)
}
