//! The copy of a configuration file that one task gets.

mod tree;

use respline_stage::hint;

use self::tree::Tree;
use crate::load::{ConfigFile, ConfigFormat, check_source, read_text};
use crate::problem::{Problem, Span};

/// A configuration file, read once for all of a stage's tasks.
pub(super) struct Config(Tree);

impl Config {
    pub fn read(file: &ConfigFile) -> Result<Self, Problem> {
        check_source(&file.entry.location(), &file.entry.span)?;
        let tree = read_text(&file.entry.location()).and_then(|text| {
            let tree = Tree::parse(&text, file.format);
            tree.map_err(|why| format!("cannot read `{}`: {why}", file.name()))
        });
        let config = Self(tree.map_err(|why| Problem::at(&file.entry.span, why))?);
        config.kept(file)?;
        for (entry, other) in file
            .set
            .iter()
            .flat_map(|it| file.set.iter().map(move |other| (it, other)))
        {
            let rest = other.name.strip_prefix(&entry.name);
            if !std::ptr::eq(entry, other)
                && rest.is_some_and(|it| it.is_empty() || it.starts_with('.'))
            {
                let message = format!(
                    "`{}` is set twice, here and by `{}`",
                    other.name, entry.name
                );
                return Err(Problem::at(&other.key.span, message));
            }
        }
        Ok(config)
    }

    /// The file's text with only its `keys`, and with `settings`, which are dotted names and JSON.
    pub fn copy(
        &self,
        file: &ConfigFile,
        settings: &[(String, String)],
    ) -> Result<String, Problem> {
        let fault = |why| {
            Problem::at(
                &file.entry.span,
                format!("cannot write `{}`: {why}", file.name()),
            )
        };
        let mut tree = self.0.clone();
        let mut changes = Vec::new();
        for (name, json) in settings {
            let route = self.route(name, file, &file.entry.span)?;
            let is_alias = tree.at(&route).is_some_and(|it| it.is_alias());
            changes.push((is_alias, route, name, json));
        }
        // A value that is set at an alias has the last word there.
        changes.sort_by_key(|(is_alias, ..)| *is_alias);
        for (_, route, name, json) in changes {
            let value = Tree::of_json(json, file.format).map_err(fault)?;
            let gone = || fault(format!("another entry of `set` has replaced `{name}`"));
            tree.set(&route, value).ok_or_else(gone)?;
        }
        if let Some(routes) = self.kept(file)? {
            tree.retain(&Vec::from_iter(routes.iter().map(Vec::as_slice)));
        }
        let text = tree.write(file.format);
        let is_sound = file.format != ConfigFormat::Toml || text.parse::<toml::Table>().is_ok();
        match is_sound {
            true => Ok(text),
            false => Err(fault("TOML has no such value as one in `set`".to_owned())),
        }
    }

    /// The routes to what a copy keeps, which includes what is set. `None` if that is all.
    fn kept(&self, file: &ConfigFile) -> Result<Option<Vec<Vec<usize>>>, Problem> {
        let keys = file.keys.iter().flatten().map(|(name, span)| (name, span));
        let set = file.set.iter().map(|entry| (&entry.name, &entry.key.span));
        let routes = keys
            .chain(set)
            .map(|(name, span)| self.route(name, file, span));
        let routes = routes.collect::<Result<_, _>>()?;
        Ok(file.keys.is_some().then_some(routes))
    }

    /// The place at each level of what a dotted `name` leads to. A key may itself hold a dot.
    fn route(&self, name: &str, file: &ConfigFile, span: &Span) -> Result<Vec<usize>, Problem> {
        let (mut tree, mut rest, mut route) = (&self.0, name, Vec::new());
        while !rest.is_empty() {
            let children = tree.children();
            let starts = |key: &str| {
                rest.strip_prefix(key)
                    .is_some_and(|it| it.is_empty() || it.starts_with('.'))
            };
            let matching = children
                .iter()
                .enumerate()
                .filter(|(_, (key, _))| starts(key));
            let Some((place, (key, child))) = matching.max_by_key(|(_, (key, _))| key.len()) else {
                let start = &name[..name.len() - rest.len()];
                let known = Vec::from_iter(children.iter().map(|(key, _)| format!("{start}{key}")));
                let problem = Problem::at(span, format!("`{}` has no key `{name}`", file.name()));
                return Err(problem.hint(hint(name, &known)));
            };
            route.push(place);
            rest = rest[key.len()..].strip_prefix('.').unwrap_or_default();
            tree = child;
        }
        Ok(route)
    }
}
