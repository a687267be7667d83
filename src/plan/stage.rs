//! Expands one stage into its tasks.

use super::axes::{index_of, names};
use super::exclusions::Exclusions;
use super::join::{Combination, join};
use super::matrix::Declared;
use super::parameters::{Builder, Usage};
use super::port::{Frame, gathered};
use super::{Axis, Listed, MAX_TASKS, Plan, Port, Stage, Task, TaskRange, too_many_tasks};
use crate::load::{FileEntry, Node, Scope, StageSpec};
use crate::problem::{Broken, Problem, Span};

/// `index` counts the pipeline's stages, and `plan` already holds those upstream of it.
pub fn plan(plan: &Plan, index: usize, usage: &mut Usage) -> Result<(Stage, Vec<Task>), Problem> {
    let (name, spec) = plan
        .pipeline
        .stages
        .get_index(index)
        .expect("the order lists the pipeline's stages");
    let (mut ports, mut axes) = ports(plan, spec)?;

    let scope = Scope::of(&plan.pipeline.files, spec.file);
    let port_names: Vec<_> = spec
        .inputs
        .iter()
        .map(|input| input.name.as_str())
        .collect();
    let axis_names: Vec<_> = names(&axes)
        .into_iter()
        .chain(spec.matrix.iter().map(|entry| entry.name.as_str()))
        .collect();
    let with = scope.resolve(&spec.with, &axis_names, &port_names)?;
    let mut given = with.entries()?.to_vec();
    let mut own: Vec<_> = spec
        .matrix
        .iter()
        .map(|entry| {
            Declared::parse(
                entry,
                &plan.pipeline,
                &scope,
                &axis_names,
                &port_names,
                spec.command.is_some(),
            )
        })
        .collect::<Result<_, _>>()?;
    let bundled = own
        .iter_mut()
        .flat_map(|own| own.bundles.iter_mut().flatten());
    for entry in given.iter_mut().chain(bundled) {
        if entry.open_formulas(spec.kind) {
            entry.value = scope.resolve(&entry.value, &axis_names, &port_names)?;
        }
    }
    let with = Node::map(given, &with.span);
    let inherited = axes.len();
    let finding = plan.findings.get(&plan.stages.next_id());
    let found = finding.and_then(|finding| finding.as_deref().ok());
    let mut listed = Vec::new();
    for (axis, declared) in (inherited..).zip(&mut own) {
        if let Some((port, column)) = declared.column.clone() {
            listed.push(Listed { axis, port, column });
            found
                .iter()
                .for_each(|values| declared.close(&values[&axis]));
        }
    }
    axes.extend(own.iter().map(|declared| declared.axis.clone()));

    let builder = Builder::new(spec, with, &axes, &own, usage)?;
    check_ports(spec, &mut ports, &listed, &builder)?;
    let excluded = Exclusions::parse(&spec.exclude, &axes)?;
    let mut combinations = join(&ports, &axes, &excluded)?;
    for (slot, declared) in (inherited..).zip(&own) {
        let all = Vec::from_iter(declared.axis.values.keys().cloned());
        let values_for = |combination: &Combination| match (&declared.column, found) {
            (Some((port, _)), Some(found)) => &found[&slot][combination.groups[*port]],
            _ => &all,
        };
        let count: usize = combinations.iter().map(|one| values_for(one).len()).sum();
        if plan.tasks.len() + count > MAX_TASKS {
            return Err(too_many_tasks(&declared.key.span));
        }
        let vary = |combination: Combination| {
            values_for(&combination).iter().map(move |value| {
                let mut combination = combination.clone();
                combination.labels[slot] = value.clone();
                combination
            })
        };
        combinations = combinations.into_iter().flat_map(vary).collect();
    }
    combinations.retain(|combination| !excluded.matches(&combination.labels));
    if combinations.is_empty() {
        return Err(Problem::at(
            &spec.span,
            format!("`where` and `exclude` leave stage `{name}` no task"),
        ));
    } else if plan.tasks.len() + combinations.len() > MAX_TASKS {
        return Err(too_many_tasks(&spec.span));
    }
    combinations.sort_by_cached_key(|combination| {
        axes.iter()
            .zip(&combination.labels)
            .map(|(axis, label)| axis.rank(label))
            .collect::<Vec<_>>()
    });

    let mut file_axes = file_axes(spec, &axes)?;
    file_axes.retain(|&(slot, _)| !axes[slot].is_open);
    let labels = Vec::from_iter(combinations.iter().map(|it| it.labels.as_slice()));
    let parameters = builder.build_all(&labels)?;
    let task = |(Combination { labels, groups }, parameters)| {
        let file = |&(slot, span): &(usize, &Span)| FileEntry::new(&labels[slot].to_string(), span);
        Ok(Task {
            files: file_axes.iter().map(file).collect::<Result<_, _>>()?,
            stage: plan.stages.next_id(),
            parameters,
            labels,
            groups,
        })
    };
    let tasks: Vec<Task> = combinations
        .into_iter()
        .zip(parameters)
        .map(task)
        .collect::<Result<_, Problem>>()?;
    let written = builder.written();
    // Audit pages print their inputs' tables whole, with any volatile column.
    let brings_clocks = |task| {
        let is_volatile = spec.audit && !plan.spec_of(task).volatile.is_empty();
        is_volatile || plan.stage_of(task).depends_on_clocks
    };
    let depends_on_clocks = ports
        .iter()
        .any(|port| port.provenance || port.lineage || port.tasks().any(brings_clocks));
    let may_be_skipped = |task| plan.spec_of(task).optional || plan.stage_of(task).follows_optional;
    let follows_optional = ports.iter().flat_map(Port::tasks).any(may_be_skipped);
    let range = TaskRange::new(plan.tasks.next_id(), tasks.len());
    Ok((
        Stage {
            name: name.clone(),
            spec: index,
            listed,
            is_open: axes.iter().any(|axis| axis.is_open),
            fault: own
                .iter()
                .find_map(|declared| declared.fault.clone().map(Broken)),
            globs: own.iter().flat_map(|it| it.glob.clone()).collect(),
            axes,
            ports,
            tasks: range,
            publish: None,
            depends_on_clocks,
            follows_optional,
            written,
        },
        tasks,
    ))
}

