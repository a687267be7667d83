//! Reduces Rust source to what can change a result: no comments, layout, tests or error messages.

use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};

/// Calls in which every string is part of a message.
const ONLY_MESSAGES: [&str; 6] = [
    "bail!",
    "anyhow!",
    ".context",
    ".with_context",
    ".expect",
    ".warn",
];
/// Calls that take a condition, and then a message.
const CHECKS: [&str; 2] = ["ensure!", ":when"];
const INCLUDES: [&str; 3] = ["include!", "include_str!", "include_bytes!"];

/// Whether the wording of errors counts. A stage never puts an error's text into an output, and a
/// failure is never cached. Other people's crates make no such promise.
#[derive(Clone, Copy, PartialEq)]
pub enum Messages {
    Kept,
    Dropped,
}

#[derive(Default)]
pub struct Code {
    pub text: String,
    /// The paths in its `include!`s and `#[path]`s.
    pub included: Vec<String>,
    /// The names of the modules that it declares under `#[cfg(test)]`.
    pub test_modules: Vec<String>,
}

/// Which strings of a bracketed group are left out.
#[derive(Clone, Copy, PartialEq)]
enum Skip {
    None,
    /// Those that start an argument other than the first, as in `ensure!(condition, "message")`.
    AfterComma,
    All,
}

impl Code {
    /// `None` if `source` is not made of Rust's tokens.
    pub fn parse(source: &str, messages: Messages) -> Option<Self> {
        let mut code = Self::default();
        code.add(source.parse().ok()?, messages, Skip::None);
        Some(code)
    }

    fn add(&mut self, stream: TokenStream, messages: Messages, skip: Skip) {
        let tokens: Vec<TokenTree> = stream.into_iter().collect();
        let mut index = 0;
        while let Some(token) = tokens.get(index) {
            let (before, rest) = tokens.split_at(index);
            if let Some(length) = self.irrelevant_item(rest) {
                index += length;
                continue;
            }
            match token {
                TokenTree::Group(group) => self.add_group(group, before, messages, skip),
                TokenTree::Literal(_) if is_skipped(token, before, skip) => self.text += "\"\" ",
                TokenTree::Punct(mark) if mark.spacing() == Spacing::Joint => {
                    self.text.push(mark.as_char());
                }
                // The formatter adds a comma after the last of several items. Only `(a,)` needs it.
                _ if is(token, ",") && rest.len() == 1 && before.iter().any(|it| is(it, ",")) => {}
                _ => self.text += &format!("{token} "),
            }
            index += 1;
        }
    }

    fn add_group(&mut self, group: &Group, before: &[TokenTree], messages: Messages, outer: Skip) {
        let last_two = &before[before.len().saturating_sub(2)..];
        let callee: String = last_two.iter().map(ToString::to_string).collect();
        let inside: Vec<TokenTree> = group.stream().into_iter().collect();
        match &inside[..] {
            [path, ..] if INCLUDES.contains(&callee.as_str()) => self.included.extend(string(path)),
            [name, _, path] if callee.ends_with('#') && is(name, "path") => {
                self.included.extend(string(path));
            }
            _ => {}
        }
        let is_call = group.delimiter() == Delimiter::Parenthesis && messages == Messages::Dropped;
        let skip = match callee.as_str() {
            _ if outer == Skip::All => Skip::All,
            name if is_call && ONLY_MESSAGES.contains(&name) => Skip::All,
            name if is_call && CHECKS.contains(&name) => Skip::AfterComma,
            _ => Skip::None,
        };
        self.text += &format!("{:?}( ", group.delimiter());
        self.add(group.stream(), messages, skip);
        self.text += ") ";
    }

    /// The length of the doc comment or test module that `tokens` start with, if they do.
    fn irrelevant_item(&mut self, tokens: &[TokenTree]) -> Option<usize> {
        let (length, attribute) = match tokens {
            [hash, TokenTree::Group(group), ..] if is(hash, "#") => (2, group),
            [hash, _, TokenTree::Group(group), ..] if is(hash, "#") => (3, group),
            _ => return None,
        };
        let attribute = attribute.stream().to_string().replace(' ', "");
        match &tokens[length..] {
            _ if attribute.starts_with("doc=") => Some(length),
            [keyword, name, _, ..] if attribute == "cfg(test)" && is(keyword, "mod") => {
                self.test_modules.push(name.to_string());
                Some(length + 3)
            }
            _ => None,
        }
    }
}

fn is_skipped(literal: &TokenTree, before: &[TokenTree], skip: Skip) -> bool {
    let after_comma = before.last().is_some_and(|token| is(token, ","));
    string(literal).is_some() && (skip == Skip::All || (skip == Skip::AfterComma && after_comma))
}

fn is(token: &TokenTree, text: &str) -> bool {
    !matches!(token, TokenTree::Group(_)) && token.to_string() == text
}

/// The text between a string literal's quotes.
fn string(token: &TokenTree) -> Option<String> {
    let literal = token.to_string();
    Some(literal.strip_prefix('"')?.strip_suffix('"')?.to_owned())
}
