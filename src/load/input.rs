//! One input of a stage, as written.

use super::command::inner_path;
use super::union::Candidates;
use super::{Entry, Node, Value, check_identifier};
use crate::problem::{Problem, Span};

pub struct InputSpec {
    /// The port, or within a union the label.
    pub name: String,
    pub key: Node,
    pub origin: Origin,
    pub filter: Vec<Entry>,
    /// Like `filter`, with one value for each axis, which is then dropped.
    pub pick: Vec<Entry>,
    pub gather: Option<Node>,
    pub output: Option<String>,
    /// Where in a command's working folder its files appear.
    pub at: Option<String>,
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

impl InputSpec {
    pub(super) fn parse(
        entry: &Entry,
        is_port: bool,
        candidates: Candidates,
    ) -> Result<Self, Problem> {
        let node = &entry.value;
        let [
            from,
            filter,
            pick,
            union,
            uses,
            axis,
            gather,
            output,
            at,
            provenance,
            lineage,
        ] = match node.value {
            Value::Map(_) => node.fields([
                "from",
                "where",
                "pick",
                "union",
                "uses",
                "as",
                "gather",
                "output",
                "at",
                "provenance",
                "lineage",
            ])?,
            _ => std::array::from_fn(|place| (place == 0).then_some(node)),
        };
        if let Some(node) = gather
            .or(output)
            .or(at)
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
        let members = match (union, uses) {
            (Some(union), _) if union.entries().is_err() => candidates.members(union, uses)?,
            (_, Some(uses)) => {
                return Err(Problem::at(
                    &uses.span,
                    "`uses` narrows a `union` of patterns",
                ));
            }
            (_, None) => union.map_or(Ok(&[][..]), Node::entries)?.to_vec(),
        };
        let origin = match (from, union, axis) {
            (Some(from), None, None) => Origin::Stage(
                from.text().map_err(|_| from.expected("a stage's name"))?,
                from.span.clone(),
            ),
            (None, _, Some(axis)) if !members.is_empty() => {
                check_identifier(&axis.text()?, &axis.span, "an axis")?;
                let members = members
                    .iter()
                    .map(|member| Self::parse(member, false, candidates))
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
            pick: pick.map_or(Ok(&[][..]), Node::entries)?.to_vec(),
            gather: gather.cloned(),
            output: output.map(Node::text).transpose()?,
            at: at.map(|node| inner_path(node, "at")).transpose()?,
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
