//! bash's grammar above the words: statements, pipes and blocks.

use super::roles::Role;
use super::{Check, Reader, must_stay_bare};

/// The reserved words that end a list of statements.
const CLOSERS: [&str; 8] = ["}", "then", "elif", "else", "fi", "do", "done", "esac"];

/// Pipes joined by `&&` and `||`.
struct Chain {
    /// The highest role among the pipes that have got a check, if any has.
    checked: Option<Role>,
    last: Role,
    is_one_pipe: bool,
}

impl<'a> Reader<'a> {
    /// Reads to the end of the text.
    pub(super) fn all_statements(&mut self) {
        while self.peek().is_some() {
            self.statements();
            // Whatever has stopped it is out of place.
            self.advance();
        }
    }

    /// Reads up to what closes the block.
    pub(super) fn statements(&mut self) {
        self.skip_lines();
        while !self.is_at_closer() {
            self.statement();
        }
    }

    fn is_at_closer(&self) -> bool {
        let rest = self.rest();
        rest.is_empty()
            || [")", ";;", ";&"].iter().any(|end| rest.starts_with(end))
            || CLOSERS.contains(&self.next_word())
    }

    /// A chain, with the separator that follows.
    fn statement(&mut self) {
        let start = self.at;
        let is_wait = self.next_word() == "wait" && !self.rest().starts_with("wait(");
        let chain = self.chain();
        let part = start..self.token_end.max(start);
        let is_job = self.take("&");
        let job_end = self.at;
        if !is_job && !self.is_at_closer() && !self.take(";") && self.at == start {
            self.advance();
        }
        self.skip_lines();

        let may_end_with_no = match chain.checked {
            // A chain of tests is itself one.
            _ if chain.last == Role::Test => false,
            Some(Role::Test) => true,
            Some(Role::Search) => self.depth > 0,
            Some(Role::Action) | None => false,
        };
        if may_end_with_no && (is_job || self.is_at_closer()) {
            self.insertions.add(Check::LastWithQuestion, part.clone());
        }
        if is_job {
            self.has_jobs = true;
            if chain.checked.is_some() {
                self.insertions.add(Check::Group, part);
            }
            self.insertions.add(Check::Job, start..job_end);
        } else if is_wait && chain.is_one_pipe && !self.text[part].contains('|') && self.depth == 0
        {
            self.insertions.add(Check::PlainWait, start..job_end);
        }
    }

    /// Checks each pipe before an `&&`, unless an `||` follows to deal with its failure.
    fn chain(&mut self) -> Chain {
        let mut unhandled = Vec::new();
        let mut is_one_pipe = true;
        let last = loop {
            let (start, first_command) = (self.at, self.commands.len());
            let role = self.pipe();
            let pipe = (role, start..self.at, first_command..self.commands.len());
            let is_and = self.take("&&");
            if !is_and && !self.take("||") {
                break role;
            }
            is_one_pipe = false;
            self.skip_lines();
            if is_and || (role == Role::Action && self.is_at_failing_exit()) {
                unhandled.push(pipe);
            } else {
                unhandled.clear();
            }
        };
        let checked = unhandled.iter().map(|(role, ..)| *role).max();
        for (role, part, commands) in unhandled {
            if role == Role::Action {
                self.commands.ask(commands);
                self.insertions.keep_answers_in(part.clone());
                self.insertions.add(Check::BeforeAnd, part);
            } else {
                self.insertions.add(Check::QuestionBeforeAnd, part);
            }
        }
        Chain {
            checked,
            last,
            is_one_pipe,
        }
    }

    /// `main || exit 1` allows no failure, and yet bash would ignore those inside `main`.
    fn is_at_failing_exit(&self) -> bool {
        let command = self
            .rest()
            .split(['\n', ';', '#'])
            .next()
            .unwrap_or_default();
        match Vec::from_iter(command.split_whitespace().take(3))[..] {
            ["exit"] | ["exit", "$?"] => true,
            ["exit", status] => status.parse().is_ok_and(|status: u8| status > 0),
            _ => false,
        }
    }

