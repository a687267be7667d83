//! One input of a stage: its upstream tasks, narrowed by `where` and `pick`, and grouped by `gather`.

use indexmap::IndexMap;
use respline_stage::Cell;

use super::axes::{Conditions, index_of, names};
use super::listed::UNKNOWN;
use super::{Axis, MAX_TASKS, Plan, TaskId, too_many_tasks};
use crate::load::{Entry, InputSpec, Node, Origin};
use crate::problem::{Problem, Span};

pub struct Port {
    pub name: String,
    pub span: Span,
    pub output: Option<String>,
    pub at: Option<String>,
    pub provenance: bool,
    pub lineage: bool,
    /// False if only parameters read it, through `$port.column`.
    pub delivered: bool,
    /// Whether the stage is a command, which gets the labels as they were typed.
    pub is_of_command: bool,
    /// Whether the stage sees the rows' labels, as it does wherever there is a `gather`.
    pub labelled: bool,
    /// The axes that stay, by name, then the gathered ones.
    pub axes: Vec<Axis>,
    /// How many of `axes` stay.
    pub kept: usize,
    /// The upstream tasks for each combination of the axes that stay.
    pub groups: Vec<Vec<Row>>,
}

pub struct Row {
    pub task: TaskId,
    pub labels: Vec<Cell>,
}

/// Upstream tasks before any gathering.
pub struct Frame {
    pub axes: Vec<Axis>,
    rows: Vec<Row>,
}

impl Frame {
    pub fn of(plan: &Plan, input: &InputSpec, file: usize) -> Result<Self, Problem> {
        let mut frame = match &input.origin {
            Origin::Stage(name, span) => {
                let stage = &plan.stages[plan.find(name, file, Some(span))?];
                let rows = stage.tasks.iter().map(|task| Row {
                    task,
                    labels: plan.tasks[task].labels.clone(),
                });
                Self {
                    axes: stage.axes.clone(),
                    rows: rows.collect(),
                }
            }
            Origin::Union {
                members,
                axis,
                span,
            } => Self::union(plan, members, axis, span, file)?,
        };
        let open = Vec::from_iter(frame.open_axes());
        frame.open_like(&open);
        let conditions = Conditions::parse(&input.filter, &frame.axes, true)?;
        frame.rows.retain(|row| conditions.matches(&row.labels));
        for (index, _) in conditions.0 {
            frame.axes[index].narrowed = true;
        }
        for entry in &input.pick {
            frame.pick(entry, matches!(input.origin, Origin::Union { .. }))?;
        }
        if frame.rows.is_empty() {
            let key = if input.pick.is_empty() {
                "where"
            } else {
                "pick"
            };
            return Err(Problem::at(
                &input.key.span,
                format!("no task of input `{}` meets its `{key}`", input.name),
            ));
        }
        Ok(frame)
    }

    /// Keeps the tasks with one value of an axis, and drops that axis.
    fn pick(&mut self, entry: &Entry, is_union: bool) -> Result<(), Problem> {
        let conditions = Conditions::parse(std::slice::from_ref(entry), &self.axes, true)?;
        let (index, values) = &conditions.0[0];
        if values.len() != 1 {
            let message = format!("`pick` takes one value of `{}`", entry.name);
            return Err(Problem::at(&entry.value.span, message).hint("`where` takes several"));
        }
        // A member that lacks the axis would vanish. One whose values are hidden would keep all its tasks.
        let is_lacking = self.rows.iter().any(|row| row.labels[*index] == Cell::Null);
        if is_union && (is_lacking || self.axes[*index].is_open) {
            let message = format!(
                "not every member of this union has known values of `{}`",
                entry.name
            );
            let hint = "write this `pick` on each member that has the axis";
            return Err(Problem::at(&entry.key.span, message).hint(hint));
        }
        self.rows.retain(|row| conditions.matches(&row.labels));
        self.axes.remove(*index);
        for row in &mut self.rows {
            row.labels.remove(*index);
        }
        Ok(())
    }

    pub fn open_axes(&self) -> impl Iterator<Item = Axis> {
        self.axes.iter().filter(|axis| axis.is_open).cloned()
    }

    /// Forgets its values on the `open` axes, so that it can be joined with a frame that has none
    /// yet.
    pub fn open_like(&mut self, open: &[Axis]) {
        for axis in open {
            if let Some(index) = index_of(&self.axes, &axis.name) {
                self.axes[index] = axis.clone();
                for row in &mut self.rows {
                    row.labels[index] = UNKNOWN.into();
                }
            }
        }
    }

