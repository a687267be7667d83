//! The manual's links lead somewhere, and its index leads to every page.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::project::repository;

const INDEX: &str = "docs/README.md";

fn pages() -> BTreeSet<PathBuf> {
    let pattern = repository("docs/**/*.md");
    let found = glob::glob(pattern.to_str().unwrap()).unwrap();
    found
        .map(|it| it.unwrap().canonicalize().unwrap())
        .collect()
}

/// A page's text without its fenced blocks.
fn prose(page: &Path) -> String {
    let text = std::fs::read_to_string(page).unwrap();
    text.split("```").step_by(2).collect()
}

/// The address of each relative link and image.
fn links(page: &Path) -> Vec<String> {
    let text = prose(page);
    let addresses = text.split("](").skip(1).filter_map(|it| it.split_once(')'));
    addresses
        .map(|(address, _)| address.to_owned())
        .filter(|address| !address.contains("://"))
        .collect()
}

/// The anchor that GitHub gives a heading.
fn anchor_of(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase();
    let is_kept = |c: &char| c.is_alphanumeric() || "-_".contains(*c);
    words.replace(' ', "-").chars().filter(is_kept).collect()
}

fn has_anchor(file: &Path, anchor: &str) -> bool {
    let text = prose(file);
    let mut headings = text.lines().filter(|line| line.starts_with('#'));
    headings.any(|it| anchor_of(it) == anchor) || text.contains(&format!("id=\"{anchor}\""))
}

/// The file that a link on `page` leads to, if both the file and the anchor exist.
fn destination(page: &Path, address: &str) -> Option<PathBuf> {
    let (path, anchor) = address.split_once('#').unwrap_or((address, ""));
    let file = match path {
        "" => page.to_owned(),
        path => page.parent()?.join(path).canonicalize().ok()?,
    };
    (anchor.is_empty() || has_anchor(&file, anchor)).then_some(file)
}

#[test]
fn every_relative_link_and_anchor_resolves() {
    let mut pages = pages();
    pages.extend(["README.md", "CHANGELOG.md"].map(repository));
    let mut broken = Vec::new();
    for page in &pages {
        for address in links(page) {
            if destination(page, &address).is_none() {
                broken.push(format!("{}: {address}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_index_lists_every_page() {
    let index = repository(INDEX).canonicalize().unwrap();
    let mut unlisted = pages();
    assert!(unlisted.remove(&index));
    for address in links(&index) {
        if let Some(page) = destination(&index, &address) {
            unlisted.remove(&page);
        }
    }
    assert!(unlisted.is_empty(), "{unlisted:#?}");
}