/// The places among `axes` of those that a command's `files` name.
fn file_axes<'a>(spec: &'a StageSpec, axes: &[Axis]) -> Result<Vec<(usize, &'a Span)>, Problem> {
    let named = spec.command.iter().flat_map(|command| &command.files.axes);
    let find = |(name, span): &'a (String, Span)| match index_of(axes, name) {
        Some(slot) => Ok((slot, span)),
        None => Err(Problem::unknown(
            Some(span),
            "param or axis",
            name,
            &names(axes),
        )),
    };
    named.map(find).collect()
}

/// The stage's ports, and the axes that it inherits through them.
fn ports(plan: &Plan, spec: &StageSpec) -> Result<(Vec<Port>, Vec<Axis>), Problem> {
    let mut frames: Vec<Frame> = spec
        .inputs
        .iter()
        .map(|input| Frame::of(plan, input, spec.file))
        .collect::<Result<_, _>>()?;
    let open = Vec::from_iter(frames.iter().flat_map(Frame::open_axes));
    frames.iter_mut().for_each(|frame| frame.open_like(&open));
    let available: indexmap::IndexSet<&str> =
        frames.iter().flat_map(|frame| names(&frame.axes)).collect();
    let everywhere = gathered(spec.gather.as_ref(), &Vec::from_iter(available))?;
    let (mut ports, mut axes) = (Vec::new(), Vec::<Axis>::new());
    for (input, frame) in spec.inputs.iter().zip(frames) {
        let here = gathered(input.gather.as_ref(), &names(&frame.axes))?;
        for axis in frame.axes.iter().filter(|axis| !here.contains(&axis.name)) {
            if let Some(entry) = spec.matrix.iter().find(|entry| entry.name == axis.name) {
                let problem = Problem::at(
                    &entry.key.span,
                    format!(
                        "axis `{}` already comes from input `{}`",
                        axis.name, input.name
                    ),
                );
                return Err(problem.hint(format!(
                    "to set a parameter from it, write `${}` in `with`",
                    axis.name
                )));
            }
            match index_of(&axes, &axis.name) {
                _ if everywhere.contains(&axis.name) => {}
                Some(index) => axes[index].narrowed |= axis.narrowed,
                None => axes.push(axis.clone()),
            }
        }
        let labelled = input.gather.is_some() || spec.gather.is_some();
        ports.push(Port::new(
            input,
            frame,
            &[here, everywhere.clone()].concat(),
            labelled,
        )?);
    }
    Ok((ports, axes))
}

fn check_ports(
    spec: &StageSpec,
    ports: &mut [Port],
    listed: &[Listed],
    builder: &Builder,
) -> Result<(), Problem> {
    let kind = spec.kind;
    for (index, port) in ports.iter_mut().enumerate() {
        let is_list = listed.iter().any(|listed| listed.port == index);
        let gives_cells = builder.references.iter().any(|name| {
            name.split_once('.')
                .is_some_and(|(name, _)| name == port.name)
        });
        match kind.ports.iter().find(|known| known.name == port.name) {
            Some(known) if !known.gathers && port.kept < port.axes.len() => {
                let message = format!(
                    "port `{}` of `{}` takes one task, so it cannot gather `{}`",
                    port.name, kind.name, port.axes[port.kept].name
                );
                return Err(Problem::at(&port.span, message));
            }
            Some(known)
                if !known.gathers
                    && (port.output.is_some() || port.provenance || port.lineage)
                    && !gives_cells =>
            {
                return Err(Problem::at(
                    &port.span,
                    format!(
                        "port `{}` of `{}` takes no `output`, `provenance` or `lineage`",
                        port.name, kind.name
                    ),
                ));
            }
            // It sees no labels, and keeping them out of the key lets more tasks be shared.
            Some(known) => port.labelled &= known.gathers,
            // With the list out of the key, a new row runs only its own tasks.
            None if is_list && port.at.is_none() => port.delivered = false,
            // A command gets subfolders only where there is more than one task to tell apart.
            None if spec.command.is_some() => {
                port.labelled = port.kept < port.axes.len();
                port.is_of_command = true;
            }
            None if kind.any_port => {}
            None if gives_cells => port.delivered = false,
            None => {
                return Err(Problem::unknown(
                    Some(&port.span),
                    "port",
                    &port.name,
                    &kind.ports.iter().map(|port| port.name).collect::<Vec<_>>(),
                ));
            }
        }
    }
    match kind
        .ports
        .iter()
        .find(|known| known.required && !ports.iter().any(|port| port.name == known.name))
    {
        Some(missing) => Err(Problem::at(
            &spec.span,
            format!("`{}` needs the input `{}`", kind.name, missing.name),
        )),
        None => Ok(()),
    }
}
