//! Keeps published files from feeding back as sources.
//!
//! A task that read one would get the result of the run before. Most are known from the journal or
//! the lock. The rest show once the stage that publishes them has its results.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use super::Results;
use crate::environment::resolved_path;
use crate::load::{VARIANTS, check_ordinary};
use crate::overrides::Overrides;
use crate::plan::{Plan, StageId};
use crate::problem::{Problem, Span};
use crate::store::{Lock, Origin, Store};

/// All its paths are real: absolute, and through no link.
pub(super) struct Published<'a> {
    plan: &'a Plan,
    store: &'a Store,
    root: PathBuf,
    /// With the stage that publishes there. The variants' folder has none.
    folders: HashMap<PathBuf, Option<StageId>>,
    /// The lock, and the files in which environments' versions are chosen.
    locks: HashSet<PathBuf>,
    /// With how each came to be there, and the folder of its task.
    files: OnceLock<HashMap<PathBuf, (Origin, PathBuf)>>,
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
        let declared = |stage| Some((plan.spec(stage).publish.as_ref()?.0.as_path(), Some(stage)));
        let folders = plan.stages.ids().filter_map(declared);
        let folders = folders.chain([(Path::new(VARIANTS), None)]);
        let commands = plan.pipeline.stages.values().flat_map(|spec| &spec.command);
        let resolved = commands
            .flat_map(|command| &command.environment)
            .map(resolved_path);
        let locks = resolved.chain([Lock::path(plan.pipeline.identity())]);
        Self {
            locks: locks.map(|path| real(&path)).collect(),
            plan,
            store,
            folders: folders
                .map(|(folder, stage)| (real(&root.join(folder)), stage))
                .collect(),
            root,
            files: OnceLock::new(),
            doubts: Mutex::default(),
        }
    }

    /// Fails unless the file that a stage names is there, and is the user's.
    pub fn check_named(&self, path: &Path, request: Request) -> Result<(), Problem> {
        if let Err(why) = check_ordinary(path) {
            let problem = Problem::at(request.span, why);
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
        let Some((folder, publisher)) = self.folder_around(&file) else {
            return self.judge_elsewhere(&file, request);
        };
        let is_result = match (publisher, self.files().get(&file)) {
            (None, _) => true,
            // A stage may publish a copy of its own source in that source's place.
            (Some(publisher), Some((Origin::Source, _))) => {
                !self.is_behind(request.reader, publisher)
            }
            (_, origin) => origin.is_some(),
        };
        if is_result {
            return Standing::Result(self.fed_back(&file, request.span));
        }
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_taken = request
            .folder
            .is_none_or(|start| real(start).starts_with(folder));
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
            Some((Origin::Written, folder))
                if !real(start).starts_with(real(&self.root.join(folder))) =>
            {
                Standing::Result(self.fed_back(file, request.span))
            }
            _ if self.locks.contains(file) => Standing::PassedOver,
            _ => Standing::Source,
        }
    }

    /// The innermost published folder, and its stage.
    fn folder_around<'b>(&self, file: &'b Path) -> Option<(&'b Path, Option<StageId>)> {
        file.ancestors()
            .find_map(|folder| Some((folder, *self.folders.get(folder)?)))
    }

    /// What earlier runs have published. A journal or a lock that cannot be read tells nothing.
    fn files(&self) -> &HashMap<PathBuf, (Origin, PathBuf)> {
        self.files.get_or_init(|| {
            let pipeline = &self.plan.pipeline;
            let locks = Lock::versions(pipeline.root_file());
            let locked = locks
                .iter()
                .flat_map(Lock::paths)
                .map(|path| (path, (Origin::Found, PathBuf::new())));
            let variant = self
                .store
                .variant(pipeline.identity(), &Overrides::default());
            let journal = self.store.journal(&variant, 0).ok().flatten();
            let ledger = journal.into_iter().flat_map(|journal| journal.published);
            let pending = self.store.pending(&variant).unwrap_or_default();
            let noted = ledger
                .chain(pending)
                .map(|(path, entry)| (path, (entry.origin, entry.folder)));
            let all = locked.chain(noted);
            all.map(|(path, note)| (real(&self.root.join(path)), note))
                .collect()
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
        let Some((folder, Some(stage))) = self.folder_around(file) else {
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
    /// Call it before publishing. It fails if a source has turned out to be a result, or a file that
    /// was passed over to be none.
    pub fn check_sources(&self) -> Result<(), Problem> {
        let (plan, published) = (self.plan, &self.published);
        let doubts = published.doubts.lock().expect("pushing cannot panic");
        if doubts.is_empty() {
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
                    let hint =
                        "publish to another folder, or delete the file if it is an old result";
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
