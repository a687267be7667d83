//! Published paths, and what a target on the command line selects.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use respline_stage::{Cell, file_name, folder_name};

use super::axes::{index_of, named_by, names};
use super::{Plan, StageId, TaskId};
use crate::load::{Node, VARIANTS, parse_option};
use crate::overrides::Overrides;
use crate::problem::Problem;

/// Some tasks of one stage.
pub struct Target {
    pub stage: StageId,
    pub tasks: Vec<TaskId>,
}

impl Plan {
    /// The targets called `names`, or with no name all stages, narrowed by `axis=value` conditions.
    pub fn select(&self, names: &[String], conditions: &[String]) -> Result<Vec<Target>, Problem> {
        if names.is_empty() && !conditions.is_empty() {
            return Err(Problem::new(
                "`--where` selects among a target's tasks, so it needs a target",
            ));
        }
        if names.is_empty() {
            return Ok(self.stages.ids().map(|stage| self.whole(stage)).collect());
        }
        let mut targets = Vec::new();
        for name in names {
            match self
                .find(name, 0, None)
                .map_err(|problem| (problem, self.published_at(Path::new(name))))
            {
                Ok(stage) => targets.push(self.whole(stage)),
                Err((_, found)) if !found.is_empty() => targets.extend(found),
                Err((problem, _)) => {
                    let paths: Vec<_> = self
                        .stages
                        .iter()
                        .filter_map(|stage| stage.publish.as_ref()?.to_str())
                        .collect();
                    let near_path =
                        name.contains('/') && respline_stage::nearest(name, &paths).is_some();
                    return Err(if near_path {
                        Problem::unknown(None, "target", name, &paths)
                    } else {
                        problem
                    });
                }
            }
        }
        targets
            .iter_mut()
            .try_for_each(|target| self.narrow(target, conditions))?;
        Ok(targets)
    }

    pub fn has_stage(&self, name: &str) -> bool {
        self.find(name, 0, None).is_ok()
    }

    /// Where `task` is published, relative to the root file's folder.
    pub fn published(&self, task: TaskId) -> Option<PathBuf> {
        let stage = self.stage_of(task);
        let folder = stage.publish.as_ref().filter(|_| !stage.is_open)?;
        Some(self.subfolder(folder, task))
    }

    /// The innermost folder that holds all that `tasks` publish, from the current one.
    pub fn published_around(&self, tasks: &[TaskId]) -> Option<PathBuf> {
        let folders = tasks.iter().flat_map(|&task| &self.stage_of(task).publish);
        let folders = HashSet::<_>::from_iter(folders);
        let holds_all = |folder: &&Path| folders.iter().all(|other| other.starts_with(folder));
        let common = folders.iter().next()?.ancestors().find(holds_all)?;
        // Taking it apart drops a trailing slash.
        let common = PathBuf::from_iter(self.pipeline.root().join(common).components());
        Some(if is_root(&common) { ".".into() } else { common })
    }

    /// Whether its folder does not tell its files: another stage publishes there, or it is the
    /// project's own.
    pub fn shares_folder(&self, stage: StageId) -> bool {
        let folder_of = |stage| Some(&self.spec(stage).publish.as_ref()?.0);
        let Some(folder) = folder_of(stage) else {
            return false;
        };
        let mut others = self.stages.ids().filter(|&other| other != stage);
        is_root(folder) || others.any(|other| folder_of(other) == Some(folder))
    }

    /// Whether a file in a folder of `stage` is that stage's, given the stage that a journal or a lock
    /// has `named` for it. A stage that is new in a shared folder has none of the unnamed files.
    pub fn owns(&self, stage: StageId, named: Option<&String>, may_be_new: bool) -> bool {
        match named {
            Some(name) => *name == self.stages[stage].name,
            None => !(may_be_new && self.shares_folder(stage)),
        }
    }

    /// `folder`, or the task's own folder in it if its stage has axes.
    pub fn subfolder(&self, folder: &Path, task: TaskId) -> PathBuf {
        let stage = self.stage_of(task);
        if stage.axes.is_empty() || stage.is_open {
            folder.to_owned()
        } else {
            folder.join(folder_name(&self.labels(task)))
        }
    }

    fn whole(&self, stage: StageId) -> Target {
        Target {
            stage,
            tasks: self.stages[stage].tasks.iter().collect(),
        }
    }

    /// The tasks published at, under or around `path`, which starts from the current folder or the
    /// root file's.
    fn published_at(&self, path: &Path) -> Vec<Target> {
        if path.as_os_str().is_empty() {
            return Vec::new();
        }
        let absolute =
            |path: &Path| std::path::absolute(Path::new(".").join(path)).unwrap_or_default();
        let root = absolute(self.pipeline.root());
        let mut folders = Vec::new();
        for task in self.tasks.ids() {
            // A variant answers to the path of the result that it stands in for, too.
            let declared = self.spec(self.tasks[task].stage).publish.as_ref();
            let own = self
                .published(task)
                .into_iter()
                .chain(declared.map(|(folder, _)| self.subfolder(folder, task)));
            // Every path is in the project's own folder, and so is every typo.
            let own = own.filter(|folder| !is_root(folder) || absolute(path) == root);
            folders.extend(own.map(|folder| (task, root.join(folder))));
        }
        let found = [root.join(path), absolute(path)].map(|path| closest(&folders, &path));
        let (_, mut tasks) = found
            .into_iter()
            .filter(|(_, tasks)| !tasks.is_empty())
            .max_by_key(|(depth, _)| *depth)
            .unwrap_or_default();
        tasks.dedup();
        let by_stage = tasks.chunk_by(|&a, &b| self.tasks[a].stage == self.tasks[b].stage);
        by_stage
            .map(|tasks| Target {
                stage: self.tasks[tasks[0]].stage,
                tasks: tasks.to_vec(),
            })
            .collect()
    }

