//! The `report` stage's parameters, and what its template can call.

use std::collections::BTreeMap;
use std::error::Error as _;
use std::sync::{Arc, Mutex};

use anyhow::{Context as _, Result, anyhow, bail};
use minijinja::value::Kwargs;
use minijinja::{
    AutoEscape, Environment, Error, ErrorKind, HtmlEscape, UndefinedBehavior, Value,
    escape_formatter,
};
use respline_stage::{Cell, Context, Cost, File, Inputs, Invalid, Outputs, Port, Stage, file_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::graph;
use crate::numbers::Shown;
use crate::rows::{self, Tables};
use crate::tex::Macros;

/// Fills in a Jinja template, escaping HTML. It writes `index.html`, and `values.tex` with a LaTeX macro for each
/// value that the template names.
///
/// In the template, `rows("port", column=value, …)` gives the matching rows of an input's table, and `row(…)` the only
/// one. A missing column is an error. The filter `show(digits=3)` formats a value, and `named("sine slope", digits=3)`
/// also makes it the macro `\SineSlope`. A macro's name spells out digits. For rows of an input with
/// `lineage: true`, `lineage(rows)` lists the stages behind them and `graph(rows)` draws those.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Report {
    /// The template's path.
    template: File,
    /// Further pages, from file name to template.
    #[serde(default)]
    pages: BTreeMap<String, File>,
    /// Templates that the others can `include`, by name.
    #[serde(default)]
    parts: BTreeMap<String, File>,
    /// Variables for the templates.
    #[serde(default)]
    variables: BTreeMap<String, Cell>,
}

impl Stage for Report {
    const KIND: &'static str = "report";
    const PORTS: &'static [Port] = &[];
    const ANY_PORT: bool = true;

    fn cost(&self) -> Cost {
        Cost {
            seconds: 0.3,
            bytes: 200 << 20,
        }
    }

    fn check(&self, _: &[&str]) -> Result<(), Invalid> {
        let proper = |name: &String| {
            file_name(name) == *name && name.ends_with(".html") && name != "index.html"
        };
        Invalid::when(
            !self.pages.keys().all(proper),
            "pages",
            "each needs a plain name that ends in `.html`, other than `index.html`",
        )?;
        let clash = self
            .parts
            .keys()
            .any(|name| name == "index.html" || self.pages.contains_key(name));
        Invalid::when(clash, "parts", "a part may not have the name of a page")
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let tables = Arc::new(Tables::read(inputs)?);
        let macros = Arc::new(Mutex::new(Macros::default()));
        let mut environment = environment(tables.clone(), macros.clone());
        let variables: BTreeMap<_, _> = self
            .variables
            .iter()
            .map(|(name, cell)| (name.as_str(), rows::value(cell)))
            .collect();
        let pages: Vec<_> = [("index.html", &self.template)]
            .into_iter()
            .chain(self.pages.iter().map(by_name))
            .collect();
        let mut sources = BTreeMap::new();
        for (name, file) in self.parts.iter().map(by_name).chain(pages.iter().copied()) {
            let text = str::from_utf8(context.file(file));
            let text = text.with_context(|| format!("the template of {name} is not UTF-8 text"))?;
            sources.insert(name, text.trim_start_matches('\u{feff}'));
        }
        let explain = |error: &Error, missing: Option<&String>| {
            // An error in an included template comes wrapped in one about the `include`.
            let error = std::iter::successors(Some(error), |&error| error.source()?.downcast_ref())
                .last()
                .unwrap_or(error);
            let (name, message) = (
                error.name().unwrap_or_default(),
                missing.cloned().unwrap_or(error.to_string()),
            );
            let line = |line: usize| {
                Some(format!(
                    "\nline {line}: {}",
                    sources.get(name)?.lines().nth(line - 1)?.trim()
                ))
            };
            anyhow!(
                "in the template of {name}: {message}{}",
                error.line().and_then(line).unwrap_or_default()
            )
        };
        for (name, source) in &sources {
            environment
                .add_template_owned(name.to_string(), source.to_string())
                .map_err(|error| explain(&error, None))?;
        }
        let mut outputs = Outputs::new();
        for (name, _) in pages {
            let page = environment
                .get_template(name)
                .and_then(|template| template.render(&variables));
            let page = page.map_err(|error| explain(&error, tables.missing()))?;
            // The template may have passed over a missing column, as `selectattr` and `default` do.
            if let Some(missing) = tables.missing() {
                bail!("in the template of {name}: {missing}");
            }
            outputs = outputs.file(name, page + "\n");
        }
        let tex = macros.lock().expect("no filter panics").to_tex();
        Ok(outputs.file("values.tex", tex))
    }
}

fn by_name<'a>((name, file): (&'a String, &'a File)) -> (&'a str, &'a File) {
    (name, file)
}

fn environment(tables: Arc<Tables>, macros: Arc<Mutex<Macros>>) -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    // The default also escapes `/`, which makes every link hard to read and to search for.
    environment.set_formatter(|out, state, value| {
        match value.as_str().filter(|_| !value.is_safe()) {
            Some(text) => Ok(out.write_str(&HtmlEscape(text).to_string().replace("&#x2f;", "/"))?),
            None => escape_formatter(out, state, value),
        }
    });
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    let all = tables.clone();
    environment.add_function("rows", move |port: &str, conditions: Kwargs| {
        all.rows(port, &conditions).map_err(failure)
    });
    environment.add_function("row", move |port: &str, conditions: Kwargs| {
        match &tables.rows(port, &conditions).map_err(failure)?[..] {
            [row] => Ok(row.clone()),
            rows => Err(failure(anyhow!(
                "`row` found {} rows of `{port}`, not one",
                rows.len()
            ))),
        }
    });
    environment.add_function("lineage", |rows: Vec<Value>| {
        graph::lineage(&rows)
            .map(Value::from_serialize)
            .map_err(failure)
    });
    environment.add_function("graph", |rows: Vec<Value>| {
        graph::lineage(&rows)
            .and_then(|stages| graph::draw(&stages, rows.len() == 1))
            .map(Value::from_safe_string)
            .map_err(failure)
    });
    environment.add_filter("show", |value: Value, options: Kwargs| {
        Ok(shown(&value, &options)?.plain())
    });
    environment.add_filter("named", move |value: Value, name: &str, options: Kwargs| {
        let shown = shown(&value, &options)?;
        macros
            .lock()
            .expect("no filter panics")
            .define(name, &shown)
            .map_err(failure)?;
        Ok(shown.plain())
    });
    environment
}

fn shown(value: &Value, options: &Kwargs) -> Result<Shown, Error> {
    let digits = options
        .get::<Option<usize>>("digits")?
        .unwrap_or(3)
        .clamp(1, 17);
    options.assert_all_used()?;
    Ok(Shown::new(&rows::cell(value).map_err(failure)?, digits))
}

fn failure(error: anyhow::Error) -> Error {
    Error::new(ErrorKind::InvalidOperation, format!("{error:#}"))
}
