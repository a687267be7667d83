//! The command line. Data goes to stdout, and progress and messages to stderr.

mod accept;
mod diff;
mod examples;
mod export;
mod gc;
mod global;
mod graph;
mod history;
mod init;
mod lineage;
mod list;
mod lock;
mod log;
mod planned;
mod print;
mod run;
mod schema;
mod shell;
mod show;
mod signals;
mod status;
mod targets;
mod terminal;
mod transfer;
mod verify;

use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use self::global::Global;
use self::targets::{Subject, Targets};
use self::terminal::say;
use crate::label::printable;
use crate::problem::Problem;
use crate::transport::CONNECTIONS;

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

#[derive(Subcommand)]
enum Command {
    /// Run what is missing, and publish
    Run(run::Run),
    /// List the targets, with their titles, task counts and expected times
    List,
    /// Print a stage's table over all its tasks, with the axes as columns
    Show(show::Show),
    /// Copy a stage's outputs into a folder, or targets with all behind them into an archive
    Export(export::Export),
    /// Count what would run, by stage
    Status(Targets),
    /// Say why tasks would run, with each changed field's old and new value
    Why(Targets),
    /// Print the graph, with one node for each stage
    Graph(graph::Graph),
    /// Print what a stage's tasks wrote to stdout and stderr
    Log(log::Log),
    /// List every task behind a result, with its parameters, inputs, code, host and time
    Lineage(Subject),
    /// List past runs, with their times, commits and changes
    History(history::History),
    /// Open a shell in a command's folder, with its files, inputs and variables
    Shell(shell::Shell),
    /// Keep earlier results after an edit that cannot matter
    Accept(accept::Accept),
    /// Compare two runs or two tasks
    Diff(diff::Diff),
    /// Check the cache, and that the pipeline gives the published and the locked files
    Verify(verify::Verify),
    /// Write the lock file, by which a commit names its results
    Lock(lock::Lock),
    /// Remove leftovers from the cache and, if asked, past runs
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
    let result = if command.cleans_up() {
        signals::catch(&global.monitor).and_then(|()| dispatch(command, &global))
    } else {
        dispatch(command, &global)
    };
    ExitCode::from(result.unwrap_or_else(|error| explain(&error, &global)))
}

impl Command {
    /// Whether it runs tasks or writes large files, which a signal must not leave behind.
    fn cleans_up(&self) -> bool {
        use Command::{Export, Lock, Pull, Push, Run, Shell, Verify, Worker};
        matches!(
            self,
            Run(_) | Shell(_) | Verify(_) | Worker(_) | Push(_) | Pull(_) | Export(_) | Lock(_)
        )
    }
}

/// Returns the exit code.
fn dispatch(command: Command, global: &Global) -> Result<u8> {
    match command {
        Command::Run(run) => run.run(global),
        Command::List => list::list(global),
        Command::Show(show) => show.run(global),
        Command::Export(export) => export.run(global),
        Command::Status(targets) => status::status(global, &targets),
        Command::Why(targets) => status::why(global, &targets),
        Command::Graph(graph) => graph.run(global),
        Command::Log(log) => log.run(global),
        Command::History(history) => history.run(global),
        Command::Lineage(target) => lineage::lineage(global, &target),
        Command::Shell(shell) => shell.run(global),
        Command::Accept(accept) => accept.run(global),
        Command::Diff(diff) => diff.run(global),
        Command::Verify(verify) => verify.run(global),
        Command::Lock(lock) => lock.run(global),
        Command::Gc(gc) => gc.run(global),
        Command::Push(push) => push.run(global),
        Command::Pull(pull) => pull.run(global),
        Command::Worker(worker) => worker.run(global),
        Command::Init(init) => init.run(global),
        Command::Completions { shell } => completions(shell),
        Command::Schema(schema) => schema.run(),
    }
}

/// Prints an error, and returns its exit code.
fn explain(error: &anyhow::Error, global: &Global) -> u8 {
    let io_error = error.downcast_ref::<std::io::Error>();
    if global.monitor.is_interrupted() {
        say("interrupted; finished work stays cached");
        INTERRUPTED
    } else if let Some(problem) = error.downcast_ref::<Problem>() {
        say(&problem.to_string());
        let is_about_file = problem.message.contains(&*global.file.to_string_lossy());
        if is_about_file && global.remote.is_some() && !global.file.exists() {
            say(
                "with no project, `list`, `show`, `export`, `lineage` and `log` read an archive; for the rest, unpack it and go to its `project/`",
            );
        }
        BAD_USAGE
    } else if io_error.is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
        // The reader, such as `head`, has all it wants.
        0
    } else {
        say(&format!("error: {}", printable(&format!("{error:#}"))));
        FAILED
    }
}

/// clap keeps a global option's values from one side of the command only, which would silently drop
/// a `--set`. So each side has an option of its own.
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
        .help("Override a param, or as STAGE:NAME=VALUE one stage's parameter, and publish under reports/variants/")
        .help_heading("Global options");
    <Cli as clap::CommandFactory>::command()
        .arg(&set)
        .mut_subcommands(|command| examples::add_to(command.arg(&set)))
}

fn completions(shell: clap_complete::Shell) -> Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "respline", &mut script);
    print::bytes(&script).map(|()| 0)
}
