//! Buckets and web servers, through the object_store crate.

use std::collections::VecDeque;
use std::io::{Read, Write};
use std::sync::Mutex;

use anyhow::{Result, anyhow, ensure};
use futures_util::StreamExt;
use object_store::{Error, MultipartUpload, ObjectStore, ObjectStoreExt};
use tokio::runtime::{Builder, Runtime};

use super::{Forbidden, Transport};

/// S3's smallest part of an upload, and its largest number of them.
const MIN_PART_BYTES: u64 = 5 << 20;
const MAX_PARTS: u64 = 10_000;
const PARTS_AT_ONCE: usize = 4;

const SECRETS: [&str; 4] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_TOKEN",
];

pub struct Objects {
    store: Box<dyn ObjectStore>,
    runtime: Runtime,
    writable: bool,
    /// Large files go up one at a time, which bounds the memory that their parts take.
    large_upload: Mutex<()>,
}

impl Objects {
    pub fn bucket(store: impl ObjectStore) -> Result<Self> {
        Ok(Self {
            store: Box::new(store),
            runtime: Builder::new_multi_thread()
                .worker_threads(2)
                .enable_all()
                .build()?,
            writable: true,
            large_upload: Mutex::new(()),
        })
    }

    pub fn web_server(store: impl ObjectStore) -> Result<Self> {
        Ok(Self {
            writable: false,
            ..Self::bucket(store)?
        })
    }

    fn wait<T>(&self, request: impl Future<Output = Result<T, Error>>) -> Result<T> {
        self.runtime.block_on(request).map_err(explain)
    }

    /// `None` if the server has no such file.
    fn find<T>(&self, request: impl Future<Output = Result<T, Error>>) -> Result<Option<T>> {
        match self.runtime.block_on(request) {
            Err(Error::NotFound { .. }) => Ok(None),
            found => found.map(Some).map_err(explain),
        }
    }

    fn send_parts(
        &self,
        upload: &mut dyn MultipartUpload,
        source: &mut dyn Read,
        size: u64,
    ) -> Result<()> {
        let part_bytes = size.div_ceil(MAX_PARTS).max(MIN_PART_BYTES);
        let mut sending = VecDeque::new();
        loop {
            let mut part = Vec::with_capacity(part_bytes as usize);
            if source.take(part_bytes).read_to_end(&mut part)? == 0 {
                break;
            }
            sending.push_back(self.runtime.spawn(upload.put_part(part.into())));
            if sending.len() == PARTS_AT_ONCE
                && let Some(oldest) = sending.pop_front()
            {
                self.wait(async { oldest.await? })?;
            }
        }
        for part in sending {
            self.wait(async { part.await? })?;
        }
        self.wait(upload.complete()).map(drop)
    }
}

impl Transport for Objects {
    fn get(&self, name: &str, sink: &mut dyn Write) -> Result<bool> {
        let Some(found) = self.find(self.store.get(&name.into()))? else {
            return Ok(false);
        };
        let mut pieces = found.into_stream();
        while let Some(piece) = self.wait(async { pieces.next().await.transpose() })? {
            sink.write_all(&piece)?;
        }
        Ok(true)
    }

    fn size(&self, name: &str) -> Result<Option<u64>> {
        let found = self.find(self.store.head(&name.into()))?;
        Ok(found.map(|file| file.size))
    }

    fn put(&self, name: &str, source: &mut dyn Read, size: u64) -> Result<()> {
        ensure!(
            self.writable,
            "it is read-only; push to the folder or the bucket behind it"
        );
        let path = name.into();
        if size <= MIN_PART_BYTES {
            let mut bytes = Vec::with_capacity(size as usize);
            source.read_to_end(&mut bytes)?;
            return self.wait(self.store.put(&path, bytes.into())).map(drop);
        }
        let _turn = self.large_upload.lock().expect("uploading does not panic");
        let mut upload = self.wait(self.store.put_multipart(&path))?;
        let sent = self.send_parts(upload.as_mut(), source, size);
        if sent.is_err() {
            // The bucket would keep the parts, and charge for them.
            self.wait(upload.abort()).ok();
        }
        sent
    }
}

/// The error with its root cause, and without the secrets that S3 quotes from a request.
fn explain(error: Error) -> anyhow::Error {
    let is_forbidden = matches!(error, Error::PermissionDenied { .. });
    let error = anyhow::Error::new(error);
    let mut message = error.to_string();
    let cause = error.root_cause().to_string();
    if !message.contains(&cause) {
        message = format!("{message}: {cause}");
    }
    let secrets = SECRETS.iter().filter_map(|name| std::env::var(name).ok());
    for secret in secrets.filter(|secret| !secret.is_empty()) {
        message = message.replace(&secret, "[hidden]");
    }
    if is_forbidden {
        Forbidden(message).into()
    } else {
        anyhow!(message)
    }
}
