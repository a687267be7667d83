//! What a subject's page shows behind it and behind each of its cited rows: claims, figures and runs.

use std::collections::BTreeSet;

use anyhow::Result;
use hashbrown::{HashMap, HashSet};
use indexmap::IndexSet;
use minijinja::{Value, context};

use super::subject::Subject;
use super::tasks::{Graph, Origin};
use super::trail::{Tracer, Trail};
use super::{Audit, runs};

pub struct Grounds<'a> {
    audit: &'a Audit,
    tracer: Tracer<'a>,
    /// By port, where each row of its table comes from, unless that is too large.
    origins: HashMap<&'a str, Vec<Origin<'a>>>,
    /// By their places: the claims that have a case in a row or a table, and those that rest on it.
    cases: HashMap<Origin<'a>, BTreeSet<usize>>,
    readers: HashMap<Origin<'a>, BTreeSet<usize>>,
    /// Each claim's runs, in order.
    runs_of_claims: Vec<Vec<usize>>,
    /// Each figure, with its runs in order.
    figures: Vec<(&'a Subject, Vec<usize>)>,
}

impl<'a> Grounds<'a> {
    pub fn new(audit: &'a Audit, graph: &'a Graph<'a>) -> Result<Self> {
        let mut grounds = Self {
            audit,
            tracer: Tracer::new(graph),
            origins: HashMap::new(),
            cases: HashMap::new(),
            readers: HashMap::new(),
            runs_of_claims: Vec::new(),
            figures: Vec::new(),
        };
        for subject in &audit.subjects {
            match subject.about.port.as_deref() {
                Some(port) => {
                    let gathered = graph.gather(graph.report(), port)?;
                    grounds
                        .origins
                        .extend(gathered.map(|it| (port, it.origins)));
                }
                None => {
                    let runs = grounds.trail_of(subject)?.runs;
                    grounds.figures.push((subject, Vec::from_iter(runs)));
                }
            }
        }
        let inputs = HashSet::<_>::from_iter(&graph.tasks[graph.report()].parents);
        for (place, claim) in audit.claims.iter().enumerate() {
            let starts = Vec::from_iter(
                claim
                    .rows
                    .iter()
                    .filter_map(|&row| grounds.origin(&claim.port, row)),
            );
            for origin in starts.iter().flat_map(|&start| with_its_task(start)) {
                grounds.cases.entry(origin).or_default().insert(place);
            }
            let trail = grounds.tracer.trace(starts)?;
            grounds.runs_of_claims.push(Vec::from_iter(trail.runs));
            for origin in trail
                .origins
                .into_iter()
                .filter(|it| inputs.contains(&it.task))
            {
                grounds.readers.entry(origin).or_default().insert(place);
            }
        }
        Ok(grounds)
    }

    /// Its `claims` and its `runs`.
    pub fn of_subject(&mut self, subject: &Subject) -> Result<Value> {
        let claims = self.audit.claims.iter();
        let claims = claims.filter(|claim| claim.evidence.as_ref() == Some(&subject.name));
        let trail = self.trail_of(subject)?;
        Ok(context! {
            claims => Vec::from_iter(claims.map(|claim| claim.value())),
            runs => runs::describe(&trail, self.tracer.graph, &subject.about.options)?,
        })
    }

    /// Its `claims`, the names of the `figures` that show it, and its `runs`.
    pub fn of_row(&mut self, subject: &Subject, port: &str, row: usize) -> Result<Value> {
        let start = self.origin(port, row);
        let mut trail = match start {
            Some(start) => self.tracer.trace([start])?,
            None => self.trail_of(subject)?,
        };
        trail.is_superset |= start.is_none();

        // A row's claims are those that it is or counts, or else those that rest on it, or else on its runs.
        let counted = trail.origins.iter().filter_map(|it| self.cases.get(it));
        let mut places = BTreeSet::<usize>::from_iter(counted.flatten().copied());
        if places.is_empty() {
            let read = start.into_iter().flat_map(with_its_task);
            places.extend(read.filter_map(|it| self.readers.get(&it)).flatten());
        }
        if places.is_empty() {
            let all = 0..self.runs_of_claims.len();
            places.extend(all.filter(|&place| trail.is_among(&self.runs_of_claims[place])));
        }
        let claims = Vec::from_iter(places.iter().map(|&place| &self.audit.claims[place]));
        let mut figures = IndexSet::<_>::from_iter(claims.iter().flat_map(|it| &it.evidence));
        if figures.is_empty() {
            figures.extend(self.figures_on(start, &trail).map(|figure| &figure.name));
        }
        Ok(context! {
            is_case => start.is_some_and(|it| self.cases.contains_key(&it)),
            claims => Vec::from_iter(claims.iter().map(|claim| claim.value())),
            figures => Vec::from_iter(figures),
            runs => runs::describe(&trail, self.tracer.graph, &subject.about.options)?,
        })
    }

    /// Those that draw the table of `start`, or that rest on all the runs of its `trail`.
    fn figures_on(
        &self,
        start: Option<Origin>,
        trail: &Trail,
    ) -> impl Iterator<Item = &'a Subject> {
        let shows = move |(figure, runs): &&(&Subject, Vec<usize>)| {
            let drawn = &self.tracer.graph.tasks[figure.about.tasks[0]].parents;
            start.is_some_and(|it| drawn.contains(&it.task)) || trail.is_among(runs)
        };
        self.figures.iter().filter(shows).map(|&(figure, _)| figure)
    }

    fn origin(&self, port: &str, row: usize) -> Option<Origin<'a>> {
        self.origins.get(port)?.get(row).copied()
    }

    fn trail_of(&mut self, subject: &Subject) -> Result<Trail<'a>> {
        let tasks = subject.about.tasks.iter().copied();
        self.tracer.trace(tasks.map(Origin::whole))
    }
}

fn with_its_task(origin: Origin) -> [Origin; 2] {
    [origin, Origin::whole(origin.task)]
}
