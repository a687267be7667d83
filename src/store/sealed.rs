//! The encoding of records and journals: two lines of JSON, of which the first vouches for the
//! second.

use std::io::BufRead;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::FORMAT;
use crate::hash::Hash;

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut body = serde_json::to_vec(value).expect("all its keys are text");
    body.push(b'\n');
    body.splice(..0, header(&body).into_bytes());
    body
}

/// `None` unless every byte is as [`encode`] wrote it.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let mut body = bytes;
    let header_length = body.skip_until(b'\n').ok()?;
    if header(body).as_bytes() != &bytes[..header_length] {
        return None;
    }
    serde_json::from_slice(body).ok()
}

fn header(body: &[u8]) -> String {
    let checksum = Hash::of(body);
    format!("{{\"format\":{FORMAT},\"checksum\":\"{checksum}\"}}\n")
}
