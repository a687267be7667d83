//! The keys that only a `cmd` stage has.

use std::collections::BTreeMap;

use super::kinds::{GPUS, RESERVED_VARIABLES};
use super::{ConfigFile, Entry, EnvironmentFile, FileList, InputSpec, Job, Node, Settings, Value};
use super::{check_source, config, glob};
use crate::problem::{Problem, Span};

pub struct CommandSpec {
    pub script: String,
    pub files: FileList,
    /// The rest of its `files`, of which each task gets a copy of its own.
    pub configs: Vec<ConfigFile>,
    /// Sorted.
    pub outputs: Vec<String>,
    pub watch: bool,
    pub environment: Option<EnvironmentFile>,
    /// The variables that `env` names, with their values now.
    pub env: BTreeMap<String, Option<String>>,
    /// The variables that it sees, and that are not in its key.
    pub pass_env: Vec<String>,
    /// Whether `env` or `pass_env` asks for respline's own list of GPUs, which no key may hold.
    pub names_gpus: bool,
    /// Sorted.
    pub versions: Vec<String>,
    /// The variables that are taken before any parameter, and by what.
    taken: BTreeMap<String, &'static str>,
}

/// The keys that only a command may have, with their params filled in.
pub(super) struct Declared {
    pub files: Option<Node>,
    pub environment: Option<Node>,
    pub env: Option<Node>,
    pub pass_env: Option<Node>,
    pub versions: Option<Node>,
    pub outputs: Option<Node>,
    pub watch: Option<Node>,
}

impl Declared {
    pub fn first(&self) -> Option<&Node> {
        let all = [
            &self.files,
            &self.environment,
            &self.env,
            &self.pass_env,
            &self.versions,
            &self.outputs,
            &self.watch,
        ];
        all.into_iter().flatten().next()
    }
}

impl CommandSpec {
    pub(super) fn parse(
        cmd: &Node,
        declared: &Declared,
        inputs: &[InputSpec],
    ) -> Result<Self, Problem> {
        let script = match &cmd.value {
            Value::Reference(name) => format!("${name}"),
            _ => cmd.text().map_err(|_| cmd.expected("a shell command"))?,
        };
        let (configs, paths) =
            ConfigFile::split_off(declared.files.as_ref().map_or(&[], Node::items))?;
        let mut outputs = parse_each(&declared.outputs, output)?;
        outputs.sort();
        // An old result that lies in the project is no source, and a copy takes its original's place.
        let is_file = |path: &&String| cmd.span.document.folder.join(path).is_file();
        let replaced = outputs
            .iter()
            .filter(is_file)
            .cloned()
            .chain(configs.iter().map(ConfigFile::name));
        let mut spec = Self {
            script,
            files: FileList::parse_without(&paths, replaced)?,
            configs,
            outputs,
            watch: declared.watch.as_ref().map_or(Ok(true), Node::parse)?,
            env: BTreeMap::from_iter(parse_each(&declared.env, variable_with_value)?),
            pass_env: parse_each(&declared.pass_env, variable_name)?,
            names_gpus: false,
            environment: declared
                .environment
                .as_ref()
                .map(EnvironmentFile::parse)
                .transpose()?,
            versions: parse_each(&declared.versions, Node::text)?,
            taken: RESERVED_VARIABLES
                .map(|name| (name.to_owned(), "respline"))
                .into(),
        };
        if let Some((file, node)) = spec.environment.as_ref().zip(declared.environment.as_ref())
            && let Err(fault) =
                check_source(&node.span.document.folder.join(&file.name), &node.span)
        {
            spec.files.fault = Some(fault);
        }
        spec.versions.sort();
        spec.names_gpus = spec.env.remove(GPUS).is_some() || spec.pass_env.contains(&GPUS.into());
        spec.pass_env.retain(|name| name != GPUS);
        if let Some(name) = spec
            .pass_env
            .iter()
            .find(|name| spec.env.contains_key(*name))
        {
            let message = format!("`{name}` is in both `env` and `pass_env`");
            let hint = "`env` puts its value in the key, and `pass_env` does not; choose one";
            return Err(Problem::at(&cmd.span, message).hint(hint));
        }
        spec.taken.extend(
            spec.pass_env
                .iter()
                .map(|name| (name.clone(), "`pass_env`")),
        );
        spec.taken
            .extend(spec.env.keys().map(|name| (name.clone(), "`env`")));
        for input in inputs {
            let variable = spec.free_variable(&input.name, &cmd.span, "an input")?;
            spec.taken.insert(variable, "an input");
        }
        Ok(spec)
    }

