//! The command line. Data goes to stdout, and progress and messages to stderr.

mod diff;
mod export;
mod gc;
mod graph;
mod init;
mod lineage;
mod list;
mod log;
mod print;
mod run;
mod schema;
mod show;
mod status;
mod transfer;
mod verify;

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};

use crate::load::Overrides;
use crate::plan::{Plan, Target};
use crate::problem::{Problem, printable};
use crate::remote::{CONNECTIONS, Remote};
use crate::run::Results;
use crate::store::{Hash, Store};

const FAILED: u8 = 1;
const BAD_USAGE: u8 = 2;
const INTERRUPTED: u8 = 130;

/// Regenerates a paper from a YAML graph of cached stages.
#[derive(Parser)]
#[command(name = "respline", version)]
struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
struct Global {
    /// The pipeline's root file
    #[arg(short, long, global = true, default_value = "pipeline.yaml")]
    file: PathBuf,
    /// The cache [default: cache/ beside the file]
    #[arg(long, global = true, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Use a profile's params, and publish under reports/variants/
    #[arg(long, global = true, value_name = "NAME")]
    profile: Option<String>,
    #[arg(skip)]
    set: Vec<String>,
    /// Print data as JSON
    #[arg(long, global = true)]
    json: bool,
    /// `cuda` or `cuda:N` runs on a GPU the tasks that can use one. Their results have keys of their own
    #[arg(long, global = true, default_value = "cpu", value_parser = parse_device)]
    device: Device,
    /// A shared cache to take results from, or to push to: a folder, s3://bucket/folder, an HTTP URL, or an archive
    #[arg(long, global = true, value_name = "URL")]
    remote: Option<String>,
    /// With no credentials for S3 in the environment, ask this cloud machine's metadata service
    #[arg(long, global = true)]
    instance_credentials: bool,
}

/// The number of a GPU, if any.
#[derive(Clone, Copy)]
struct Device(Option<usize>);

fn parse_device(text: &str) -> Result<Device, &'static str> {
    let number = match text.to_lowercase().as_str() {
        "cpu" => return Ok(Device(None)),
        "cuda" => Some(0),
        other => other
            .strip_prefix("cuda:")
            .and_then(|number| number.parse::<u16>().ok()),
    };
    number
        .map(|number| Device(Some(number.into())))
        .ok_or("expected `cpu`, `cuda` or `cuda:N`")
}

#[derive(Subcommand)]
enum Command {
    /// Run what is missing, and publish
    Run(run::Run),
    /// List the targets, with their titles and task counts
    List,
    /// Print a stage's table over all its tasks, with the axes as columns
    Show(show::Show),
    /// Copy a stage's outputs into a folder, or with all behind them into an archive
    Export(export::Export),
    /// Count what would run, by stage
    Status(Targets),
    /// Say why tasks would run, with each changed field's old and new value
    Why(Targets),
    /// Print the graph, with one node for each stage
    Graph(graph::Graph),
    /// Print what a stage's tasks wrote to stdout and stderr
    Log(OneTarget),
    /// List every task behind a result, with its parameters, inputs, code, host and time
    Lineage(OneTarget),
    /// Compare two runs or two tasks
    Diff(diff::Diff),
    /// Re-hash the cache, and compare the published files with the lock file
    Verify(verify::Verify),
    /// Write the lock file, a receipt for the published results
    Lock,
    /// Remove from the cache what no project or profile uses
    Gc(gc::Gc),
    /// Upload the targets' results, and all behind them, to --remote
    Push(transfer::Push),
    /// Download the targets' results from --remote
    Pull(transfer::Pull),
    /// Write a pipeline to start from
    Init(init::Init),
    /// Print a script that completes commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Print the JSON Schema of pipeline files, for editors
    Schema(schema::Schema),
    /// What a Slurm job runs
    #[command(hide = true)]
    Worker(run::Worker),
}

/// One stage, or some of its tasks.
#[derive(Args)]
struct OneTarget {
    /// A stage's name, a published path, or the start of a task's key
    target: String,
    #[command(flatten)]
    narrow: Narrow,
}

#[derive(Args)]
struct Targets {
    /// Stages' names, published paths, or the starts of tasks' keys [default: everything]
    #[arg(value_name = "TARGET")]
    names: Vec<String>,
    #[command(flatten)]
    narrow: Narrow,
}

