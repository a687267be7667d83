//! The engine's modules use only those below them, and only the command line prints. The stages'
//! crates have no circles, and only one of them uses polars.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::project::{files, repository};

/// From the top down.
const LAYERS: &str = "cli audit run execute results environment plan load store transport \
                      key problem disk clock hash label monitor overrides";
const PRINTING: [&str; 5] = ["print", "println", "eprint", "eprintln", "dbg"];

/// What a piece of code reaches for.
#[derive(Default)]
struct Reach {
    /// What follows the crate's root in its paths.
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
        let first_names = text.split(',').filter_map(|path| words(path).next());
        self.modules.extend(first_names.map(str::to_owned));
    }
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    let pieces = code.split(|c: char| !c.is_alphanumeric() && c != '_');
    pieces.filter(|word| !word.is_empty())
}

/// The top-level module of a file under `src`, and what the file reaches for.
fn survey<'a>(path: &'a str, code: &[u8]) -> (&'a str, Reach) {
    let parts = Vec::from_iter(path.trim_end_matches(".rs").split('/'));
    let depth = parts.iter().filter(|&&part| part != "mod").count();
    (parts[0], Reach::of(str::from_utf8(code).unwrap(), depth))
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
        let (layer, reach) = survey(&path, &code);
        let own = rank(layer).unwrap_or_else(|| panic!("src/{path} is in no layer"));
        for module in reach.modules.iter().filter(|name| rank(name).is_some()) {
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

/// The top-level modules of a crate that are on a circle, or use one that is. `sources` are its files
/// under `src`.
fn circling(sources: &BTreeMap<String, Vec<u8>>) -> Vec<String> {
    let mut uses = BTreeMap::<&str, BTreeSet<String>>::new();
    for (path, code) in sources {
        if path.ends_with(".rs") && path != "lib.rs" && !path.contains("tests") {
            let (module, reach) = survey(path, code);
            uses.entry(module).or_default().extend(reach.modules);
        }
    }
    // A name that the root imports stands for the module that it comes from.
    let mut homes = BTreeMap::from_iter(uses.keys().map(|&module| (module, module)));
    let root = str::from_utf8(&sources["lib.rs"]).unwrap();
    for import in root.split("\npub use ").skip(1) {
        let names = Vec::from_iter(words(import.split(';').next().unwrap()));
        if let Some(home) = names.iter().find(|name| uses.contains_key(*name)) {
            homes.extend(names.iter().map(|name| (*name, *home)));
        }
    }
    // Modules that use no other are taken away, until there are none.
    loop {
        let left = BTreeSet::from_iter(uses.keys().copied());
        uses.retain(|module, names| {
            let mut used = names.iter().filter_map(|name| homes.get(name.as_str()));
            used.any(|home| home != module && left.contains(home))
        });
        if uses.len() == left.len() {
            return left.into_iter().map(str::to_owned).collect();
        }
    }
}

#[test]
fn the_stages_crates_have_no_circles_and_only_table_uses_polars() {
    let mut faults = Vec::new();
    for entry in std::fs::read_dir(repository("stages")).unwrap() {
        let folder = entry.unwrap().path();
        let modules = circling(&files(&folder.join("src")));
        if !modules.is_empty() {
            faults.push(format!("{folder:?} has a circle among {modules:?}"));
        }
        let manifest = std::fs::read_to_string(folder.join("Cargo.toml")).unwrap();
        let uses = |start| manifest.lines().any(|line| line.starts_with(start));
        assert_eq!(uses("polars"), folder.ends_with("table"), "{folder:?}");
        assert!(!(folder.ends_with("stage") && uses("respline")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_check_sees_a_circle_through_a_name_of_the_root() {
    let mut sources = BTreeMap::from(
        [
            ("lib.rs", "mod a; mod b; mod c;\npub use a::{One, Two};"),
            ("a.rs", "use crate::b::Three;"),
            ("b/mod.rs", "use crate::{c::Four, Two};"),
            ("c.rs", ""),
        ]
        .map(|(path, code)| (path.to_owned(), code.into())),
    );
    assert_eq!(circling(&sources), ["a", "b"]);
    sources.insert("b/mod.rs".into(), "use crate::c::Four;".into());
    assert_eq!(circling(&sources), [""; 0]);
}
