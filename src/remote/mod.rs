//! A cache somewhere else: a folder, a bucket, a web server or an archive. All have the local cache's layout.
//!
//! Nothing here trusts what it reads. The store checks it.

mod address;
mod archive;

use std::io::{self, Read};
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Result, anyhow, bail, ensure};
use object_store::{Error, ObjectStore, ObjectStoreExt};
use tokio::runtime::Runtime;
use zip::ZipArchive;
use zip::result::ZipError;

pub use self::archive::write_archive;
use crate::store::{FORMAT, check_format};

/// Requests at once.
pub const CONNECTIONS: usize = 16;

pub struct Remote {
    /// As the user wrote it. It holds no secret.
    pub name: String,
    backend: Backend,
    /// Whether it has the file `format`, which a push writes first.
    exists: bool,
}

enum Backend {
    Objects {
        store: Box<dyn ObjectStore>,
        runtime: Runtime,
        writable: bool,
    },
    Archive(Mutex<ZipArchive<fs_err::File>>),
}

impl Remote {
    /// With `create`, it must be writable, and is made a cache if it is not one yet.
    pub fn open(name: &str, instance_credentials: bool, create: bool) -> Result<Self> {
        let backend = address::open(name, instance_credentials, create)?;
        let mut remote = Self {
            name: name.to_owned(),
            backend,
            exists: false,
        };
        let marker = remote.get(Path::new("format"), 100)?;
        check_format(marker.as_deref().unwrap_or_default(), name)?;
        remote.exists = marker.is_some();
        if create {
            remote.put(Path::new("format"), format!("{FORMAT}\n").into_bytes())?;
            remote.exists = true;
        }
        Ok(remote)
    }

    pub fn exists(&self) -> bool {
        self.exists
    }

    /// `None` if it is missing, or longer than `limit` and so not what we are after.
    pub fn get(&self, path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
        match &self.backend {
            Backend::Objects { store, runtime, .. } => {
                let download = async {
                    let found = store.get(&object(path)).await?;
                    Ok(if found.meta.size > limit {
                        None
                    } else {
                        Some(found.bytes().await?.into())
                    })
                };
                Ok(self.unless_missing(runtime.block_on(download))?.flatten())
            }
            Backend::Archive(archive) => {
                let (mut archive, mut bytes) =
                    (archive.lock().expect("reading cannot panic"), Vec::new());
                let read = archive
                    .by_name(object(path).as_ref())
                    .and_then(|file| Ok(file.take(limit).read_to_end(&mut bytes)?));
                match read {
                    Err(ZipError::Io(error)) if error.kind() != io::ErrorKind::InvalidData => {
                        Err(error.into())
                    }
                    read => Ok(read.ok().map(|_| bytes)),
                }
            }
        }
    }

    /// `None` if it is missing.
    pub fn size(&self, path: &Path) -> Result<Option<u64>> {
        match &self.backend {
            Backend::Objects { store, runtime, .. } => Ok(self
                .unless_missing(runtime.block_on(store.head(&object(path))))?
                .map(|found| found.size)),
            Backend::Archive(archive) => Ok(archive
                .lock()
                .expect("reading cannot panic")
                .by_name(object(path).as_ref())
                .ok()
                .map(|file| file.size())),
        }
    }

    /// The file appears whole or not at all.
    pub fn put(&self, path: &Path, bytes: Vec<u8>) -> Result<()> {
        let Backend::Objects {
            store,
            runtime,
            writable,
        } = &self.backend
        else {
            bail!(
                "`{}` is an archive, which only `export --archive` writes",
                self.name
            )
        };
        ensure!(
            writable,
            "`{}` is read-only; push to the folder or the bucket behind it",
            self.name
        );
        runtime
            .block_on(store.put(&object(path), bytes.into()))
            .map(drop)
            .map_err(|error| self.failure(&error))
    }

    fn unless_missing<T>(&self, result: Result<T, Error>) -> Result<Option<T>> {
        match result {
            Err(Error::NotFound { .. }) => Ok(None),
            // A bucket that may be read but not listed answers so for a missing key.
            Err(Error::PermissionDenied { .. }) if self.exists => Ok(None),
            result => result.map(Some).map_err(|error| self.failure(&error)),
        }
    }

    fn failure(&self, error: &Error) -> anyhow::Error {
        let root = std::iter::successors(Some(error as &dyn std::error::Error), |error| {
            error.source()
        })
        .last();
        let mut message = error.to_string();
        if let Some(root) = root
            .map(ToString::to_string)
            .filter(|root| !message.contains(root))
        {
            message = format!("{message}: {root}");
        }
        anyhow!(
            "cannot use the remote `{}`: {}",
            self.name,
            address::without_secrets(message)
        )
    }
}

fn object(path: &Path) -> object_store::path::Path {
    path.to_string_lossy().as_ref().into()
}
