//! Brings results from the remote into the cache.

use anyhow::Result;
use rayon::prelude::*;

use super::{Need, Project, Query, Survey};
use crate::run::record_only;

pub struct Pulled {
    /// The tasks whose outputs are now in the cache.
    pub cached: usize,
    pub missing: usize,
    /// Whether it got what was asked for. With no target, that is whatever the remote has.
    pub has_succeeded: bool,
}

/// Takes the outputs of `query`, and the records behind them. With `lineage`, their outputs too.
pub fn pull(project: &Project, query: &Query, lineage: bool) -> Result<Pulled> {
    if query.at.is_some() {
        return pull_past(project, query, lineage);
    }
    let Survey {
        targets,
        needed,
        results,
    } = project.survey(query)?;
    let tasks = if lineage {
        needed.members().collect()
    } else {
        targets
    };
    let lacking = results.fetch(&tasks)?.len();
    let unmade = tasks
        .iter()
        .filter(|&&it| results.get(it).is_none())
        .count();
    let cached = tasks.len() - lacking - unmade;
    record_only(&results)?;
    results.mention_accepted();
    Ok(Pulled {
        cached,
        missing: lacking + unmade,
        has_succeeded: cached > 0 && lacking == 0 && (unmade == 0 || query.is_everything()),
    })
}

fn pull_past(project: &Project, query: &Query, lineage: bool) -> Result<Pulled> {
    let selection = project.select(query, Need::Result)?;
    let mut results = selection.results(&selection.lineage())?;
    if !lineage {
        results = selection.results(&selection.nodes())?;
    }
    let outputs = results.par_iter().flat_map(|done| &done.outputs);
    outputs.try_for_each(|output| project.store.fetch(output.blob()))?;
    Ok(Pulled {
        cached: results.len(),
        missing: 0,
        has_succeeded: true,
    })
}
