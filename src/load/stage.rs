//! One stage as written.

use std::path::{Component, PathBuf};
use std::time::Duration;

use respline_stage::Count;

use super::command::CommandSpec;
use super::{Entry, Node, ParseError, Scope, Value, check_identifier};
use crate::kinds::{COMMAND, Job, KINDS, Kind};
use crate::problem::{Problem, Span};

pub struct StageSpec {
    /// Of its name.
    pub span: Span,
    pub file: usize,
    pub kind: &'static Kind,
    pub command: Option<CommandSpec>,
    /// These two keep their references, because what `$name` means there depends on the stage's axes.
    pub with: Node,
    pub matrix: Vec<Entry>,
    /// By port name, so that the order in which they are written does not matter.
    pub inputs: Vec<InputSpec>,
    pub exclude: Vec<Node>,
    pub gather: Option<Node>,
    pub publish: Option<(PathBuf, Span)>,
    pub resources: Resources,
    pub title: Option<String>,
}

pub struct InputSpec {
    /// The port, or within a union the label.
    pub name: String,
    pub key: Node,
    pub origin: Origin,
    pub filter: Vec<Entry>,
    pub gather: Option<Node>,
    pub output: Option<String>,
    pub provenance: bool,
    pub lineage: bool,
}

pub enum Origin {
    Stage(String, Span),
    Union {
        members: Vec<InputSpec>,
        axis: String,
        span: Span,
    },
}

#[derive(Clone, Copy)]
pub struct Resources {
    pub threads: usize,
    pub memory: Option<u64>,
    pub time: Option<Duration>,
    pub gpus: usize,
}

impl StageSpec {
    pub(super) fn parse(entry: &Entry, file: usize, scope: &Scope) -> Result<Self, Problem> {
        let span = entry.key.span.clone();
        if !is_name(&entry.name) {
            return Err(
                Problem::at(&span, format!("`{}` cannot name a stage", entry.name))
                    .hint("use letters, digits, `_`, `-` and `.`"),
            );
        }
        let keys = [
            "uses",
            "cmd",
            "with",
            "matrix",
            "files",
            "env",
            "versions",
            "inputs",
            "exclude",
            "gather",
            "publish",
            "resources",
            "title",
        ];
        let [uses, cmd, with, matrix, rest @ ..] = entry.value.fields(keys)?;
        let [
            files,
            env,
            versions,
            inputs,
            exclude,
            gather,
            publish,
            resources,
            title,
        ] = rest.map(|node| node.map(|node| scope.resolve(node, &[], &[])).transpose());
        let declared = [files?, env?, versions?];
        let (kind, command) = match (uses, cmd, declared.iter().flatten().next()) {
            (Some(uses), None, None) => (kind(uses)?, None),
            (Some(_), None, Some(node)) => {
                return Err(Problem::at(
                    &node.span,
                    "only a stage with `cmd` takes `files`, `env` and `versions`",
                ));
            }
            (None, Some(cmd), _) => (
                COMMAND,
                Some(CommandSpec::parse(
                    cmd,
                    declared
                        .each_ref()
                        .map(|node| node.as_ref().map_or(&[][..], Node::items)),
                )?),
            ),
            _ => {
                return Err(Problem::at(
                    &span,
                    format!("stage `{}` needs either `uses` or `cmd`", entry.name),
                ));
            }
        };

        let inputs = inputs?;
        let mut ports = Vec::new();
        for port in inputs.as_ref().map_or(Ok(&[][..]), Node::entries)? {
            check_identifier(&port.name, &port.key.span, "a port")?;
            ports.push(InputSpec::parse(port, true)?);
        }
        ports.sort_by(|a, b| a.name.cmp(&b.name));
        let matrix = match matrix {
            Some(
                node @ Node {
                    value: Value::Reference(_),
                    ..
                },
            ) => scope.resolve(node, &[], &[])?.entries()?.to_vec(),
            Some(node) => node.entries()?.to_vec(),
            None => Vec::new(),
        };
        Ok(Self {
            with: with
                .cloned()
                .unwrap_or_else(|| Node::map(Vec::new(), &span)),
            span,
            file,
            kind,
            command,
            matrix,
            inputs: ports,
            exclude: exclude?.map_or(Vec::new(), |node| node.items().to_vec()),
            gather: gather?,
            publish: publish?
                .map(|node| publish_path(&node).map(|path| (path, node.span)))
                .transpose()?,
            resources: Resources::parse(resources?.as_ref())?,
            title: title?.map(|node| node.text()).transpose()?,
        })
    }

    /// The job for one task's parameters, which for a command include its axes.
    pub fn configure(&self, parameters: &Node) -> Result<Job, ParseError> {
        let ports: Vec<_> = self
            .inputs
            .iter()
            .map(|input| input.name.as_str())
            .collect();
        match &self.command {
            Some(command) => {
                (self.kind.configure)(&command.parameters(parameters, &ports)?, &ports)
            }
            None => (self.kind.configure)(parameters, &ports),
        }
    }
}

pub(super) fn is_name(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "_-.".contains(c))
}

fn kind(uses: &Node) -> Result<&'static Kind, Problem> {
    let name = uses.text()?;
    let kind = KINDS
        .iter()
        .find(|kind| kind.name.eq_ignore_ascii_case(&name));
    kind.ok_or_else(|| {
        Problem::unknown(
            Some(&uses.span),
            "kind",
            &name,
            &KINDS.iter().map(|kind| kind.name).collect::<Vec<_>>(),
        )
    })
}

