//! The text that each check adds to a script.

use std::ops::Range;

#[derive(Clone, Copy)]
pub enum Check {
    /// A command before `&&`.
    BeforeAnd,
    /// A command before `&&` that may answer "no".
    QuestionBeforeAnd,
    /// `question && command` as the last statement of a block.
    LastWithQuestion,
    /// A command before `|`. If it is strict, its failure counts under `if` and before `||` too.
    Writer { is_strict: bool },
    /// What is inside `$(…)`, backquotes or `<(…)`.
    Substitution,
    /// What is inside `$(< file)`, which reads the file only while it stands alone.
    FileSubstitution,
    /// What is inside one that has a here-document. bash 5.2 loses a `;` that follows that.
    SubstitutionWithDocument,
    /// What is inside `>(…)`.
    Sink,
    /// A statement that the other checks have split, and that must stay one.
    Group,
    /// A statement with its `&`.
    Job,
}

/// Each check, with the part of the script that it is about. Inner ones come first.
#[derive(Default)]
pub struct Insertions(Vec<(Check, Range<usize>)>);

impl Check {
    /// What goes before its part of the script, and what goes after.
    fn text(self, line: usize) -> [String; 2] {
        let watched = |function: &str, reader: &str| {
            let watch = call(&format!("{function} {line}"));
            // As the last command, the subshell might take the place of the one that watches it.
            [
                format!(" {watch}; ( {reader}"),
                format!(" ); {}", call("exit")),
            ]
        };
        let after = |text: String| [String::new(), text];
        match self {
            Self::BeforeAnd => after(format!("; {} ", call("respline_repeat \"$_\""))),
            Self::QuestionBeforeAnd => after(format!(
                " && {}; {}; {} ",
                call(":"),
                call("respline_keep_answer"),
                call("respline_give_answer")
            )),
            Self::LastWithQuestion => after(format!("; {} ", call("respline_forgive"))),
            Self::Writer { is_strict } => {
                let rule = if is_strict { "strict" } else { "" };
                let watch = call(&format!("respline_writer {line} {rule}"));
                [
                    format!(" {{ {watch}; ( "),
                    format!(" ); {}; }} ", call("respline_wrote")),
                ]
            }
            Self::Substitution => watched("respline_substitution", ""),
            Self::FileSubstitution => watched("respline_substitution", "command -p cat "),
            Self::SubstitutionWithDocument => {
                let watch = call(&format!("respline_substitution {line}"));
                [format!(" {watch}; "), String::new()]
            }
            Self::Sink => watched("respline_sink", ""),
            Self::Group => [" { ".to_owned(), "; } ".to_owned()],
            Self::Job => after(format!(" {}; ", call(&format!("respline_job {line}")))),
        }
    }
}

/// The redirection keeps the call out of what `set -x` prints.
pub fn call(command: &str) -> String {
    format!("{{ {command}; }} 2>/dev/null")
}

impl Insertions {
    pub fn add(&mut self, check: Check, part: Range<usize>) {
        self.0.push((check, part));
    }

    pub fn forget_from(&mut self, start: usize) {
        while self.0.pop_if(|(_, part)| part.start >= start).is_some() {}
    }

    pub fn apply(&self, script: &str) -> String {
        let line_ends = Vec::from_iter(script.match_indices('\n').map(|(at, _)| at));
        let (mut openings, mut closings) = (Vec::new(), Vec::new());
        for (check, part) in &self.0 {
            let line = 1 + line_ends.partition_point(|&end| end < part.start);
            let [before, after] = check.text(line);
            openings.push((part.start, before));
            closings.push((part.end, after));
        }
        // At one place, inner parts close first, and then outer parts open first.
        let mut pieces = closings;
        pieces.extend(openings.into_iter().rev());
        pieces.sort_by_key(|(at, _)| *at);

        let mut text = String::new();
        let mut copied = 0;
        for (at, piece) in pieces {
            text += &script[copied..at];
            text += &piece;
            copied = at;
        }
        text + &script[copied..]
    }
}
