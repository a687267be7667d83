//! A command's folders, which hold only what it declares.

use std::collections::HashSet;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use fs_err as fs;
use respline_stage::{Cell, Input, Part, Workplace, folder_name, remove_empty_folder};
use respline_table::Rows;
use tempfile::TempDir;

/// Folders that their commands left untouched. Making and removing them anew would take longer
/// than a short command. They go with the folder that the workplace gave.
static SPARE: Mutex<Vec<TempDir>> = Mutex::new(Vec::new());

/// Dropping it removes its folders.
pub struct Scratch {
    work: PathBuf,
    /// The folder from which the working folder's `..` can reach all of the project's files.
    pub(crate) around: PathBuf,
    pub(crate) inputs: PathBuf,
    /// Always new, and under a new name, so that nothing an earlier command left running can
    /// reach it. It is dropped first, which leaves `root` as it was made.
    out: TempDir,
    /// The folder of each task that it gathers.
    gathered: Vec<PathBuf>,
    /// The files of its inputs.
    pub(crate) given: HashSet<PathBuf>,
    root: Root,
}

/// The folder around the others. It becomes a spare if it is just as it was made.
struct Root(Option<TempDir>);

impl Scratch {
    pub fn new(workplace: &dyn Workplace) -> Result<Self> {
        let root = Root::within(workplace.scratch())?;
        let work = working_folder(workplace.file_names().into_iter());
        let around = workplace.folder_for_files().unwrap_or(root.path());
        let scratch = Self {
            work: around.join(work),
            around: around.to_owned(),
            inputs: workplace
                .folder_for_inputs()
                .unwrap_or(root.path())
                .join("in"),
            out: TempDir::with_prefix_in("out-", root.path())?,
            gathered: Vec::new(),
            given: HashSet::new(),
            root,
        };
        fs::create_dir_all(&scratch.work)?;
        fs::create_dir_all(scratch.home())?;
        fs::create_dir_all(scratch.temporary())?;
        Ok(scratch)
    }

    pub fn work(&self) -> &Path {
        &self.work
    }

    pub fn out(&self) -> &Path {
        self.out.path()
    }

    pub fn home(&self) -> PathBuf {
        self.own_file("home")
    }

    pub fn temporary(&self) -> PathBuf {
        self.own_file("tmp")
    }

    pub fn ledger(&self) -> PathBuf {
        self.own_file("ledger")
    }

    /// For a script that bash must read from a file.
    pub fn script(&self) -> PathBuf {
        self.own_file("cmd")
    }

