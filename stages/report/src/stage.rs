//! The `report` stage's parameters, and what its template can call.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context as _, Result, anyhow};
use minijinja::value::Kwargs;
use minijinja::{AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior, Value};
use respline_stage::{Cell, Context, Cost, File, Inputs, Outputs, Port, Stage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::numbers::Shown;
use crate::rows::{self, Tables};
use crate::tex::Macros;

/// Fills in a Jinja template, escaping HTML. It writes `index.html`, and `values.tex` with a LaTeX macro for each
/// value that the template names.
///
/// In the template, `rows("port", column=value, …)` gives the matching rows of an input's table, and `row(…)` the only
/// one. A missing column is an error. The filter `show(digits=3)` formats a value, and `named("sine slope", digits=3)`
/// also makes it the macro `\SineSlope`. A macro's name spells out digits.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Report {
    /// The template's path.
    template: File,
    /// Variables for the template.
    #[serde(default)]
    variables: BTreeMap<String, Cell>,
}

impl Stage for Report {
    const KIND: &'static str = "report";
    const PORTS: &'static [Port] = &[];
    const ANY_PORT: bool = true;

    fn cost(&self) -> Cost {
        Cost { seconds: 0.3, bytes: 200 << 20 }
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let template = str::from_utf8(context.file(&self.template)).context("the template is not UTF-8 text")?;
        let tables = Arc::new(Tables::read(inputs)?);
        let macros = Arc::new(Mutex::new(Macros::default()));
        let environment = environment(tables.clone(), macros.clone());
        let variables: BTreeMap<_, _> =
            self.variables.iter().map(|(name, cell)| (name.as_str(), rows::value(cell))).collect();
        let html = environment.render_named_str("template", template.trim_start_matches('\u{feff}'), variables);
        // The template may have passed over a missing column, as `selectattr` and `default` do.
        if let Some(missing) = tables.missing() {
            let line =
                html.err().and_then(|error| error.line()).map_or(String::new(), |line| format!(", near line {line}"));
            return Err(anyhow!("in the template{line}: {missing}"));
        }
        let html = html.map_err(|error| {
            let line = error.line().and_then(|line| template.lines().nth(line - 1)).unwrap_or_default();
            anyhow!("{error}\n{}", line.trim())
        })?;
        let tex = macros.lock().expect("no filter panics").to_tex();
        Ok(Outputs::new().file("index.html", html + "\n").file("values.tex", tex))
    }
}

fn environment(tables: Arc<Tables>, macros: Arc<Mutex<Macros>>) -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    let all = tables.clone();
    environment
        .add_function("rows", move |port: &str, conditions: Kwargs| all.rows(port, &conditions).map_err(failure));
    environment.add_function("row", move |port: &str, conditions: Kwargs| {
        match &tables.rows(port, &conditions).map_err(failure)?[..] {
            [row] => Ok(row.clone()),
            rows => Err(failure(anyhow!("`row` found {} rows of `{port}`, not one", rows.len()))),
        }
    });
    environment.add_filter("show", |value: Value, options: Kwargs| Ok(shown(&value, &options)?.plain()));
    environment.add_filter("named", move |value: Value, name: &str, options: Kwargs| {
        let shown = shown(&value, &options)?;
        macros.lock().expect("no filter panics").define(name, &shown).map_err(failure)?;
        Ok(shown.plain())
    });
    environment
}

fn shown(value: &Value, options: &Kwargs) -> Result<Shown, Error> {
    let digits = options.get::<Option<usize>>("digits")?.unwrap_or(3).clamp(1, 17);
    options.assert_all_used()?;
    Ok(Shown::new(&rows::cell(value).map_err(failure)?, digits))
}

fn failure(error: anyhow::Error) -> Error {
    Error::new(ErrorKind::InvalidOperation, format!("{error:#}"))
}
