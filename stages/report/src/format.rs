//! The languages that a page can be in, and how text stays text in each.

use minijinja::{HtmlEscape, Value};

use crate::tex;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Html,
    Tex,
    Markdown,
    Typst,
}

impl Format {
    pub fn of_page(name: &str) -> Option<Self> {
        match name.rsplit_once('.')?.1 {
            "html" => Some(Self::Html),
            "tex" => Some(Self::Tex),
            "md" => Some(Self::Markdown),
            "typ" => Some(Self::Typst),
            _ => None,
        }
    }

    /// What a template has written, or marked as safe, is escaped already.
    pub fn escape_unless_safe(self, value: &Value) -> String {
        match value.is_safe() {
            true => value.to_string(),
            false => self.escape(&value.to_string()),
        }
    }

    pub fn escape(self, text: &str) -> String {
        match self {
            // The library also escapes `/`, which makes every link hard to read and to search for.
            Self::Html => HtmlEscape(text).to_string().replace("&#x2f;", "/"),
            Self::Tex => tex::escape(text),
            Self::Markdown => with_backslashes(text, r"\`*_[]<>|#~&$!^@{}"),
            Self::Typst => with_backslashes(text, r#"\`*_[]<>#~$@/-'""#),
        }
    }
}

/// `text` on one line, with a backslash before each of `special` and before what would start a
/// list, a heading or an ellipsis, or carry on a link or a call that stands before it.
fn with_backslashes(text: &str, special: &str) -> String {
    let text = text.replace(char::is_control, " ");
    let indent = text.len() - text.trim_start().len();
    let after_digits = text[indent..].trim_start_matches(|c: char| c.is_ascii_digit());
    let mark = text.len() - after_digits.len();
    let is_item = mark > indent && after_digits.chars().nth(1).is_none_or(|next| next == ' ');
    let mut escaped = String::new();
    for (index, c) in text.char_indices() {
        let starts_block = (index == indent && "-+=(.:;".contains(c))
            || (is_item && index == mark && ".)".contains(c));
        let is_ellipsis = c == '.' && text[..index].ends_with('.');
        if special.contains(c) || starts_block || is_ellipsis {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}
