//! A page to write, how long its template may run, and how large it may be.

use std::io::{self, Write};

use minijinja::Value;

/// Of the template engine, for one page. A step is about one name, operator or piece of text.
const STEPS: u64 = 20_000_000;
/// So that a template may go through its inputs, however large they are.
const STEPS_FOR_A_CELL: u64 = 20;
pub const PAGE_MIB: usize = 100;

pub struct Page {
    /// Among the outputs.
    pub path: String,
    pub template: String,
    pub variables: Value,
}

/// The steps that a page may take, if the inputs have this many `cells`.
pub fn most_steps(cells: usize) -> u64 {
    STEPS + STEPS_FOR_A_CELL * cells as u64
}

/// A page's text, which refuses to grow past [`PAGE_MIB`].
#[derive(Default)]
pub struct PageText(pub Vec<u8>);

impl Write for PageText {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > PAGE_MIB << 20 {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
