//! Keeps published files from feeding back as sources.
//!
//! A task that read one would get the result of the run before. Most are known from the journal or
//! the lock. The rest show once the stage that publishes them has its results.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use super::Results;
use crate::environment::resolved_path;
use crate::load::{VARIANTS, check_source};
use crate::overrides::Overrides;
use crate::plan::{Plan, StageId, is_root};
use crate::problem::{Problem, Span};
use crate::store::{Blob, Ledger, Lock, Origin, PublishedFile as Entry, State, States, Store};

/// All its paths are real: absolute, and through no link.
pub(super) struct Published<'a> {
    plan: &'a Plan,
    store: &'a Store,
    pub root: PathBuf,
    /// With the stages that publish there. The variants' folder has none.
    folders: HashMap<PathBuf, Vec<StageId>>,
    /// The lock, and the files in which environments' versions are chosen.
    locks: HashSet<PathBuf>,
    files: OnceLock<HashMap<PathBuf, Entry>>,
    doubts: Mutex<Vec<Doubt>>,
}

/// Who asks for some files, and how.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub reader: StageId,
    pub span: &'a Span,
    /// The folder that is searched. `None` if one file is named.
    pub folder: Option<&'a Path>,
}

pub(super) enum Standing {
    Source,
    /// respline wrote it. The problem says what to do if this is the file that was meant.
    Result(Problem),
    /// It is taken for a result, as the search has only passed through the folder that it is in.
    PassedOver,
}

/// A file in a published folder that is not known as a result.
struct Doubt {
    file: PathBuf,
    reader: StageId,
    span: Span,
    is_taken: bool,
}

impl<'a> Published<'a> {
    pub fn new(plan: &'a Plan, store: &'a Store) -> Self {
        let root = real(&Path::new(".").join(plan.pipeline.root()));
        let mut folders = HashMap::from([(real(&root.join(VARIANTS)), Vec::new())]);
        for stage in plan.stages.ids() {
            if let Some((folder, _)) = &plan.spec(stage).publish {
                let stages = folders.entry(real(&root.join(folder))).or_default();
                stages.push(stage);
            }
        }
        let commands = plan.pipeline.stages.values().flat_map(|spec| &spec.command);
        let resolved = commands
            .flat_map(|command| &command.environment)
            .map(resolved_path);
        let locks = resolved.chain([Lock::path(plan.pipeline.identity())]);
        Self {
            locks: locks.map(|path| real(&path)).collect(),
            plan,
            store,
            folders,
            root,
            files: OnceLock::new(),
            doubts: Mutex::default(),
        }
    }

    /// Whether it is a lock or a folder that respline itself puts in the project's own folder.
    pub fn is_resplines(&self, path: &Path) -> bool {
        let published = self
            .folders
            .keys()
            .chain(self.files().keys().filter(|it| *it != path));
        let mut ours = published.chain(&self.locks);
        path.parent() == Some(&self.root)
            && (ours.any(|it| it.starts_with(path)) || real(&self.store.root) == path)
    }

    /// Fails unless the file that a stage names is there, and is the user's.
    pub fn check_named(&self, path: &Path, request: Request) -> Result<(), Problem> {
        if let Err(problem) = check_source(path, request.span) {
            return Err(self.with_inputs_to_write(problem, &real(path)));
        }
        match self.judge(path, request) {
            Standing::Result(problem) => Err(problem),
            Standing::Source | Standing::PassedOver => Ok(()),
        }
    }

    pub fn judge(&self, path: &Path, request: Request) -> Standing {
        let file = real(path);
        let is_named = request.folder.is_none();
        let Some((folder, publishers)) = self.folder_around(&file) else {
            return self.judge_elsewhere(&file, request);
        };
        let is_in_root = folder == self.root;
        if is_in_root && !self.is_published_in_root(&file) {
            match self.judge_elsewhere(&file, request) {
                // It may yet turn out to be a result.
                Standing::Source => {}
                standing => return standing,
            }
        }
        let is_result = match self.files().get(&file) {
            _ if publishers.is_empty() => true,
            Some(_) if is_in_root && !self.is_published_in_root(&file) => false,
            // A stage may publish a copy of its own source in that source's place.
            Some(entry) if entry.origin == Origin::Source => {
                let publisher = self.publisher(&file, publishers);
                !publisher.is_some_and(|publisher| self.is_behind(request.reader, publisher))
            }
            entry => entry.is_some(),
        };
        if is_result {
            return Standing::Result(self.fed_back(&file, request.span));
        }
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_taken = request
            .folder
            .is_none_or(|start| is_in_root || real(start).starts_with(folder));
        let is_moved_aside = name.contains(".edited-") && !is_named;
        if is_moved_aside || (name.starts_with('.') && !is_taken) {
            return Standing::PassedOver;
        }
        self.doubts
            .lock()
            .expect("pushing cannot panic")
            .push(Doubt {
                file,
                reader: request.reader,
                span: request.span.clone(),
                is_taken,
            });
        if is_taken {
            Standing::Source
        } else {
            Standing::PassedOver
        }
    }

