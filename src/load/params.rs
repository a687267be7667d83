//! Params: overriding them, and putting their values where `$name` stands.

use indexmap::{IndexMap, IndexSet};

use super::{Entry, File, Node, Pipeline, Value, yaml};
use crate::overrides::Overrides;
use crate::problem::{Problem, Span};

/// Params that refer to each other could otherwise expand without end.
const MAX_EXPANDED_VALUES: usize = 1_000_000;
const MAX_NESTED_PARAMS: usize = 16;

pub(super) fn apply(files: &mut [File], overrides: &Overrides) -> Result<(), Problem> {
    let mut profiles = IndexSet::new();
    let mut changes = Vec::new();
    // Profiles that are not chosen are checked too. The root's come first, so a file has the last
    // word on its own params.
    for (index, file) in files.iter().enumerate() {
        for profile in &file.profiles {
            profiles.insert(profile.name.as_str());
            for entry in profile.value.entries()? {
                let own = file.params.contains_key(&entry.name)
                    || files[0].params.contains_key(&entry.name);
                let owners = match (own, index) {
                    (true, _) => vec![(index, entry.name.clone())],
                    (false, 0) => owners(files, &entry.name, Some(&entry.key.span))?,
                    (false, _) => {
                        return Err(Problem::unknown(
                            Some(&entry.key.span),
                            "param",
                            &entry.name,
                            &Scope::of(files, index).names(),
                        ));
                    }
                };
                if overrides.profile.as_ref() == Some(&profile.name) {
                    changes.extend(owners.into_iter().map(|owner| (owner, entry.value.clone())));
                }
            }
        }
    }
    if let Some(profile) = overrides
        .profile
        .as_deref()
        .filter(|profile| !profiles.contains(profile))
    {
        return Err(Problem::unknown(
            None,
            "profile",
            profile,
            &Vec::from_iter(profiles),
        ));
    }
    for ((file, name), value) in changes {
        files[file].params.insert(name, value);
    }
    for assignment in &overrides.set {
        let (name, value) = parse_assignment(assignment)?;
        if name.contains(':') {
            continue;
        }
        for (file, name) in owners(files, name, None)? {
            files[file].params.insert(name, value.clone());
        }
    }
    Ok(())
}

/// Applies each `--set stage:parameter=value`.
pub(super) fn apply_to_stages(
    pipeline: &mut Pipeline,
    overrides: &Overrides,
) -> Result<(), Problem> {
    for assignment in &overrides.set {
        let (name, value) = parse_assignment(assignment)?;
        let Some((stage, parameter)) = name.split_once(':') else {
            continue;
        };
        let index = pipeline.find(stage, 0, None)?;
        let spec = &mut pipeline.stages[index];
        spec.overridden.push(Entry {
            name: parameter.to_owned(),
            key: Node::scalar(parameter.into(), &value.span),
            value: Scope::of(&pipeline.files, spec.file).resolve(&value, &[], &[])?,
        });
    }
    Ok(())
}

fn parse_assignment(assignment: &str) -> Result<(&str, Node), Problem> {
    let (name, value) = assignment
        .split_once('=')
        .ok_or_else(|| Problem::new(format!("`--set {assignment}` needs the form name=value")))?;
    let value = yaml::parse_option(&format!("--set {name}"), value)?;
    Ok((name.trim(), value))
}

/// The files in which to set `name`: all that declare it, or for `file-stem/name` that one.
fn owners(
    files: &[File],
    name: &str,
    span: Option<&Span>,
) -> Result<Vec<(usize, String)>, Problem> {
    let (stem, bare) = name
        .split_once('/')
        .map_or((None, name), |(stem, bare)| (Some(stem), bare));
    let owns = |&index: &usize| match stem {
        Some(stem) => files[index].stem == stem && Scope::of(files, index).get(bare).is_some(),
        None => files[index].params.contains_key(bare),
    };
    let owners: Vec<_> = (0..files.len())
        .filter(owns)
        .map(|index| (index, bare.to_owned()))
        .collect();
    if owners.is_empty() {
        let spell = |file: &File, name: &String| {
            if stem.is_some() {
                format!("{}/{name}", file.stem)
            } else {
                name.clone()
            }
        };
        let known: IndexSet<_> = files
            .iter()
            .flat_map(|file| file.params.keys().map(move |name| spell(file, name)))
            .collect();
        return Err(Problem::unknown(
            span,
            "param",
            name,
            &Vec::from_iter(known),
        ));
    }
    Ok(owners)
}

