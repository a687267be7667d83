//! The text that each check adds to a script.

use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Check {
    /// A command before `&&`, or before `|| exit 1`.
    BeforeAnd,
    /// A command before `&&` that may answer "no".
    QuestionBeforeAnd,
    /// `question && command` as the last statement of a block.
    LastWithQuestion,
    /// A command before `|`. A status above this fails the task even under `if` and before `||`.
    Writer { highest_allowed: u8 },
    /// A command before `|&`, which applies after the command's own redirections.
    ErrorsToPipe,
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
    /// A `wait` whose status only `set -e` looks at.
    PlainWait,
}

/// Each check, with the part of the script that it is about. Inner ones come first.
#[derive(Default)]
pub struct Insertions(Vec<(Check, Range<usize>)>);

impl Check {
    /// What goes before its part of the script, and what goes after.
    fn text(self, line: usize) -> [String; 2] {
        // The `&&` keeps `$?` for the command that follows, and `set -e` from acting on it.
        let watch = |function: &str, argument: &str| {
            call(&format!("{function} {line} {argument} \"$_\" && : \"$_\""))
        };
        let watched = |function: &str, reader: &str| {
            let watch = watch(function, "");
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
                call(": \"$_\""),
                call("respline_keep_answer \"$_\""),
                call("respline_give_answer \"$_\"")
            )),
            Self::LastWithQuestion => after(format!("; {} ", call("respline_forgive"))),
            Self::ErrorsToPipe => after(" 2>&1".to_owned()),
            Self::Writer { highest_allowed } => {
                let watch = watch("respline_writer", &highest_allowed.to_string());
                [
                    format!(" {{ {watch}; ( "),
                    format!(" ); {}; }} ", call("respline_wrote")),
                ]
            }
            Self::Substitution => watched("respline_substitution", ""),
            Self::FileSubstitution => watched("respline_substitution", "command -p cat "),
            Self::SubstitutionWithDocument => {
                let watch = watch("respline_substitution", "");
                [format!(" {watch}; "), String::new()]
            }
            Self::Sink => watched("respline_sink", ""),
            Self::Group => [" { ".to_owned(), "; } ".to_owned()],
            Self::PlainWait => ["respline_stands_alone=yes ".to_owned(), String::new()],
            Self::Job => after(format!(" {}; ", call(&format!("respline_job {line}")))),
        }
    }
}

fn is_within(part: &Range<usize>, outer: &Range<usize>) -> bool {
    outer.start <= part.start && part.end <= outer.end
}

/// The redirection keeps the call out of what `set -x` prints.
pub fn call(command: &str) -> String {
    format!("{{ {command}; }} 2>/dev/null")
}

impl Insertions {
    pub fn add(&mut self, check: Check, part: Range<usize>) {
        self.0.push((check, part));
    }

    pub fn forget_in(&mut self, outer: Range<usize>) {
        self.0.retain(|(_, part)| !is_within(part, &outer));
    }

    /// Leaves a "no" as the status of the blocks in `outer`, since `&&` asks for it.
    pub fn keep_answers_in(&mut self, outer: Range<usize>) {
        self.0
            .retain(|(check, part)| *check != Check::LastWithQuestion || !is_within(part, &outer));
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
