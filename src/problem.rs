//! Faults in a pipeline or in a command line, shown at their place. They exit with code 2.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::label::printable;

/// A pipeline file, or the value of an option.
#[derive(Debug)]
pub struct Document {
    pub name: String,
    pub text: String,
    /// Where the paths in it start.
    pub folder: PathBuf,
}

impl Document {
    pub fn new(name: String, text: &str, folder: PathBuf) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text).to_owned();
        Self { name, text, folder }
    }
}

#[derive(Clone, Debug)]
pub struct Span {
    pub document: Arc<Document>,
    pub bytes: Range<usize>,
}

impl Span {
    /// All of a `text` that is in no pipeline file.
    pub fn of_text(name: &str, text: &str) -> Self {
        let document = Arc::new(Document::new(name.to_owned(), text, PathBuf::new()));
        Self {
            bytes: 0..document.text.len(),
            document,
        }
    }

    pub fn text(&self) -> &str {
        &self.document.text[self.bytes.clone()]
    }
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub span: Option<Span>,
    pub message: String,
    hints: Vec<String>,
    /// If its cause is a file or a tool that is absent, a line that says which.
    pub absent: Option<String>,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            span: None,
            message: message.into(),
            hints: Vec::new(),
            absent: None,
        }
    }

    pub fn at(span: &Span, message: impl Into<String>) -> Self {
        Self {
            span: Some(span.clone()),
            ..Self::new(message)
        }
    }

    /// "unknown `what` `name`", with the nearest of the `known` names.
    pub fn unknown<S: AsRef<str>>(
        span: Option<&Span>,
        what: &str,
        name: &str,
        known: &[S],
    ) -> Self {
        Self {
            span: span.cloned(),
            ..Self::new(format!("unknown {what} `{name}`"))
        }
        .hint(respline_stage::hint(name, known))
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    pub fn for_want_of(self, absent: Option<String>) -> Self {
        Self { absent, ..self }
    }

    /// For one whose message says what is absent.
    pub fn of_absence(self) -> Self {
        let message = self.message.clone();
        self.for_want_of(Some(message))
    }

    /// Its place and message on one line, for use within another error.
    pub fn brief(&self) -> String {
        let Some(Span { document, bytes }) = &self.span else {
            return self.message.clone();
        };
        let line = 1 + document.text[..bytes.start].matches('\n').count();
        format!("{}:{line}: {}", document.name, self.message)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut group = Group::with_title(Level::ERROR.primary_title(&self.message));
        if let Some(Span { document, bytes }) = &self.span {
            // The first line of a long value is enough to find it.
            let length = document.text[bytes.clone()]
                .lines()
                .next()
                .map_or(0, str::len);
            let caret = AnnotationKind::Primary.span(bytes.start..bytes.start + length);
            group = group.element(
                Snippet::source(without_logins(&document.text))
                    .path(&document.name)
                    .annotation(caret),
            );
        }
        let mut text = Renderer::plain().render(&[group]);
        for hint in &self.hints {
            text += &format!("\nhint: {}", printable(hint));
        }
        f.write_str(&text)
    }
}

impl std::error::Error for Problem {}

/// `text` with a star for each byte of the users and passwords in its URLs.
fn without_logins(text: &str) -> String {
    let hide = |rest: &str| {
        let authority = rest.split(['/', ' ', '\n']).next().unwrap_or_default();
        let length = authority.rfind('@').unwrap_or(0);
        "*".repeat(length) + &rest[length..]
    };
    let mut pieces = text.split("://");
    let start = pieces.next().map(str::to_owned);
    Vec::from_iter(start.into_iter().chain(pieces.map(hide))).join("://")
}

/// A problem that breaks only the tasks that meet it, such as a file that is absent.
#[derive(Clone, Debug)]
pub struct Broken(pub Problem);

impl Broken {
    /// As the reason why a run does not begin.
    pub fn refusal(self) -> Problem {
        self.0
            .hint("other targets still run, and `--keep-going` runs all that does not need this")
    }
}

impl fmt::Display for Broken {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.brief())?;
        self.0
            .hints
            .iter()
            .try_for_each(|hint| write!(f, "; {hint}"))
    }
}

impl std::error::Error for Broken {}

impl From<anyhow::Error> for Broken {
    fn from(error: anyhow::Error) -> Self {
        let plain = |error| Self(Problem::new(format!("{error:#}")));
        error.downcast().unwrap_or_else(plain)
    }
}