    /// Stacks `members` along a new first axis. A member's rows are empty on any axis that it
    /// lacks.
    fn union(
        plan: &Plan,
        members: &[InputSpec],
        name: &str,
        span: &Span,
        file: usize,
    ) -> Result<Self, Problem> {
        let mut axes = vec![Axis::new(name, IndexMap::new())];
        let mut rows = Vec::new();
        for member in members {
            let (label, frame) = (member.key.cell()?, Self::of(plan, member, file)?);
            if !axes[0].add(label, &member.key.span) {
                return Err(Problem::at(
                    &member.key.span,
                    format!("axis `{name}` has the value `{label}` twice"),
                ));
            }
            for axis in &frame.axes {
                match index_of(&axes, &axis.name) {
                    Some(0) => {
                        return Err(Problem::at(
                            span,
                            format!("axis `{name}` already comes from `{}`", member.name),
                        ));
                    }
                    Some(index) => {
                        axes[index].narrowed |= axis.narrowed;
                        axes[index].is_open |= axis.is_open;
                        for (value, span) in axis.values.iter() {
                            axes[index].add(value, span);
                        }
                    }
                    None => axes.push(axis.clone()),
                }
            }
            let places: Vec<_> = axes[1..]
                .iter()
                .map(|axis| index_of(&frame.axes, &axis.name))
                .collect();
            for row in frame.rows {
                let labels = places
                    .iter()
                    .map(|place| place.map_or(Cell::Null, |index| row.labels[index].clone()));
                rows.push(Row {
                    task: row.task,
                    labels: [label.clone()].into_iter().chain(labels).collect(),
                });
            }
            if rows.len() > MAX_TASKS {
                return Err(too_many_tasks(span));
            }
        }
        for row in &mut rows {
            row.labels.resize(axes.len(), Cell::Null);
        }
        Ok(Self { axes, rows })
    }
}

/// The axes among `available` that a `gather` names, in its order. `all` takes them by name.
pub fn gathered(gather: Option<&Node>, available: &[&str]) -> Result<Vec<String>, Problem> {
    let Some(gather) = gather else {
        return Ok(Vec::new());
    };
    if gather
        .text()
        .is_ok_and(|text| text.eq_ignore_ascii_case("all"))
    {
        let mut all: Vec<_> = available.iter().map(|&name| name.to_owned()).collect();
        all.sort();
        return Ok(all);
    }
    let name = |item: &Node| match item.text()? {
        name if available.contains(&name.as_str()) => Ok(name),
        name => Err(Problem::unknown(
            Some(&item.span),
            "input axis",
            &name,
            available,
        )),
    };
    gather.items().iter().map(name).collect()
}

impl Port {
    /// Groups `frame`. The order of its axes and rows follows `gather` and the declared values, and
    /// never the order of a map's keys, because it enters the key.
    pub fn new(
        input: &InputSpec,
        frame: Frame,
        gather: &[String],
        labelled: bool,
    ) -> Result<Self, Problem> {
        let mut order: Vec<usize> = (0..frame.axes.len()).collect();
        order.sort_by_key(|&index| {
            (
                gather
                    .iter()
                    .position(|name| *name == frame.axes[index].name),
                &frame.axes[index].name,
            )
        });
        let axes: Vec<Axis> = order
            .iter()
            .map(|&index| frame.axes[index].clone())
            .collect();
        let kept = names(&axes)
            .iter()
            .filter(|name| !gather.iter().any(|gathered| gathered == *name))
            .count();

        let reorder = |row: Row| Row {
            task: row.task,
            labels: order
                .iter()
                .map(|&index| row.labels[index].clone())
                .collect(),
        };
        let mut rows: Vec<Row> = frame.rows.into_iter().map(reorder).collect();
        rows.sort_by_cached_key(|row| {
            axes.iter()
                .zip(&row.labels)
                .map(|(axis, label)| axis.rank(label))
                .collect::<Vec<_>>()
        });
        let mut groups = Vec::<Vec<Row>>::new();
        for row in rows {
            if let Some(index) = row.labels[..kept].iter().position(Cell::is_null) {
                let message = format!(
                    "only some members of this union have the axis `{}`",
                    axes[index].name
                );
                return Err(Problem::at(&input.key.span, message)
                    .hint("gather that axis, or give it to every member"));
            }
            // The rows of a group are together, as the axes that stay are sorted first.
            match groups.last_mut() {
                Some(group) if group[0].labels[..kept] == row.labels[..kept] => group.push(row),
                _ => groups.push(vec![row]),
            }
        }
        Ok(Self {
            name: input.name.clone(),
            span: input.key.span.clone(),
            output: input.output.clone(),
            at: input.at.clone(),
            provenance: input.provenance,
            lineage: input.lineage,
            delivered: true,
            is_of_command: false,
            labelled,
            axes,
            kept,
            groups,
        })
    }

    /// All the upstream tasks, in whichever group.
    pub fn tasks(&self) -> impl Iterator<Item = TaskId> {
        self.groups.iter().flatten().map(|row| row.task)
    }

    /// The values of `group` on the axes that stay.
    pub fn place(&self, group: usize) -> &[Cell] {
        &self.groups[group][0].labels[..self.kept]
    }
}
