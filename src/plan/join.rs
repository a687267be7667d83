//! Pairs the groups of a stage's ports by the axis names that they share.

use std::collections::{HashMap, HashSet};

use respline_stage::Cell;

use super::axes::{index_of, names};
use super::exclusions::Exclusions;
use super::{Axis, MAX_TASKS, Port, too_many_tasks};
use crate::label::describe_axes;
use crate::problem::Problem;

/// A future task.
#[derive(Clone)]
pub struct Combination {
    /// Empty on the axes that are not filled in yet.
    pub labels: Vec<Cell>,
    pub groups: Vec<usize>,
}

/// Every way to take one group from each port so that they agree on `axes`.
///
/// A group that ends up in none is an error, unless a `where` or one of the `excluded` patterns
/// explains it.
pub fn join(
    ports: &[Port],
    axes: &[Axis],
    excluded: &Exclusions,
) -> Result<Vec<Combination>, Problem> {
    let slots: Vec<Vec<usize>> = ports
        .iter()
        .map(|port| {
            port.axes[..port.kept]
                .iter()
                .filter_map(|axis| index_of(axes, &axis.name))
                .collect()
        })
        .collect();
    let mut combinations = vec![Combination {
        labels: vec![Cell::Null; axes.len()],
        groups: vec![0; ports.len()],
    }];
    let mut filled = vec![false; axes.len()];
    // The widest port goes first, so that narrow ones are not multiplied together only to be
    // filtered by it.
    let mut order: Vec<usize> = (0..ports.len()).collect();
    order.sort_by_key(|&index| std::cmp::Reverse(ports[index].kept));
    for index in order {
        let (port, slots) = (&ports[index], &slots[index]);
        let shared: Vec<usize> = (0..port.kept).filter(|&own| filled[slots[own]]).collect();
        let mut partners = HashMap::<Vec<&Cell>, Vec<usize>>::new();
        for group in 0..port.groups.len() {
            partners
                .entry(shared.iter().map(|&own| &port.place(group)[own]).collect())
                .or_default()
                .push(group);
        }
        let mut longer = Vec::new();
        for combination in &combinations {
            let wanted: Vec<&Cell> = shared
                .iter()
                .map(|&own| &combination.labels[slots[own]])
                .collect();
            for &group in partners.get(&wanted).into_iter().flatten() {
                let mut combination = combination.clone();
                combination.groups[index] = group;
                for (&slot, label) in slots.iter().zip(port.place(group)) {
                    combination.labels[slot] = label.clone();
                }
                longer.push(combination);
            }
            if longer.len() > MAX_TASKS {
                return Err(too_many_tasks(&port.span));
            }
        }
        combinations = longer;
        slots.iter().for_each(|&slot| filled[slot] = true);
    }
    check_partners(ports, &slots, axes.len(), excluded, &combinations)?;
    Ok(combinations)
}

fn check_partners(
    ports: &[Port],
    slots: &[Vec<usize>],
    width: usize,
    excluded: &Exclusions,
    joined: &[Combination],
) -> Result<(), Problem> {
    let unused_of = |(index, port): (usize, &Port)| {
        let mut is_used = vec![false; port.groups.len()];
        joined
            .iter()
            .for_each(|it| is_used[it.groups[index]] = true);
        Vec::from_iter((0..is_used.len()).filter(|&group| !is_used[group]))
    };
    let unused = Vec::from_iter(ports.iter().enumerate().map(unused_of));
    if unused.iter().all(Vec::is_empty) {
        return Ok(());
    }
    // The values that each port has on each of its axes.
    let present: Vec<Vec<HashSet<&Cell>>> = ports
        .iter()
        .map(|port| {
            (0..port.kept)
                .map(|own| {
                    (0..port.groups.len())
                        .map(|group| &port.place(group)[own])
                        .collect()
                })
                .collect()
        })
        .collect();
    for (index, port) in ports.iter().enumerate() {
        for &group in &unused[index] {
            let mut labels = vec![Cell::Null; width];
            for (&slot, label) in slots[index].iter().zip(port.place(group)) {
                labels[slot] = label.clone();
            }
            let all = (0..ports.len())
                .flat_map(|other| (0..ports[other].kept).map(move |own| (other, own)));
            let lacking: Vec<_> = all
                .filter(|&(other, own)| {
                    !labels[slots[other][own]].is_null()
                        && !present[other][own].contains(&labels[slots[other][own]])
                })
                .collect();
            if lacking
                .iter()
                .any(|&(other, own)| ports[other].axes[own].narrowed)
                || excluded.matches(&labels)
            {
                continue;
            }
            let place = describe_axes(names(&port.axes).into_iter().zip(port.place(group)));
            let partner = lacking
                .first()
                .map_or("the other inputs".to_owned(), |&(other, _)| {
                    format!("input `{}`", ports[other].name)
                });
            if lacking.is_empty() && joined.is_empty() && port.kept == 0 {
                continue;
            }
            let message = format!(
                "input `{}` has a task with {place}, which finds no partner in {partner}",
                port.name
            );
            return Err(Problem::at(&port.span, message).hint(
                "if that is intended, narrow the axis with `where`, or `exclude` it in this stage",
            ));
        }
    }
    Ok(())
}