    /// The job of a task whose `with` and axes are `values`.
    pub fn job(&self, values: &Node) -> Result<Job, Problem> {
        const SETTER: &str = "a parameter or an axis";
        let mut variables = BTreeMap::new();
        let mut settings = Settings::new();
        for Entry { name, key, value } in values.entries()? {
            if name == config::SETTINGS {
                settings = config::settings(value)?;
                continue;
            }
            let variable = self.free_variable(name, &key.span, SETTER)?;
            if variables.contains_key(&variable) {
                return Err(set_twice(&variable, &key.span, SETTER, SETTER));
            }
            variables.insert(variable, as_text(value)?);
        }
        Ok(Job::Command {
            variables,
            settings,
        })
    }

    /// The variable for `name`, which nothing else may have taken.
    fn free_variable(&self, name: &str, span: &Span, setter: &str) -> Result<String, Problem> {
        let variable = name.replace('-', "_");
        let is_word = variable
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_word || !variable.starts_with(|c: char| !c.is_ascii_digit()) {
            let message = format!("`{name}` cannot name a shell variable");
            return Err(Problem::at(span, message));
        }
        match self.taken.get(&variable) {
            Some(other) => Err(set_twice(&variable, span, other, setter)),
            None => Ok(variable),
        }
    }
}

fn parse_each<T>(
    list: &Option<Node>,
    parse: impl Fn(&Node) -> Result<T, Problem>,
) -> Result<Vec<T>, Problem> {
    list.iter().flat_map(Node::items).map(parse).collect()
}

/// A path that stays in the working folder, without any `.` or repeated `/`. The folder itself is empty.
pub(super) fn inner_path(node: &Node, key: &str) -> Result<String, Problem> {
    let text = node.text()?;
    let parts = Vec::from_iter(text.split('/').filter(|part| !["", "."].contains(part)));
    if text.starts_with(['/', '~']) || parts.contains(&"..") || text.contains('\0') {
        let problem = Problem::at(
            &node.span,
            format!("`{key}` must stay inside the command's working folder"),
        );
        return Err(problem.hint("write a relative path without `..`"));
    }
    if text.contains(['$', '\\']) {
        let problem = Problem::at(
            &node.span,
            format!("`{key}` takes no `$` or `\\` within a path"),
        );
        return Err(problem.hint("each task has a folder of its own; for a name that varies, `outputs` takes a pattern such as `runs/*.csv`"));
    }
    Ok(parts.join("/"))
}

fn output(node: &Node) -> Result<String, Problem> {
    let path = inner_path(node, "outputs")?;
    if path.is_empty() || path.starts_with('!') {
        return Err(node.expected("a file, a folder or a pattern within the working folder"));
    }
    glob::parse(&path, &node.span)?;
    // A `/` at its end asks for the folder to be made.
    Ok(if node.text()?.ends_with('/') {
        path + "/"
    } else {
        path
    })
}

fn variable_name(node: &Node) -> Result<String, Problem> {
    let name = node.text()?;
    if name.is_empty() || name.contains(['=', '\0']) || name == "out" {
        return Err(node.expected("the name of an environment variable"));
    }
    Ok(name)
}

fn variable_with_value(node: &Node) -> Result<(String, Option<String>), Problem> {
    let name = variable_name(node)?;
    let value = std::env::var_os(&name).map(|value| value.into_string());
    match value.transpose() {
        Ok(value) => Ok((name, value)),
        Err(_) => Err(Problem::at(
            &node.span,
            format!("`{name}` is not UTF-8 text"),
        )),
    }
}

fn as_text(value: &Node) -> Result<String, Problem> {
    let text = value.as_typed()?;
    if text.contains('\0') {
        let message = "an environment variable cannot hold a NUL character";
        return Err(Problem::at(&value.span, message));
    }
    Ok(text)
}

fn set_twice(variable: &str, span: &Span, first: &str, second: &str) -> Problem {
    let message = format!("the variable `{variable}` is set both by {first} and by {second}");
    Problem::at(span, message)
}
