//! A download's URL, and the secrets that it takes from the environment.

use anyhow::{Context, Result};
use percent_encoding::percent_decode_str;
use url::{Position, Url};

use crate::monitor::Monitor;
use crate::problem::Problem;
use crate::transport::WebFile;

/// As it is written, with its `${NAME}`s.
pub struct Address(Url);

impl Address {
    /// A pipeline is committed and archived, and its values become labels, so it may hold no password.
    pub fn parse(text: &str) -> Result<Self, Problem> {
        let url = Url::parse(text).ok();
        let url = url.filter(|url| ["http", "https"].contains(&url.scheme()));
        let expected = || Problem::new("expected a URL that starts with `https://` or `http://`");
        let url = url.ok_or_else(expected)?;
        let secret = decoded(url.password().unwrap_or(url.username()));
        let is_variable = secret.starts_with("${") && secret.ends_with('}');
        if !secret.is_empty() && !is_variable {
            let problem = Problem::new("this URL holds a password or a token");
            return Err(problem.hint(
                "take it from an environment variable, as in \"https://me:${TOKEN}@host/file\"",
            ));
        }
        Ok(Self(url))
    }

    pub fn file_name(&self) -> String {
        decoded(self.0.path().rsplit('/').next().unwrap_or_default())
    }

    /// Without its login and its query, so that it may be printed and stored.
    pub fn public(&self) -> String {
        let place = &self.0[Position::BeforeHost..Position::AfterPath];
        format!("{}://{place}", self.0.scheme())
    }

    /// Reads the variables only now, so that whoever has the result needs none.
    pub fn open(&self, monitor: &Monitor) -> Result<WebFile> {
        let mut url = Url::parse(&self.public())?;
        url.set_query(self.0.query().map(expand).transpose()?.as_deref());
        let (user, password) = (self.0.username(), self.0.password().unwrap_or_default());
        let login = expand(&decoded(&format!("{user}:{password}")))?;
        WebFile::new(url, (login != ":").then_some(login), monitor)
    }
}

/// `text` without the queries of its URLs, which may be signatures.
pub fn without_queries(text: &str) -> String {
    let hide = |word: &str| match word.split_once('?') {
        Some((start, _)) => format!("{start}?…"),
        None => word.to_owned(),
    };
    Vec::from_iter(text.split(' ').map(hide)).join(" ")
}

fn decoded(part: &str) -> String {
    percent_decode_str(part).decode_utf8_lossy().into_owned()
}

fn expand(text: &str) -> Result<String> {
    let mut pieces = text.split("${");
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once('}').context("a `${` has no `}`")?;
        let value = std::env::var(name).ok();
        expanded += &value.with_context(|| format!("the variable `{name}` is not set"))?;
        expanded += rest;
    }
    Ok(expanded)
}