    /// Conditions on one axis are alternatives, and those on different axes must all hold.
    pub fn narrow(&self, target: &mut Target, conditions: &[String]) -> Result<(), Problem> {
        let stage = &self.stages[target.stage];
        let mut allowed = HashMap::<usize, HashSet<Cell>>::new();
        for condition in conditions {
            let (name, text) = split_condition(condition)?;
            let index = index_of(&stage.axes, name);
            let index = index.ok_or_else(|| {
                Problem::unknown(
                    None,
                    &format!("axis of `{}`:", stage.name),
                    name,
                    &names(&stage.axes),
                )
            })?;
            let axis = &stage.axes[index];
            if axis.is_open {
                continue;
            }
            let values = allowed.entry(index).or_default();
            if let Ok(value) = axis.find(&text.into(), None) {
                values.insert(value);
                continue;
            }
            for value in listed_in(name, text)? {
                values.insert(axis.find(&named_by(&value)?, None)?);
            }
        }
        target.tasks.retain(|&task| {
            allowed
                .iter()
                .all(|(&index, values)| values.contains(&self.tasks[task].labels[index]))
        });
        if target.tasks.is_empty() {
            return Err(Problem::new(format!(
                "no task of `{}` has {}",
                stage.name,
                conditions.join(" and ")
            )));
        }
        Ok(())
    }
}

/// Whether a published folder is the project's own.
pub fn is_root(folder: &Path) -> bool {
    folder.as_os_str().is_empty()
}

/// `axis=text`.
pub fn split_condition(condition: &str) -> Result<(&str, &str), Problem> {
    let parts = condition
        .split_once('=')
        .map(|(axis, text)| (axis.trim(), text));
    parts.ok_or_else(|| Problem::new(format!("`--where {condition}` needs the form axis=value")))
}

/// A test for the values that `--where axis=text` means, where no plan lists the axis's values.
pub fn is_meant_by(axis: &str, text: &str) -> impl Fn(&Cell) -> bool + use<> {
    // Text that is no valid YAML can still be a value.
    let listed = listed_in(axis, text).unwrap_or_default();
    let mut spellings: HashSet<_> = listed.iter().map(Node::to_string).collect();
    spellings.extend(listed.iter().flat_map(Node::text));
    spellings.insert(text.to_owned());
    move |value: &Cell| spellings.contains(&value.to_string())
}

/// The values in `1`, `1,2` or `0..3`.
fn listed_in(axis: &str, text: &str) -> Result<Vec<Node>, Problem> {
    let list = if text.contains(',') && !text.starts_with('[') {
        format!("[{text}]")
    } else {
        text.to_owned()
    };
    super::matrix::values(&parse_option(&format!("--where {axis}"), &list)?)
}

/// The tasks whose folders hold `path` or lie in it, and how many components they share with it.
/// Folders may nest, so only those that share the most count: a report in `reports` owns neither
/// `reports/figures/a` nor a typo for it.
fn closest(folders: &[(TaskId, PathBuf)], path: &Path) -> (usize, Vec<TaskId>) {
    let shared = |folder: &Path| {
        folder
            .components()
            .zip(path.components())
            .take_while(|(a, b)| a == b)
            .count()
    };
    let depth = folders
        .iter()
        .map(|(_, folder)| shared(folder))
        .max()
        .unwrap_or(0);
    let meets = |folder: &Path| {
        shared(folder) == depth && (path.starts_with(folder) || folder.starts_with(path))
    };
    (
        depth,
        folders
            .iter()
            .filter(|(_, folder)| meets(folder))
            .map(|(task, _)| *task)
            .collect(),
    )
}

/// Fills in each stage's `publish`. A run with overrides goes under `reports/variants/`, away from
/// the paper.
pub(super) fn place_published(plan: &mut Plan) {
    let variant = variant_name(&plan.overrides);
    for stage in plan.stages.ids() {
        let place = |(declared, _): &(PathBuf, _)| match &variant {
            Some(name) => {
                let own = declared.strip_prefix("reports").unwrap_or(declared);
                Path::new(VARIANTS).join(name).join(own)
            }
            None => declared.clone(),
        };
        plan.stages[stage].publish = plan.spec(stage).publish.as_ref().map(place);
    }
}

/// The profile's name, then the names that `--set` changes, and a hash that tells its values apart.
fn variant_name(overrides: &Overrides) -> Option<String> {
    let mut parts: Vec<String> = overrides.profile.iter().cloned().collect();
    if !overrides.set.is_empty() {
        parts.extend(
            overrides.set.iter().filter_map(|assignment| {
                Some(assignment.split_once('=')?.0.replace(['/', ':'], "."))
            }),
        );
        parts.push(blake3::hash(overrides.set.join("\0").as_bytes()).to_hex()[..8].to_owned());
    }
    (!parts.is_empty()).then(|| file_name(&parts.join("-")))
}
