//! MNIST's IDX files: a type and a rank, the size of each dimension, and then the bytes.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use flate2::read::MultiGzDecoder;

use crate::images::{DIGITS, PIXELS, SIDE};

const MAX_IMAGES: usize = 300_000;

/// What files of each kind start with.
const GZIP: [u8; 2] = [0x1f, 0x8b];
const LABELS: u32 = 0x801;
const IMAGES: u32 = 0x803;

pub fn images(file: &[u8]) -> Result<Vec<u8>> {
    read(file, IMAGES)
}

pub fn labels(file: &[u8]) -> Result<Vec<u8>> {
    let labels = read(file, LABELS)?;
    match labels
        .iter()
        .position(|&label| usize::from(label) >= DIGITS)
    {
        Some(index) => bail!(
            "label {} is {}, which is no digit",
            index + 1,
            labels[index]
        ),
        None => Ok(labels),
    }
}

fn read(file: &[u8], wanted: u32) -> Result<Vec<u8>> {
    let gzipped = file.starts_with(&GZIP);
    let mut file: Box<dyn Read> = if gzipped {
        Box::new(MultiGzDecoder::new(file))
    } else {
        Box::new(file)
    };
    let mut number = || {
        let mut bytes = [0; 4];
        file.read_exact(&mut bytes)
            .map(|()| u32::from_be_bytes(bytes))
            .context("it is cut short, or is no IDX file")
    };
    match number()? {
        found if found == wanted => {}
        LABELS => bail!("it holds labels, not images"),
        IMAGES => bail!("it holds images, not labels"),
        _ => bail!("it is no IDX file of MNIST, plain or gzipped"),
    }
    let count = number()? as usize;
    ensure!(
        (1..=MAX_IMAGES).contains(&count),
        "it has {count} items; from 1 to {MAX_IMAGES} can be read"
    );
    let mut size = count;
    if wanted == IMAGES {
        let (rows, columns) = (number()? as usize, number()? as usize);
        ensure!(
            [rows, columns] == [SIDE; 2],
            "its images are {rows}×{columns} and not {SIDE}×{SIDE}"
        );
        size *= PIXELS;
    }
    let mut bytes = Vec::new();
    file.take(size as u64 + 1)
        .read_to_end(&mut bytes)
        .context("it is cut short or damaged")?;
    ensure!(
        bytes.len() >= size,
        "it is cut short: it has {} of the {size} bytes that its header states",
        bytes.len()
    );
    ensure!(
        bytes.len() == size,
        "it has more than the {size} bytes that its header states"
    );
    Ok(bytes)
}
