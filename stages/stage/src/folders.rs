//! Tasks as folders: their names, and their files.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, LazyLock, Mutex};

use anyhow::{Context, Result, bail, ensure};

use crate::Cell;

const MAX_ENTRIES: usize = 5_000_000;
const MAX_DEPTH: usize = 32;
/// The threads that wait for removed folders to be freed, and how many folders may wait for them.
const CLOSERS: usize = 4;
const MAX_UNCLOSED: usize = 32;

/// `axis=value,axis=value`, as one safe and distinct file name.
pub fn folder_name(labels: &[(String, Cell)]) -> String {
    fit(labels
        .iter()
        .map(|(axis, value)| format!("{axis}={}", escape(&value.to_string())))
        .collect::<Vec<_>>()
        .join(","))
}

/// Any text as a safe and distinct file name.
pub fn file_name(text: &str) -> String {
    fit(escape(text))
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if c.is_alphanumeric() || "_+-".contains(c) || (c == '.' && !escaped.is_empty()) {
            escaped.push(c);
        } else {
            c.encode_utf8(&mut [0; 4])
                .bytes()
                .for_each(|byte| escaped += &format!("%{byte:02X}"));
        }
    }
    escaped
}

/// File systems allow names of 255 bytes.
fn fit(name: String) -> String {
    if name.len() <= 200 {
        name
    } else {
        format!(
            "{}~{}",
            &name[..name.floor_char_boundary(160)],
            &blake3::hash(name.as_bytes()).to_hex()[..32]
        )
    }
}

/// The sorted paths, from `root`, of the files under it. Links are followed.
///
/// `is_wanted` gets each entry's path from `root`, and whether it may be a folder.
pub fn list_files(root: &Path, is_wanted: impl Fn(&str, bool) -> bool) -> Result<Vec<String>> {
    let mut files = Vec::new();
    let mut folders = vec![String::new()];
    let mut entries = 0;
    while let Some(folder) = folders.pop() {
        ensure!(
            folder.matches('/').count() <= MAX_DEPTH,
            "folders are nested more than {MAX_DEPTH} deep; is a link going in a circle?"
        );
        for entry in std::fs::read_dir(root.join(&folder))
            .with_context(|| format!("cannot list `{}`", root.join(&folder).display()))?
        {
            let entry = entry?;
            let name = entry.file_name();
            let name = format!(
                "{folder}{}",
                name.to_str()
                    .with_context(|| format!("the name {name:?} is not UTF-8"))?
            );
            entries += 1;
            ensure!(
                entries <= MAX_ENTRIES,
                "there are more files than the limit of {MAX_ENTRIES}"
            );
            let mut kind = entry.file_type()?;
            if !is_wanted(&name, !kind.is_file()) {
                continue;
            }
            if kind.is_symlink() {
                let target = entry.path().metadata();
                kind = target
                    .with_context(|| format!("cannot read `{name}`"))?
                    .file_type();
            }
            if kind.is_file() {
                files.push(name);
            } else if kind.is_dir() {
                folders.push(name + "/");
            } else {
                bail!("`{name}` is neither a file nor a folder");
            }
        }
    }
    files.sort();
    Ok(files)
}

/// Removes an empty folder, and does not wait for the disk.
///
/// On some disks, freeing a folder's block takes as long as a short command. That happens when its
/// last handle is closed, so one is kept open here and closed by another thread.
pub fn remove_empty_folder(path: &Path) -> io::Result<()> {
    static TO_CLOSE: LazyLock<SyncSender<File>> = LazyLock::new(|| {
        let (sender, receiver) = sync_channel(MAX_UNCLOSED);
        let receiver = Arc::new(Mutex::new(receiver));
        for _ in 0..CLOSERS {
            let receiver = receiver.clone();
            let next = move || receiver.lock().ok()?.recv().ok();
            // If none starts, sending fails, which closes the handle at once.
            let closer = move || std::iter::from_fn(next).for_each(drop::<File>);
            std::thread::Builder::new().spawn(closer).ok();
        }
        sender
    });
    // Opening a pipe would wait for ever, and with the dot only a folder opens.
    let handle = File::open(path.join("."))?;
    std::fs::remove_dir(path)?;
    TO_CLOSE.send(handle).ok();
    Ok(())
}
