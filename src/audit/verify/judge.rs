//! Compares one file with what it should be.

use std::path::Path;

use anyhow::Result;
use respline_stage::Cell;

use super::Judgement;
use super::Verdict::{Close, Differs, LeftOut, Steady, Unknown};
use crate::audit::finder::{Finder, Sought};
use crate::audit::numbers::{MAX_BYTES, MAX_EXACT, Numbers};
use crate::audit::values::KeyedValues;
use crate::audit::{Project, checksum};
use crate::key::Change;
use crate::load::Volatile;
use crate::plan::{Plan, TaskId};
use crate::store::{Done, Lock, Locked, Output, Store};

/// A number may move by either amount, but a whole number must still round to itself.
#[derive(Clone, Copy)]
pub struct Tolerance {
    /// As a share of its own size.
    pub relative: f64,
    pub absolute: f64,
}

pub struct Judge<'a> {
    finder: Finder<'a>,
    tolerance: Tolerance,
    lock: Option<&'a Lock>,
}

/// What the comparison of one stage's files leaves out.
#[derive(Clone, Copy)]
pub struct Exemption<'a> {
    pub volatile: &'a Volatile,
    /// Whether the lock's checksums leave out the same.
    is_as_locked: bool,
}

impl Exemption<'_> {
    /// For outputs that differ in nothing else.
    pub(super) fn pass(self, done: &Done) -> Judgement {
        let mut names = done.for_people().map(|output| &output.name);
        match names.all(|name| self.volatile.takes_file(name)) {
            true => Judgement(LeftOut, None),
            false => Judgement(Steady, None),
        }
    }
}

impl<'a> Judge<'a> {
    pub fn new(project: &'a Project, tolerance: Tolerance, lock: Option<&'a Lock>) -> Self {
        Self {
            finder: Finder::new(project),
            tolerance,
            lock,
        }
    }

