//! The values of a command's variables that must reach no log, record or output.

use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use memchr::memmem;

/// A variable is a credential if a word of its name ends in one of these.
const CREDENTIAL_WORDS: [&str; 9] = [
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "KEY",
    "CREDENTIAL",
    "CREDENTIALS",
    "AUTH",
];
/// These count only as whole words.
const SHORT_WORDS: [&str; 2] = ["PAT", "PASS"];
/// Shorter values turn up by chance: in a log's words, and in an output's bytes.
const SHORTEST_CREDENTIAL: usize = 4;
const SHORTEST_VALUE: usize = 8;
const CHUNK_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub struct Secrets(Vec<Secret>);

struct Secret {
    variable: String,
    value: Vec<u8>,
}

impl Secrets {
    /// The values of those `variables` that are named like credentials, and passwords in addresses.
    pub fn credentials<'a>(variables: impl IntoIterator<Item = &'a String>) -> Self {
        let mut secrets = Self::default();
        for (variable, value) in values_of(variables) {
            if let Some(password) = str::from_utf8(&value).ok().and_then(password_in) {
                secrets.add(variable, password.into(), SHORTEST_CREDENTIAL);
            }
            if is_credential(variable) {
                // A shell splits a value at blanks, and `set -x` at quotes.
                let pieces = value.split(|&byte| byte.is_ascii_whitespace() || byte == b'\'');
                for piece in pieces.filter(|piece| {
                    piece.len() < value.len()
                        && !piece.starts_with(b"--")
                        && !piece.ends_with(b"--")
                }) {
                    secrets.add(variable, piece.to_vec(), SHORTEST_VALUE);
                }
                secrets.add(variable, value, SHORTEST_CREDENTIAL);
            }
        }
        secrets
    }

    /// Adds the values of `variables` whatever their names, as a token may have any.
    pub fn and_all_of(mut self, variables: &[String]) -> Self {
        for (variable, value) in values_of(variables) {
            self.add(variable, value, SHORTEST_VALUE);
        }
        self
    }

    fn add(&mut self, variable: &str, value: Vec<u8>, shortest: usize) {
        if value.len() >= shortest {
            let variable = variable.to_owned();
            self.0.push(Secret { variable, value });
        }
    }

    /// Takes the start of `pending`, with stars in place of secrets. Unless the stream `has_ended`, it
    /// leaves an ending that more bytes could make a secret of.
    pub fn take_masked(&self, pending: &mut Vec<u8>, has_ended: bool) -> Vec<u8> {
        let mut taken = pending.len();
        let mut found = Vec::new();
        for Secret { value, .. } in &self.0 {
            found.extend(memmem::find_iter(pending, value).map(|at| at..at + value.len()));
            let begun = (1..value.len()).rfind(|&length| pending.ends_with(&value[..length]));
            if let Some(length) = begun.filter(|_| !has_ended) {
                taken = taken.min(pending.len() - length);
            }
        }
        for range in found {
            pending[range].fill(b'*');
        }
        pending.drain(..taken).collect()
    }

    pub fn mask(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.take_masked(&mut text.into(), true)).into_owned()
    }

    /// The variable whose secret the file at `path` holds or has in its name, if any.
    pub fn find_in(&self, path: &Path) -> Result<Option<&str>> {
        let sought = self.0.iter().filter(|it| it.value.len() >= SHORTEST_VALUE);
        let Some(overlap) = sought.clone().map(|secret| secret.value.len()).max() else {
            return Ok(None);
        };
        let mut file = fs_err::File::open(path)?;
        let mut window = path.as_os_str().as_bytes().to_vec();
        loop {
            let is_there = |secret: &&Secret| memmem::find(&window, &secret.value).is_some();
            if let Some(secret) = sought.clone().find(is_there) {
                return Ok(Some(&secret.variable));
            }
            window.drain(..window.len().saturating_sub(overlap));
            if (&mut file).take(CHUNK_BYTES).read_to_end(&mut window)? == 0 {
                return Ok(None);
            }
        }
    }
}

/// Those that are set, and to something other than the path of a file or a folder.
fn values_of<'a>(
    variables: impl IntoIterator<Item = &'a String>,
) -> impl Iterator<Item = (&'a str, Vec<u8>)> {
    variables.into_iter().filter_map(|variable| {
        let value = std::env::var_os(variable).filter(|value| !Path::new(value).exists())?;
        Some((variable.as_str(), value.as_bytes().to_vec()))
    })
}

fn is_credential(variable: &str) -> bool {
    let name = variable.to_uppercase();
    let is_telling = |word: &str| CREDENTIAL_WORDS.iter().any(|end| word.ends_with(end));
    name.split('_')
        .any(|word| is_telling(word) || SHORT_WORDS.contains(&word))
}

/// That of `scheme://user:password@host`.
fn password_in(address: &str) -> Option<&str> {
    let (_, rest) = address.split_once("://")?;
    let (credentials, _) = rest.rsplit_once('@')?;
    Some(credentials.split_once(':')?.1)
}
