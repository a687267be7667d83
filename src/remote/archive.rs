//! One zip file with some tasks' records and outputs, which any remote's reader can use.

use std::collections::HashSet;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use respline_stage::Table;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::run::Results;
use crate::store::{FORMAT, Shelf};

/// `index.csv` lists each task's outputs with their paths, for a reader without respline.
pub fn write_archive(results: &Results, tasks: &[usize], path: &Path) -> Result<()> {
    let mut file = crate::disk::Draft::new(path)?;
    let (mut zip, mut written, mut index) = (
        ZipWriter::new(BufWriter::new(file.file())),
        HashSet::new(),
        Table::new(),
    );
    let mut add = |name: &Path, bytes: &dyn Fn() -> Result<Vec<u8>>| -> Result<()> {
        if written.insert(name.to_owned()) {
            // Most outputs are compressed already.
            zip.start_file_from_path(
                name,
                SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Stored),
            )?;
            zip.write_all(&bytes()?)?;
        }
        Ok(())
    };
    add(Path::new("format"), &|| {
        Ok(format!("{FORMAT}\n").into_bytes())
    })?;
    for &task in tasks {
        let record = results.record(task)?;
        for output in &record.outputs {
            let blob = Shelf::Blobs.name(output.hash);
            add(&blob, &|| results.store.read_blob(output.hash))?;
            index.append(Table::row([
                ("task", results.plan.describe(task).into()),
                ("output", output.name.as_str().into()),
                ("path", blob.to_str().into()),
                ("record", Shelf::Records.name(record.key).to_str().into()),
            ]));
        }
        add(&Shelf::Records.name(record.key), &|| Ok(record.encode()))?;
    }
    add(Path::new("index.csv"), &|| index.to_csv())?;
    zip.finish()?
        .into_inner()
        .map_err(|error| error.into_error())?;
    file.replace()
        .map(drop)
        .with_context(|| format!("cannot write `{}`", path.display()))
}