    /// For a file in no folder that is published to now. A former result is the user's to take, but
    /// a search that only passes through its folder does not.
    fn judge_elsewhere(&self, file: &Path, request: Request) -> Standing {
        let Some(start) = request.folder else {
            return Standing::Source;
        };
        match self.files().get(file) {
            Some(Entry {
                origin: Origin::Written,
                folder,
                ..
            }) if is_root(folder) || !real(start).starts_with(real(&self.root.join(folder))) => {
                Standing::Result(self.fed_back(file, request.span))
            }
            _ if self.locks.contains(file) => Standing::PassedOver,
            _ => Standing::Source,
        }
    }

    /// The innermost published folder, and its stages.
    fn folder_around<'b>(&self, file: &'b Path) -> Option<(&'b Path, &[StageId])> {
        file.ancestors()
            .find_map(|folder| Some((folder, self.folders.get(folder)?.as_slice())))
    }

    /// Which of its folder's `stages` publishes `file`, if that can be told.
    fn publisher(&self, file: &Path, stages: &[StageId]) -> Option<StageId> {
        let entry = self.files().get(file);
        let fits = |stage: &StageId| match entry {
            _ if !self.plan.shares_folder(*stage) => true,
            Some(entry) => entry.may_be_of(&self.plan.stages[*stage].name),
            None => false,
        };
        stages.iter().copied().find(fits)
    }

    /// Whether a stage that publishes to the project's own folder has put `file` there.
    fn is_published_in_root(&self, file: &Path) -> bool {
        let stages = self.folders.get(&self.root).into_iter().flatten();
        let mut names = stages.map(|&stage| &self.plan.stages[stage].name);
        let entry = self.files().get(file);
        entry.is_some_and(|entry| is_root(&entry.folder) || names.any(|it| entry.may_be_of(it)))
    }

    /// From the project's root: the published folders, and in place of the root itself its results.
    pub fn places(&self) -> Vec<PathBuf> {
        let specs = self.plan.pipeline.stages.values();
        let declared = specs.filter_map(|spec| Some(spec.publish.as_ref()?.0.clone()));
        let (roots, mut places): (Vec<_>, Vec<_>) = declared.partition(|it| is_root(it));
        places.push(VARIANTS.into());
        if !roots.is_empty() {
            let mut known = known_files(self.plan, self.store);
            known.retain(|path, entry| {
                entry.origin != Origin::Source && !places.iter().any(|it| path.starts_with(it))
            });
            places.extend(known.into_keys());
        }
        places
    }

    fn files(&self) -> &HashMap<PathBuf, Entry> {
        self.files.get_or_init(|| {
            let known = known_files(self.plan, self.store).into_iter();
            HashMap::from_iter(known.map(|(path, entry)| (real(&self.root.join(path)), entry)))
        })
    }

    /// Whether `stage` is `other`, or one that `other` is computed from.
    fn is_behind(&self, stage: StageId, other: StageId) -> bool {
        let behind = self
            .plan
            .with_ancestors(self.plan.stages[other].tasks.iter());
        self.plan.stages[stage]
            .tasks
            .iter()
            .any(|task| behind[task])
    }

    fn fed_back(&self, file: &Path, span: &Span) -> Problem {
        let message = format!(
            "`{}` is a published result, and as a source it would be a run out of date",
            self.name(file)
        );
        self.with_inputs_to_write(Problem::at(span, message), file)
    }

    fn with_inputs_to_write(&self, problem: Problem, file: &Path) -> Problem {
        let Some((folder, stages)) = self.folder_around(file) else {
            return problem;
        };
        let Some(stage) = self.publisher(file, stages) else {
            return problem;
        };
        let stage = &self.plan.stages[stage];
        let port = stage.name.rsplit('/').next().unwrap_or_default();
        let port = port.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        // A stage with axes has a folder for each task.
        let depth = folder.iter().count() + usize::from(!stage.axes.is_empty());
        let output = PathBuf::from_iter(file.iter().skip(depth));
        problem.hint(format!(
            "stage `{0}` publishes there; to take its result, write `inputs: {{{port}: {0}}}`, which a \
             command reads as \"${port}/{1}\"",
            stage.name,
            output.display()
        ))
    }

    fn name(&self, file: &Path) -> String {
        file.strip_prefix(&self.root)
            .unwrap_or(file)
            .display()
            .to_string()
    }
}

