//! `pipeline.lock`: a receipt for the published results.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use respline_stage::{Cell, Files};
use serde::{Deserialize, Serialize};

use super::numbers::Numbers;
use crate::load::Pipeline;
use crate::run::Results;
use crate::store::{Hash, read_if_present, write_whole};

const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
pub struct Lock {
    format: u64,
    /// By folder, then by file.
    pub results: BTreeMap<PathBuf, BTreeMap<String, Entry>>,
    /// Files that respline publishes but that depend on clocks or hosts.
    pub volatile: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    hash: Hash,
    /// For a file of numbers: the hash of all the rest of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    shape: Option<Hash>,
    /// Each column's [`headline`], as text to keep it on one line.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    numbers: BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize)]
pub enum Verdict {
    #[serde(rename = "identical")]
    Identical,
    #[serde(rename = "within tolerance")]
    Close,
    #[serde(rename = "differs")]
    Differs,
}

#[derive(Serialize)]
pub struct Finding {
    pub path: PathBuf,
    pub verdict: Verdict,
    pub detail: Option<String>,
}

impl Lock {
    pub fn path(pipeline: &Pipeline) -> PathBuf {
        pipeline.files[0].path.with_extension("lock")
    }

    pub fn read(pipeline: &Pipeline) -> Result<Option<Self>> {
        let path = Self::path(pipeline);
        let parse = |bytes: Vec<u8>| {
            let value: serde_json::Value = serde_json::from_slice(&bytes)?;
            ensure!(
                value["format"]
                    .as_u64()
                    .is_none_or(|format| format <= FORMAT),
                "its format is newer than this respline reads"
            );
            Ok(serde_json::from_value(value)?)
        };
        read_if_present(&path)?
            .map(parse)
            .transpose()
            .with_context(|| format!("cannot read `{}`", path.display()))
    }

    /// `results` must hold every published task.
    pub fn of(results: &Results) -> Result<Self> {
        let mut lock = Self {
            format: FORMAT,
            results: BTreeMap::new(),
            volatile: Vec::new(),
        };
        for (task, folder) in (0..results.plan.tasks.len())
            .filter_map(|task| Some((task, results.plan.published(task)?)))
        {
            let files = results.files(task);
            for name in files.names() {
                if results.plan.stage_of(task).volatile {
                    lock.volatile.push(folder.join(name));
                } else {
                    lock.results
                        .entry(folder.clone())
                        .or_default()
                        .insert(name.to_owned(), Entry::of(name, &files.read(name)?));
                }
            }
        }
        lock.volatile.sort();
        Ok(lock)
    }

    pub fn write(&self, pipeline: &Pipeline) -> Result<()> {
        Ok(write_whole(
            &Self::path(pipeline),
            (serde_json::to_string_pretty(self)? + "\n").as_bytes(),
        )?)
    }

    pub fn hash_of(&self, path: &Path) -> Option<Hash> {
        path.ancestors().find_map(|folder| {
            Some(
                self.results
                    .get(folder)?
                    .get(path.strip_prefix(folder).ok()?.to_str()?)?
                    .hash,
            )
        })
    }

    /// Compares each locked file with what `read` gives for its path.
    pub fn compare(
        &self,
        read: impl Fn(&Path) -> Result<Option<Vec<u8>>>,
        tolerance: f64,
    ) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for (folder, entries) in &self.results {
            let mut pictures = Vec::new();
            let first = findings.len();
            for (name, locked) in entries {
                let path = folder.join(name);
                let (verdict, detail) = match read(&path)? {
                    None => (Verdict::Differs, Some("it is missing".to_owned())),
                    Some(bytes) if Hash::of(&bytes) == locked.hash => (Verdict::Identical, None),
                    Some(_) if locked.shape.is_none() => {
                        pictures.push(path);
                        continue;
                    }
                    Some(bytes) => locked.compare(&Entry::of(name, &bytes), tolerance),
                };
                findings.push(Finding {
                    path,
                    verdict,
                    detail,
                });
            }
            // A picture has no numbers of its own, so only a small move in those beside it can excuse a change.
            let beside = || {
                findings[first..]
                    .iter()
                    .map(|finding: &Finding| finding.verdict)
            };
            let excused = beside().any(|verdict| verdict == Verdict::Close)
                && beside().all(|verdict| verdict != Verdict::Differs);
            let (verdict, detail) = if excused {
                (Verdict::Close, "judged by the numbers beside it")
            } else {
                (Verdict::Differs, "its bytes differ")
            };
            findings.extend(pictures.into_iter().map(|path| Finding {
                path,
                verdict,
                detail: Some(detail.to_owned()),
            }));
        }
        Ok(findings)
    }
}

impl Entry {
    fn of(name: &str, bytes: &[u8]) -> Self {
        let numbers = Numbers::of(name, bytes).filter(|numbers| !numbers.series.is_empty());
        let text = |values: &[f64]| {
            headline(values)
                .iter()
                .map(|&value| Cell::from(value).rounded(12))
                .collect::<Vec<_>>()
                .join(" ")
        };
        Self {
            hash: Hash::of(bytes),
            shape: numbers.as_ref().map(|numbers| numbers.rest),
            numbers: numbers
                .iter()
                .flat_map(|numbers| &numbers.series)
                .map(|(name, values)| (name.clone(), text(values)))
                .collect(),
        }
    }

    fn compare(&self, other: &Self, tolerance: f64) -> (Verdict, Option<String>) {
        if self.shape != other.shape {
            return (
                Verdict::Differs,
                Some("its shape, text or empty cells differ".to_owned()),
            );
        }
        let parse = |text: &String| {
            text.split(' ')
                .map(|word| word.parse().unwrap_or(f64::NAN))
                .collect::<Vec<f64>>()
        };
        let distance = |(locked, found): (&String, &String)| {
            let (locked, found) = (parse(locked), parse(found));
            let size = locked
                .iter()
                .chain(&found)
                .fold(f64::MIN_POSITIVE, |size, value| value.abs().max(size));
            locked
                .iter()
                .zip(&found)
                .map(|(a, b)| (a - b).abs() / size)
                .max_by(f64::total_cmp)
                .unwrap_or(0.0)
        };
        let distances = self.numbers.keys().zip(
            self.numbers
                .values()
                .zip(other.numbers.values())
                .map(distance),
        );
        let (column, distance) = distances
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map_or(("", 0.0), |(column, distance)| (column, distance));
        let verdict = if distance <= tolerance {
            Verdict::Close
        } else {
            Verdict::Differs
        };
        (
            verdict,
            Some(format!(
                "`{column}` moved by {} of its size",
                Cell::from(distance).rounded(2)
            )),
        )
    }
}

/// Up to five values as they are. Of more: the least, the greatest, the mean, and a mean weighted by position, which notices a change of order.
fn headline(values: &[f64]) -> Vec<f64> {
    let values: Vec<f64> = values
        .iter()
        .copied()
        .filter(|value| value.is_finite())
        .collect();
    if values.len() <= 5 {
        return if values.is_empty() { vec![0.0] } else { values };
    }
    let n = values.len() as f64;
    let weighted = values
        .iter()
        .zip(1_u32..)
        .map(|(value, position)| value / n * (2.0 * f64::from(position) / (n + 1.0)));
    let extreme = |pick: fn(f64, f64) -> f64| values.iter().copied().fold(values[0], pick);
    vec![
        extreme(f64::min),
        extreme(f64::max),
        values.iter().map(|value| value / n).sum(),
        weighted.sum(),
    ]
}
