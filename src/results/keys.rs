//! From a task and the results upstream to its key.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow};
use serde_json::{Map, Value, json};

use super::config::Config;
use super::sources::OwnSources;
use super::{Asker, Results, Sources};
use crate::environment::{Environment, Resolving};
use crate::hash::Hash;
use crate::key::{Device, Ingredients};
use crate::load::kinds::{Command, disguise};
use crate::load::{CommandSpec, EnvironmentFile, FileEntry, Job, Node, Settings, restate};
use crate::plan::{Parameters, Plan, Port, Row, Task, TaskId};
use crate::problem::Broken;
use crate::store::{Output, Store};

/// A task whose inputs are all known.
pub struct Prepared {
    pub key: Hash,
    pub ingredients: Ingredients,
    pub job: Arc<Job>,
    pub device: Device,
}

/// What all the tasks of a command have in common.
pub(super) struct Shared {
    sources: Arc<Sources>,
    own_sources: OwnSources,
    /// One for each of the command's `configs`.
    configs: Vec<Config>,
    environment: Option<Environment>,
    /// The command without a task's variables.
    command: Command,
    /// The parameters that follow `cmd` and `variables` in a key.
    parameters: Ingredients,
    /// What its `versions` printed. They run when first needed.
    versions: OnceLock<Result<Ingredients, Broken>>,
}

/// Reads each environment's file once, however many stages name it.
pub(super) struct Environments<'a> {
    plan: &'a Plan,
    store: &'a Store,
    resolving: Resolving,
    known: HashMap<EnvironmentFile, Result<(Environment, Ingredients), Broken>>,
}

impl<'a> Environments<'a> {
    pub fn new(plan: &'a Plan, store: &'a Store, resolving: Resolving) -> Self {
        Self {
            plan,
            store,
            resolving,
            known: HashMap::new(),
        }
    }

    fn get(&mut self, file: &EnvironmentFile) -> Result<(Environment, Ingredients)> {
        let read = || Environment::read(file, self.plan, self.resolving, self.store);
        let known = self.known.entry(file.clone()).or_insert_with(read);
        Ok(known.clone()?)
    }
}

impl Shared {
    pub fn of(
        command: &CommandSpec,
        sources: Sources,
        environments: &mut Environments,
    ) -> Result<Self> {
        let environment = command
            .environment
            .as_ref()
            .map(|file| environments.get(file));
        let (environment, pins) = environment.transpose()?.unzip();
        let disguised = |(name, value): (&String, &Option<String>)| {
            (name.clone(), value.as_deref().map(disguise))
        };
        let configs = command.configs.iter().map(Config::read);
        let configs = configs.collect::<Result<_, _>>().map_err(Broken)?;
        let command = Command {
            cmd: command.script.clone(),
            outputs: command.outputs.clone(),
            variables: BTreeMap::new(),
            env: command.env.iter().map(disguised).collect(),
            pass_env: command.pass_env.clone(),
        };
        let mut parameters = Ingredients::default();
        parameters.add_parameters(&describe_files(&sources.files));
        parameters.add_parameters(&json!({"env": command.env}));
        if !command.outputs.is_empty() {
            parameters.add_parameters(&json!({"outputs": command.outputs}));
        }
        parameters.add_all(&pins.unwrap_or_default());
        Ok(Self {
            environment,
            configs,
            sources: Arc::new(sources),
            own_sources: OwnSources::default(),
            command,
            parameters,
            versions: OnceLock::new(),
        })
    }

    /// The files that a task's axes name, and its copies of the configuration files.
    pub fn with_copies(
        &self,
        mut own: Option<Arc<Sources>>,
        command: &CommandSpec,
        settings: &Settings,
    ) -> Result<Option<Arc<Sources>>> {
        for (file, config) in command.configs.iter().zip(&self.configs) {
            let settings = settings.get(&file.name()).map_or(&[][..], Vec::as_slice);
            let copy = self
                .sources
                .of_copy(file, config.copy(file, settings).map_err(Broken)?);
            own = Some(Arc::new(match own {
                Some(own) => own.with(&copy),
                None => copy,
            }));
        }
        Ok(own)
    }

    /// Adds all of one task's command but its `versions`. `own` are the files that only it has.
    pub fn add_to(
        &self,
        list: &mut Ingredients,
        variables: &BTreeMap<String, String>,
        own: Option<&Sources>,
    ) {
        list.add_parameters(&json!({"cmd": self.command.cmd, "variables": variables}));
        list.add_all(&self.parameters);
        if let Some(own) = own {
            list.add_parameters(&json!({"own": describe_files(&own.files)}));
        }
    }
}