impl Results<'_> {
    /// The project's files that the commands with results have read so, each with its content and a reader.
    fn read_by_real_paths(&self) -> Vec<(PathBuf, Blob, StageId)> {
        let mut lists = HashMap::new();
        for (task, done) in self
            .known()
            .filter(|(task, _)| self.plan.spec_of(*task).is_watched())
        {
            let list = done.watched.as_ref().and_then(|it| it.project.as_ref());
            lists.extend(list.map(|list| (list.blob(), self.plan.tasks[task].stage)));
        }
        let mut files = Vec::new();
        for (list, reader) in lists {
            // A result whose list is lost is no hit.
            let states: States = self
                .store
                .read_list(list)
                .ok()
                .flatten()
                .unwrap_or_default();
            let file = |(name, state): (&String, &State)| {
                Some((self.path_of(name), state.blob()?, reader))
            };
            files.extend(states.iter().filter_map(file));
        }
        files
    }

    /// Call it before publishing. It fails if a source has turned out to be a result, or a file that
    /// was passed over to be none.
    pub fn check_sources(&self) -> Result<(), Problem> {
        let (plan, published) = (self.plan, &self.published);
        let doubts = published.doubts.lock().expect("pushing cannot panic");
        let read_by_real_paths = self.read_by_real_paths();
        if doubts.is_empty() && read_by_real_paths.is_empty() {
            return Ok(());
        }
        let mut outputs = HashMap::new();
        for (task, done) in self.known() {
            let Some((declared, _)) = &plan.spec_of(task).publish else {
                continue;
            };
            let folder = published.root.join(plan.subfolder(declared, task));
            for output in done.for_people() {
                let file = real(&folder.join(&output.name));
                outputs.insert(file, (plan.tasks[task].stage, output.blob()));
            }
        }
        for (file, blob, reader) in read_by_real_paths {
            if outputs.get(&file).is_some_and(|&(_, new)| new != blob) {
                let (name, span) = (published.name(&file), &plan.spec(reader).span);
                let message = format!(
                    "it read `{name}` by its real path, which is a published result and a run out of date"
                );
                return Err(published.with_inputs_to_write(Problem::at(span, message), &file));
            }
        }
        let readers: HashSet<_> = self
            .known()
            .map(|(task, _)| plan.tasks[task].stage)
            .collect();
        // Another entry of the same stage may have taken what one has passed over.
        let taken = doubts.iter().filter(|doubt| doubt.is_taken);
        let taken: HashSet<_> = taken.map(|doubt| (&doubt.file, doubt.reader)).collect();
        for doubt in doubts
            .iter()
            .filter(|doubt| readers.contains(&doubt.reader))
        {
            let Doubt { file, span, .. } = doubt;
            let name = || published.name(file);
            match (taken.contains(&(file, doubt.reader)), outputs.get(file)) {
                (true, None) | (false, Some(_)) => {}
                (true, Some(&(publisher, _))) if !published.is_behind(doubt.reader, publisher) => {
                    return Err(published.fed_back(file, span));
                }
                (true, Some(&(_, blob)))
                    if self.index.look_at(file).is_ok_and(|it| it.blob == blob) => {}
                (true, Some(&(publisher, _))) => {
                    let stage = &plan.stages[publisher].name;
                    let message = format!(
                        "`{stage}` would publish `{}`, and is computed from that file",
                        name()
                    );
                    let hint = "rename that source, or publish to another folder";
                    return Err(Problem::at(span, message).hint(hint));
                }
                (false, None) => {
                    let message = format!(
                        "this takes `{}`, which is in a published folder and is no known result",
                        name()
                    );
                    let hint = "if it is a source, list it or its folder too; if not, leave it out with `!`";
                    return Err(Problem::at(span, message).hint(hint));
                }
            }
        }
        Ok(())
    }
}

/// What earlier runs have published. A journal or a lock that cannot be read tells nothing.
pub fn known_files(plan: &Plan, store: &Store) -> Ledger {
    let locks = Lock::versions(plan.pipeline.root_file());
    let mut files = Ledger::from_iter(locks.iter().flat_map(Lock::all_files));
    let variant = store.variant(plan.pipeline.identity(), &Overrides::default());
    files.extend(store.ledger(&variant).unwrap_or_default());
    files.extend(store.pending(&variant).unwrap_or_default());
    files
}

/// As far as the path exists, without links and `..`.
fn real(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_default();
    let resolve = |start: &Path| {
        let rest = path.strip_prefix(start).ok()?;
        Some(PathBuf::from_iter(
            start.canonicalize().ok()?.iter().chain(rest),
        ))
    };
    path.ancestors().find_map(resolve).unwrap_or_default()
}
