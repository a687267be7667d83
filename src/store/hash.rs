//! blake3 hashes, written as hexadecimal.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Hash(blake3::Hash);

impl Hash {
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes))
    }

    /// Each piece is preceded by its length, so no two sequences hash the same bytes.
    pub fn of_pieces<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut hasher = blake3::Hasher::new();
        for piece in pieces {
            hasher
                .update(&(piece.len() as u64).to_le_bytes())
                .update(piece);
        }
        Self(hasher.finalize())
    }

    /// Enough of it for people to tell hashes apart.
    pub fn short(&self) -> String {
        self.to_string()[..12].to_owned()
    }

    /// Whether `text` looks like the start of a hash.
    pub fn could_start_with(text: &str) -> bool {
        text.len() >= 8 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl TryFrom<String> for Hash {
    type Error = blake3::HexError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

impl From<Hash> for String {
    fn from(hash: Hash) -> Self {
        hash.to_string()
    }
}
