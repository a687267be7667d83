//! Whether some results are those of a commit. Its lock may be older than its other files.
//!
//! What git does not track cannot be compared, and speaks for neither side.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::Project;
use super::snapshot::Moment;
use crate::disk::{inside, path_from, write_whole};
use crate::hash::Hash;
use crate::key::Ingredients;
use crate::load::Job;
use crate::plan::{Plan, TaskId};
use crate::results::{Tree, sources_of};
use crate::store::{Graph, Ledger, Node, Record};

/// The project at a commit. A *change* is what it has otherwise than some results had, as in
/// "`fit.sh` differs".
pub struct Committed<'a> {
    project: &'a Project,
    tree: &'a Tree,
    /// `None` if its pipeline does not load.
    plan: Option<Plan>,
}

/// A file's path, and the contents that it may have.
type ExpectedFile = (PathBuf, Vec<Hash>);

impl<'a> Committed<'a> {
    pub fn new(project: &'a Project, tree: &'a Arc<Tree>) -> Result<Self> {
        Ok(Self {
            project,
            tree,
            plan: plan_at(project, tree)?,
        })
    }

    pub fn change_in_published(&self, published: &Ledger) -> Result<Option<String>> {
        let files = published.iter();
        self.change_in_files(
            files
                .map(|(path, it)| (path.clone(), vec![it.hash]))
                .collect(),
        )
    }

    pub fn tracks_any(&self, published: &Ledger) -> Result<bool> {
        let paths = published.keys().map(PathBuf::as_path);
        Ok(!self.tree.hashes(paths)?.is_empty())
    }

    /// In the commands, parameters, inputs or sources of the tasks whose records are within reach.
    pub fn change_in_tasks(&self, graph: &Graph) -> Result<Option<String>> {
        let store = &self.project.store;
        let nodes = Vec::from_iter(graph.current());
        let records = nodes.par_iter().map(|node| store.past_record(node.id()));
        let records: Vec<_> = records.collect::<Result<_>>()?;
        let tasks = self.plan.as_ref().map(TaskIndex::of).unwrap_or_default();
        let mut listings = HashSet::new();
        let mut files = Vec::new();
        for (node, record) in nodes.into_iter().zip(records) {
            let is_outdated = |&parent: &usize| graph.nodes[parent].superseded;
            if has_own_parents(node) && node.parents.iter().any(is_outdated) {
                return Ok(Some(format!("{} had earlier inputs", node.describe())));
            }
            let Some(record) = record else { continue };
            let mut planned = None;
            if let Some(plan) = &self.plan {
                let Some(task) = tasks.find(node) else {
                    return Ok(Some(format!("{} is gone", node.describe())));
                };
                if let Some(field) = changed_field(plan, task, graph, node, &record)? {
                    return Ok(Some(format!("`{field}` of {} differs", node.describe())));
                }
                planned = parameter_files(plan, task, &record);
            }
            let listing = record.source_lists().map(|it| (&node.stage, it));
            if let Some(planned) = planned {
                files.extend(planned);
            } else if !record.is_command() || listing.is_none_or(|it| listings.insert(it)) {
                files.extend(self.recorded_files(node, &record)?);
            }
        }
        self.change_in_files(files)
    }

    /// A record has the paths of the first task with its key, which may have read copies elsewhere.
    fn recorded_files(&self, node: &Node, record: &Record) -> Result<Vec<ExpectedFile>> {
        let (first, is_command) = (&record.provenance, record.is_command());
        let has_its_paths = first.stage == node.stage && (is_command || first.axes == node.axes);
        let mut files = Vec::new();
        let sources = sources_of(&self.project.store, record)?.into_iter();
        for source in sources.filter(|source| !source.is_copy) {
            let path = match is_command && !node.stage.contains('/') {
                true => Some(source.name),
                false => source.path.filter(|_| has_its_paths),
            };
            files.extend(path.map(|path| (path.into(), vec![source.hash])));
        }
        Ok(files)
    }

    fn change_in_files(&self, files: Vec<ExpectedFile>) -> Result<Option<String>> {
        let found = (self.tree).hashes(files.iter().map(|(path, _)| path.as_path()))?;
        let differs = |(path, hashes): &&ExpectedFile| {
            let own = found.get(path.as_path());
            own.is_some_and(|own| !own.iter().any(|it| hashes.contains(it)))
                && !self.tree.is_filtered(path)
        };
        let first = files.iter().find(differs);
        Ok(first.map(|(path, _)| format!("`{}` differs", path.display())))
    }
}

