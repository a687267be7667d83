//! What a command's status means, as far as its words tell.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

/// What a status of 1 means after a command.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// It failed.
    Action,
    /// It found nothing. As a script's last statement, it may be meant to fail the script.
    Search,
    /// A condition is false.
    Test,
}

/// How many commands of each sort have been read.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    actions: usize,
    questions: usize,
}

/// What the script's commands have shown so far.
#[derive(Default)]
pub struct Commands<'a> {
    pub tally: Tally,
    /// Whether the script has made its own choice of `pipefail`.
    pub has_own_pipefail: bool,
    /// The first word of each.
    names: Vec<&'a str>,
    /// Those of `names` that are part of something before `&&`.
    asked: HashSet<&'a str>,
    functions: HashMap<&'a str, Role>,
    bodies: Vec<(&'a str, Range<usize>)>,
    /// The functions that are handed to another shell, and whether that may be any.
    exported: HashSet<&'a str>,
    exports_all: bool,
}

impl<'a> Commands<'a> {
    pub fn add(&mut self, words: &[&'a str]) -> Role {
        let assignments = words.iter().take_while(|word| word.contains('=')).count();
        let words = &words[assignments..];
        self.names.extend(words.first());
        match words {
            ["set", options @ ..] => {
                self.has_own_pipefail |= options.contains(&"pipefail");
                self.exports_all |= options.contains(&"-a") || options.contains(&"allexport");
            }
            [
                "export" | "declare" | "typeset",
                "-f" | "-fx" | "-xf",
                names @ ..,
            ] => {
                self.exports_all |= names.is_empty() || names.iter().any(|it| it.contains('$'));
                self.exported.extend(names);
            }
            _ => {}
        }
        let role = match words {
            // A function that asks a question may well have these too.
            [] | ["local" | "return" | "true" | ":", ..] => return Role::Action,
            [name, ..] if let Some(role) = self.functions.get(name) => *role,
            ["test" | "[", ..] => Role::Test,
            ["grep" | "egrep" | "fgrep" | "pgrep" | "cmp" | "diff", ..]
            | ["which" | "type" | "hash", ..]
            | ["command", "-v", ..]
            | ["kill", "-0", ..] => Role::Search,
            _ => Role::Action,
        };
        self.count(role)
    }

    pub fn count(&mut self, role: Role) -> Role {
        match role {
            Role::Action => self.tally.actions += 1,
            Role::Search | Role::Test => self.tally.questions += 1,
        }
        role
    }

    /// That of a block, given the tally at its start. It is a question if it only asks.
    pub fn role_since(&self, start: Tally) -> Role {
        let Tally { actions, questions } = self.tally;
        match actions == start.actions && questions > start.questions {
            true => Role::Search,
            false => Role::Action,
        }
    }

    pub fn define(&mut self, name: &'a str, role: Role, body: Range<usize>) {
        self.functions.insert(name, role);
        self.bodies.push((name, body));
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    /// Notes that `&&` asks for the status of these commands, which count in the order of the text.
    pub fn ask(&mut self, commands: Range<usize>) {
        self.asked.extend(&self.names[commands]);
    }

    /// The bodies of the functions whose status `&&` may ask for. One may call another, so that is all
    /// of them or none.
    pub fn asked_bodies(&self) -> Vec<Range<usize>> {
        let may_be_a_function = |name: &&str| {
            self.functions.contains_key(name) || name.contains('$') || *name == "eval"
        };
        let is_any_asked = self.asked.iter().any(may_be_a_function);
        self.bodies_where(|_| is_any_asked)
    }

    pub fn exported_bodies(&self) -> Vec<Range<usize>> {
        self.bodies_where(|name| self.exports_all || self.exported.contains(name))
    }

    fn bodies_where(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<Range<usize>> {
        let wanted = self.bodies.iter().filter(|(name, _)| is_wanted(name));
        wanted.map(|(_, body)| body.clone()).collect()
    }
}
