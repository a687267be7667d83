//! The command line. Data goes to stdout, and progress and messages to stderr.

mod export;
mod list;
mod print;
mod run;
mod schema;
mod show;

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};

use crate::load::Overrides;
use crate::plan::{Plan, Target};
use crate::problem::{Problem, printable};
use crate::store::Store;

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
}

#[derive(Subcommand)]
enum Command {
    /// Run what is missing, and publish
    Run(run::Run),
    /// List the targets, with their titles and task counts
    List,
    /// Print a stage's table over all its tasks, with the axes as columns
    Show(show::Show),
    /// Copy a stage's outputs into a folder
    Export(export::Export),
    /// Print the JSON Schema of pipeline files, for editors
    Schema(schema::Schema),
}

/// One stage, or some of its tasks.
#[derive(Args)]
struct OneTarget {
    /// A stage's name or a published path
    target: String,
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
    let result = match command {
        Command::Run(run) => run.run(&global),
        Command::List => list::list(&global),
        Command::Show(show) => show.run(&global),
        Command::Export(export) => export.run(&global),
        Command::Schema(schema) => schema.run(),
    };
    ExitCode::from(result.unwrap_or_else(|error| {
        if let Some(problem) = error.downcast_ref::<Problem>() {
            say(&problem.to_string());
            BAD_USAGE
        } else if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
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
    let mut cli = <Cli as clap::FromArgMatches>::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let sides = [&matches].into_iter().chain(matches.subcommand().map(|(_, matches)| matches));
    cli.global.set =
        sides.flat_map(|matches| matches.get_many::<String>("set").into_iter().flatten().cloned()).collect();
    cli
}

fn command() -> clap::Command {
    let set = clap::Arg::new("set")
        .long("set")
        .value_name("NAME=VALUE")
        .action(clap::ArgAction::Append)
        .help("Override a param with a YAML value, and publish under reports/variants/")
        .help_heading("Global options");
    <Cli as clap::CommandFactory>::command().arg(&set).mut_subcommands(|command| command.arg(&set))
}

impl Global {
    fn plan(&self) -> Result<Plan> {
        let plan = Plan::new(&self.file, &Overrides { profile: self.profile.clone(), set: self.set.clone() })?;
        plan.warnings.iter().for_each(|warning| say(&warning.as_warning()));
        Ok(plan)
    }

    fn store(&self) -> Result<Store> {
        Store::open(&self.cache.clone().unwrap_or_else(|| self.file.with_file_name("cache")))
    }
}

impl OneTarget {
    fn select(&self, plan: &Plan) -> Result<Target, Problem> {
        plan.select_one(&self.target, &self.narrow.conditions)
    }
}

/// Writes a line to stderr. A closed stderr must not end a run.
pub fn say(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}
