//! The `report` stage's parameters and pages.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error as _;
use std::sync::{Arc, Mutex};

use anyhow::{Context as _, Result, anyhow, bail};
use minijinja::Error;
use respline_stage::{Cell, Context, Cost, File, Inputs, Invalid, Outputs, Port, Stage, file_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::environment;
use crate::format::Format;
use crate::rows::{self, Tables};
use crate::tex::{self, Macros};

const FRONT_PAGE: &str = "index.html";
const MACROS: &str = "values.tex";

/// Fills in Jinja templates, as [reports.md](reports.md) describes. It writes a page for each, in HTML, LaTeX, Markdown
/// or Typst, and `values.tex` with a LaTeX macro for each value that they name.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Report {
    /// The template of `index.html`.
    template: Option<File>,
    /// Other pages, from file name to template. The name's ending, `.html`, `.tex`, `.md` or `.typ`, sets the escaping.
    #[serde(default)]
    pages: BTreeMap<String, File>,
    /// Templates that the others can `include`, by name.
    #[serde(default)]
    parts: BTreeMap<String, File>,
    /// Variables for the templates.
    #[serde(default)]
    variables: BTreeMap<String, Cell>,
}

/// The text of each template, by name.
struct Sources<'a>(BTreeMap<&'a str, &'a str>);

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
        Invalid::when(
            self.pages().next().is_none(),
            "template",
            "give this, or `pages`",
        )?;
        let is_proper = |name: &String| {
            file_name(name) == *name
                && Format::of_page(name).is_some()
                && name != FRONT_PAGE
                && name != MACROS
        };
        Invalid::when(
            !self.pages.keys().all(is_proper),
            "pages",
            "each needs a plain name that ends in `.html`, `.tex`, `.md` or `.typ`, other than \
             `index.html` and `values.tex`",
        )?;
        let clashes = |name: &String| name == FRONT_PAGE || self.pages.contains_key(name);
        Invalid::when(
            self.parts.keys().any(clashes),
            "parts",
            "a part may not have the name of a page",
        )
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let tables = Arc::new(Tables::read(inputs)?);
        let macros = Arc::new(Mutex::new(Macros::default()));
        let variables = self
            .variables
            .iter()
            .map(|(name, cell)| (name.as_str(), rows::value(cell)));
        let variables: BTreeMap<_, _> = variables.collect();
        let sources = Sources::read(self.parts.iter().map(by_name).chain(self.pages()), context)?;

        let mut outputs = Outputs::new();
        for (name, _) in self.pages() {
            let format = Format::of_page(name).expect("the names were checked");
            let mut environment = environment::new(format, tables.clone(), macros.clone());
            for (&other, source) in &sources.0 {
                let added = environment.add_template_owned(other.to_owned(), source.to_string());
                // A template for another language may not parse in this one, and is not needed.
                if Format::of_page(other).is_none_or(|own| own == format) {
                    added.map_err(|error| sources.explain(&error, None))?;
                }
            }
            let page = environment
                .get_template(name)
                .and_then(|template| template.render(&variables));
            let page = page.map_err(|error| sources.explain(&error, tables.missing()))?;
            // The template may have passed over a missing column, as `selectattr` and `default` do.
            if let Some(missing) = tables.missing() {
                bail!("in the template of {name}: {missing}");
            }
            if format == Format::Tex {
                warn_of_characters(name, &page, context);
            }
            outputs = outputs.file(name, page + "\n");
        }
        let macros = macros.lock().expect("no filter panics");
        macros
            .warnings()?
            .into_iter()
            .for_each(|warning| context.warn(warning));
        let tex = macros.to_tex();
        warn_of_characters(MACROS, &tex, context);
        Ok(outputs.file(MACROS, tex))
    }
}

impl Report {
    fn pages(&self) -> impl Iterator<Item = (&str, &File)> {
        let front = self.template.iter().map(|file| (FRONT_PAGE, file));
        front.chain(self.pages.iter().map(by_name))
    }
}

fn by_name<'a>((name, file): (&'a String, &'a File)) -> (&'a str, &'a File) {
    (name, file)
}

fn warn_of_characters(name: &str, text: &str, context: &Context) {
    let beyond: BTreeSet<char> = text
        .chars()
        .filter(|&c| tex::is_beyond_pdflatex(c))
        .collect();
    if !beyond.is_empty() {
        let characters = String::from_iter(beyond.into_iter().take(40));
        context.warn(format!(
            "pdflatex cannot print `{characters}` in {name}; XeLaTeX and LuaLaTeX can"
        ));
    }
}

impl<'a> Sources<'a> {
    fn read(
        files: impl Iterator<Item = (&'a str, &'a File)>,
        context: &'a Context,
    ) -> Result<Self> {
        let mut sources = BTreeMap::new();
        for (name, file) in files {
            let text = str::from_utf8(context.file(file));
            let text = text.with_context(|| format!("the template of {name} is not UTF-8 text"))?;
            sources.insert(name, text.trim_start_matches('\u{feff}'));
        }
        Ok(Self(sources))
    }

    /// `error` with its line. `missing` is the column that was asked for in vain, if any.
    fn explain(&self, error: &Error, missing: Option<&String>) -> anyhow::Error {
        // An error in an included template comes wrapped in one about the `include`.
        let causes = std::iter::successors(Some(error), |&error| error.source()?.downcast_ref());
        let error = causes.last().unwrap_or(error);
        let name = error.name().unwrap_or_default();
        let message = missing.cloned().unwrap_or(error.to_string());
        let quote = |line: usize| {
            let text = self.0.get(name)?.lines().nth(line - 1)?;
            Some(format!("\nline {line}: {}", text.trim()))
        };
        let line = error.line().and_then(quote).unwrap_or_default();
        anyhow!("in the template of {name}: {message}{line}")
    }
}