    pub fn exemption<'b>(&self, plan: &'b Plan, task: TaskId) -> Exemption<'b> {
        let volatile = &plan.spec_of(task).volatile;
        let locked = self
            .lock
            .and_then(|it| it.stages.get(&plan.stage_of(task).name));
        let locked = locked.map_or(&[][..], |stage| &stage.volatile);
        Exemption {
            volatile,
            is_as_locked: locked == volatile.names(),
        }
    }

    /// The project's own cache, wherever the results were computed.
    pub fn store(&self) -> &Store {
        &self.finder.project.store
    }

    /// `path` is where the `locked` file was published, and `read` gives the one that was `found`.
    pub(super) fn file(
        &self,
        path: &Path,
        locked: &Locked,
        found: &Output,
        exemption: Exemption,
        read: impl Fn() -> Result<Vec<u8>>,
    ) -> Result<Judgement> {
        if locked.executable == Some(!found.executable) {
            return Ok(Differs.because("its executable bit differs"));
        }
        if locked.hash == found.hash {
            return Ok(Judgement::IDENTICAL);
        }
        let other_bytes = Differs.because("its bytes differ");
        let is_small = locked.size.is_none_or(|size| size <= MAX_BYTES);
        let volatile = exemption.volatile;
        let new = Numbers::read(&found.name, found.size, volatile, &read)?;
        let Some(new) = new.filter(|_| is_small) else {
            return Ok(other_bytes);
        };
        let steady = new.steady_hash();
        if steady.is_some() && steady == locked.steady {
            return Ok(Judgement(Steady, None));
        }
        let sought = Sought {
            hash: locked.hash,
            size: locked.size,
            path,
        };
        let Some(bytes) = self.finder.read(sought)? else {
            let checksum = checksum::of([found], volatile, |_| read())?;
            return Ok(self.checksums(locked.checksum, checksum, exemption));
        };
        let size = bytes.len() as u64;
        let old_values = KeyedValues::read(&found.name, size, || anyhow::Ok(bytes.clone()))?;
        let values = old_values.zip(KeyedValues::read(&found.name, found.size, &read)?);
        let mut keys = values.map_or_else(Vec::new, |(old, new)| old.changes_to(&new));
        keys.retain(|change| !is_volatile(&change.field, volatile));
        let old = Numbers::read(&found.name, size, volatile, || Ok(bytes))?;
        Ok(match old {
            None => other_bytes,
            Some(old) if steady.is_some() && steady == old.steady_hash() => Judgement(Steady, None),
            Some(old) => self.cells(&old, &new, &keys),
        })
    }

    /// For files that have other bytes than the locked ones, which are not at hand.
    pub(super) fn checksums(
        &self,
        old: Option<f64>,
        new: Option<f64>,
        exemption: Exemption,
    ) -> Judgement {
        let Tolerance { relative, absolute } = self.tolerance;
        match (old, new) {
            _ if !exemption.is_as_locked => Unknown.because(
                "its bytes differ, the locked ones are not at hand, and `volatile` has changed since",
            ),
            (_, None) => Differs.because("its bytes differ"),
            (Some(old), Some(new))
                if absolute == 0.0 && checksum::prove_a_move(old, new, relative) =>
            {
                Differs.because("its checksum has moved by more than the tolerance allows")
            }
            _ => Unknown.because(
                "its bytes differ, and the locked ones are not at hand to compare the numbers",
            ),
        }
    }

    /// `keys` are the values that differ, if the file has keys to name them by.
    fn cells(&self, old: &Numbers, new: &Numbers, keys: &[Change]) -> Judgement {
        if old.rest != new.rest || old.layout != new.layout {
            let key = keys.iter().find(|key| numbers_in(key).is_none());
            let place = key
                .map(|key| format!(", first at `{}`", key.field))
                .unwrap_or_default();
            return Differs.because(format!("its shape, text or empty cells differ{place}"));
        }
        let mut furthest = (Close, 0.0, None);
        for ((column, olds), news) in old.series.iter().zip(new.series.values()) {
            // Those that are not finite belong to the shape.
            let pairs = olds.iter().zip(news).filter(|(old, _)| old.is_finite());
            for (&old, &new) in pairs.filter(|(old, new)| old != new) {
                let distance = (old - new).abs();
                let share = distance / old.abs().max(new.abs());
                let is_near =
                    share <= self.tolerance.relative || distance <= self.tolerance.absolute;
                let verdict = if is_near && !is_miscounted(old, new) {
                    Close
                } else {
                    Differs
                };
                if (verdict, share) > (furthest.0, furthest.1) {
                    furthest = (verdict, share, Some((column, old, new)));
                }
            }
        }
        let (verdict, share, Some((column, old, new))) = furthest else {
            return Close.because("no number moved");
        };
        let key = keys.iter().find(|key| numbers_in(key) == Some((old, new)));
        let name = key.map_or(column, |key| &key.field);
        verdict.because(describe_move(name, old, new, share))
    }
}

/// A key's old and new value, if both are numbers.
fn numbers_in(change: &Change) -> Option<(f64, f64)> {
    let number = |value: &Option<String>| value.as_ref()?.parse().ok();
    number(&change.old).zip(number(&change.new))
}

/// Whether `volatile` names a key such as `runs[0].seconds`, or one around it.
fn is_volatile(key: &str, volatile: &Volatile) -> bool {
    let path = Vec::from_iter(key.split('.').filter_map(|part| part.split('[').next()));
    (1..=path.len()).any(|length| !volatile.of_key(&path[..length]).is_empty())
}

/// Whether a count, a date or an id has moved by more than rounding explains.
fn is_miscounted(old: f64, new: f64) -> bool {
    // Every large float is whole, so only one that could have a fraction counts.
    let is_whole = |number: f64| number.fract() == 0.0 && number.abs() <= MAX_EXACT as f64;
    (is_whole(old) || is_whole(new)) && (old - new).abs() >= 0.5
}

fn describe_move(column: &str, old: f64, new: f64, share: f64) -> String {
    if is_miscounted(old, new) {
        return format!("`{column}` has another whole number ({old} -> {new})");
    }
    let [share, old, new] =
        [(share, 2), (old, 9), (new, 9)].map(|(value, digits)| Cell::from(value).rounded(digits));
    format!("`{column}` moved by {share} of its size ({old} -> {new})")
}
