//! From evalexpr's tree to ours.

use anyhow::{Result, anyhow, bail, ensure};
use evalexpr::{EvalexprError, Node, Operator, Value, build_operator_tree};

use super::Term;
use super::functions::{Function, NEGATIVE, POWER};

/// It also bounds the depth of the recursion.
const MAX_LENGTH: usize = 2000;

/// The formula's term, and the names of its variables.
pub fn formula(text: &str) -> Result<(Term, Vec<String>)> {
    ensure!(
        text.len() <= MAX_LENGTH,
        "it is longer than the limit of {MAX_LENGTH} bytes"
    );
    // Every second piece is a quoted name.
    let mut pieces: Vec<String> = text.split('"').map(str::to_owned).collect();
    for piece in pieces.iter_mut().step_by(2) {
        // The parser would take the rest for a comment.
        ensure!(
            !piece.contains("//") && !piece.contains("/*"),
            "for a whole quotient write `floor(a / b)`"
        );
        ensure!(
            !piece.contains('$'),
            "a `$name` stands for a value only in a formula under `with`, or under a label of an axis"
        );
        *piece = piece.replace("**", "^").replace('−', "-");
    }
    ensure!(
        !has_stray_operand(&pieces),
        "an operator is missing or misplaced; a name with spaces goes in double quotes"
    );
    let tree = build_operator_tree(&pieces.join("\"")).map_err(|error| match error {
        EvalexprError::UnmatchedLBrace | EvalexprError::UnmatchedRBrace => {
            anyhow!("its brackets do not match")
        }
        _ => anyhow!("an operator or an operand is missing"),
    })?;
    let mut names = Names::default();
    let root = names.term(&tree)?;
    Ok((root, names.0))
}

/// The parser takes `+ 1 2` for a sum. Every second of `pieces` is a quoted name.
fn has_stray_operand(pieces: &[String]) -> bool {
    let unquoted = Vec::from_iter(pieces.iter().step_by(2).map(String::as_str)).join("x");
    let is_operand = |c: char| c.is_alphanumeric() || "_.".contains(c);
    let words: Vec<_> = unquoted.split_whitespace().collect();
    let are_adjacent = |[a, b]: &[&str; 2]| a.ends_with(is_operand) && b.starts_with(is_operand);
    let is_prefix = |term: &str| term.trim_start().starts_with(['+', '*', '/', '%', '^']);
    words.array_windows().any(are_adjacent) || unquoted.split(['(', ',']).any(is_prefix)
}

#[derive(Default)]
struct Names(Vec<String>);

impl Names {
    fn term(&mut self, node: &Node) -> Result<Term> {
        Ok(match (node.operator(), node.children()) {
            (Operator::RootNode, [inner]) => self.term(inner)?,
            (Operator::Const { value }, []) => match value {
                Value::Int(whole) => Term::Constant(*whole as f64),
                // The parser takes these names for numbers.
                Value::Float(real) if !real.is_finite() => {
                    self.variable(&real.to_string().to_lowercase())
                }
                Value::Float(real) => Term::Constant(*real),
                Value::Boolean(flag) => Term::Constant((*flag).into()),
                value => self.variable(&value.as_string()?),
            },
            (Operator::VariableIdentifierRead { identifier }, []) => {
                ensure!(
                    !identifier.starts_with(|c: char| c.is_ascii_digit()),
                    "`{identifier}` is no number; write `*` to multiply, and a name in double \
                     quotes"
                );
                self.variable(identifier)
            }
            (Operator::FunctionIdentifier { identifier }, [brackets]) => {
                self.call(identifier, brackets)?
            }
            (Operator::Exp, [base, exponent]) => {
                let exponent = self.term(exponent)?;
                self.power(base, exponent)?
            }
            (Operator::Assign, _) => bail!("write `==` to compare"),
            (Operator::Tuple, _) => bail!("a comma stands outside a function's brackets"),
            (operator, operands) => {
                ensure!(
                    !is_comparison(node) || !operands.iter().any(is_comparison),
                    "for `a < b < c` write `a < b && b < c`"
                );
                let function = Function::of_operator(operator);
                let function = function.filter(|function| function.arity() == operands.len());
                let Some(function) = function else {
                    bail!("an operator or an operand is missing")
                };
                Term::Call(function, self.terms(operands)?)
            }
        })
    }

    fn terms(&mut self, nodes: &[Node]) -> Result<Vec<Term>> {
        nodes.iter().map(|node| self.term(node)).collect()
    }

    fn variable(&mut self, name: &str) -> Term {
        self.0.push(name.to_owned());
        Term::Variable(self.0.len() - 1)
    }

    fn call(&mut self, name: &str, brackets: &Node) -> Result<Term> {
        ensure!(
            matches!(brackets.operator(), Operator::RootNode),
            "an operator or a bracket is missing after `{name}`; a name with spaces goes in \
             double quotes"
        );
        let function = Function::named(name)?;
        let arguments = match brackets.children() {
            [list] if matches!(list.operator(), Operator::Tuple) => list.children(),
            arguments => arguments,
        };
        ensure!(
            arguments.len() == function.arity(),
            "`{name}` takes {} values, not {}",
            function.arity(),
            arguments.len()
        );
        Ok(Term::Call(function, self.terms(arguments)?))
    }

    /// `base ^ exponent`. The parser groups `a^b^c` from the left, and mathematics from the right.
    fn power(&mut self, base: &Node, exponent: Term) -> Result<Term> {
        Ok(match (base.operator(), base.children()) {
            (Operator::Exp, [first, second]) => {
                let rest = self.power(second, exponent)?;
                self.power(first, rest)?
            }
            (Operator::Neg, [inner]) => Term::Call(NEGATIVE, vec![self.power(inner, exponent)?]),
            _ => Term::Call(POWER, vec![self.term(base)?, exponent]),
        })
    }
}

fn is_comparison(node: &Node) -> bool {
    use Operator::{Eq, Geq, Gt, Leq, Lt, Neq};
    matches!(node.operator(), Eq | Neq | Gt | Lt | Geq | Leq)
}