    /// One command, or several joined by `|`. Returns the role of the last.
    fn pipe(&mut self) -> Role {
        let mut is_negated = false;
        while let word @ ("!" | "time" | "-p") = self.next_word() {
            is_negated |= word == "!";
            self.take_word();
        }
        loop {
            let start = self.at;
            let tally = self.commands.tally;
            let role = self.command();
            let part = start..self.token_end.max(start);
            let takes_errors = self.take("|&");
            if self.rest().starts_with("||") || !(takes_errors || self.take("|")) {
                return if is_negated { Role::Search } else { role };
            }
            // A writer has its own check, so it keeps no block from being a question.
            self.commands.tally = tally;
            if !part.is_empty() && !must_stay_bare(&self.text[part.clone()]) {
                if takes_errors {
                    self.insertions.add(Check::ErrorsToPipe, part.clone());
                }
                let highest_allowed = match role {
                    _ if self.commands.has_own_pipefail => u8::MAX,
                    Role::Search | Role::Test => 1,
                    Role::Action => 0,
                };
                self.insertions.add(Check::Writer { highest_allowed }, part);
            }
            self.skip_lines();
        }
    }

    /// A block or a simple command, with its redirections and the blanks after it.
    fn command(&mut self) -> Role {
        let tally = self.commands.tally;
        let mut role = None;
        match self.next_word() {
            _ if self.rest().starts_with("((") => {
                role = Some(self.test(Self::brackets));
            }
            _ if self.take("(") => {
                self.nested(Self::statements);
                self.take(")");
            }
            "[[" => {
                role = Some(self.test(Self::condition));
            }
            "{" | "if" | "while" | "until" => {
                self.take_word();
                self.nested(Self::block);
            }
            "for" | "select" => self.nested(Self::for_loop),
            "case" => self.nested(Self::case),
            "function" | "coproc" => self.nested(Self::named_block),
            _ => return self.simple_command(),
        }
        self.arguments();
        role.unwrap_or_else(|| self.commands.role_since(tally))
    }

    fn test(&mut self, read: fn(&mut Self)) -> Role {
        // `((n = …))` asks nothing.
        let second_word = self
            .rest()
            .trim_start_matches('(')
            .split_whitespace()
            .nth(1);
        let is_assignment = matches!(second_word, Some("=" | "+=" | "-="));
        let was_in_test = std::mem::replace(&mut self.is_in_test, !is_assignment);
        read(self);
        self.is_in_test = was_in_test;
        self.commands.count(Role::Test)
    }

    /// The rest of a block whose first word has been read.
    fn block(&mut self) {
        loop {
            self.statements();
            let closer = self.next_word();
            if CLOSERS.contains(&closer) {
                self.take_word();
            }
            if !matches!(closer, "then" | "elif" | "else" | "do") {
                return;
            }
        }
    }

    fn for_loop(&mut self) {
        self.take_word();
        if self.rest().starts_with("((") {
            self.brackets();
        } else {
            self.take_word();
            self.skip_lines();
            if self.next_word() == "in" {
                self.arguments();
            }
        }
        self.skip_blanks();
        self.take(";");
        self.skip_lines();
        self.take_word();
        self.block();
    }

    fn case(&mut self) {
        for _ in ["case", "its word", "in"] {
            self.take_word();
            self.skip_lines();
        }
        while self.peek().is_some() && self.next_word() != "esac" {
            self.take("(");
            self.arguments();
            while self.take("|") {
                self.arguments();
            }
            if !self.take(")") {
                return;
            }
            self.statements();
            [";;&", ";;", ";&"].iter().any(|end| self.take(end));
            self.skip_lines();
        }
        self.take_word();
    }

    /// `function name { … }`, or `coproc` with or without a name.
    fn named_block(&mut self) {
        self.take_word();
        let name = self.next_word();
        if name != "{" {
            self.take_word();
        }
        self.function_body(name);
    }

    fn function_body(&mut self, name: &'a str) {
        if self.take("(") {
            self.skip_blanks();
            self.take(")");
        }
        self.skip_lines();
        let (start, tally) = (self.at, self.commands.tally);
        let role = self.command();
        self.commands.define(name, role, start..self.at);
        self.commands.tally = tally;
    }

    /// `[[ … ]]`, in which operators are words like any other.
    fn condition(&mut self) {
        while self.peek().is_some() && self.next_word() != "]]" {
            if self.word().is_empty() {
                self.advance();
            }
            self.skip_lines();
        }
        self.take_word();
    }

    fn simple_command(&mut self) -> Role {
        let start = self.at;
        let words = self.arguments();
        match words[..] {
            [] => self.bare_redirection = start..self.token_end.max(start),
            [name] if self.peek() == Some('(') => {
                self.nested(|reader| reader.function_body(name));
                return Role::Action;
            }
            _ => {}
        }
        self.commands.add(&words)
    }
}
