//! A temporary project, and what running respline in it printed.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use serde_json::Value;

/// The convergence study, small enough to run in a moment.
pub const STUDY: &str = "\
version: 2
params: {widths: [40, 160], seeds: [0, 1], steps: 200}
profiles:
  tiny: {seeds: [0]}
stages:
  data:
    uses: dataset
    matrix: {function: [sine, square]}
  adjusted: {uses: adjust, inputs: {data: data}}
  network:
    uses: train
    inputs: {data: adjusted}
    matrix: {width: $widths, seed: $seeds}
    with: {lr: 0.001, stop: {max_steps: $steps}}
  spline: {uses: spline, inputs: {data: adjusted}}
  errors: {uses: errors, inputs: {data: adjusted, network: network, reference: spline}}
  slopes:
    uses: slope
    inputs: {table: errors}
    gather: [width, seed]
    with: {x: width, y: variational_error}
  figure:
    title: The figure
    uses: figure
    inputs: {table: errors, fit: slopes}
    gather: [function, width, seed]
    with: {plot: scaling, x: width, y: variational_error, panels: function}
    publish: reports/figures/study
";

/// An author, and none of this machine's settings.
pub const GIT_SETTINGS: [(&str, &str); 6] = [
    ("GIT_AUTHOR_NAME", "test"),
    ("GIT_AUTHOR_EMAIL", "test@example.org"),
    ("GIT_COMMITTER_NAME", "test"),
    ("GIT_COMMITTER_EMAIL", "test@example.org"),
    ("GIT_CONFIG_GLOBAL", "/dev/null"),
    ("GIT_CONFIG_NOSYSTEM", "1"),
];

pub struct Project(tempfile::TempDir);

pub struct Printed {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn new(pipeline: &str) -> Self {
        let project = Self::empty();
        project.write("pipeline.yaml", pipeline);
        project
    }

    pub fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With its own path in place of each `HERE`, so that its commands can signal the test.
    pub fn knowing_its_path(pipeline: &str) -> Self {
        let project = Self::new(pipeline);
        project.edit("HERE", project.0.path().to_str().unwrap());
        project
    }

    /// A copy of a folder of tests/fixtures.
    pub fn fixture(name: &str) -> Self {
        let project = Self::new("");
        let folder = repository("tests/fixtures").join(name);
        for (name, bytes) in files(&folder) {
            project.write(&name, bytes);
            let mode = folder.join(&name).metadata().unwrap().permissions();
            fs::set_permissions(project.path(&name), mode).unwrap();
        }
        project
    }

    /// As `respline init` writes it.
    pub fn initialised(flags: &str) -> Self {
        let project = Self::new("");
        project
            .exits(2, &format!("init {flags}"))
            .says("exists already");
        assert_eq!(project.files("").len(), 1);
        fs::remove_file(project.path("pipeline.yaml")).unwrap();
        project.ok(&format!("init {flags}"));
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn edit(&self, from: &str, to: &str) {
        self.edit_file("pipeline.yaml", from, to);
    }

    pub fn edit_file(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert!(text.contains(from), "{name} lacks {from}");
        self.write(name, text.replace(from, to));
    }

    /// Runs another program in the project, and gives its stdout. `line` is split at spaces.
    #[track_caller]
    pub fn tool(&self, line: &str) -> String {
        let mut words = line.split_whitespace();
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(self.0.path());
        Printed::of(&mut command).expecting(0, line).stdout
    }

    /// Commits all but the cache, and gives the commit.
    pub fn commit(&self) -> String {
        self.git("-c init.defaultBranch=main init -q")
            .expecting(0, "git init");
        self.tool("git add -A");
        self.git("commit -q -m state").expecting(0, "git commit");
        self.tool("git rev-parse HEAD").trim().to_owned()
    }

    /// `line` is split at spaces.
    pub fn git(&self, line: &str) -> Printed {
        let mut git = Command::new("git");
        git.envs(GIT_SETTINGS).args(line.split_whitespace());
        Printed::of(git.current_dir(self.0.path()))
    }

    /// What `git clone` gives.
    pub fn cloned(&self) -> Self {
        let clone = Self::empty();
        clone.tool(&format!("git clone -q {} .", self.0.path().display()));
        clone
    }

    /// Whatever has yet to be made, `verify` finds no damage in the cache.
    #[track_caller]
    pub fn has_intact_cache(&self) {
        let report = self.call("verify --json").json();
        assert_eq!(report["store"]["damaged"], serde_json::json!([]));
    }

    pub fn with_variable(&self, name: &str, value: &str, line: &str) -> Printed {
        Printed::of(self.command(line).env(name, value))
    }

    /// Types `script` into `respline shell`.
    pub fn shell(&self, arguments: &str, script: &str) -> Printed {
        self.write(".typed", script);
        let typed = fs::File::open(self.path(".typed")).unwrap();
        Printed::of(self.command(&format!("shell {arguments}")).stdin(typed))
    }

    /// `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_respline"));
        command
            .current_dir(self.0.path())
            .args(line.split_whitespace());
        command
    }

    /// Starts a command whose output is kept for `wait_with_output`.
    pub fn start(&self, line: &str) -> Child {
        let mut command = self.command(line);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command.spawn().unwrap()
    }

