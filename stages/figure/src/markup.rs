//! Greek letters, subscripts and superscripts in labels, written as in TeX: `$\alpha_1^2$`.

use std::iter::Peekable;
use std::str::Chars;

/// Each marks the next character as lowered or raised. Unicode keeps them for a program's own use.
const LOWER: char = '\u{fdd0}';
const RAISE: char = '\u{fdd1}';

/// Commands that only choose a style, which we have one of.
const STYLES: [&str; 7] = [
    "mathrm",
    "mathit",
    "mathbf",
    "text",
    "operatorname",
    "left",
    "right",
];
const FUNCTIONS: [&str; 9] = [
    "log", "ln", "exp", "sin", "cos", "tanh", "min", "max", "lim",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    Base,
    Lowered,
    Raised,
}

/// Each character of typeset text, with its level.
pub fn characters(text: &str) -> impl Iterator<Item = (char, Level)> {
    let mut level = Level::Base;
    text.chars().filter_map(move |c| match c {
        LOWER | RAISE => {
            level = if c == LOWER {
                Level::Lowered
            } else {
                Level::Raised
            };
            None
        }
        _ => Some((c, std::mem::replace(&mut level, Level::Base))),
    })
}

/// The reverse of [`characters`].
pub fn text_of(characters: impl IntoIterator<Item = (char, Level)>) -> String {
    let mut text = String::new();
    for (c, level) in characters {
        match level {
            Level::Base => {}
            Level::Lowered => text.push(LOWER),
            Level::Raised => text.push(RAISE),
        }
        text.push(c);
    }
    text
}

/// The first command in `label` that cannot be typeset.
pub fn unknown_command(label: &str) -> Option<String> {
    let mut unknown = Vec::new();
    typeset(label, &mut unknown);
    unknown.into_iter().next()
}

/// Typesets what stands between dollar signs. Commands that it does not know go to `unknown`.
pub fn typeset(label: &str, unknown: &mut Vec<String>) -> String {
    let mut set = Vec::new();
    let mut rest = label;
    while let Some((before, after)) = rest.split_once('$') {
        set.extend(characters(before));
        match after
            .split_once('$')
            .filter(|(inside, _)| is_mathematics(inside))
        {
            Some((inside, after)) => {
                set.extend(mathematics(inside, unknown));
                rest = after;
            }
            None => {
                set.push(('$', Level::Base));
                rest = after;
            }
        }
    }
    text_of(set.into_iter().chain(characters(rest)))
}

/// So that "from $5 to $10" and "cost ($) by run_id ($)" stay as they are.
fn is_mathematics(text: &str) -> bool {
    let is_name = !text.is_empty() && text.chars().all(char::is_alphabetic);
    let is_between_units = text.starts_with([')', ']', '/']) || text.ends_with(['(', '[', ' ']);
    is_name || (text.contains(['\\', '_', '^', '=']) && !is_between_units)
}

fn mathematics(text: &str, unknown: &mut Vec<String>) -> Vec<(char, Level)> {
    let mut input = text.chars().peekable();
    let mut set = Vec::new();
    // The level within each open brace, and that of the next item if `_` or `^` has set one.
    let mut braces = Vec::new();
    let mut shift = None;
    while let Some(c) = input.next() {
        let level = shift.or(braces.last().copied()).unwrap_or(Level::Base);
        let printed = match c {
            '_' | '^' => {
                shift = Some(if c == '_' {
                    Level::Lowered
                } else {
                    Level::Raised
                });
                continue;
            }
            '{' => {
                braces.push(level);
                String::new()
            }
            '}' => {
                braces.pop();
                String::new()
            }
            '\\' => match command(&mut input, unknown) {
                style if style.is_empty() => continue,
                printed => printed,
            },
            '-' => "−".to_owned(),
            _ => c.to_string(),
        };
        set.extend(printed.chars().map(|c| (c, level)));
        shift = None;
    }
    set
}

/// What the command after a backslash prints.
fn command(input: &mut Peekable<Chars>, unknown: &mut Vec<String>) -> String {
    let name: String = std::iter::from_fn(|| input.next_if(char::is_ascii_alphabetic)).collect();
    if name.is_empty() {
        return match input.next() {
            Some(',' | ';' | ' ') => " ".to_owned(),
            Some('|') => "‖".to_owned(),
            other => other.into_iter().collect(),
        };
    }
    if let Some(symbol) = respline_table::notation::named(&name) {
        return symbol.into();
    }
    if STYLES.contains(&name.as_str()) {
        return String::new();
    }
    if FUNCTIONS.contains(&name.as_str()) {
        return name;
    }
    unknown.push(format!("\\{name}"));
    format!("\\{name}")
}
