//! Values as LaTeX macros.

use anyhow::{Result, bail, ensure};
use indexmap::IndexMap;

use super::escape;
use crate::numbers::Shown;

const DIGITS: [&str; 10] = [
    "Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine",
];

/// The commands that start with a capital in LaTeX and its commonest packages.
const TAKEN: &str = include_str!("taken.txt");

#[derive(Default)]
pub struct Macros {
    bodies: IndexMap<String, String>,
}

impl Macros {
    pub fn define(&mut self, words: &str, value: &Shown) -> Result<()> {
        let name = macro_name(words)?;
        ensure!(
            !TAKEN.split_whitespace().any(|taken| taken == name),
            r#"LaTeX has its own `\{name}`, which a paper would print in place of this value; give it another name, such as "{words} value""#
        );
        let body = match value {
            Shown::Missing => "--".to_owned(),
            Shown::Text(text) => escape(text),
            Shown::Number(digits, power) => {
                let power = power.map_or(String::new(), |power| format!(r"\times 10^{{{power}}}"));
                format!(r"\ensuremath{{{}{power}}}", digits.replace(',', "{,}"))
            }
        };
        let known = self.bodies.entry(name).or_insert_with(|| body.clone());
        ensure!(*known == body, "`{words}` names two different values");
        Ok(())
    }

    pub fn to_tex(&self) -> String {
        let mut text = "% The numbers of index.html, written by respline.\n".to_owned();
        for (name, body) in &self.bodies {
            text += &format!("\\newcommand{{\\{name}}}{{{body}}}\n");
        }
        text
    }
}

/// LaTeX allows only ASCII letters in a macro's name, so digits and Greek letters are spelt out.
fn macro_name(words: &str) -> Result<String> {
    let mut name = String::new();
    let mut starts_word = true;
    for c in words.chars() {
        if let Some(digit) = c.to_digit(10) {
            name += DIGITS[digit as usize];
        } else if let Some(letter) = respline_table::notation::letter_name(c) {
            name += &letter[..1].to_uppercase();
            name += &letter[1..];
        } else if c.is_ascii_alphabetic() {
            name.push(if starts_word {
                c.to_ascii_uppercase()
            } else {
                c
            });
        } else if c.is_alphabetic() {
            bail!("`{words}` cannot name a macro, as LaTeX allows no `{c}` there");
        }
        starts_word = !c.is_ascii_alphanumeric();
    }
    ensure!(
        !name.is_empty(),
        "`{words}` has no letters or digits to name a macro with"
    );
    Ok(name)
}
