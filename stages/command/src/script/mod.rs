//! Puts a check into a script wherever `set -e` would overlook a failure.
//!
//! bash drops the status of a command before `&&`, `|` or `&`, and of one in `$(…)`, `<(…)` or
//! `>(…)`. No trap can tell `a && b; c` from `a || c`, so this follows the script's grammar to find
//! those places. It only ever inserts text, and no line break, so the lines keep their numbers.
//! `checks.bash` has the functions that the inserted text calls.
//!
//! Finding a mistake in the script is left to bash.

mod insertions;
mod roles;
mod statements;
mod words;

use std::ops::Range;

use anyhow::{Result, ensure};

pub use self::insertions::call;
use self::insertions::{Check, Insertions};
use self::roles::Commands;
use self::words::HereDocument;

/// Of blocks and substitutions within each other. It keeps the reader within its stack.
const MAX_DEPTH: usize = 200;

pub struct Checked {
    pub text: String,
    pub has_jobs: bool,
}

struct Reader<'a> {
    /// The script, up to the end of the part that is being read.
    text: &'a str,
    at: usize,
    /// Where the last word or bracket ended.
    token_end: usize,
    depth: usize,
    is_too_deep: bool,
    /// Those whose text starts on the next line.
    here_documents: Vec<HereDocument>,
    /// Where the last of all here-documents so far was named.
    last_document: usize,
    /// The last command that was only a redirection.
    bare_redirection: Range<usize>,
    commands: Commands<'a>,
    /// Whether this is within `[[ … ]]` or `((…))`, where a substitution may fail to say "no".
    is_in_test: bool,
    has_jobs: bool,
    insertions: Insertions,
}

pub fn with_checks(script: &str) -> Result<Checked> {
    let mut reader = Reader {
        text: script,
        at: 0,
        token_end: 0,
        depth: 0,
        is_too_deep: false,
        here_documents: Vec::new(),
        last_document: 0,
        bare_redirection: 0..0,
        commands: Commands::default(),
        is_in_test: false,
        has_jobs: false,
        insertions: Insertions::default(),
    };
    reader.all_statements();
    ensure!(
        !reader.is_too_deep,
        "its `cmd` is nested more than {MAX_DEPTH} deep"
    );
    for body in reader.commands.asked_bodies() {
        reader.insertions.keep_answers_in(body);
    }
    // Another shell has none of the functions that the checks call.
    for body in reader.commands.exported_bodies() {
        reader.insertions.forget_in(body);
    }
    Ok(Checked {
        text: reader.insertions.apply(script),
        has_jobs: reader.has_jobs,
    })
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    fn advance(&mut self) {
        self.at += self.peek().map_or(0, char::len_utf8);
    }

    /// Passes over `expected`, if that comes next.
    fn take(&mut self, expected: &str) -> bool {
        let is_next = self.rest().starts_with(expected);
        if is_next {
            self.at += expected.len();
            self.token_end = self.at;
        }
        is_next
    }

    /// Calls `read` one level further in, or past the limit gives up on the rest.
    fn nested(&mut self, read: impl FnOnce(&mut Self)) {
        if self.depth == MAX_DEPTH {
            self.is_too_deep = true;
            self.at = self.text.len();
            return;
        }
        self.depth += 1;
        read(self);
        self.depth -= 1;
    }

    /// Calls `read` as if the script stopped at `end`, and goes on from there.
    fn up_to(&mut self, end: usize, read: impl FnOnce(&mut Self)) {
        let whole = self.text;
        self.text = &whole[..end];
        self.nested(read);
        self.text = whole;
        self.at = end;
    }
}

/// Whether `commands` look at something of the shell's that a check around them would change.
fn must_stay_bare(commands: &str) -> bool {
    let first_word = commands.split_whitespace().next();
    matches!(first_word, Some("jobs" | "trap")) || commands.contains("{PIPESTATUS")
}
