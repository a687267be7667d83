//! Careful work with single files. Nothing here knows of a cache.

mod draft;

pub use self::draft::{Draft, write_whole};
