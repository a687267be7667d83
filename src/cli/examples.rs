//! The examples that end each command's `--help`.

const EXAMPLES: &[&str] = &[
    "run",
    "run fig-5.4 --profile quick",
    "run network --where width=100 --set seeds=0..5",
    "list",
    "show errors --where width=100 --csv",
    "export figure sent",
    "export --run network one-trial --where seed=0 --set network:weights=true",
    "export figure table --archive submitted.zip --at @submitted",
    "status",
    "why figure",
    "graph --format mermaid",
    "log sweep --where lr=0.01 --follow",
    "lineage reports/figures/convergence/figure.svg",
    "lineage reports/paper.pdf --at @submitted --remote /shared/results",
    "history network",
    "shell sweep --where lr=0.01 --where seed=0",
    "accept sweep -m typo",
    "accept sweep --from @2 --dry-run",
    "diff @1 @0",
    "verify",
    "verify --recompute fig-5.3",
    "verify --sample 1m",
    "lock",
    "lock --run",
    "gc --dry-run --keep-runs 20",
    "push --remote /shared/results",
    "pull figure --remote s3://bucket/results",
    "init",
    "init --paper",
    "completions bash",
    "schema",
];

/// Adds them after whatever the help ends with.
pub fn add_to(command: clap::Command) -> clap::Command {
    let is_own = |example: &&&str| example.split(' ').next() == Some(command.get_name());
    let own = EXAMPLES.iter().filter(is_own);
    let lines = String::from_iter(own.map(|example| format!("\n  respline {example}")));
    let before = command.get_after_help().map(|text| format!("{text}\n\n"));
    command.after_help(format!("{}Examples:{lines}", before.unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::super::command;
    use super::EXAMPLES;

    #[test]
    fn every_command_has_an_example_and_every_example_parses() {
        let mut shown = Vec::new();
        for example in EXAMPLES {
            let words = ["respline"].into_iter().chain(example.split(' '));
            let matches = command().try_get_matches_from(words).unwrap();
            shown.extend(matches.subcommand_name().map(str::to_owned));
        }
        for command in command().get_subcommands().filter(|it| !it.is_hide_set()) {
            assert!(
                shown.iter().any(|name| name == command.get_name()),
                "{command}"
            );
        }
    }
}
