//! A task's parameters, from its stage's `with`, its own axes, and `$` references.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use rayon::prelude::*;
use respline_stage::{Cell, Cost};

use super::Axis;
use super::axes::{as_number, index_of};
use super::matrix::Declared;
use crate::load::kinds::Kind;
use crate::load::{Entry, Job, Node, StageSpec, Value, without_queries};
use crate::problem::{Problem, Span};

/// Fewer jobs are made sooner than another thread can wake.
const JOBS_FOR_A_THREAD: usize = 32;

#[derive(Clone)]
pub enum Parameters {
    Known(Arc<Job>),
    /// Some are cells of inputs, so the job can be made only once those have run.
    Deferred(Arc<Node>, Cost),
}

impl Parameters {
    pub fn job(&self) -> Option<&Job> {
        match self {
            Self::Known(job) => Some(job),
            Self::Deferred(..) => None,
        }
    }

    pub fn cost(&self) -> Cost {
        match self {
            Self::Known(job) => job.cost(),
            Self::Deferred(_, cost) => *cost,
        }
    }
}

/// Makes the parameters of one stage's tasks.
pub struct Builder<'a> {
    spec: &'a StageSpec,
    with: Node,
    axes: &'a [Axis],
    /// The stage's own axes, which are the last of `axes`, and whether each is named like a
    /// parameter.
    own: Vec<(&'a Declared, bool)>,
    /// Every name that follows a `$`.
    pub references: HashSet<String>,
}

impl<'a> Builder<'a> {
    pub fn new(
        spec: &'a StageSpec,
        with: Node,
        axes: &'a [Axis],
        own: &'a [Declared],
        usage: &mut Usage,
    ) -> Result<Self, Problem> {
        let known = if spec.command.is_some() {
            Vec::new()
        } else {
            spec.kind.parameters()
        };
        let bundled = || {
            own.iter()
                .flat_map(|declared| declared.bundles.iter().flatten())
        };
        if let Some(entry) = with
            .entries()?
            .iter()
            .chain(bundled())
            .chain(&spec.overridden)
            .find(|entry| spec.command.is_none() && !known.contains(&entry.name))
        {
            return Err(Problem::unknown(
                Some(&entry.key.span),
                "parameter",
                &entry.name,
                &known,
            ));
        }
        let given = Vec::from_iter(with.entries()?.iter().chain(bundled()).map(|it| &it.name));
        check_overridden(spec, axes, &given)?;
        let nodes = [&with]
            .into_iter()
            .chain(bundled().map(|entry| &entry.value));
        let references: HashSet<String> = nodes
            .flat_map(Node::references)
            .map(str::to_owned)
            .collect();
        usage.referenced.extend(references.iter().cloned());
        if let Some(command) = &spec.command {
            usage
                .referenced
                .extend(command.files.axes.iter().map(|(name, _)| name.clone()));
        }

        let mut setters = HashMap::new();
        for declared in own {
            let name = &declared.axis.name;
            let by_name = known.contains(name).then_some((name, &declared.key.span));
            for (parameter, span) in declared
                .bundles
                .iter()
                .flatten()
                .map(|entry| (&entry.name, &entry.key.span))
                .chain(by_name)
            {
                if let Some(other) = setters
                    .insert(parameter, name)
                    .filter(|other| *other != name)
                {
                    return Err(Problem::at(
                        span,
                        format!("the axes `{other}` and `{name}` both set `{parameter}`"),
                    ));
                }
            }
            let repeats_axis = |node: &Node| node.references().any(|reference| reference == name);
            if let Some(node) = with
                .get(name)
                .filter(|node| declared.bundles.is_empty() && !repeats_axis(node))
            {
                return Err(Problem::at(
                    &node.span,
                    format!("`{name}` is set both here and by the axis of that name"),
                ));
            }
            if spec.command.is_none() && by_name.is_none() && declared.bundles.is_empty() {
                usage.idle.push(Idle {
                    name: name.clone(),
                    span: declared.key.span.clone(),
                    kind: spec.kind,
                });
            }
        }
        // An axis that `with` places itself, as in `stop: {loss: $loss}`, does not also set its
        // namesake.
        let own = own
            .iter()
            .map(|declared| {
                (
                    declared,
                    known.contains(&declared.axis.name) && with.get(&declared.axis.name).is_none(),
                )
            })
            .collect();
        Ok(Self {
            spec,
            with,
            axes,
            own,
            references,
        })
    }

    /// The parameters that the pipeline gives, as text. A bundle is named `axis = label`.
    pub fn written(&self) -> IndexMap<String, String> {
        let entries = self.with.entries().unwrap_or_default().iter();
        let mut written = IndexMap::new();
        for entry in entries.chain(&self.spec.overridden) {
            written.insert(entry.name.clone(), entry.value.to_string());
        }
        for (Declared { axis, bundles, .. }, _) in &self.own {
            for (label, bundle) in axis.values.keys().zip(bundles) {
                if !bundle.is_empty() {
                    let bundle = Node::map(bundle.clone(), &self.spec.span);
                    written.insert(format!("{} = {label}", axis.name), bundle.to_string());
                }
            }
        }
        if self.spec.kind.is_download() {
            for text in written.values_mut() {
                *text = without_queries(text);
            }
        }
        written
    }