    /// Runs a command in a shell, after `limits` such as `ulimit -t 1`.
    pub fn under(&self, limits: &str, line: &str) -> Printed {
        let script = format!("{limits}; exec \"$0\" {line}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_respline")]);
        Printed::of(shell.current_dir(self.0.path()))
    }

    pub fn call(&self, line: &str) -> Printed {
        Printed::of(&mut self.command(line))
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Printed {
        self.exits(0, line)
    }

    #[track_caller]
    pub fn exits(&self, code: i32, line: &str) -> Printed {
        self.call(line).expecting(code, line)
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.ok(&format!("{line} --json")).json()
    }

    /// Runs, and lists the stages that had tasks to run, as `stage:count`.
    #[track_caller]
    pub fn ran(&self, arguments: &str) -> String {
        let summary = self.json(&format!("run {arguments}"));
        let stages = summary["stages"]
            .as_object()
            .unwrap()
            .iter()
            .filter(|(_, counts)| counts["ran"] != 0);
        stages
            .map(|(name, counts)| format!("{name}:{}", counts["ran"]))
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// What `lineage` gives, but for what only the cache that made a result knows.
    #[track_caller]
    pub fn shared_lineage(&self, arguments: &str) -> Value {
        let mut lineage = self.json(&format!("lineage {arguments}"));
        let tasks = lineage["tasks"].as_array_mut().unwrap().iter_mut();
        for read in tasks.filter_map(|task| task["read"].as_object_mut()) {
            read.retain(|name, _| name != "programs" && name != "elsewhere");
        }
        lineage
    }

    /// The rows of `show`.
    #[track_caller]
    pub fn rows(&self, arguments: &str) -> Vec<Value> {
        self.json(&format!("show {arguments}"))
            .as_array()
            .unwrap()
            .clone()
    }

    /// Some columns of `show`: rows separated by spaces, and cells by slashes.
    #[track_caller]
    pub fn cells(&self, arguments: &str, columns: &[&str]) -> String {
        let row = |row: &Value| {
            columns
                .iter()
                .map(|name| row[name].to_string().replace('"', ""))
                .collect::<Vec<_>>()
                .join("/")
        };
        self.rows(arguments)
            .iter()
            .map(row)
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// Every file under `folder`, by its path from there.
    pub fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        files(&self.path(folder))
    }
}

pub fn files(root: &Path) -> BTreeMap<String, Vec<u8>> {
    let (mut files, mut folders) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder)
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path())
        {
            if path.is_dir() {
                folders.push(path);
            } else {
                files.insert(
                    path.strip_prefix(root)
                        .unwrap()
                        .to_str()
                        .unwrap()
                        .to_owned(),
                    fs::read(&path).unwrap(),
                );
            }
        }
    }
    files
}

impl From<Output> for Printed {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Printed {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn expecting(self, code: i32, line: &str) -> Self {
        assert_eq!(
            self.code, code,
            "`{line}` printed:\n{}{}",
            self.stdout, self.stderr
        );
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error} in:\n{}", self.stdout))
    }

    #[track_caller]
    pub fn prints(&self, part: &str) -> &Self {
        assert!(
            self.stdout.contains(part),
            "stdout lacks `{part}`:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn says(&self, part: &str) -> &Self {
        assert!(
            self.stderr.contains(part),
            "stderr lacks `{part}`:\n{}",
            self.stderr
        );
        self
    }
}

/// A record or a journal as the cache holds it.
pub fn seal(value: &Value) -> String {
    let body = format!("{value}\n");
    let checksum = blake3::hash(body.as_bytes()).to_string();
    format!(
        "{}\n{body}",
        serde_json::json!({"format": 1, "checksum": checksum})
    )
}

/// Bytes that differ from seed to seed.
pub fn noise(seed: u64, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The quick paper's cache outlasts its test, so that the test on Slurm need not compute it again.
pub fn link_quick_papers_cache(project: &Project) {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("quick-paper");
    fs::create_dir_all(&cache).unwrap();
    std::os::unix::fs::symlink(cache, project.path("cache")).unwrap();
}

pub fn wait_until(condition: impl Fn() -> bool) {
    for _ in 0..12_000 {
        if condition() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    panic!("waited a minute in vain");
}

/// Waits for a command that was [started](Project::start).
#[track_caller]
pub fn finish(child: Child, code: i32) -> Printed {
    Printed::from(child.wait_with_output().unwrap()).expecting(code, "the started command")
}

pub fn signal(child: &std::process::Child, name: &str) {
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -{name} {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
}

/// The most bytes of memory that a command, which must succeed, was seen to hold.
pub fn peak_memory(command: &mut Command) -> usize {
    let child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let high_water_mark = || {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).ok()?;
        let (_, rest) = status.split_once("VmHWM:")?;
        std::thread::sleep(std::time::Duration::from_millis(1));
        rest.split_whitespace().next()?.parse::<usize>().ok()
    };
    let kibibytes = std::iter::from_fn(high_water_mark).last();
    Printed::from(child.wait_with_output().unwrap())
        .expecting(0, &format!("{:?}", command.get_args()));
    kibibytes.unwrap() << 10
}
