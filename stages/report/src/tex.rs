//! Values as LaTeX macros.

use anyhow::{Result, ensure};
use indexmap::IndexMap;

use crate::numbers::Shown;

const DIGITS: [&str; 10] = [
    "Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine",
];

#[derive(Default)]
pub struct Macros(IndexMap<String, String>);

impl Macros {
    pub fn define(&mut self, words: &str, value: &Shown) -> Result<()> {
        let name = macro_name(words);
        ensure!(
            !name.is_empty(),
            "`{words}` has no letters or digits to name a macro with"
        );
        let body = match value {
            Shown::Missing => "--".to_owned(),
            Shown::Text(text) => escape(text),
            Shown::Number(digits, power) => {
                let power = power.map_or(String::new(), |power| format!(r"\times 10^{{{power}}}"));
                format!(r"\ensuremath{{{}{power}}}", digits.replace(',', "{,}"))
            }
        };
        ensure!(
            *self.0.entry(name).or_insert_with(|| body.clone()) == body,
            "`{words}` names two different values"
        );
        Ok(())
    }

    pub fn to_tex(&self) -> String {
        let lines = self
            .0
            .iter()
            .map(|(name, body)| format!("\\newcommand{{\\{name}}}{{{body}}}\n"));
        lines.fold(
            "% The numbers of index.html, written by respline.\n".to_owned(),
            |text, line| text + &line,
        )
    }
}

/// LaTeX allows only letters in a macro's name.
fn macro_name(words: &str) -> String {
    let mut name = String::new();
    for word in words.split(|c: char| !c.is_ascii_alphanumeric()) {
        for (index, c) in word.chars().enumerate() {
            match c.to_digit(10) {
                Some(digit) => name += DIGITS[digit as usize],
                None => name.push(if index == 0 {
                    c.to_ascii_uppercase()
                } else {
                    c
                }),
            }
        }
    }
    name
}

fn escape(text: &str) -> String {
    let escaped = |c: char| match c {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!(r"\{c}"),
        '\\' => r"\textbackslash{}".to_owned(),
        '~' => r"\textasciitilde{}".to_owned(),
        '^' => r"\textasciicircum{}".to_owned(),
        '<' => r"\textless{}".to_owned(),
        '>' => r"\textgreater{}".to_owned(),
        '|' => r"\textbar{}".to_owned(),
        '−' => r"\ensuremath{-}".to_owned(),
        _ if c.is_control() => " ".to_owned(),
        _ => c.to_string(),
    };
    text.chars().map(escaped).collect()
}