    /// The parameters of the tasks with these labels. Those that agree on the axes that matter share
    /// a job.
    pub fn build_all(&self, tasks: &[&[Cell]]) -> Result<Vec<Parameters>, Problem> {
        let inherited = self.axes.len() - self.own.len();
        // A command sees every axis.
        let matters = |&index: &usize| {
            let is_named = self.references.contains(&self.axes[index].name);
            self.spec.command.is_some() || index >= inherited || is_named
        };
        let relevant = Vec::from_iter((0..self.axes.len()).filter(matters));
        let mut distinct = IndexMap::with_capacity(tasks.len());
        let mut places = Vec::new();
        for &labels in tasks {
            let entry = distinct.entry(Vec::from_iter(relevant.iter().map(|&it| &labels[it])));
            places.push(entry.index());
            entry.or_insert(labels);
        }
        let distinct = Vec::from_iter(distinct.into_values());
        let each = distinct.par_iter().with_min_len(JOBS_FOR_A_THREAD);
        // All are built, so that the fault that is reported is the first.
        let built: Vec<_> = each.map(|labels| self.build(labels)).collect();
        places.into_iter().map(|it| built[it].clone()).collect()
    }

    fn build(&self, labels: &[Cell]) -> Result<Parameters, Problem> {
        let inherited = self.axes.len() - self.own.len();
        let is_command = self.spec.command.is_some();
        let label = |index: usize| {
            let axis = &self.axes[index];
            let span = axis.values.get(&labels[index]).unwrap_or(&self.spec.span);
            let mut node = Node::scalar(labels[index].clone(), span);
            // A number that a command's axis keeps as text is still one to a built-in stage.
            if !is_command
                && labels[index].text() == Some(span.text())
                && let Some(number) = as_number(&labels[index]).filter(|it| it.is_finite())
            {
                node = Node::scalar(number.into(), span);
            }
            if axis.is_open {
                // Like an input's cell, it cannot be checked yet.
                node.value = Value::Reference(axis.name.clone());
            }
            node
        };
        let mut entries = self.with.entries()?.to_vec();
        for (index, &(declared, sets_namesake)) in (inherited..).zip(&self.own) {
            let namesake = sets_namesake.then(|| Entry {
                name: declared.axis.name.clone(),
                key: declared.key.clone(),
                value: label(index),
            });
            for entry in namesake.iter().chain(
                declared
                    .bundles
                    .get(declared.axis.rank(&labels[index]))
                    .into_iter()
                    .flatten(),
            ) {
                entries.retain(|earlier| earlier.name != entry.name);
                entries.push(entry.clone());
            }
        }
        for entry in &self.spec.overridden {
            entries.retain(|earlier| earlier.name != entry.name);
            entries.push(entry.clone());
        }
        for (index, axis) in self.axes.iter().enumerate().filter(|_| is_command) {
            if entries.iter().all(|entry| entry.name != axis.name) {
                entries.push(Entry {
                    name: axis.name.clone(),
                    key: Node::scalar(axis.name.as_str().into(), &self.spec.span),
                    value: label(index),
                });
            }
        }
        let node = Node::map(entries, &self.spec.span)
            .substitute(&mut |name, _| Ok::<_, Problem>(index_of(self.axes, name).map(label)))?;
        let configure = |node: &Node| self.spec.configure(node);
        if node.references().next().is_none() {
            return Ok(Parameters::Known(Arc::new(configure(&node)?)));
        }
        // Check now what can be checked without the cells.
        let known = without_references(&node).unwrap_or_else(|| Node::map(Vec::new(), &node.span));
        let cost = match configure(&known) {
            Ok(job) => job.cost(),
            Err(error) if error.incomplete => Cost::SMALL,
            Err(error) => return Err(error.problem),
        };
        Ok(Parameters::Deferred(Arc::new(node), cost))
    }
}

/// Refuses a `--set stage:name=value` that would make an axis's labels false, or that a command
/// cannot mean. `given` are the stage's own parameters.
fn check_overridden(spec: &StageSpec, axes: &[Axis], given: &[&String]) -> Result<(), Problem> {
    for Entry { name, key, .. } in &spec.overridden {
        if index_of(axes, name).is_some() {
            let problem = Problem::at(&key.span, format!("`{name}` is an axis of this stage"));
            return Err(problem.hint("choose among its values with `--where`, or set their param"));
        }
        if spec.command.is_some() && !given.contains(&name) {
            return Err(Problem::unknown(Some(&key.span), "parameter", name, given));
        }
    }
    Ok(())
}

/// `None` if nothing is left of it.
fn without_references(node: &Node) -> Option<Node> {
    match &node.value {
        Value::Map(entries) if !entries.is_empty() => {
            let kept = entries.iter().filter_map(|entry| {
                Some(Entry {
                    value: without_references(&entry.value)?,
                    ..entry.clone()
                })
            });
            Some(Node::map(kept.collect(), &node.span))
                .filter(|map| map.entries().is_ok_and(|entries| !entries.is_empty()))
        }
        _ => node.references().next().is_none().then(|| node.clone()),
    }
}

/// Finds axes that set nothing. Their tasks would all be the same, which is seldom what was meant.
#[derive(Default)]
pub struct Usage {
    idle: Vec<Idle>,
    referenced: HashSet<String>,
}

/// An axis of a built-in stage that is none of its parameters.
struct Idle {
    name: String,
    span: Span,
    kind: &'static Kind,
}

impl Usage {
    pub fn check(self) -> Result<(), Problem> {
        let is_unused = |axis: &&Idle| !self.referenced.contains(&axis.name);
        let Some(Idle { name, span, kind }) = self.idle.iter().find(is_unused) else {
            return Ok(());
        };
        let known = kind.parameters();
        if respline_stage::nearest(name, &known).is_some() {
            return Err(Problem::unknown(Some(span), "parameter", name, &known));
        }
        let message = format!(
            "axis `{name}` is no parameter of `{}` and nothing uses `${name}`, so it changes nothing",
            kind.name
        );
        let hint = format!("remove it, or set a parameter to `${name}` in `with`");
        Err(Problem::at(span, message).hint(hint))
    }
}
