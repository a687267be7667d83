//! Things in a command's stage that are valid, and seldom what was meant.

use respline_stage::Cell;

use crate::load::{CommandSpec, Version};
use crate::problem::{Problem, Span};

pub fn of(command: &CommandSpec, version: Version) -> impl Iterator<Item = Problem> {
    let gpus = command.keys_gpus.then(|| {
        let message = "`CUDA_VISIBLE_DEVICES` is in no key, even if `env` names it";
        Problem::at(&command.span, message)
            .hint("each task is given its own; name it in `pass_env`, if at all")
    });
    let defaults = ["checkpoint", "threads"].into_iter().filter(move |name| {
        version == Version::One
            && ["-", ":-", ":="]
                .iter()
                .any(|sign| command.script.contains(&format!("${{{name}{sign}")))
    });
    let defaults = defaults.map(|name| {
        Problem::at(
            &command.span,
            format!("respline may set `{name}` itself, in place of this default"),
        )
    });
    hidden_failures(command, version)
        .into_iter()
        .chain(gpus)
        .chain(defaults)
}

fn hidden_failures(command: &CommandSpec, version: Version) -> Option<Problem> {
    let message = "a failure before a `|` goes unnoticed under version 1, and its result is cached";
    let hint = "with `version: 2`, it fails the task";
    let is_at_risk = version == Version::One && has_pipe(&command.script);
    is_at_risk.then(|| Problem::at(&command.span, message).hint(hint))
}

/// A number that was written as `span` and reaches a command as `value`.
pub fn changed_spelling(value: &Cell, span: &Span) -> Option<Problem> {
    let written = span.text();
    let received = value.to_string();
    if value.number().is_none() || written == received || !may_be_a_name(written) {
        return None;
    }
    let message = format!("the command gets `{written}` as the number `{received}`");
    Some(Problem::at(span, message).hint(format!("to keep it as it is, write \"{written}\"")))
}

/// `007`, `3.10` and `2024_01` may be, where `1e-3`, `2.0` and `1_000` only spell a number.
fn may_be_a_name(written: &str) -> bool {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    if let Some((whole, fraction)) = written.split_once('.') {
        return is_digits(whole) && is_digits(fraction) && fraction != "0";
    }
    if let Some((first, rest)) = written.split_once('_') {
        return is_digits(first)
            && (first.len() > 3 || rest.split('_').any(|group| group.len() != 3));
    }
    is_digits(written) || written.starts_with("0x")
}

/// Whether a `|` stands outside quotes and comments, and is no part of `||`.
fn has_pipe(script: &str) -> bool {
    // The quotes and brackets that are open, innermost last.
    let mut open = Vec::new();
    let mut chars = script.chars().peekable();
    let mut previous = ' ';
    while let Some(c) = chars.next() {
        match (open.last(), c) {
            (Some('\''), '\'') | (Some('"'), '"') | (Some('('), ')') => drop(open.pop()),
            (Some('\''), _) => {}
            (_, '\\') => drop(chars.next()),
            (_, '(') if previous == '$' => open.push(c),
            (Some('"'), _) => {}
            (_, '\'' | '"' | '(') => open.push(c),
            (_, '#') if previous.is_whitespace() => {
                while chars.next_if(|&c| c != '\n').is_some() {}
            }
            (_, '|') if chars.next_if_eq(&'|').is_none() => return true,
            _ => {}
        }
        previous = c;
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_real_pipe_counts() {
        for script in [
            "a | b",
            "a|b",
            "echo \"$(a | b)\"",
            "a # it's\nb | c",
            "a || b | c",
        ] {
            assert!(has_pipe(script), "{script}");
        }
        for script in [
            "a || b",
            "grep 'x|y' f",
            "echo \"x|y\"",
            "echo \\|",
            "a # b | c",
        ] {
            assert!(!has_pipe(script), "{script}");
        }
    }
}
