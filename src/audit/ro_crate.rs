//! Describes an archive as an RO-Crate (https://w3id.org/ro/crate/1.1): each file, and each task as
//! an action that made some files from others.

use std::collections::HashMap;

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};
use url::Url;

use super::{Project, Selection};
use crate::clock::{self, utc};
use crate::disk::path_from;
use crate::results::sources_of;
use crate::store::{Archive, Output, Record, Shelf};

pub const FILE_NAME: &str = "ro-crate-metadata.json";
const STANDARD: &str = "https://w3id.org/ro/crate/1.1";
const PROGRAM: &str = "#respline";

/// `records` are those of the selection's graph, in its order. `sources` have their names in the archive.
pub fn describe(
    project: &Project,
    selection: &Selection,
    records: &[Record],
    archive: &Archive,
    sources: &[(String, &Output)],
) -> Result<Value> {
    let mut files = IndexMap::new();
    for (name, size) in archive.readable_files() {
        files.insert(name.to_owned(), file(name, name, size));
    }
    let nodes = &selection.graph.nodes;
    for (node, record) in nodes.iter().zip(records) {
        for output in for_people(record) {
            let title = format!("{} of {}", output.name, node.describe());
            let name = Shelf::Blobs.name(output.hash);
            files.insert(name.clone(), file(&name, &title, output.size));
        }
    }
    for (name, source) in sources {
        let entity = || file(name, &source.name, source.size);
        files.entry(name.clone()).or_insert_with(entity);
    }
    let workflow = Archive::in_project(&path_from(&project.root(), &project.root_file));
    if let Some(entity) = files.get_mut(&workflow) {
        entity["@type"] = json!(["File", "SoftwareSourceCode", "ComputationalWorkflow"]);
        entity["programmingLanguage"] = json!({"@id": PROGRAM});
    }

    let source_names = HashMap::<_, _>::from_iter(sources.iter().map(|(name, it)| (it.hash, name)));
    let outputs = |record| for_people(record).map(|output| Shelf::Blobs.name(output.hash));
    let mut actions = Vec::new();
    for (place, (node, record)) in nodes.iter().zip(records).enumerate() {
        let read = sources_of(&project.store, &selection.computed_record(node)?)?;
        let read = read
            .iter()
            .filter_map(|it| Some(source_names.get(&it.hash)?.to_string()));
        let received = node.parents.iter().flat_map(|&it| outputs(&records[it]));
        let provenance = &record.provenance;
        actions.push(json!({
            "@id": format!("#task-{place}"),
            "@type": "CreateAction",
            "name": node.describe(),
            "identifier": record.key,
            "instrument": {"@id": PROGRAM},
            "object": references(read.chain(received)),
            "result": references(outputs(record)),
            "startTime": utc(provenance.started),
            "endTime": utc(provenance.started + provenance.seconds as u64),
        }));
    }

    let targets = Vec::from_iter(selection.stages()).join(", ");
    let mut root = json!({
        "@id": "./",
        "@type": "Dataset",
        "name": format!("Results of {targets}"),
        "description": format!(
            "The outputs of {targets} and of every task behind them, with the code that made them. \
             index.csv lists the outputs, and `respline lineage TARGET --remote ARCHIVE` traces one."
        ),
        "datePublished": utc(clock::now()),
        "license": "As stated where this archive is deposited",
        "hasPart": references(files.keys().cloned()),
        "mentions": Vec::from_iter(actions.iter().map(|action| json!({"@id": action["@id"]}))),
    });
    if files.contains_key(&workflow) {
        root["mainEntity"] = json!({"@id": identifier(&workflow)});
    }
    let descriptor = json!({
        "@id": FILE_NAME,
        "@type": "CreativeWork",
        "conformsTo": {"@id": STANDARD},
        "about": {"@id": "./"},
    });
    let program = json!({
        "@id": PROGRAM,
        "@type": ["SoftwareApplication", "ComputerLanguage"],
        "name": "respline",
        "version": env!("CARGO_PKG_VERSION"),
    });
    let entities = [descriptor, root, program].into_iter();
    let entities = Vec::from_iter(entities.chain(files.into_values()).chain(actions));
    Ok(json!({"@context": format!("{STANDARD}/context"), "@graph": entities}))
}

fn for_people(record: &Record) -> impl Iterator<Item = &Output> {
    record
        .outputs
        .iter()
        .filter(|output| output.is_for_people())
}

fn file(name: &str, title: &str, size: u64) -> Value {
    json!({"@id": identifier(name), "@type": "File", "name": title, "contentSize": size.to_string()})
}

fn references(names: impl Iterator<Item = String>) -> Vec<Value> {
    let names = IndexSet::<_>::from_iter(names).into_iter();
    names
        .map(|name| json!({"@id": identifier(&name)}))
        .collect()
}

/// A file's name as a relative URL.
fn identifier(name: &str) -> String {
    let mut url = Url::parse("http://archive").expect("this is a URL");
    let mut segments = url.path_segments_mut().expect("this URL has a path");
    segments.extend(name.split('/'));
    drop(segments);
    url.path()[1..].to_owned()
}
