//! One stage as written.

use std::path::{Component, PathBuf};

use super::command::{CommandSpec, Declared};
use super::kinds::{COMMAND, FORMER_KINDS, KINDS, Kind, SUBJECTS_PORT};
use super::union::Candidates;
use super::{
    ConfigFile, Entry, File, InputSpec, Job, Node, ParseError, Resources, Scope, Value, Volatile,
    check_identifier,
};
use crate::problem::{Problem, Span};

pub struct StageSpec {
    /// Of its name.
    pub span: Span,
    pub file: usize,
    pub kind: &'static Kind,
    pub command: Option<CommandSpec>,
    /// These two keep their references, because what `$name` means there depends on the stage's
    /// axes.
    pub with: Node,
    pub matrix: Vec<Entry>,
    /// By port name, so that the order in which they are written does not matter.
    pub inputs: Vec<InputSpec>,
    pub exclude: Vec<Node>,
    pub gather: Option<Node>,
    /// It is empty for the project's own folder.
    pub publish: Option<(PathBuf, Span)>,
    pub resources: Resources,
    pub title: Option<String>,
    /// Whether it is a report that is told what lies behind each of its inputs.
    pub audit: bool,
    /// Whether it is skipped if a file or a tool that it needs is absent.
    pub optional: bool,
    pub volatile: Volatile,
    /// Parameters from `--set stage:name=value`, which have the last word.
    pub overridden: Vec<Entry>,
}

impl StageSpec {
    pub(super) fn parse(entry: &Entry, file: usize, all: &[File]) -> Result<Self, Problem> {
        let scope = Scope::of(all, file);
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
            "environment",
            "env",
            "pass_env",
            "versions",
            "outputs",
            "watch",
            "inputs",
            "exclude",
            "gather",
            "publish",
            "resources",
            "title",
            "audit",
            "optional",
            "volatile",
        ];
        let [uses, cmd, with, matrix, files, rest @ ..] = entry.value.fields(keys)?;
        let [
            environment,
            env,
            pass_env,
            versions,
            outputs,
            watch,
            inputs,
            exclude,
            gather,
            publish,
            resources,
            title,
            audit,
            optional,
            volatile,
        ] = rest.map(|node| node.map(|node| scope.resolve(node, &[], &[])).transpose());
        let candidates = Candidates {
            files: all,
            except: entry,
        };
        let mut ports = Vec::new();
        for port in inputs?.as_ref().map_or(Ok(&[][..]), Node::entries)? {
            check_identifier(&port.name, &port.key.span, "a port")?;
            ports.push(InputSpec::parse(port, true, candidates)?);
        }
        ports.sort_by(|a, b| a.name.cmp(&b.name));

        let declared = Declared {
            files: files.map(|node| scope.resolve_paths(node)).transpose()?,
            environment: environment?,
            env: env?,
            pass_env: pass_env?,
            versions: versions?,
            outputs: outputs?,
            watch: watch?,
        };
        let (kind, command) = match (uses, cmd, declared.first()) {
            (Some(uses), None, None) => (kind(uses)?, None),
            (Some(_), None, Some(node)) => {
                let message = "only a stage with `cmd` takes `files`, `environment`, `env`, \
                               `pass_env`, `versions`, `outputs` and `watch`";
                return Err(Problem::at(&node.span, message));
            }
            (None, Some(cmd), _) => (COMMAND, Some(CommandSpec::parse(cmd, &declared, &ports)?)),
            _ => {
                let message = format!("stage `{}` needs either `uses` or `cmd`", entry.name);
                return Err(Problem::at(&span, message));
            }
        };
        let audit = match audit? {
            Some(node) if !kind.is_report() => {
                return Err(Problem::at(&node.span, "only a `report` takes `audit`"));
            }
            Some(node) => node.parse()?,
            None => false,
        };
        let resources = resources?;
        if let Some(node) = resources.as_ref().and_then(|it| it.get("retries"))
            && command.is_none()
        {
            let message = "only a stage with `cmd` takes `retries`";
            return Err(Problem::at(&node.span, message));
        }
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
        let mut with = with
            .cloned()
            .unwrap_or_else(|| Node::map(Vec::new(), &span));
        if let Some(settings) = command
            .as_ref()
            .and_then(|it| ConfigFile::parameter(&it.configs))
        {
            let whole =
                matches!(with.value, Value::Reference(_)).then(|| scope.resolve(&with, &[], &[]));
            let mut entries = whole
                .transpose()?
                .as_ref()
                .unwrap_or(&with)
                .entries()?
                .to_vec();
            entries.push(settings);
            with = Node::map(entries, &with.span);
        }
        if let Some(input) = ports
            .iter()
            .find(|input| input.at.is_some() && command.is_none())
        {
            return Err(Problem::at(
                &input.key.span,
                "only an input of a stage with `cmd` takes `at`",
            ));
        }
        Ok(Self {
            with,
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
            resources: Resources::parse(resources.as_ref())?,
            title: title?.map(|node| node.text()).transpose()?,
            audit,
            optional: optional?.map_or(Ok(false), |node| node.parse())?,
            volatile: Volatile::parse(volatile?.as_ref())?,
            overridden: Vec::new(),
        })
    }

    pub fn is_watched(&self) -> bool {
        self.command.as_ref().is_some_and(|command| command.watch)
    }

    /// The job for one task's parameters, which for a command include its axes.
    pub fn configure(&self, parameters: &Node) -> Result<Job, ParseError> {
        if let Some(command) = &self.command {
            return Ok(command.job(parameters)?);
        }
        let mut ports = Vec::from_iter(self.inputs.iter().map(|input| input.name.as_str()));
        ports.extend(self.audit.then_some(SUBJECTS_PORT));
        (self.kind.configure)(parameters, &ports)
    }
}

pub(super) fn is_name(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "_-.".contains(c))
}

pub(super) fn kind(uses: &Node) -> Result<&'static Kind, Problem> {
    let name = uses.text()?;
    let mut former = FORMER_KINDS.iter();
    if let Some((old, advice)) = former.find(|(old, _)| old.eq_ignore_ascii_case(&name)) {
        return Err(Problem::at(&uses.span, format!("the kind `{old}` is gone")).hint(*advice));
    }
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

fn publish_path(node: &Node) -> Result<PathBuf, Problem> {
    let text = node.text()?;
    let path: PathBuf = PathBuf::from(&text)
        .components()
        .filter(|part| *part != Component::CurDir)
        .collect();
    if text.is_empty()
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
