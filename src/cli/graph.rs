//! `respline graph`.

use std::collections::BTreeSet;

use anyhow::Result;
use clap::{Args, ValueEnum};
use serde::Serialize;

use super::{Global, Targets, print};

#[derive(Args)]
pub struct Graph {
    #[command(flatten)]
    targets: Targets,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Mermaid,
    Dot,
}

#[derive(Serialize)]
struct Node<'a> {
    name: &'a str,
    kind: &'a str,
    /// `None` while a list is still to decide it.
    tasks: Option<usize>,
    inputs: Vec<&'a str>,
}

impl Graph {
    pub fn run(self, global: &Global) -> Result<u8> {
        let (plan, store) = (global.plan()?, global.store()?);
        let needed = plan.with_ancestors(self.targets.query().tasks(plan, &store)?);
        let mut nodes = indexmap::IndexMap::new();
        for id in plan.stages.ids() {
            let stage = &plan.stages[id];
            let tasks = || stage.tasks.iter().filter(|&task| needed[task]);
            let inputs: BTreeSet<_> = tasks()
                .flat_map(|task| plan.parents(task))
                .map(|parent| plan.tasks[parent].stage)
                .collect();
            let inputs = inputs
                .into_iter()
                .map(|input| plan.stages[input].name.as_str())
                .collect();
            let node = Node {
                name: &stage.name,
                kind: plan.spec(id).kind.name,
                tasks: (!stage.is_open).then(|| tasks().count()),
                inputs,
            };
            nodes.extend(tasks().next().map(|_| (node.name, node)));
        }
        if global.json {
            print::json(&serde_json::json!({"stages": nodes.values().collect::<Vec<_>>()}))?;
            return Ok(0);
        }
        // A stage's name holds no character that either language would need escaped.
        let label = |node: &Node| {
            let tasks = match node.tasks {
                Some(1) => "1 task".to_owned(),
                Some(count) => format!("{count} tasks"),
                None => "tasks not known yet".to_owned(),
            };
            format!("{} ({}, {tasks})", node.name, node.kind)
        };
        let edges = || {
            nodes.values().enumerate().flat_map(|(to, node)| {
                node.inputs
                    .iter()
                    .filter_map(|input| nodes.get_index_of(input))
                    .map(move |from| (from, to))
            })
        };
        let boxes = nodes.values().map(label).enumerate();
        let lines: Vec<String> = match self.format {
            Format::Text => nodes
                .values()
                .map(|node| {
                    label(node)
                        + &if node.inputs.is_empty() {
                            String::new()
                        } else {
                            format!(" <- {}", node.inputs.join(", "))
                        }
                })
                .collect(),
            Format::Mermaid => {
                let body = boxes
                    .map(|(index, label)| format!("  s{index}[\"{label}\"]"))
                    .chain(edges().map(|(from, to)| format!("  s{from} --> s{to}")));
                ["flowchart LR".to_owned()]
                    .into_iter()
                    .chain(body)
                    .collect()
            }
            Format::Dot => {
                let body = boxes
                    .map(|(index, label)| format!("  s{index} [label=\"{label}\"];"))
                    .chain(edges().map(|(from, to)| format!("  s{from} -> s{to};")));
                ["digraph { rankdir=LR; node [shape=box];".to_owned()]
                    .into_iter()
                    .chain(body)
                    .chain(["}".to_owned()])
                    .collect()
            }
        };
        print::lines(lines)?;
        Ok(0)
    }
}