#[derive(Args)]
struct Narrow {
    /// Only the tasks with this value on this axis
    #[arg(long = "where", value_name = "AXIS=VALUE")]
    conditions: Vec<String>,
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let Cli { global, command } = parse();
    // With a remote, these threads mostly wait.
    let threads = if global.remote.is_some() {
        CONNECTIONS
    } else {
        run::cores().min(CONNECTIONS)
    };
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build_global()
        .ok();
    let result = match command {
        Command::Run(run) => run.run(&global),
        Command::List => list::list(&global),
        Command::Show(show) => show.run(&global),
        Command::Export(export) => export.run(&global),
        Command::Status(targets) => status::status(&global, &targets),
        Command::Why(targets) => status::why(&global, &targets),
        Command::Graph(graph) => graph.run(&global),
        Command::Log(target) => log::log(&global, &target),
        Command::Lineage(target) => lineage::lineage(&global, &target),
        Command::Diff(diff) => diff.run(&global),
        Command::Verify(verify) => verify.run(&global),
        Command::Lock => verify::lock(&global),
        Command::Gc(gc) => gc.run(&global),
        Command::Push(push) => push.run(&global),
        Command::Pull(pull) => pull.run(&global),
        Command::Worker(worker) => worker.run(),
        Command::Init(init) => init.run(&global),
        Command::Completions { shell } => completions(shell),
        Command::Schema(schema) => schema.run(),
    };
    crate::kinds::remove_spare_folders();
    ExitCode::from(result.unwrap_or_else(|error| {
        if let Some(problem) = error.downcast_ref::<Problem>() {
            say(&problem.to_string());
            BAD_USAGE
        } else if error
            .downcast_ref::<std::io::Error>()
            .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
        {
            // The reader, such as `head`, has all it wants.
            0
        } else {
            say(&format!("error: {}", printable(&format!("{error:#}"))));
            FAILED
        }
    }))
}

/// clap keeps a global option's values from one side of the command only, which would silently drop a `--set`.
/// So each side has an option of its own.
fn parse() -> Cli {
    let matches = command().get_matches();
    let mut cli = <Cli as clap::FromArgMatches>::from_arg_matches(&matches)
        .unwrap_or_else(|error| error.exit());
    let sides = [&matches]
        .into_iter()
        .chain(matches.subcommand().map(|(_, matches)| matches));
    cli.global.set = sides
        .flat_map(|matches| {
            matches
                .get_many::<String>("set")
                .into_iter()
                .flatten()
                .cloned()
        })
        .collect();
    cli
}

fn command() -> clap::Command {
    let set = clap::Arg::new("set")
        .long("set")
        .value_name("NAME=VALUE")
        .action(clap::ArgAction::Append)
        .help("Override a param with a YAML value, and publish under reports/variants/")
        .help_heading("Global options");
    <Cli as clap::CommandFactory>::command()
        .arg(&set)
        .mut_subcommands(|command| command.arg(&set))
}

fn completions(shell: clap_complete::Shell) -> Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "respline", &mut script);
    print::bytes(&script).map(|()| 0)
}

impl Global {
    fn plan(&self) -> Result<Plan> {
        let mut plan = Plan::new(
            &self.file,
            &Overrides {
                profile: self.profile.clone(),
                set: self.set.clone(),
            },
        )?;
        plan.gpu = self.device.0;
        plan.warnings
            .iter()
            .for_each(|warning| say(&warning.as_warning()));
        Ok(plan)
    }

    fn check_device(&self) -> Result<(), Problem> {
        self.device
            .0
            .map_or(Ok(()), crate::kinds::open_gpu)
            .map_err(|error| Problem::new(format!("`--device`: {error:#}")))
    }

    fn remote(&self, create: bool) -> Result<Option<Remote>> {
        self.remote
            .as_ref()
            .map(|name| Remote::open(name, self.instance_credentials, create))
            .transpose()
    }

    fn store(&self) -> Result<Store> {
        let Some(remote) = self.remote(false)? else {
            return self.local_store();
        };
        if !remote.exists() {
            say(&printable(&format!(
                "warning: nothing has been pushed to `{}`",
                remote.name
            )));
        }
        self.local_store()?.with_remote(remote)
    }

    fn local_store(&self) -> Result<Store> {
        Store::open(
            &self
                .cache
                .clone()
                .unwrap_or_else(|| self.file.with_file_name("cache")),
        )
    }
}

impl OneTarget {
    fn select(&self, plan: &Plan, store: &Store) -> Result<Target> {
        plan.select_one(&self.target, &self.narrow.conditions)
            .or_else(|problem| by_key(plan, store, &self.target, problem))
    }
}

impl Targets {
    fn select(&self, plan: &Plan, store: &Store) -> Result<Vec<Target>> {
        let conditions = &self.narrow.conditions;
        if self.names.is_empty() {
            return Ok(plan.select(&[], conditions)?);
        }
        let one = |name| {
            plan.select(std::slice::from_ref(name), conditions)
                .or_else(|problem| by_key(plan, store, name, problem).map(|target| vec![target]))
        };
        Ok(self
            .names
            .iter()
            .map(one)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect())
    }
}

/// The cached task whose key starts with `name`, or else the `problem` with taking `name` for something else.
fn by_key(plan: &Plan, store: &Store, name: &str, problem: Problem) -> Result<Target> {
    if !Hash::could_start_with(name) {
        return Err(problem.into());
    }
    let results = Results::look_up(plan, store, &vec![true; plan.tasks.len()], &|_| false)?;
    let keys = (0..plan.tasks.len()).filter_map(|task| Some((task, results.get(task)?.key)));
    match &keys
        .filter(|(_, key)| key.to_string().starts_with(name))
        .collect::<Vec<_>>()[..]
    {
        [(task, key), others @ ..] if others.iter().all(|(_, other)| other == key) => Ok(Target {
            stage: plan.tasks[*task].stage,
            tasks: vec![*task],
        }),
        [] => Err(problem.into()),
        _ => Err(Problem::new(format!("several keys start with `{name}`")).into()),
    }
}

/// Writes a line to stderr. A closed stderr must not end a run.
pub fn say(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}
