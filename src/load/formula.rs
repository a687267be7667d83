//! `$name` within a formula. In any other text, a `$` is only a character.

use super::kinds::Kind;
use super::{Entry, Node, Value};

impl Entry {
    /// Makes a reference of each `$name` in this parameter, if `kind` takes formulas there. It says
    /// whether there was any.
    pub fn open_formulas(&mut self, kind: &Kind) -> bool {
        let opened = self.value.with_formulas_opened();
        let opened = opened.filter(|_| kind.takes_formulas(&self.name));
        opened.map(|value| self.value = value).is_some()
    }
}

impl Node {
    /// `None` if neither it nor one of its entries is a text with a `$name`.
    fn with_formulas_opened(&self) -> Option<Self> {
        let value = match &self.value {
            Value::Scalar(cell) => Value::Formula(self.pieces(cell.text()?)?),
            Value::Map(entries) => {
                let mut entries = entries.clone();
                let mut has_any = false;
                for entry in &mut entries {
                    if let Some(opened) = entry.value.with_formulas_opened() {
                        (entry.value, has_any) = (opened, true);
                    }
                }
                has_any.then_some(Value::Map(entries))?
            }
            _ => return None,
        };
        Some(self.holding(value))
    }

    /// Each value gets brackets, so that `$a^2` is 9 where `a` is −3.
    fn pieces(&self, formula: &str) -> Option<Vec<Self>> {
        let text = |text: String| self.holding(Value::Scalar(text.into()));
        let mut pieces = Vec::new();
        let mut plain = String::new();
        let mut rest = formula;
        while let Some((before, after)) = rest.split_once('$') {
            plain += before;
            // A column's name in double quotes may have a `$`.
            let is_quoted = plain.matches('"').count() % 2 == 1;
            match leading_name(after).filter(|_| !is_quoted) {
                Some((name, after)) => {
                    let reference = self.holding(Value::Reference(name.to_owned()));
                    pieces.extend([text(plain + "("), reference]);
                    (plain, rest) = (")".to_owned(), after);
                }
                None => (plain, rest) = (plain + "$", after),
            }
        }
        let last = text(plain + rest);
        (!pieces.is_empty()).then(|| [pieces, vec![last]].concat())
    }

    fn holding(&self, value: Value) -> Self {
        let span = self.span.clone();
        Self { value, span }
    }
}

/// The name that `text` starts with, and what follows. A `-` subtracts, unless the name is in braces.
fn leading_name(text: &str) -> Option<(&str, &str)> {
    if let Some(braced) = text.strip_prefix('{') {
        return braced.split_once('}');
    }
    let is_part = |c: char| c.is_alphanumeric() || "_.".contains(c);
    let end = text.find(|c| !is_part(c)).unwrap_or(text.len());
    (end > 0).then(|| text.split_at(end))
}

impl Value {
    /// A formula of these `pieces`, which is plain text once all have their values.
    pub(super) fn of_pieces(pieces: Vec<Node>) -> Self {
        let texts = pieces
            .iter()
            .map(|piece| Some(piece.cell().ok()?.to_string()));
        match texts.collect::<Option<String>>() {
            Some(text) => Self::Scalar(text.into()),
            None => Self::Formula(pieces),
        }
    }
}
