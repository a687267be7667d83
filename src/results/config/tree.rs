//! A YAML, JSON or TOML file, with each value as it is spelt there.
//!
//! Readers of YAML disagree on what `1e-3`, `no` and `010` mean. A copy keeps the spelling, so any
//! reader makes of it what it makes of the original.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::json;
use serde_saphyr::granit_parser::{Event, Parser, Tag};
use toml::de::{DeTable, DeValue};

use crate::load::ConfigFormat;

/// Aliases could otherwise expand without end.
const MAX_VALUES: usize = 1_000_000;
const MAX_DEPTH: usize = 64;

#[derive(Clone)]
pub struct Tree {
    /// As in `!!python/tuple `, or empty.
    tag: String,
    shape: Shape,
    /// In YAML, which of the file's values it is, counted from 1.
    place: usize,
    /// Whether it stands here through an alias or a merge.
    is_alias: bool,
}

#[derive(Clone)]
enum Shape {
    /// Its meaning as a key, and its spelling on one line.
    Scalar(String, String),
    List(Vec<Tree>),
    Map(Vec<(Tree, Tree)>),
}

impl Tree {
    pub fn parse(text: &str, format: ConfigFormat) -> Result<Self, String> {
        match format {
            ConfigFormat::Toml => {
                let table = DeTable::parse(text).map_err(|error| error.to_string())?;
                Ok(Self::of_toml_table(table.get_ref(), text))
            }
            ConfigFormat::Yaml => Self::parse_yaml(text),
            // JSON is YAML too, but YAML would take a `//` comment for a key. Python writes these two words.
            ConfigFormat::Json => {
                let strict = text.replace("NaN", "0.0").replace("Infinity", "0.000000");
                serde_json::from_str::<serde::de::IgnoredAny>(&strict)
                    .map_err(|error| error.to_string())?;
                Self::parse_yaml(text)
            }
        }
    }

    /// A value of `set`.
    pub fn of_json(json: &str, format: ConfigFormat) -> Result<Self, String> {
        let mut tree = Self::parse_yaml(json)?;
        if format == ConfigFormat::Yaml {
            tree.visit(&mut Self::spell_exponent);
        }
        Ok(tree)
    }

    /// Each with its key, or its place in a list.
    pub fn children(&self) -> Vec<(String, &Self)> {
        match &self.shape {
            Shape::Scalar(..) => Vec::new(),
            Shape::List(items) => (0..)
                .map(|place: usize| place.to_string())
                .zip(items)
                .collect(),
            Shape::Map(entries) => entries
                .iter()
                .map(|(key, value)| (key.name().to_owned(), value))
                .collect(),
        }
    }

    /// `None` if the route leads nowhere, as when `set` has replaced something on it.
    pub fn at(&mut self, route: &[usize]) -> Option<&mut Self> {
        route
            .iter()
            .try_fold(self, |tree, &place| match &mut tree.shape {
                Shape::List(items) => items.get_mut(place),
                Shape::Map(entries) => entries.get_mut(place).map(|(_, value)| value),
                Shape::Scalar(..) => None,
            })
    }

    pub fn is_alias(&self) -> bool {
        self.is_alias
    }

    /// Replaces the value at the end of `route`, and its aliases, as an edit of the file would.
    pub fn set(&mut self, route: &[usize], mut new: Self) -> Option<()> {
        let old = self.at(route)?;
        // `3.10` is a name where the file has one.
        if let (Shape::Scalar(_, before), Shape::Scalar(_, spelling)) = (&old.shape, &mut new.shape)
            && before.starts_with(['"', '\''])
            && spelling.contains('.')
            && spelling.ends_with('0')
        {
            *spelling = json!(spelling).to_string();
        }
        let has_aliases = old.place != 0 && !old.is_alias;
        let place = old.place;
        new.visit(&mut |it| it.place = 0);
        *old = new.clone();
        if has_aliases {
            self.visit(&mut |it| {
                if it.place == place {
                    *it = new.clone();
                }
            });
        }
        Some(())
    }

    /// Calls `change` on it, and then on all the values within.
    fn visit(&mut self, change: &mut impl FnMut(&mut Self)) {
        change(self);
        match &mut self.shape {
            Shape::Scalar(..) => {}
            Shape::List(items) => items.iter_mut().for_each(|it| it.visit(change)),
            Shape::Map(entries) => entries.iter_mut().for_each(|(_, it)| it.visit(change)),
        }
    }

