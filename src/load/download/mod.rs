//! `uses: download`. It is the engine's own kind, since it needs the engine's client for servers, and
//! since no code can change a result that is named by its hash.

mod address;
mod fetch;

use respline_stage::Cost;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::address::Address;
pub use self::address::without_queries;
pub(super) use self::fetch::run;
use super::{Job, Node, ParseError, Template};
use crate::hash::Hash;
use crate::problem::Problem;

const SHA256_DIGITS: usize = 64;
/// The limit of most file systems.
const MAX_NAME_BYTES: usize = 255;

/// One file from a web server, checked against its hash. Its key holds only the hash and the name.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Download {
    /// An `http` or `https` URL. In its user, password and query, `${NAME}` stands for an environment
    /// variable.
    url: String,
    /// The file's SHA-256. Without it, the task fails and prints the hash that it got.
    sha256: Option<String>,
    /// What to call the file, in place of the end of the URL's path.
    name: Option<String>,
}

/// Fills in the name, and gives the hash its one spelling.
pub(super) fn configure(parameters: &Node, _ports: &[&str]) -> Result<Job, ParseError> {
    let Download { url, sha256, name } = parameters.parse()?;
    let at = |parameter: &str, mut problem: Problem| {
        problem.span = Some(parameters.get(parameter).unwrap_or(parameters).span.clone());
        problem
    };
    let address = Address::parse(&url).map_err(|problem| at("url", problem))?;
    let sha256 = sha256.as_deref().map(digits_of).transpose();
    let named_by = if name.is_some() { "name" } else { "url" };
    let name = name.unwrap_or_else(|| address.file_name());
    check_name(&name).map_err(|problem| ParseError::conflict(at(named_by, problem)))?;
    let download = Download {
        url,
        sha256: sha256.map_err(|problem| at("sha256", problem))?,
        name: Some(name),
    };
    Ok(Job::BuiltIn {
        parameters: Template::new(json!(download).to_string()),
        cost: Cost::SMALL,
        can_use_gpu: false,
    })
}

/// The parameters that are in the key. Any mirror will do for a file whose hash is known.
pub(super) fn keyed(parameters: &Value) -> Value {
    match &parameters["sha256"] {
        Value::Null => json!({"url": Hash::of(parameters["url"].to_string().as_bytes())}),
        sha256 => json!({"name": parameters["name"], "sha256": sha256}),
    }
}

fn digits_of(sha256: &str) -> Result<String, Problem> {
    let lower = sha256.trim().to_ascii_lowercase();
    let digits = lower.strip_prefix("sha256").unwrap_or(&lower);
    let digits = digits.trim_start_matches([':', '=', ' ']);
    if digits.len() == SHA256_DIGITS && digits.bytes().all(|it| it.is_ascii_hexdigit()) {
        return Ok(digits.to_owned());
    }
    let message = format!("`sha256` must be {SHA256_DIGITS} hexadecimal digits");
    Err(Problem::new(message).hint("leave it out, and the download prints the hash that it gets"))
}

fn check_name(name: &str) -> Result<(), Problem> {
    let has_bad_letter = name.contains(|it: char| it == '/' || it.is_control());
    if has_bad_letter || ["", ".", ".."].contains(&name) || name.len() > MAX_NAME_BYTES {
        let problem = Problem::new("this gives no name that a file can have");
        return Err(problem.hint("give one without folders, as in `name: data.csv`"));
    }
    Ok(())
}