/// A command's files as parameters. Every record repeats them, so many are given by one hash.
fn describe_files(files: &[Output]) -> Value {
    const MOST_NAMED: usize = 1000;
    if files.len() > MOST_NAMED {
        return json!({"files": Output::digest(files)});
    }
    let hashes = Map::from_iter(
        files
            .iter()
            .map(|file| (file.name.clone(), json!(file.hash))),
    );
    let executable = files.iter().filter(|file| file.executable);
    let executable = Vec::from_iter(executable.map(|file| &file.name));
    json!({"files": hashes, "executable": executable})
}

impl Results<'_> {
    /// The tasks upstream of `task` must be done.
    pub fn prepare(&self, task: TaskId) -> Result<Prepared> {
        let prepared = self.prepare_with(task, |job| self.ingredients(task, job))?;
        self.refuse_lacking_data(task)?;
        Ok(prepared)
    }

    /// The tasks whose cells are among its parameters must be done.
    pub(super) fn job_of(&self, task: TaskId) -> Result<Arc<Job>> {
        Ok(match &self.plan.tasks[task].parameters {
            Parameters::Known(job) => job.clone(),
            Parameters::Deferred(node, _) => Arc::new(self.complete(task, node)?),
        })
    }

    /// `own` gives the ingredients that do not come from inputs.
    pub(super) fn prepare_with(
        &self,
        task: TaskId,
        own: impl FnOnce(&Job) -> Result<Ingredients>,
    ) -> Result<Prepared> {
        let job = self.job_of(task)?;
        let mut ingredients = own(&job)?;
        self.add_inputs(task, &mut ingredients, |port, row| {
            Ok(match self.chosen(port, row)? {
                Some(outputs) => Output::digest(&outputs),
                None => self.done(row.task).digest,
            })
        })?;
        if self.plan.spec_of(task).audit {
            let told = serde_json::to_vec(&self.for_audit(task)?)?;
            ingredients.add_audit(Hash::of(&told));
        }
        Ok(Prepared {
            key: ingredients.key(),
            ingredients,
            device: self.device(&job),
            job,
        })
    }

    /// `digest` gives what stands for one upstream task.
    pub(super) fn add_inputs(
        &self,
        task: TaskId,
        list: &mut Ingredients,
        digest: impl Fn(&Port, &Row) -> Result<Hash>,
    ) -> Result<()> {
        for (port, rows) in self.delivered(task) {
            if let Some(output) = &port.output {
                list.add_chosen_output(&port.name, output);
            }
            if let Some(place) = &port.at {
                list.add_place(&port.name, place);
            }
            for row in rows {
                list.add_input(&port.name, &self.labels(port, row), digest(port, row)?);
            }
        }
        Ok(())
    }

    /// `None` if it cannot be worked out yet.
    pub fn key(&self, task: TaskId) -> Option<Hash> {
        match self.get(task) {
            Some(done) => Some(done.key),
            None if self.is_ready(task) => Some(self.prepare(task).ok()?.key),
            None => None,
        }
    }

    /// The ingredients that do not come from inputs. `None` if some of its parameters do.
    pub fn own_ingredients(&self, task: TaskId) -> Result<Option<Ingredients>> {
        let job = self.plan.tasks[task].parameters.job();
        job.map(|job| self.ingredients(task, job)).transpose()
    }

    /// The project's files that `task` reads, given its job.
    pub fn sources(&self, task: TaskId, job: &Job) -> Result<Arc<Sources>> {
        match job {
            Job::Command { settings, .. } => self.command_sources(task, Some(settings)),
            Job::BuiltIn { parameters, .. } => {
                let paths = parameters.files();
                let find = || self.find_parameter_files(self.plan.tasks[task].stage, &paths);
                self.parameter_files.get_or_find(paths.clone(), find)
            }
        }
    }

    /// The sources of `task`, as far as they are known before anything runs.
    pub fn planned_sources(&self, task: TaskId) -> Result<Arc<Sources>> {
        let planned = &self.plan.tasks[task];
        match (planned.parameters.job(), &self.commands[planned.stage]) {
            (Some(job), _) => self.sources(task, job),
            (None, Some(_)) => self.command_sources(task, None),
            (None, None) => Ok(Arc::default()),
        }
    }

    pub fn environment(&self, task: TaskId) -> Option<Environment> {
        let shared = self.commands[self.plan.tasks[task].stage].as_ref()?;
        shared.as_ref().ok()?.environment.clone()
    }

    /// The JSON from which the task's kind is run.
    pub fn parameters(&self, task: TaskId, job: &Job) -> Result<String> {
        match job {
            Job::BuiltIn { parameters, .. } => {
                let sources = self.sources(task, job)?;
                Ok(parameters.fill(sources.files.iter().map(|file| file.hash)))
            }
            Job::Command { variables, .. } => {
                let command = Command {
                    variables: variables.clone(),
                    ..self.command(task)?.1.command.clone()
                };
                Ok(serde_json::to_string(&command)?)
            }
        }
    }

    /// The job of a task whose parameters hold `$port.column`.
    fn complete(&self, task: TaskId, parameters: &Node) -> Result<Job> {
        let node =
            parameters.substitute(&mut |name, span| self.cell(task, name, span).map(Some))?;
        let job = self.plan.spec_of(task).configure(&node);
        job.map_err(|error| anyhow!("with a value from an input, {error}"))
    }

    pub(super) fn first_ingredients(&self, task: TaskId, job: &Job) -> Ingredients {
        let kind = self.plan.spec_of(task).kind;
        Ingredients::new(kind.name, kind.code(), self.device(job))
    }

    fn ingredients(&self, task: TaskId, job: &Job) -> Result<Ingredients> {
        let mut list = self.first_ingredients(task, job);
        match job {
            Job::BuiltIn { .. } => {
                let kind = self.plan.spec_of(task).kind;
                list.add_parameters(&kind.keyed(&self.parameters(task, job)?)?);
            }
            Job::Command {
                variables,
                settings,
            } => {
                let (command, shared) = self.command(task)?;
                shared.add_to(
                    &mut list,
                    variables,
                    self.own_sources(task, Some(settings))?.as_deref(),
                );
                let versions = shared.versions.get_or_init(|| {
                    let asked = self.ask_versions(command, shared);
                    asked.map_err(|error| restate(&error, format!("{error:#}")))
                });
                list.add_all(versions.as_ref().map_err(Clone::clone)?);
            }
        }
        Ok(list)
    }

    fn ask_versions(&self, command: &CommandSpec, shared: &Shared) -> Result<Ingredients> {
        let mut versions = Ingredients::default();
        if command.versions.is_empty() {
            return Ok(versions);
        }
        let names = shared.sources.files.iter().map(|file| file.name.clone());
        let asker = Asker {
            command: shared.command.clone(),
            files: names.zip(shared.sources.paths.iter().cloned()).collect(),
            packages: shared
                .environment
                .as_ref()
                .map(|packages| packages.provide(self.store))
                .transpose()?,
            monitor: &self.store.monitor,
        };
        for script in &command.versions {
            versions.add_version(script, &asker.ask(script)?);
        }
        Ok(versions)
    }

    fn command_sources(&self, task: TaskId, settings: Option<&Settings>) -> Result<Arc<Sources>> {
        let shared = &self.command(task)?.1.sources;
        Ok(match self.own_sources(task, settings)? {
            Some(own) => Arc::new(shared.with(&own)),
            None => shared.clone(),
        })
    }

    /// The files that only this task of a command has. Without `settings`, its copies are left out.
    fn own_sources(
        &self,
        task: TaskId,
        settings: Option<&Settings>,
    ) -> Result<Option<Arc<Sources>>> {
        let (command, shared) = self.command(task)?;
        let Task { stage, files, .. } = &self.plan.tasks[task];
        let paths = || files.iter().map(FileEntry::location).collect();
        let find = || self.find_sources(*stage, &command.files, files);
        let named = (!files.is_empty()).then(|| shared.own_sources.get_or_find(paths(), find));
        match settings {
            Some(settings) => shared.with_copies(named.transpose()?, command, settings),
            None => named.transpose(),
        }
    }

    fn command(&self, task: TaskId) -> Result<(&CommandSpec, &Shared)> {
        let command = self.plan.spec_of(task).command.as_ref();
        let shared = self.commands[self.plan.tasks[task].stage].as_ref();
        let (command, shared) = command.zip(shared).expect("only wanted tasks are keyed");
        Ok((command, shared.as_ref().map_err(Clone::clone)?))
    }

    fn device(&self, job: &Job) -> Device {
        match job.can_use_gpu() {
            true => self.plan.device,
            false => Device::Cpu,
        }
    }
}
