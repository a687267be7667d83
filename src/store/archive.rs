//! An archive: one zip file that serves as a remote, and also says what its tasks are.

use std::path::Path;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use respline_table::{Reader, Rows};
use serde::{Deserialize, Serialize};

use super::remote::MARKER;
use super::{
    Blob, FORMAT, Graph, Ledger, Origin, Output, PublishedFile, Record, Shelf, Store, sealed,
};
use crate::disk::{Draft, inside};
use crate::transport::ArchiveWriter;

const CONTENTS: &str = "v1/contents";
/// Each task's outputs with their paths, for a reader without respline.
const INDEX: &str = "index.csv";
/// The folder of the project's own files.
const PROJECT: &str = "project/";

const README: &str = "\
# Results of a respline pipeline

`index.csv` lists each result and its path in this archive, and `project/` has the pipeline and its code.
With respline, and this zip file as ARCHIVE:

    respline list --remote ARCHIVE                  # the targets
    respline export TARGET out --remote ARCHIVE     # one target's files, into the folder `out`
    respline lineage TARGET --remote ARCHIVE        # every task behind it

To compute the results again, run `respline verify --recompute` in `project/`.
";

/// One that is about to be written.
pub struct Archive(IndexMap<String, Entry>);

enum Entry {
    Bytes(Vec<u8>),
    Blob(Output),
}

#[derive(Serialize, Deserialize)]
pub struct Contents {
    pub graph: Graph,
    pub published: Ledger,
}

impl Archive {
    /// `records` are those of the graph, in its order. `others` are records that they refer to.
    pub fn of(store: &Store, graph: &Graph, records: &[Record], others: &[Record]) -> Result<Self> {
        let mut archive = Self(IndexMap::new());
        archive.add_bytes(MARKER, format!("{FORMAT}\n").into_bytes());
        archive.add_bytes("README.md", README.into());
        let mut index = Rows::new();
        let mut published = Ledger::new();
        for (node, record) in graph.nodes.iter().zip(records) {
            for output in record.outputs.iter().filter(|it| it.is_for_people()) {
                index.push([
                    ("task", node.describe().into()),
                    ("output", output.name.as_str().into()),
                    ("path", Shelf::Blobs.name(output.hash).into()),
                    ("record", Shelf::Records.name(record.key).into()),
                ]);
                if let Some(folder) = node.folder.clone().filter(|_| !node.superseded) {
                    let entry = PublishedFile {
                        hash: output.hash,
                        folder,
                        stage: Some(node.stage.clone()),
                        origin: Origin::Found,
                    };
                    published.insert(entry.folder.join(&output.name), entry);
                }
            }
        }
        archive.add_bytes(INDEX, index.finish().to_guarded_csv()?);
        let graph = graph.clone();
        archive.add_bytes(CONTENTS, sealed::encode(&Contents { graph, published }));
        for record in records.iter().chain(others) {
            let lists = record.watched.iter().flat_map(|it| it.shared_lists());
            for list in record.sources.iter().chain(lists) {
                store.obtain(list.blob())?;
            }
            for file in record.outputs.iter().chain(store.extras_at_hand(record)) {
                archive.add_blob(file);
            }
            archive.add_bytes(&Shelf::Records.name(record.key), record.encode());
        }
        Ok(archive)
    }

    /// The name of one of the project's files, given its path from the project's root.
    pub fn in_project(path: &Path) -> String {
        format!("{PROJECT}{}", inside(path).display())
    }

    pub fn add_bytes(&mut self, name: &str, bytes: Vec<u8>) {
        self.0.entry(name.to_owned()).or_insert(Entry::Bytes(bytes));
    }

    /// Returns its name. It is stored as a blob if another version has its place.
    pub fn add_source(&mut self, path: &Path, file: &Output) -> String {
        let name = Self::in_project(path);
        let entry = self.0.entry(name.clone());
        match entry.or_insert_with(|| Entry::Blob(file.clone())).blob() == file.blob() {
            true => name,
            false => self.add_blob(file),
        }
    }

    fn add_blob(&mut self, file: &Output) -> String {
        let name = Shelf::Blobs.name(file.hash);
        self.0.insert(name.clone(), Entry::Blob(file.clone()));
        name
    }

    /// The names and sizes of the files that people can tell by their names.
    pub fn readable_files(&self) -> impl Iterator<Item = (&str, u64)> {
        let readable = |(name, _): &(&String, _)| *name == INDEX || name.starts_with(PROJECT);
        let entries = self.0.iter().filter(readable);
        entries.map(|(name, entry)| (name.as_str(), entry.blob().size))
    }

    pub fn write(&self, store: &Store, path: &Path) -> Result<()> {
        let mut draft = Draft::new(path)?;
        let mut zip = ArchiveWriter::new(draft.file());
        for (name, entry) in &self.0 {
            match entry {
                Entry::Bytes(bytes) => zip.add(name, &mut &bytes[..], bytes.len() as u64, false)?,
                Entry::Blob(file) => {
                    let work = format!("archiving `{}`", file.name);
                    store.stream_blob(file.blob(), work, |content| {
                        zip.add(name, content, file.size, file.executable)
                    })?;
                }
            }
        }
        zip.finish()?;
        draft.replace()?;
        Ok(())
    }
}

impl Entry {
    fn blob(&self) -> Blob {
        match self {
            Self::Bytes(bytes) => Blob::of(bytes),
            Self::Blob(file) => file.blob(),
        }
    }
}

impl Store {
    /// `None` unless the remote is an archive, packed or not.
    pub fn read_archive(&self) -> Result<Option<Contents>> {
        if let Some(bytes) = self.remote_file(CONTENTS)? {
            let contents = sealed::decode(&bytes).filter(|it: &Contents| it.graph.is_in_order());
            return contents
                .context("the archive's list of its tasks is damaged")
                .map(Some);
        }
        let index = self.remote_file(INDEX)?;
        let contents = index.map(|index| self.contents_of_index(&index));
        contents
            .transpose()
            .with_context(|| format!("cannot read the archive's `{INDEX}`"))
    }

    /// The archives of releases 2df94f6 and 7ef6b0b have only their index and their records.
    fn contents_of_index(&self, index: &[u8]) -> Result<Contents> {
        let reader = Reader {
            as_text: &["task".to_owned()],
            ..Reader::as_it_stands()
        };
        let table = reader.read(index)?.table;
        let [tasks, records] = [
            table.column("task")?.cells(),
            table.column("record")?.cells(),
        ];
        let mut named = Vec::new();
        for (task, record) in tasks.iter().zip(&records) {
            let (task, record) = task.text().zip(record.text()).context("a cell is empty")?;
            let key = record.rsplit('/').next().unwrap_or_default().parse()?;
            let with_axes = task.strip_suffix(')').and_then(|it| it.split_once(" ("));
            let (stage, axes) = with_axes.unwrap_or((task, ""));
            named.push((stage, axes, key));
        }
        named.dedup();
        Ok(Contents {
            graph: Graph::of_named(self, &named)?,
            published: Ledger::new(),
        })
    }
}