    /// Drops the keys that are on none of the `routes`. A list stays whole, or its places would shift.
    pub fn retain(&mut self, routes: &[&[usize]]) {
        let Shape::Map(entries) = &mut self.shape else {
            return;
        };
        if routes.iter().any(|route| route.is_empty()) {
            return;
        }
        let mut places = 0..;
        entries.retain_mut(|(_, value)| {
            let place = places.next();
            let through = routes
                .iter()
                .filter(|route| route.first() == place.as_ref());
            let rests = Vec::from_iter(through.map(|route| &route[1..]));
            value.retain(&rests);
            !rests.is_empty()
        });
    }

    pub fn write(&self, format: ConfigFormat) -> String {
        match (format, &self.shape) {
            (ConfigFormat::Yaml, _) => self.block(0).trim_start().to_owned() + "\n",
            (ConfigFormat::Toml, Shape::Map(entries)) => {
                let line = |(key, value): &(Self, Self)| {
                    format!("{} = {}\n", key.inline(""), value.inline(" = "))
                };
                entries.iter().map(line).collect()
            }
            _ => self.inline(": ") + "\n",
        }
    }

    /// YAML that follows a `key:` or a `-` with this `indent`.
    fn block(&self, indent: usize) -> String {
        let line = |start: &str, value: &Self| {
            format!("\n{:indent$}{start}{}", "", value.block(indent + 2))
        };
        let lines: String = match &self.shape {
            Shape::List(items) => items.iter().map(|item| line("-", item)).collect(),
            Shape::Map(entries) => entries
                .iter()
                .map(|(key, value)| line(&(key.inline(": ") + ":"), value))
                .collect(),
            Shape::Scalar(..) => String::new(),
        };
        match lines.is_empty() {
            true => format!(" {}", self.inline(": ")),
            false => format!(" {}", self.tag).trim_end().to_owned() + &lines,
        }
    }

    fn inline(&self, colon: &str) -> String {
        let text = match &self.shape {
            Shape::Scalar(_, spelling) => spelling.clone(),
            Shape::List(items) => {
                let items = Vec::from_iter(items.iter().map(|item| item.inline(colon)));
                format!("[{}]", items.join(", "))
            }
            Shape::Map(entries) => {
                let pair = |(key, value): &(Self, Self)| {
                    [key.inline(colon), value.inline(colon)].join(colon)
                };
                format!(
                    "{{{}}}",
                    Vec::from_iter(entries.iter().map(pair)).join(", ")
                )
            }
        };
        self.tag.clone() + &text
    }

    fn name(&self) -> &str {
        match &self.shape {
            Shape::Scalar(name, _) => name,
            Shape::List(_) | Shape::Map(_) => "",
        }
    }

    fn size(&self) -> usize {
        1 + self
            .children()
            .iter()
            .map(|(_, child)| child.size())
            .sum::<usize>()
    }

    /// To PyYAML `1e-3` is text, and only `1.0e-3` is a number.
    fn spell_exponent(&mut self) {
        if let Shape::Scalar(_, spelling) = &mut self.shape
            && spelling.parse::<f64>().is_ok()
            && let Some((digits, exponent)) = spelling.split_once(['e', 'E'])
        {
            let point = if digits.contains('.') { "" } else { ".0" };
            let sign = if exponent.starts_with(['+', '-']) {
                ""
            } else {
                "+"
            };
            *spelling = format!("{digits}{point}e{sign}{exponent}");
        }
    }

