//! What `volatile` leaves out of a check.

use std::collections::BTreeSet;

use anyhow::Result;
use indexmap::IndexMap;
use rayon::prelude::*;
use serde::Serialize;

use crate::audit::steady::Steady;
use crate::plan::StageId;
use crate::problem::Problem;
use crate::results::Results;
use crate::store::Output;

/// For each stage, by its name, and each name in its `volatile`, the outputs in which that matches.
#[derive(Default, Serialize)]
pub struct VolatileMatches(pub IndexMap<String, IndexMap<String, BTreeSet<String>>>);

impl VolatileMatches {
    /// Adds those in the known `results`. It fails if a name matches nothing in all a stage's tasks.
    pub fn add(&mut self, results: &Results) -> Result<()> {
        let plan = results.plan;
        let has_some = |&stage: &StageId| !plan.spec(stage).volatile.is_empty();
        for id in plan.stages.ids().filter(has_some) {
            self.add_stage(results, id)?;
        }
        Ok(())
    }

    fn add_stage(&mut self, results: &Results, id: StageId) -> Result<()> {
        let (stage, spec) = (&results.plan.stages[id], results.plan.spec(id));
        let made = Vec::from_iter(stage.tasks.iter().filter_map(|task| results.get(task)));
        if made.is_empty() {
            return Ok(());
        }
        let files = Vec::from_iter(made.iter().flat_map(|done| done.for_people()));
        let look_at = |file: &&Output| {
            Steady::of(file, &spec.volatile, || {
                results.store.read_blob(file.blob())
            })
        };
        let found: Vec<_> = files.par_iter().map(look_at).collect::<Result<_>>()?;

        let matches = self.0.entry(stage.name.clone()).or_default();
        let is_whole = made.len() == stage.tasks.iter().count();
        for name in spec.volatile.names() {
            let has_it = files.iter().zip(&found);
            let has_it = has_it.filter(|(_, steady)| steady.left_out.contains(&name));
            let places = matches.entry(name.clone()).or_default();
            places.extend(has_it.map(|(file, _)| file.name.clone()));
            if places.is_empty() && is_whole {
                let message =
                    format!("`{name}` in `volatile` matches nothing that this stage makes");
                let hint = "name an output, a column of a CSV, TSV or Parquet file, or a key of a \
                            JSON file; in a file of over 64 MiB, none is seen";
                return Err(Problem::at(&spec.span, message).hint(hint).into());
            }
        }
        Ok(())
    }
}