/// The pipeline of a commit. `None` if it does not load.
pub fn plan_at(project: &Project, tree: &Arc<Tree>) -> Result<Option<Plan>> {
    let folder = tempfile::tempdir()?;
    let copy_of = |path: &Path| folder.path().join(inside(tree.place(path)));
    let lock = project.lock_at(&Moment::Commit(tree.clone()))?;
    let mut paths = lock.map(|lock| lock.pipeline).unwrap_or_default();
    paths.push(project.root_name());
    for path in &paths {
        if let Some(bytes) = tree.read(path)? {
            write_whole(&copy_of(path), &bytes)?;
        }
    }
    Ok(Plan::new(&copy_of(&project.root_name()), &project.overrides).ok())
}

/// A plan's tasks, by stage and place.
#[derive(Default)]
pub struct TaskIndex(HashMap<(String, String), TaskId>);

impl TaskIndex {
    pub fn of(plan: &Plan) -> Self {
        let named = |task| match plan.stage_of(task) {
            stage if stage.is_open => ((stage.name.clone(), OPEN.to_owned()), task),
            stage => ((stage.name.clone(), plan.place(task)), task),
        };
        Self(plan.tasks.ids().map(named).collect())
    }

    pub fn find(&self, node: &Node) -> Option<TaskId> {
        let at = |place| self.0.get(&(node.stage.clone(), place)).copied();
        at(node.place()).or_else(|| at(OPEN.to_owned()))
    }
}

/// The place that stands for all of a stage's tasks, where a `glob` or a list gives them.
const OPEN: &str = "*";

/// The part of the pipeline that says something else of `task` than `node` and its `record` do.
fn changed_field(
    plan: &Plan,
    task: TaskId,
    graph: &Graph,
    node: &Node,
    record: &Record,
) -> Result<Option<String>> {
    let (spec, was) = (plan.spec_of(task), &record.ingredients.0);
    let is_open = |task| plan.stage_of(task).is_open;
    let job = plan.tasks[task].parameters.job().filter(|_| !is_open(task));
    let some_file = Hash::of(&[]);
    let mut now = Ingredients::new(spec.kind.name, spec.kind.code(), plan.device);
    // Another release may spell the same parameters otherwise.
    let is_same_code = was.get("code") == now.0.shift_remove("code").as_ref();
    if let Some(command) = spec.command.as_ref().filter(|_| is_same_code) {
        now.add_parameters(&serde_json::json!({"cmd": command.script}));
    }
    match job.filter(|_| is_same_code) {
        Some(Job::Command { variables, .. }) => {
            now.add_parameters(&serde_json::json!({"variables": variables}));
        }
        Some(Job::BuiltIn { parameters, .. }) => {
            let filled = parameters.fill(std::iter::repeat(some_file));
            now.add_parameters(&spec.kind.keyed(&filled)?);
        }
        None => {}
    }
    let differs = |(field, value): &(String, String)| {
        was.get(field) != Some(value) && !value.contains(&*some_file.hex())
    };
    if let Some((field, _)) = now.0.into_iter().find(differs) {
        return Ok(Some(field));
    }

    let parents = Vec::from_iter(node.parents.iter().map(|&place| &graph.nodes[place]));
    let are_known = has_own_parents(node) && !is_open(task) && !plan.parents(task).any(is_open);
    let had = HashSet::<_>::from_iter(parents.iter().map(|it| (&it.stage, it.place())));
    let name = |task| (&plan.stage_of(task).name, plan.place(task));
    let has = HashSet::from_iter(plan.parents(task).map(name));
    Ok((are_known && had != has).then(|| "inputs".to_owned()))
}

/// A graph that was pieced together from records has no digests, and may name twins as parents.
fn has_own_parents(node: &Node) -> bool {
    node.digest.is_some()
}

/// A built-in stage's key has its files' hashes, and not their paths. `None` if the plan has none either.
fn parameter_files(plan: &Plan, task: TaskId, record: &Record) -> Option<Vec<ExpectedFile>> {
    let job = plan.tasks[task].parameters.job();
    let Some(Job::BuiltIn { parameters, .. }) = job.filter(|_| !plan.stage_of(task).is_open) else {
        return None;
    };
    let words = record.ingredients.0.values().flat_map(|it| it.split('"'));
    let hashes = Vec::from_iter(words.filter_map(|word| word.parse().ok()));
    let expected = |file: PathBuf| (path_from(plan.pipeline.root(), &file), hashes.clone());
    Some(parameters.files().into_iter().map(expected).collect())
}