/// The params that one file sees: its own, then the root's.
pub struct Scope<'a>([&'a IndexMap<String, Node>; 2]);

impl<'a> Scope<'a> {
    pub fn of(files: &'a [File], index: usize) -> Self {
        Self([&files[index].params, &files[0].params])
    }

    fn get(&self, name: &str) -> Option<&'a Node> {
        self.0.iter().find_map(|params| params.get(name))
    }

    fn names(&self) -> Vec<&'a str> {
        Vec::from_iter(
            self.0
                .iter()
                .flat_map(|params| params.keys().map(String::as_str))
                .collect::<IndexSet<_>>(),
        )
    }

    /// Replaces each `$param` in `node`. A reference to one of `axes`, or to a column of one of
    /// `ports`, stays.
    pub fn resolve(&self, node: &Node, axes: &[&str], ports: &[&str]) -> Result<Node, Problem> {
        self.expand(node, axes, ports, &mut Vec::new(), &mut 0)
    }

    /// Like [`resolve`](Self::resolve), for a list of paths. An entry `$name` is left for an axis
    /// to fill, unless it can mean a param.
    pub fn resolve_paths(&self, node: &Node) -> Result<Node, Problem> {
        let is_whole_list = !matches!(node.value, Value::List(_));
        let is_param = |name: &str| {
            let value = self.get(name).map(|param| &param.value);
            value.is_some_and(|value| {
                is_whole_list || !matches!(value, Value::List(_) | Value::Map(_))
            })
        };
        let resolve = |item: &Node| {
            let axes = Vec::from_iter(item.references().filter(|name| !is_param(name)));
            let Value::Map(entries) = &item.value else {
                return self.resolve(item, &axes, &[]);
            };
            // What `set` refers to is known only once the stage's axes are.
            let mut entries = entries.clone();
            for entry in entries.iter_mut().filter(|entry| entry.name != "set") {
                entry.value = self.resolve(&entry.value, &[], &[])?;
            }
            Ok(Node::map(entries, &item.span))
        };
        let Value::List(items) = &node.value else {
            return resolve(node);
        };
        Ok(Node {
            value: Value::List(items.iter().map(resolve).collect::<Result<_, _>>()?),
            span: node.span.clone(),
        })
    }

    fn expand(
        &self,
        node: &Node,
        axes: &[&str],
        ports: &[&str],
        chain: &mut Vec<String>,
        size: &mut usize,
    ) -> Result<Node, Problem> {
        node.substitute(&mut |name, span| {
            if let Some((port, _)) = name.split_once('.') {
                if !ports.contains(&port) {
                    return Err(Problem::unknown(Some(span), "input", port, ports));
                }
                return Ok(None);
            }
            if axes.contains(&name) {
                return Ok(None);
            }
            let Some(value) = self.get(name) else {
                let what = if axes.is_empty() {
                    "param"
                } else {
                    "param or axis"
                };
                let known = [axes, &self.names()].concat();
                return Err(Problem::unknown(Some(span), what, name, &known));
            };
            let is_circular = chain.iter().any(|link| link == name);
            chain.push(name.to_owned());
            if is_circular {
                let message = format!("these params refer to each other: {}", chain.join(" -> "));
                return Err(Problem::at(span, message));
            }
            *size += value.walk().len();
            if chain.len() > MAX_NESTED_PARAMS || *size > MAX_EXPANDED_VALUES {
                let message = format!(
                    "params may be nested {MAX_NESTED_PARAMS} deep and expand to \
                     {MAX_EXPANDED_VALUES} values, and this is more"
                );
                return Err(Problem::at(span, message));
            }
            let value = self.expand(value, axes, ports, chain, size)?;
            chain.pop();
            Ok(Some(value))
        })
    }
}
