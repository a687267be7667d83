//! A project as an audit sees it. Its pipeline is read only when needed, as that may be broken or gone.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::Result;

use super::snapshot::Moment;
use super::{History, Query};
use crate::disk::{path_from, read_if_present};
use crate::key::Device;
use crate::overrides::Overrides;
use crate::plan::{Plan, TaskId, TaskSet};
use crate::results::{Repository, Results, current_plan};
use crate::store::{Lock, Store};

pub struct Project {
    pub root_file: PathBuf,
    pub overrides: Overrides,
    pub store: Arc<Store>,
    pub repository: Option<Repository>,
    device: Device,
    plan: OnceLock<&'static Plan>,
}

/// What the cache has of some tasks of the pipeline as it stands.
pub struct Survey<'a> {
    pub targets: Vec<TaskId>,
    /// Those, and all behind them.
    pub needed: TaskSet,
    pub results: Results<'a>,
}

impl Project {
    pub fn new(root_file: &Path, overrides: Overrides, device: Device, store: Arc<Store>) -> Self {
        Self {
            root_file: root_file.to_owned(),
            overrides,
            store,
            repository: Repository::around(root_file),
            device,
            plan: OnceLock::new(),
        }
    }

    /// The folder of the root file.
    pub fn root(&self) -> PathBuf {
        self.root_file.with_file_name("")
    }

    pub fn plan(&self) -> Result<&'static Plan> {
        if let Some(plan) = self.plan.get() {
            return Ok(plan);
        }
        let plan = self.plan_with(&self.store)?;
        Ok(self.plan.get_or_init(|| plan))
    }

    /// With the tasks that the lists in `store` give by now.
    pub fn plan_with(&self, store: &Arc<Store>) -> Result<&'static Plan> {
        let store = || Ok(store.clone());
        current_plan(&self.root_file, &self.overrides, self.device, store)
    }

    pub fn survey(&self, query: &Query) -> Result<Survey<'_>> {
        let plan = self.plan()?;
        let targets = query.tasks(plan, &self.store)?;
        let needed = plan.with_ancestors(targets.iter().copied());
        Ok(Survey {
            results: Results::look_up(plan, &self.store, &needed)?,
            targets,
            needed,
        })
    }

    pub fn history(&self) -> Result<History> {
        History::new(self.store.clone(), &self.root_file, &self.overrides)
    }

    /// The root file's path from the root.
    pub(super) fn root_name(&self) -> PathBuf {
        path_from(&self.root(), &self.root_file)
    }

    pub(super) fn lock_name(&self) -> PathBuf {
        Lock::path(&self.root_name())
    }

    pub(super) fn lock_at(&self, moment: &Moment) -> Result<Option<Lock>> {
        let bytes = self.file_at(moment, &self.lock_name())?;
        bytes.map(|bytes| Lock::parse(&bytes)).transpose()
    }

    /// A small file of the project, by its path from the root.
    pub(super) fn file_at(&self, moment: &Moment, path: &Path) -> Result<Option<Vec<u8>>> {
        match moment {
            Moment::Today => Ok(read_if_present(&self.root().join(path))?),
            Moment::Commit(tree) => tree.read(path),
            Moment::Unknown => Ok(None),
        }
    }
}
