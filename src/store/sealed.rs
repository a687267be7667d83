//! The encoding of records and journals: two lines of JSON, of which the first vouches for the second.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{FORMAT, Hash};

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    checksum: Hash,
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    let body = serde_json::to_string(value).expect("all its keys are text") + "\n";
    format!("{}\n{body}", header(body.as_bytes())).into_bytes()
}

/// `None` unless every byte is as [`encode`] wrote it.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let end = bytes.iter().position(|&byte| byte == b'\n')?;
    let body = &bytes[end + 1..];
    (header(body).as_bytes() == &bytes[..end]).then(|| serde_json::from_slice(body).ok())?
}

fn header(body: &[u8]) -> String {
    serde_json::json!(Header {
        format: FORMAT,
        checksum: Hash::of(body)
    })
    .to_string()
}