    fn own_file(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// Returns the input's folder, which with `at` is in the working one. A gathered input has a
    /// subfolder for each task, and `index.csv` to list them.
    pub fn add_input(&mut self, port: &str, input: &Input, at: Option<&str>) -> Result<PathBuf> {
        let folder = at.map_or_else(|| self.inputs.join(port), |at| path_in(&self.work, at));
        if at.is_none() {
            check_free(&folder)?;
        }
        if let [part] = &input.parts[..]
            && part.labels.is_empty()
        {
            self.place(part, &folder)?;
            return Ok(folder);
        }
        let mut index = Rows::new();
        for part in &input.parts {
            // Names with a dot are provenance, and not axes.
            let mut axes = part.labels.clone();
            axes.retain(|(name, _)| !name.contains('.'));
            let name = match axes[..] {
                [] => "task".to_owned(),
                _ => folder_name(&axes),
            };
            if at.is_none() {
                check_free(&folder.join(&name))?;
            }
            self.place(part, &folder.join(&name))?;
            self.gathered.push(folder.join(&name));
            let is_taken = axes.iter().any(|(axis, _)| axis == "folder");
            let column = if is_taken { "task.folder" } else { "folder" };
            let labels = part.labels.iter();
            // As a number, `1` would be written `1.0` in a column that has `0.5`.
            let as_text = |value: &Cell| Cell::from((!value.is_null()).then(|| value.to_string()));
            let cells = labels.map(|(axis, value)| (axis.as_str(), as_text(value)));
            index.push(cells.chain([(column, name.into())]));
        }
        let path = folder.join("index.csv");
        let taken = || {
            format!(
                "the `index.csv` of input `{port}` has no place of its own; give it another `at`"
            )
        };
        fs::File::create_new(&path)
            .with_context(taken)?
            .write_all(&index.finish().to_csv()?)?;
        self.given.insert(path);
        Ok(folder)
    }

    fn place(&mut self, part: &Part, folder: &Path) -> Result<()> {
        for name in part.files.names() {
            ensure!(
                self.given.insert(folder.join(name)),
                "two of its inputs have a file `{name}` for one folder; give them different `at`, or \
                 choose files with `output`"
            );
        }
        part.files.place(folder)
    }
}

fn check_free(folder: &Path) -> Result<()> {
    ensure!(
        !folder.exists(),
        "its input `{}` would share a folder with another, as this disk ignores case; rename one, or \
         give `--scratch` a disk that tells them apart",
        folder.file_name().unwrap_or_default().display()
    );
    Ok(())
}

impl Drop for Scratch {
    /// It takes the quick way where it can, and its fields remove the rest.
    fn drop(&mut self) {
        std::fs::remove_file(self.ledger()).ok();
        let is_gone = remove_empty_folder(self.out.path()).is_ok();
        self.out.disable_cleanup(is_gone);
        // The command may have put a link to something of the user's in a folder's place.
        let is_ours = |folder: &&PathBuf| !folder.ancestors().take(3).any(Path::is_symlink);
        // A link is an input on loan, which has yet to be recalled.
        let is_copy =
            |file: &std::fs::DirEntry| file.metadata().is_ok_and(|found| found.nlink() == 1);
        for folder in self.gathered.iter().filter(is_ours) {
            for file in folder
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .filter(is_copy)
            {
                std::fs::remove_file(file.path()).ok();
            }
            remove_empty_folder(folder).ok();
        }
    }
}

impl AsRef<Path> for Scratch {
    fn as_ref(&self) -> &Path {
        self.out()
    }
}

impl Root {
    fn within(parent: &Path) -> Result<Self> {
        let mut spares = SPARE.lock().expect("pushing cannot panic");
        let spare = spares.pop_if(|spare| spare.path().parent() == Some(parent));
        drop(spares);
        let folder = spare.map_or_else(|| TempDir::with_prefix_in("task-", parent), Ok)?;
        Ok(Self(Some(folder)))
    }

    fn path(&self) -> &Path {
        self.0.as_ref().expect("it is there until dropped").path()
    }

    /// Whether `name` is a folder that we can use, with `count` entries.
    fn holds(&self, name: &str, count: usize) -> bool {
        let path = self.path().join(name);
        let found = path.symlink_metadata();
        found.is_ok_and(|found| found.is_dir() && found.permissions().mode() & 0o700 == 0o700)
            && path
                .read_dir()
                .is_ok_and(|entries| entries.take(count + 1).count() == count)
    }
}

impl Drop for Root {
    fn drop(&mut self) {
        let folders = ["work", "home", "tmp"];
        if self.holds("", folders.len()) && folders.iter().all(|name| self.holds(name, 0)) {
            SPARE
                .lock()
                .expect("pushing cannot panic")
                .extend(self.0.take());
        }
    }
}

/// The working folder of a command with these `files`, from the folder around it. It is nested as
/// deep as the `..` in their paths need.
pub fn working_folder<'a>(files: impl Iterator<Item = &'a str>) -> PathBuf {
    let ups = files.map(|name| name.split('/').take_while(|part| *part == "..").count());
    PathBuf::from_iter(vec!["work"; 1 + ups.max().unwrap_or(0)])
}

/// Where the file `name` is for a command in `work`. The name may start with `..`, and the path has none.
pub fn path_in(work: &Path, name: &str) -> PathBuf {
    let mut path = work.to_owned();
    for part in name.split('/').filter(|part| !part.is_empty()) {
        match part {
            ".." => drop(path.pop()),
            _ => path.push(part),
        }
    }
    path
}