impl InputSpec {
    fn parse(entry: &Entry, is_port: bool) -> Result<Self, Problem> {
        let node = &entry.value;
        let [
            from,
            filter,
            union,
            axis,
            gather,
            output,
            provenance,
            lineage,
        ] = match node.value {
            Value::Map(_) => node.fields([
                "from",
                "where",
                "union",
                "as",
                "gather",
                "output",
                "provenance",
                "lineage",
            ])?,
            _ => [Some(node), None, None, None, None, None, None, None],
        };
        if let Some(node) = gather
            .or(output)
            .or(provenance)
            .or(lineage)
            .filter(|_| !is_port)
        {
            return Err(Problem::at(
                &node.span,
                "this applies to a whole port, and not to a member of its union",
            ));
        }
        let flag = |node: Option<&Node>| node.map_or(Ok(false), Node::parse);
        let origin = match (from, union, axis) {
            (Some(from), None, None) => Origin::Stage(
                from.text().map_err(|_| from.expected("a stage's name"))?,
                from.span.clone(),
            ),
            (None, Some(union), Some(axis)) if !union.entries()?.is_empty() => {
                check_identifier(&axis.text()?, &axis.span, "an axis")?;
                let members = union
                    .entries()?
                    .iter()
                    .map(|member| Self::parse(member, false))
                    .collect::<Result<_, _>>()?;
                Origin::Union {
                    members,
                    axis: axis.text()?,
                    span: axis.span.clone(),
                }
            }
            _ => {
                return Err(Problem::at(
                    &entry.key.span,
                    format!(
                        "input `{}` needs either `from`, or `union` and `as`",
                        entry.name
                    ),
                ));
            }
        };
        Ok(Self {
            name: entry.name.clone(),
            key: entry.key.clone(),
            origin,
            filter: filter.map_or(Ok(&[][..]), Node::entries)?.to_vec(),
            gather: gather.cloned(),
            output: output.map(Node::text).transpose()?,
            provenance: flag(provenance)?,
            lineage: flag(lineage)?,
        })
    }

    /// The stages it draws on, as written.
    pub fn stages(&self) -> Vec<(&str, &Span)> {
        match &self.origin {
            Origin::Stage(name, span) => vec![(name, span)],
            Origin::Union { members, .. } => members.iter().flat_map(Self::stages).collect(),
        }
    }
}

fn publish_path(node: &Node) -> Result<PathBuf, Problem> {
    let path: PathBuf = PathBuf::from(node.text()?)
        .components()
        .filter(|part| *part != Component::CurDir)
        .collect();
    if path.as_os_str().is_empty()
        || !path
            .components()
            .all(|part| matches!(part, Component::Normal(name) if name != ".git"))
    {
        return Err(
            Problem::at(&node.span, "`publish` must be a folder inside the project")
                .hint("write a relative path without `..`, such as `reports/figures/name`"),
        );
    }
    Ok(path)
}

impl Resources {
    fn parse(node: Option<&Node>) -> Result<Self, Problem> {
        let [threads, memory, time, gpu] = node.map_or(Ok([None; 4]), |node| {
            node.fields(["threads", "memory", "time", "gpu"])
        })?;
        let with_unit = |node: &Node, parse: fn(&str) -> Result<u64, String>| {
            parse(&node.text()?).map_err(|message| Problem::at(&node.span, message))
        };
        Ok(Self {
            threads: threads
                .map(Node::parse::<Count<1, 4096>>)
                .transpose()?
                .map_or(1, Count::get),
            memory: memory.map(|node| with_unit(node, parse_size)).transpose()?,
            time: time
                .map(|node| with_unit(node, parse_milliseconds))
                .transpose()?
                .map(Duration::from_millis),
            gpus: gpu
                .map(Node::parse::<Count<0, 64>>)
                .transpose()?
                .map_or(0, Count::get),
        })
    }
}

/// `512M`, `2 GB` or `1.5GiB` in bytes. All units are powers of 1,024, and a bare number would be ambiguous.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let lower = text.to_lowercase();
    let units = [
        ("k", 1 << 10),
        ("m", 1 << 20),
        ("g", 1 << 30),
        ("t", 1 << 40),
    ];
    quantity(lower.trim_end_matches(['i', 'b']), &units)
        .ok_or_else(|| format!("expected a size such as `500M` or `2G`, found `{text}`"))
}

fn parse_milliseconds(text: &str) -> Result<u64, String> {
    let units = [
        ("", 1000),
        ("ms", 1),
        ("s", 1000),
        ("m", 60_000),
        ("min", 60_000),
        ("h", 3_600_000),
        ("d", 86_400_000),
    ];
    quantity(&text.to_lowercase(), &units)
        .ok_or_else(|| format!("expected a time such as `30s`, `10m` or `2h`, found `{text}`"))
}

fn quantity(text: &str, units: &[(&str, u64)]) -> Option<u64> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let (_, unit) = units
        .iter()
        .find(|(name, _)| *name == &text[number.len()..])?;
    let amount = number.trim().parse::<f64>().ok()? * *unit as f64;
    (1.0..1e16).contains(&amount).then_some(amount as u64)
}
