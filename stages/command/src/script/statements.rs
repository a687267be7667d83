//! bash's grammar above the words: statements, pipes and blocks.

use super::{Check, Reader};

/// The reserved words that end a list of statements.
const CLOSERS: [&str; 8] = ["}", "then", "elif", "else", "fi", "do", "done", "esac"];

/// What a status of 1 means after a command.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    /// It failed.
    Action,
    /// It found nothing. As a script's last statement, it may be meant to fail the script.
    Search,
    /// A condition is false.
    Test,
}

impl Reader<'_> {
    /// Reads to the end of the text.
    pub(super) fn all_statements(&mut self) {
        while self.peek().is_some() {
            self.statements();
            // Whatever has stopped it is out of place.
            self.advance();
        }
    }

    /// Reads up to what closes the block. Returns whether there was any statement.
    pub(super) fn statements(&mut self) -> bool {
        self.skip_lines();
        let has_any = !self.is_at_closer();
        while !self.is_at_closer() {
            self.statement();
        }
        has_any
    }

    fn is_at_closer(&self) -> bool {
        let rest = self.rest();
        rest.is_empty()
            || [")", ";;", ";&"].iter().any(|end| rest.starts_with(end))
            || CLOSERS.contains(&self.next_word())
    }

    /// Pipes joined by `&&` and `||`, with the separator that follows.
    fn statement(&mut self) {
        let start = self.at;
        let question = self.chain();
        let part = start..self.token_end.max(start);
        let is_job = self.take("&");
        let job_end = self.at;
        if !is_job && !self.is_at_closer() && !self.take(";") && self.at == start {
            self.advance();
        }
        self.skip_lines();

        let may_end_with_no = match question {
            Some(Role::Test) => true,
            Some(Role::Search) => self.depth > 0,
            Some(Role::Action) | None => false,
        };
        if may_end_with_no && (is_job || self.is_at_closer()) {
            self.insertions.add(Check::LastWithQuestion, part.clone());
        }
        if is_job {
            self.has_jobs = true;
            if question.is_some() {
                self.insertions.add(Check::Group, part);
            }
            self.insertions.add(Check::Job, start..job_end);
        }
    }

    /// Checks each pipe before an `&&`, unless an `||` follows to deal with its failure. Returns the
    /// highest role among those, if there are any.
    fn chain(&mut self) -> Option<Role> {
        let mut unhandled = Vec::new();
        loop {
            let start = self.at;
            let role = self.pipe();
            let part = start..self.at;
            if self.take("&&") {
                unhandled.push((role, part));
            } else if self.take("||") {
                unhandled.clear();
            } else {
                break;
            }
            self.skip_lines();
        }
        let highest = unhandled.iter().map(|(role, _)| *role).max();
        for (role, part) in unhandled {
            let check = match role {
                Role::Action => Check::BeforeAnd,
                Role::Search | Role::Test => Check::QuestionBeforeAnd,
            };
            self.insertions.add(check, part);
        }
        highest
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
            // These two see the shell's jobs and traps only if nothing is put around them.
            let must_stay_bare = matches!(self.next_word(), "jobs" | "trap");
            let role = self.command();
            let part = start..self.token_end.max(start);
            if self.rest().starts_with("||") || !(self.take("|&") || self.take("|")) {
                return if is_negated { Role::Search } else { role };
            }
            if !must_stay_bare && !part.is_empty() {
                let is_strict = !self.has_own_pipefail;
                self.insertions.add(Check::Writer { is_strict }, part);
            }
            self.skip_lines();
        }
    }

    /// A block or a simple command, with its redirections and the blanks after it.
    fn command(&mut self) -> Role {
        let mut role = Role::Action;
        match self.next_word() {
            _ if self.rest().starts_with("((") => {
                role = self.test(Self::brackets);
            }
            _ if self.take("(") => {
                self.nested(|reader| _ = reader.statements());
                self.take(")");
            }
            "[[" => {
                role = self.test(Self::condition);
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
        role
    }

    fn test(&mut self, read: fn(&mut Self)) -> Role {
        let was_in_test = std::mem::replace(&mut self.is_in_test, true);
        read(self);
        self.is_in_test = was_in_test;
        Role::Test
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
        if self.next_word() != "{" {
            self.take_word();
        }
        self.function_body();
    }

    fn function_body(&mut self) {
        if self.take("(") {
            self.skip_blanks();
            self.take(")");
        }
        self.skip_lines();
        self.command();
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
        let words = self.arguments();
        if words.len() == 1 && self.peek() == Some('(') {
            self.nested(Self::function_body);
            return Role::Action;
        }
        let is_assignment = |word: &&&str| word.contains('=');
        let count = words.iter().take_while(is_assignment).count();
        match words[count..] {
            ["test" | "[", ..] => Role::Test,
            ["grep" | "egrep" | "fgrep" | "pgrep" | "which" | "type", ..]
            | ["command", "-v", ..]
            | ["kill", "-0", ..] => Role::Search,
            ["set", .., "pipefail"] => {
                self.has_own_pipefail = true;
                Role::Action
            }
            _ => Role::Action,
        }
    }
}