    fn parse_yaml(text: &str) -> Result<Self, String> {
        // The lists and maps that have begun, each with its anchor. A map's keys and values alternate.
        let mut open = vec![(0, Self::from(Shape::List(Vec::new())), Vec::new())];
        let mut anchors = HashMap::<usize, Self>::new();
        let (mut count, mut size) = (0, 0);
        for event in Parser::new_from_str(text) {
            let (event, _) = event.map_err(|error| error.to_string())?;
            count += 1;
            let tagged = |tag: Option<Cow<Tag>>, shape| Self {
                tag: tag.map_or(String::new(), |it| it.original() + " "),
                place: count,
                ..Self::from(shape)
            };
            let (anchor, tree) = match event {
                Event::Scalar {
                    value,
                    style,
                    anchor_id,
                    tag,
                    ..
                } => {
                    let is_bare = style.is_plain() && !value.contains('\n');
                    let spelling = if is_bare {
                        value.to_string()
                    } else {
                        json!(value).to_string()
                    };
                    (
                        anchor_id,
                        tagged(tag, Shape::Scalar(value.into_owned(), spelling)),
                    )
                }
                Event::Alias { anchor_id, .. } => {
                    let tree = anchors
                        .get(&anchor_id)
                        .ok_or("an alias lies within its own anchor")?;
                    size += tree.size();
                    let mut tree = tree.clone();
                    tree.visit(&mut |it| it.is_alias = true);
                    (0, tree)
                }
                Event::SequenceStart { anchor_id, tag, .. } => {
                    open.push((anchor_id, tagged(tag, Shape::List(Vec::new())), Vec::new()));
                    continue;
                }
                Event::MappingStart { anchor_id, tag, .. } => {
                    open.push((anchor_id, tagged(tag, Shape::Map(Vec::new())), Vec::new()));
                    continue;
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                    let (anchor, tree, inside) = open.pop().expect("the parser pairs its events");
                    (anchor, tree.filled_with(inside))
                }
                _ => continue,
            };
            if size > MAX_VALUES || open.len() > MAX_DEPTH {
                return Err(format!(
                    "it may be nested {MAX_DEPTH} deep and expand to {MAX_VALUES} values, and this is more"
                ));
            }
            anchors.extend((anchor != 0).then(|| (anchor, tree.clone())));
            open.last_mut().expect("the outermost stays").2.push(tree);
        }
        let documents = open.swap_remove(0).2;
        let [document] = documents
            .try_into()
            .map_err(|all: Vec<_>| format!("it has {} documents, and not one", all.len()))?;
        Ok(document)
    }

    /// `<<` brings in the keys of other maps, and gives way to a map's own.
    fn filled_with(self, inside: Vec<Self>) -> Self {
        if let Shape::List(_) = self.shape {
            return Self {
                shape: Shape::List(inside),
                ..self
            };
        }
        let pairs = inside
            .as_chunks()
            .0
            .iter()
            .map(|[key, value]| (key.clone(), value.clone()));
        let (merged, own): (Vec<_>, Vec<_>) = pairs.partition(|(key, _)| key.inline("") == "<<");
        let maps = merged.into_iter().flat_map(|(_, value)| match value.shape {
            Shape::List(maps) => maps,
            _ => vec![value],
        });
        let inherited = Vec::from_iter(maps)
            .into_iter()
            .rev()
            .flat_map(|map| match map.shape {
                Shape::Map(entries) => entries,
                _ => Vec::new(),
            });
        let by_key = inherited.chain(own).map(|pair| (pair.0.inline(""), pair));
        let entries = indexmap::IndexMap::<_, _>::from_iter(by_key).into_values();
        Self {
            shape: Shape::Map(entries.collect()),
            ..self
        }
    }

    /// In the order of the file.
    fn of_toml_table(table: &DeTable, text: &str) -> Self {
        let mut entries = Vec::from_iter(table);
        entries.sort_by_key(|(key, _)| key.span().start);
        let entries = entries.into_iter().map(|(key, value)| {
            let key = Shape::Scalar(key.get_ref().to_string(), text[key.span()].to_owned());
            (key.into(), Self::of_toml(value, text))
        });
        Shape::Map(entries.collect()).into()
    }

    fn of_toml(value: &toml::Spanned<DeValue>, text: &str) -> Self {
        match value.get_ref() {
            DeValue::Table(table) => Self::of_toml_table(table, text),
            DeValue::Array(items) => {
                Shape::List(items.iter().map(|it| Self::of_toml(it, text)).collect()).into()
            }
            _ => Shape::Scalar(String::new(), text[value.span()].to_owned()).into(),
        }
    }
}

impl From<Shape> for Tree {
    fn from(shape: Shape) -> Self {
        Self {
            tag: String::new(),
            shape,
            place: 0,
            is_alias: false,
        }
    }
}
