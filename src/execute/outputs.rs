//! Moves what a task has made into the store.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use respline_stage::Outputs;

use crate::store::{Output, Store};

/// Puts a task's outputs in the store.
pub fn keep(store: &Store, outputs: &Outputs) -> Result<Vec<Output>> {
    if let Some((folder, names)) = outputs.on_disk() {
        return keep_folder(store, folder, names);
    }
    let put =
        |(name, bytes): (&str, &[u8])| Ok(Output::new(name.into(), store.put_bytes(bytes)?, false));
    outputs.iter().map(put).collect()
}

fn keep_folder(store: &Store, folder: &Path, names: &[String]) -> Result<Vec<Output>> {
    let meter = store.monitor.count("storing", names.len());
    let mut linked = LinkFinder::new(folder);
    // A link may lead to a file of the user's, which must stay, or to another output, which
    // is about to move. So what links lead to is copied, and first.
    let mut order = Vec::from_iter(names.iter().map(|name| (!linked.leads_to(name), name)));
    order.sort();
    let mut outputs = Vec::with_capacity(names.len());
    for (is_own, name) in order {
        meter.advance(1)?;
        let path = folder.join(name);
        let executable = crate::disk::is_executable(&fs_err::metadata(&path)?);
        let blob = if is_own {
            store.adopt(&path, name)?
        } else {
            store.put_copy(&path, name)?
        };
        outputs.push(Output::new(name.clone(), blob, executable));
    }
    outputs.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(outputs)
}

/// Tells which paths from a folder pass through a symbolic link.
struct LinkFinder<'a> {
    root: &'a Path,
    folders: HashMap<&'a Path, bool>,
}

impl<'a> LinkFinder<'a> {
    fn new(root: &'a Path) -> Self {
        let folders = HashMap::from([(Path::new(""), root.is_symlink())]);
        Self { root, folders }
    }

    fn leads_to(&mut self, name: &'a str) -> bool {
        let root = self.root;
        let is_link = |path: &Path| root.join(path).is_symlink();
        let mut folders = Path::new(name).ancestors().skip(1);
        folders.any(|folder| {
            *self
                .folders
                .entry(folder)
                .or_insert_with(|| is_link(folder))
        }) || is_link(Path::new(name))
    }
}
