//! The engine's modules use only those below them, and only the command line prints.

use std::collections::BTreeSet;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::project::{files, repository};

/// From the top down.
const LAYERS: &str = "cli audit run execute results environment plan load store transport \
                      key problem disk clock hash label monitor overrides";
const PRINTING: [&str; 5] = ["print", "println", "eprint", "eprintln", "dbg"];

/// What a piece of code reaches for.
#[derive(Default)]
struct Reach {
    modules: BTreeSet<String>,
    prints: bool,
}

impl Reach {
    /// `depth` is how many `super`s lead from this file to the crate's root.
    fn of(code: &str, depth: usize) -> Self {
        let mut reach = Self::default();
        reach.scan(code.parse().unwrap(), depth);
        reach
    }

    fn scan(&mut self, code: TokenStream, depth: usize) {
        let tokens = Vec::from_iter(code);
        let word = |index: usize| match tokens.get(index) {
            Some(TokenTree::Group(_)) | None => String::new(),
            Some(token) => token.to_string(),
        };
        for (index, token) in tokens.iter().enumerate() {
            if let TokenTree::Group(group) = token {
                let is_module = index >= 2 && word(index - 2) == "mod";
                self.scan(group.stream(), depth + usize::from(is_module));
                continue;
            }
            // Each step of a path is a name and two colons.
            let ups = (0..)
                .take_while(|step| word(index + 3 * step) == "super")
                .count();
            if word(index) == "crate" && word(index + 1) == ":" {
                self.add_path(&tokens[index + 3]);
            } else if ups == depth {
                self.add_path(&tokens[index + 3 * ups]);
            }
            let is_called = matches!(tokens.get(index + 1), Some(TokenTree::Group(group))
                if group.delimiter() == Delimiter::Parenthesis && group.stream().is_empty());
            let is_stream = ["stdout", "stderr"].contains(&word(index).as_str()) && is_called;
            let is_macro = PRINTING.contains(&word(index).as_str()) && word(index + 1) == "!";
            self.prints |= is_stream || is_macro || word(index) == "ProgressBar";
        }
    }

    /// Adds what follows the crate's root: one name, or a list of paths in braces.
    fn add_path(&mut self, token: &TokenTree) {
        let text = token.to_string();
        let names = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        self.modules
            .extend(names.filter(|name| rank(name).is_some()).map(str::to_owned));
    }
}

fn rank(module: &str) -> Option<usize> {
    LAYERS.split_whitespace().position(|layer| layer == module)
}

#[test]
fn each_layer_uses_only_those_below_and_only_the_top_prints() {
    let mut sources = files(&repository("src"));
    sources.retain(|path, _| !["lib.rs", "main.rs"].contains(&path.as_str()));
    assert!(sources.len() > 50);
    for (path, code) in sources {
        let parts = Vec::from_iter(path.trim_end_matches(".rs").split('/'));
        let own = rank(parts[0]).unwrap_or_else(|| panic!("src/{path} is in no layer"));
        let depth = parts.iter().filter(|&&part| part != "mod").count();
        let reach = Reach::of(str::from_utf8(&code).unwrap(), depth);
        for module in &reach.modules {
            assert!(
                rank(module) >= Some(own),
                "src/{path} uses `{module}`, which is above it"
            );
        }
        assert!(own == 0 || !reach.prints, "src/{path} prints");
    }
}

#[test]
fn the_check_sees_each_way_to_reach_up_or_print() {
    let code =
        "use crate::{run::Options, plan}; fn f() { super::super::cli::say(crate::audit::X) }";
    assert_eq!(
        Vec::from_iter(Reach::of(code, 2).modules),
        ["audit", "cli", "plan", "run"]
    );
    assert!(Reach::of("fn f() { eprintln!(); }", 1).prints);
    assert!(Reach::of("fn f() { std::io::stderr().flush(); }", 1).prints);
    assert!(!Reach::of("fn f(log: Log) { log.stderr.len(); }", 1).prints);
}
