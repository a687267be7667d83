//! bash's words: quotes, comments, redirections, here-documents and substitutions.

use std::ops::Range;

use super::{Check, Reader, must_stay_bare};

/// Longest first.
const REDIRECTIONS: [&str; 10] = ["&>>", "<<<", "&>", ">>", ">&", "<&", ">|", "<>", "<", ">"];

pub struct HereDocument {
    delimiter: String,
    /// `<<-`.
    ignores_tabs: bool,
    /// Whether its delimiter has no quotes, so that substitutions in its text run.
    expands: bool,
}

fn ends_a_word(c: char) -> bool {
    " \t\n;&|()<>".contains(c)
}

impl<'a> Reader<'a> {
    /// The next word if it has no quotes, which is how a reserved word comes. It reads nothing.
    pub(super) fn next_word(&self) -> &'a str {
        self.rest().split(ends_a_word).next().unwrap_or_default()
    }

    /// Passes over a word and the blanks after it.
    pub(super) fn take_word(&mut self) {
        self.word();
        self.skip_blanks();
    }

    /// Passes over spaces, continued lines and a comment.
    pub(super) fn skip_blanks(&mut self) {
        loop {
            let rest = self.rest();
            match self.peek() {
                Some(' ' | '\t') => self.at += 1,
                Some('\\') if rest.starts_with("\\\n") => self.at += 2,
                Some('#') => self.at += rest.find('\n').unwrap_or(rest.len()),
                _ => return,
            }
        }
    }

    /// Passes over blanks, line breaks, and the here-documents that follow those.
    pub(super) fn skip_lines(&mut self) {
        let token_end = self.token_end;
        self.skip_blanks();
        while self.take("\n") {
            for document in std::mem::take(&mut self.here_documents) {
                self.here_document(&document);
            }
            self.skip_blanks();
        }
        self.token_end = token_end;
    }

    /// Reads words and redirections up to an operator, and returns the words.
    pub(super) fn arguments(&mut self) -> Vec<&'a str> {
        let mut words = Vec::new();
        loop {
            self.skip_blanks();
            let word = self.word();
            if !word.is_empty() {
                words.push(word);
            } else if !self.redirection() {
                return words;
            }
        }
    }

    fn redirection(&mut self) -> bool {
        if self.rest().starts_with("<<") && !self.rest().starts_with("<<<") {
            self.take("<<");
            self.last_document = self.at;
            let ignores_tabs = self.take("-");
            self.skip_blanks();
            let word = self.word();
            let delimiter = word.replace(['\'', '"', '\\'], "");
            self.here_documents.push(HereDocument {
                expands: delimiter == word,
                delimiter,
                ignores_tabs,
            });
            return true;
        }
        let has_operator = REDIRECTIONS.iter().any(|operator| self.take(operator));
        if has_operator {
            self.skip_blanks();
            self.word();
        }
        has_operator
    }

    fn here_document(&mut self, document: &HereDocument) {
        let is_delimiter = |line: &str| {
            let line = line.strip_suffix('\n').unwrap_or(line);
            match document.ignores_tabs {
                true => line.trim_start_matches('\t') == document.delimiter,
                false => line == document.delimiter,
            }
        };
        let lines = self.rest().split_inclusive('\n');
        let length: usize = lines.take_while(|it| !is_delimiter(it)).map(str::len).sum();
        self.up_to(self.at + length, |reader| {
            while document.expands && reader.peek().is_some() {
                reader.piece_of_text();
            }
        });
        self.at += self.rest().split_inclusive('\n').next().map_or(0, str::len);
    }

    /// It is empty if an operator or a blank comes next.
    pub(super) fn word(&mut self) -> &'a str {
        let start = self.at;
        while let Some(next) = self.peek() {
            if self.take("<(") {
                self.substitution(Check::Substitution);
            } else if self.take(">(") {
                self.substitution(Check::Sink);
            } else if next == '('
                && self.text[start..self.at].ends_with(['=', '?', '*', '+', '@', '!'])
            {
                // An array's items, or a pattern such as `@(a|b)`.
                self.items();
            } else if ends_a_word(next) {
                break;
            } else {
                self.piece_of_word();
            }
        }
        if self.at > start {
            self.token_end = self.at;
        }
        &self.text[start..self.at]
    }

    fn items(&mut self) {
        self.take("(");
        self.nested(|reader| {
            while reader.peek().is_some() && !reader.take(")") {
                if reader.word().is_empty() {
                    reader.advance();
                }
                reader.skip_lines();
            }
        });
    }

    /// A quoted stretch, or else a piece of text.
    fn piece_of_word(&mut self) {
        if self.take("'") {
            self.at += self.rest().find('\'').unwrap_or(self.rest().len());
            self.take("'");
        } else if self.take("$'") {
            self.at = self.end_before('\'');
            self.take("'");
        } else if self.take("\"") {
            self.pieces_until("\"", Self::piece_of_text);
        } else {
            self.piece_of_text();
        }
    }

    /// An expansion or one character, as between double quotes.
    fn piece_of_text(&mut self) {
        if self.take("\\") || self.rest().starts_with("$$") && self.take("$") {
            self.advance();
        } else if self.rest().starts_with("$((") {
            self.take("$");
            self.brackets();
        } else if self.take("$(") {
            self.substitution(Check::Substitution);
        } else if self.take("${") {
            self.pieces_until("}", Self::piece_of_word);
        } else if self.take("`") {
            self.backquoted();
        } else {
            self.advance();
        }
    }

    fn pieces_until(&mut self, end: &str, piece: fn(&mut Self)) {
        self.nested(|reader| {
            while reader.peek().is_some() && !reader.take(end) {
                piece(reader);
            }
        });
    }

    /// Arithmetic, from a `(` to its partner.
    pub(super) fn brackets(&mut self) {
        self.take("(");
        self.pieces_until(")", |reader| match reader.peek() {
            Some('(') => reader.brackets(),
            _ => reader.piece_of_word(),
        });
    }

    /// The rest of one whose opening bracket has been read.
    fn substitution(&mut self, check: Check) {
        let start = self.at;
        // A here-document of the command around it starts only after the substitution.
        let outer_documents = std::mem::take(&mut self.here_documents);
        self.nested(Self::statements);
        self.here_documents.splice(..0, outer_documents);
        let part = start..self.at;
        if self.take(")") {
            self.check_substitution(check, part);
        }
    }

    fn check_substitution(&mut self, mut check: Check, part: Range<usize>) {
        let inside = self.text[part.clone()].trim();
        if self.last_document > part.start {
            self.insertions.forget_in(part.clone());
            check = Check::SubstitutionWithDocument;
        } else if inside.starts_with('<')
            && Some(inside) == self.text.get(self.bare_redirection.clone())
        {
            check = Check::FileSubstitution;
        }
        let is_blank = inside
            .lines()
            .all(|line| line.trim_start().starts_with('#'));
        if !is_blank && !self.is_in_test && !must_stay_bare(inside) {
            self.insertions.add(check, part);
        }
    }

    fn backquoted(&mut self) {
        let part = self.at..self.end_before('`');
        let inside = &self.text[part.clone()];
        // bash removes these backslashes first, and so reads another text than we would.
        let has_escapes = ["\\`", "\\$", "\\\""].iter().any(|it| inside.contains(it));
        if !has_escapes {
            self.up_to(part.end, Self::all_statements);
        }
        self.at = part.end;
        // A comment at its end would swallow the check.
        if self.take("`") && !inside.contains(" #") {
            self.check_substitution(Check::Substitution, part);
        }
    }

    /// The place of the next `quote` that no backslash escapes.
    fn end_before(&self, quote: char) -> usize {
        let mut chars = self.rest().char_indices();
        while let Some((offset, c)) = chars.next() {
            if c == quote {
                return self.at + offset;
            } else if c == '\\' {
                chars.next();
            }
        }
        self.text.len()
    }
}
