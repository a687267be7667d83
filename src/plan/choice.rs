//! The values of one axis that a `where` or an `exclude` names.

use std::collections::HashSet;

use respline_stage::Cell;

use super::Axis;
use super::axes::named_by;
use super::matrix::values;
use crate::load::{Node, Value};
use crate::problem::Problem;

const RULES: [&str; 3] = ["first", "after", "not"];

/// If `strict`, listing a value that the axis lacks is an error.
pub fn chosen(node: &Node, axis: &Axis, strict: bool) -> Result<HashSet<Cell>, Problem> {
    let Value::Map(entries) = &node.value else {
        return listed(node, axis, strict);
    };
    let [rule] = &entries[..] else {
        return Err(
            node.expected("values, or one of `{first: n}`, `{after: n}` and `{not: values}`")
        );
    };
    let all = axis.values.keys().cloned();
    match rule.name.as_str() {
        "first" => Ok(all.take(count(&rule.value)?).collect()),
        "after" => Ok(all.skip(count(&rule.value)?).collect()),
        "not" => {
            let unwanted = listed(&rule.value, axis, false)?;
            Ok(all.filter(|value| !unwanted.contains(value)).collect())
        }
        other => Err(Problem::unknown(
            Some(&rule.key.span),
            "rule",
            other,
            &RULES,
        )),
    }
}

fn count(node: &Node) -> Result<usize, Problem> {
    let whole = node.cell().ok().and_then(Cell::whole);
    let count = whole.and_then(|whole| usize::try_from(whole).ok());
    count.ok_or_else(|| node.expected("a number of values"))
}

fn listed(node: &Node, axis: &Axis, strict: bool) -> Result<HashSet<Cell>, Problem> {
    let mut found = HashSet::new();
    for item in values(node)? {
        let wanted = named_by(&item)?;
        if axis.value_for(&wanted).is_some() || strict || is_slip(&item, axis) {
            found.insert(axis.find(&wanted, Some(&item.span))?);
        }
    }
    Ok(found)
}

/// A profile may drop a value that `exclude` or `not` names, so only a near miss counts as a mistake there.
fn is_slip(item: &Node, axis: &Axis) -> bool {
    let known = || Vec::from_iter(axis.values.keys().filter_map(Cell::text));
    let digits = |text: &str| {
        text.chars()
            .filter(char::is_ascii_digit)
            .collect::<String>()
    };
    let wanted = item.cell().ok().and_then(Cell::text);
    wanted.is_some_and(|wanted| {
        wanted.len() > 3
            && respline_stage::nearest(wanted, &known())
                .is_some_and(|near| digits(&near) == digits(wanted))
    })
}
