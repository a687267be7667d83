//! Finds a file by its hash: in the cache, the working tree, git's history or the remote.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use anyhow::Result;

use super::Project;
use crate::hash::Hash;
use crate::results::{SourceFile, Version};
use crate::store::{Archive, Blob, Output, Shelf};

/// What is known of a file. Only its hash decides, and the rest says where to look.
#[derive(Clone, Copy)]
pub struct Sought<'a> {
    pub hash: Hash,
    pub size: Option<u64>,
    /// From the project's root.
    pub path: &'a Path,
}

pub struct Finder<'a> {
    pub project: &'a Project,
    /// The files that git tracks, with their sizes in the working tree.
    tracked: OnceLock<Vec<(PathBuf, u64)>>,
    versions: OnceLock<Vec<Version>>,
    /// What has come of each search for a source, as many tasks read the same.
    sources: Mutex<HashMap<Hash, Option<Blob>>>,
}

impl<'a> Finder<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self {
            project,
            tracked: OnceLock::new(),
            versions: OnceLock::new(),
            sources: Mutex::default(),
        }
    }

    /// The file's content. Only a download adds to the cache.
    pub fn read(&self, sought: Sought) -> Result<Option<Vec<u8>>> {
        let take = |content: &mut dyn Read, _| {
            let mut bytes = Vec::new();
            content.read_to_end(&mut bytes)?;
            Ok((Hash::of(&bytes) == sought.hash).then_some(bytes))
        };
        self.search(sought, |blob| self.project.store.read_blob(blob), take)
    }

    /// Brings a source into the cache.
    pub fn source(&self, source: &SourceFile) -> Result<Option<Output>> {
        let SourceFile { hash, size, .. } = *source;
        let take = |content: &mut dyn Read, size| {
            let blob = Blob { hash, size };
            let is_same = self.project.store.put_if_same(blob, content)?;
            Ok(is_same.then_some(blob))
        };
        let mut known = self.sources.lock().expect("searching does not panic");
        let path = &source.likely_path();
        let blob = match known.entry(hash) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                *entry.insert(self.search(Sought { hash, size, path }, Ok, take)?)
            }
        };
        Ok(blob.map(|blob| Output::new(source.name.clone(), blob, source.executable)))
    }

    /// `stored` is given the file as a blob of the cache. `take` is given each content that may be
    /// the file's, with its size, until it returns something.
    fn search<T>(
        &self,
        sought: Sought,
        stored: impl Fn(Blob) -> Result<T>,
        take: impl Fn(&mut dyn Read, u64) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let (store, hash) = (&self.project.store, sought.hash);
        if let Some(size) = store.size_of(hash).filter(|_| store.is_intact(hash)) {
            return stored(Blob { hash, size }).map(Some);
        }
        let own_place = self.with_size(sought.path);
        let in_tree = own_place.iter().chain(self.tracked());
        for (file, size) in in_tree.filter(|(file, size)| sought.may_be(file, *size)) {
            if let Ok(mut file) = fs_err::File::open(file)
                && let Some(found) = take(&mut file, *size)?
            {
                return Ok(Some(found));
            }
        }
        if let Some(repository) = &self.project.repository {
            let versions = self.versions.get_or_init(|| repository.versions());
            for version in versions
                .iter()
                .filter(|it| sought.may_be(&it.path, it.size))
            {
                if let Some(found) = repository.read(version, |it| take(it, version.size))? {
                    return Ok(Some(found));
                }
            }
        }
        let Some(blob) = sought.size.map(|size| Blob { hash, size }) else {
            return Ok(None);
        };
        for name in [Shelf::Blobs.name(hash), Archive::in_project(sought.path)] {
            if store.obtain_from(&name, blob)? {
                return stored(blob).map(Some);
            }
        }
        Ok(None)
    }

    fn tracked(&self) -> &[(PathBuf, u64)] {
        self.tracked.get_or_init(|| {
            let repository = self.project.repository.iter();
            let paths = repository.flat_map(|repository| repository.tracked());
            paths.filter_map(|path| self.with_size(&path)).collect()
        })
    }

    fn with_size(&self, path: &Path) -> Option<(PathBuf, u64)> {
        let file = self.project.root().join(path);
        let found = file.metadata().ok().filter(|found| found.is_file())?;
        Some((file, found.len()))
    }
}

impl Sought<'_> {
    /// A file may have been renamed, so its name counts only if its size is not known.
    fn may_be(&self, path: &Path, size: u64) -> bool {
        match self.size {
            Some(own) => own == size,
            None => path.file_name() == self.path.file_name(),
        }
    }
}
