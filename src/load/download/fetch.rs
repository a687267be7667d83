//! Runs a download. The file grows in the task's checkpoint, so the next try goes on from there.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use anyhow::{Context as _, Result, bail};
use fs_err as fs;
use respline_stage::{Context, Inputs, Outputs, Stream};
use ring::digest::{self, SHA256};

use super::{Address, Download};
use crate::store::Store;

pub fn run(parameters: &str, _: &Inputs, context: &Context, store: &Store) -> Result<Outputs> {
    let Download { url, sha256, name } = serde_json::from_str(parameters)?;
    let name = name.context("it has no name")?;
    let address = Address::parse(&url)?;
    let origin = address.public();
    let workplace = context.workplace().context("it was given no folder")?;
    workplace.print(Stream::Stdout, format!("from {origin}\n").as_bytes())?;
    let folder = workplace.checkpoint()?.context("it was given no folder")?;
    let path = folder.join(&name);

    if let Some(sha256) = &sha256 {
        // Usually there is none.
        fs::rename(store.unconfirmed_download(sha256), &path).ok();
    }
    let fetch = || {
        let fetched = fetch(&address, &path, sha256.as_deref(), context, store);
        fetched.with_context(|| format!("cannot download {origin}"))
    };
    let is_resumed = path.exists();
    let mut found = fetch()?;
    // The server's file may have changed since an earlier try got its start.
    if is_resumed && sha256.as_ref() != Some(&found) {
        fs::remove_file(&path)?;
        found = fetch()?;
    }
    if sha256.as_ref() == Some(&found) {
        return Ok(Outputs::in_folder(folder, vec![name]));
    }

    let size = fs::metadata(&path)?.len();
    // This only saves fetching it again, and the folder of `verify` may be on another disk.
    fs::rename(&path, store.unconfirmed_download(&found)).ok();
    let got = format!("{origin} gave {size} bytes with the hash {found}");
    match sha256 {
        Some(expected) => bail!("{got}, and not {expected}"),
        None => bail!("{got}; if that is the right file, add `sha256: {found}` to `with`"),
    }
}

/// Completes the file at `path`, unless it has the `expected` hash already. Returns its hash.
fn fetch(
    address: &Address,
    path: &Path,
    expected: Option<&str>,
    context: &Context,
    store: &Store,
) -> Result<String> {
    let mut hasher = digest::Context::new(&SHA256);
    let mut received = 0;
    if path.exists() {
        let mut start = BufReader::new(fs::File::open(path)?);
        while let bytes @ [_, ..] = start.fill_buf()? {
            context.proceed()?;
            hasher.update(bytes);
            let count = bytes.len();
            start.consume(count);
            received += count as u64;
        }
        if expected == Some(&digits(&hasher)) {
            return Ok(digits(&hasher));
        }
    }
    let open = || fs::OpenOptions::new().create(true).append(true).open(path);
    // Until something arrives there is no file, so a failure leaves no checkpoint.
    let mut file = None;
    let write = |bytes: &[u8]| {
        context.proceed()?;
        hasher.update(bytes);
        let file = match &mut file {
            Some(file) => file,
            unopened => unopened.insert(open()?),
        };
        Ok(file.write_all(bytes)?)
    };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    address.open(&store.monitor)?.get(&name, received, write)?;
    // An empty file has had no piece.
    open()?;
    Ok(digits(&hasher))
}

fn digits(hasher: &digest::Context) -> String {
    let hash = hasher.clone().finish();
    String::from_iter(hash.as_ref().iter().map(|byte| format!("{byte:02x}")))
}
