//! The keys that only a `cmd` stage has.

use std::collections::BTreeMap;

use super::kinds::{GPUS, RESERVED_VARIABLES};
use super::{Entry, EnvironmentFile, FileList, InputSpec, Node, Value, check_source};
use crate::problem::{Problem, Span};

pub struct CommandSpec {
    pub script: String,
    pub files: FileList,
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
}

impl Declared {
    pub fn first(&self) -> Option<&Node> {
        let all = [
            &self.files,
            &self.environment,
            &self.env,
            &self.pass_env,
            &self.versions,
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
        let mut spec = Self {
            script,
            files: FileList::parse(declared.files.as_ref().map_or(&[], Node::items), &[])?,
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

    /// The shell variables of a task whose `with` and axes are `values`.
    pub fn variables(&self, values: &Node) -> Result<BTreeMap<String, String>, Problem> {
        const SETTER: &str = "a parameter or an axis";
        let mut variables = BTreeMap::new();
        for Entry { name, key, value } in values.entries()? {
            let variable = self.free_variable(name, &key.span, SETTER)?;
            if variables.contains_key(&variable) {
                return Err(set_twice(&variable, &key.span, SETTER, SETTER));
            }
            variables.insert(variable, as_text(value)?);
        }
        Ok(variables)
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
