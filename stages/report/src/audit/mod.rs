//! The pages that `audit: true` adds. Each *subject*, which is a figure or an input's table, gets
//! one with its data, its stages and its runs.

mod claims;
mod functions;
mod outline;
mod runs;
mod subject;

use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Result, bail};
use minijinja::{Value, context};
use respline_stage::{Inputs, Outputs, Part, hint};
use respline_table::Table;
use respline_table::prelude::*;

use self::claims::Claims;
use self::outline::Outline;
use self::subject::Subject;
use crate::graph;
use crate::page::Page;
use crate::rows::Tables;

/// A part for each subject, whose label `about` describes it in JSON. No user's port has a dot.
pub const SUBJECTS_PORT: &str = "audit.subjects";
/// A part for each run behind them, with the labels `run.stage`, `run.place`, `run.key` and its axes.
pub const RUNS_PORT: &str = "audit.runs";

macro_rules! shipped {
    ($prefix:literal: $($name:literal),*) => {
        &[$((concat!($prefix, $name), include_str!(concat!("../../templates/", $name)))),*]
    };
}

/// A part of the same name takes the place of one of these.
pub const TEMPLATES: &[(&str, &str)] = shipped!(
    "respline/":
    "page.html",
    "navigation.html",
    "macros.html",
    "index.html",
    "lineage.html",
    "claims.html",
    "subject.html"
);
const ASSETS: &[(&str, &str)] = shipped!("audit/": "style.css", "script.js");
/// A table's page shows its first rows and those that are cited. Its CSV file has all.
const FIRST_ROWS: usize = 500;

pub struct Audit {
    title: String,
    tables: Arc<Tables>,
    /// The figures come first.
    subjects: Vec<Subject>,
    /// For each subject, its tables of runs.
    runs: Vec<Value>,
    claims: Claims,
    outline: Mutex<Outline>,
}

/// Whether `port` gives the templates a table. With `audit`, an input may be a picture alone.
pub fn has_rows(inputs: &Inputs, port: &str) -> Result<bool> {
    if [SUBJECTS_PORT, RUNS_PORT].contains(&port) {
        return Ok(false);
    }
    let has_table = |part: &Part| !part.files.table_files().is_empty();
    Ok(!inputs.has(SUBJECTS_PORT) || inputs.get(port)?.parts.iter().any(has_table))
}

impl Audit {
    pub fn read(title: &str, inputs: &Inputs, tables: &Arc<Tables>) -> Result<Self> {
        let subjects = Subject::read_all(inputs.get(SUBJECTS_PORT)?)?;
        Ok(Self {
            title: title.to_owned(),
            tables: tables.clone(),
            runs: runs::tables(inputs.get(RUNS_PORT)?, &subjects)?,
            claims: Claims::among(&subjects, tables)?,
            subjects,
            outline: Mutex::default(),
        })
    }

    /// The front page, the list of subjects and the claims, unless `own` has a page of that name.
    pub fn overviews(&self, own: &[Page], variables: &Value) -> Vec<Page> {
        let claims = (!self.claims.is_empty()).then_some("claims.html");
        let names = ["index.html", "lineage.html"].into_iter().chain(claims);
        let page = |name: &str| Page {
            path: name.to_owned(),
            template: format!("respline/{name}"),
            variables: variables.clone(),
        };
        let is_free = |name: &&str| own.iter().all(|page| page.path != *name);
        names.filter(is_free).map(page).collect()
    }

    /// Call it once the outline is settled.
    pub fn subject_pages(&self, variables: &Value) -> Vec<Page> {
        let page = |(subject, runs): (&Subject, &Value)| Page {
            path: subject.page.clone(),
            template: "respline/subject.html".to_owned(),
            variables: context! {
                item => subject,
                stages => subject.about.stages,
                drawing => Value::from_safe_string(graph::draw(&subject.about.stages, true)),
                shows_parameters => subject.about.stages.len() <= runs::MOST_DESCRIBED_STAGES,
                runs,
                shown => self.shown_rows(subject),
                ..variables.clone()
            },
        };
        self.subjects.iter().zip(&self.runs).map(page).collect()
    }

    /// The style, the script, and the data of the subjects that are not published elsewhere.
    pub fn add_files(&self, mut outputs: Outputs, inputs: &Inputs) -> Result<Outputs> {
        for &(name, text) in ASSETS {
            outputs = outputs.file(name, text);
        }
        for (subject, part) in self.subjects.iter().zip(&inputs.get(SUBJECTS_PORT)?.parts) {
            for file in subject.files.iter().filter(|_| subject.is_copied) {
                let content = match self.table_of(subject) {
                    Some(table) => table.to_guarded_csv()?,
                    None => subject::content(part, &file.name)?,
                };
                outputs = outputs.file(
                    format!("audit/data/{}/{}", subject.name, file.name),
                    content,
                );
            }
        }
        Ok(outputs)
    }

    pub fn begin(&self, page: &str) {
        self.outline().begin(page);
    }

    pub fn settle_outline(&self) {
        self.outline().settle();
    }

    pub fn warning(&self) -> Option<String> {
        let outline = self.outline();
        let ids = Vec::from_iter(outline.outdated.iter().cloned());
        (!ids.is_empty() && !outline.expects_other_verdicts).then(|| {
            format!(
                "the pages mark the sentences that rest on {} claims, whose verdicts are not \
                 those that the templates expect: {}",
                ids.len(),
                ids.join(", ")
            )
        })
    }

    fn outline(&self) -> MutexGuard<'_, Outline> {
        self.outline.lock().expect("no function panics")
    }

    fn table_of(&self, subject: &Subject) -> Option<&Table> {
        self.tables.get(subject.about.port.as_ref()?)
    }

    /// The rows on a table's page, each with its number.
    fn shown_rows(&self, subject: &Subject) -> Option<Value> {
        let port = subject.about.port.as_ref()?;
        let table = self.tables.get(port)?;
        let outline = self.outline();
        let cited = outline
            .cited
            .iter()
            .filter(|(own, row)| own == port && *row >= FIRST_ROWS);
        let rows = (0..table.len().min(FIRST_ROWS)).chain(cited.map(|(_, row)| *row));
        let columns = Vec::from_iter(table.columns());
        let numbered = |row: usize| {
            let cells = columns
                .iter()
                .map(|(_, column)| runs::as_text(&column.cell(row), 6));
            context! {number => row + 1, cells => Vec::from_iter(cells)}
        };
        Some(context! {
            columns => table.names(),
            rows => Vec::from_iter(rows.map(numbered)),
            total => table.len(),
        })
    }

    fn find(&self, name: &str) -> Result<&Subject> {
        if let Some(subject) = self.subjects.iter().find(|it| it.name == name) {
            return Ok(subject);
        }
        let found = Vec::from_iter(self.subjects.iter().filter(|it| it.answers_to(name)));
        match found[..] {
            [subject] => Ok(subject),
            [] => {
                let names = Vec::from_iter(self.subjects.iter().map(|it| &it.name));
                bail!(
                    "no input is the figure or table `{name}`; {}",
                    hint(name, &names)
                )
            }
            [first, second, ..] => bail!(
                "`{name}` could mean {} figures or tables; name one, such as `{}` or `{}`",
                found.len(),
                first.name,
                second.name
            ),
        }
    }
}
