//! Buckets and web servers, through the object_store crate.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use object_store::client::HttpError;
use object_store::{
    Error, GetOptions, GetResult, MultipartUpload, ObjectStore, ObjectStoreExt, PutMode,
};
use tokio::time::timeout;

use super::patience::Patience;
use super::session::{Body, Session};
use super::{Forbidden, Transport};
use crate::disk::Hashing;

/// The time that a failed upload has to take back its parts, even after an interrupt.
const ABORT_TIME: Duration = Duration::from_secs(10);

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

#[derive(PartialEq)]
pub enum Server {
    Bucket,
    /// It is only read.
    Web,
}

pub struct Objects {
    store: Box<dyn ObjectStore>,
    server: Server,
    session: Session,
    /// Large files go up one at a time, which bounds the memory that their parts take.
    large_upload: Mutex<()>,
}

impl Objects {
    pub fn new(store: impl ObjectStore, server: Server, patience: &Patience) -> Result<Self> {
        Ok(Self {
            store: Box::new(store),
            server,
            session: Session::new(patience)?,
            large_upload: Mutex::new(()),
        })
    }

    /// It is 0 if the server does not say. Some web servers refuse HEAD, so they get a GET.
    pub fn stated_size(&self, name: &str) -> Result<Option<u64>> {
        let options = GetOptions::new().with_head(self.server == Server::Bucket);
        let found = self
            .session
            .finish(self.store.get_opts(&name.into(), options))?;
        Ok(unless_absent(found)?.map(|file| file.meta.size))
    }

    fn wait<T>(&self, request: impl Future<Output = Result<T, Error>>) -> Result<T> {
        self.session.finish(request)?.map_err(explain)
    }

    /// The file from byte `start`, or all of it if the server cannot send parts.
    fn request(&self, name: &str, start: u64) -> Result<Option<GetResult>> {
        let path = name.into();
        if start > 0 {
            let rest = GetOptions::new().with_range(Some(start..));
            match self.session.finish(self.store.get_opts(&path, rest))? {
                Err(error) if !is_unanswered(&error) => {}
                found => return unless_absent(found),
            }
        }
        unless_absent(self.session.finish(self.store.get(&path))?)
    }

    fn check_writable(&self) -> Result<()> {
        ensure!(
            self.server == Server::Bucket,
            "it is read-only; push to the folder or the bucket behind it"
        );
        Ok(())
    }

    fn send_parts(
        &self,
        upload: &mut dyn MultipartUpload,
        content: &mut dyn Read,
        size: u64,
    ) -> Result<()> {
        let part_bytes = size.div_ceil(MAX_PARTS).max(MIN_PART_BYTES);
        let mut sending = VecDeque::new();
        loop {
            let mut part = Vec::with_capacity(part_bytes as usize);
            if content.take(part_bytes).read_to_end(&mut part)? == 0 {
                break;
            }
            sending.push_back(self.session.runtime.spawn(upload.put_part(part.into())));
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
        let body = |file: GetResult| Body {
            start: file.range.start,
            pieces: file.into_stream(),
        };
        let request = |start| Ok(self.request(name, start)?.map(body));
        let write = |bytes: &[u8]| Ok(sink.write_all(bytes)?);
        self.session.receive(0, request, write)
    }

    fn size(&self, name: &str) -> Result<Option<u64>> {
        match self.stated_size(name)? {
            Some(0) => {
                let mut counter = Hashing::new(io::sink());
                Ok(self.get(name, &mut counter)?.then(|| counter.count()))
            }
            size => Ok(size),
        }
    }

    fn create(&self, name: &str, mut bytes: &[u8]) -> Result<bool> {
        self.check_writable()?;
        let (path, payload) = (name.into(), bytes.to_vec().into());
        match self
            .session
            .finish(self.store.put_opts(&path, payload, PutMode::Create.into()))?
        {
            Ok(_) => Ok(true),
            Err(Error::AlreadyExists { .. }) => Ok(false),
            Err(error) if is_unanswered(&error) => Err(explain(error)),
            // Not every bucket takes conditions.
            Err(_) => {
                let size = bytes.len() as u64;
                self.put(name, &mut bytes, size).map(|()| true)
            }
        }
    }

    fn put(&self, name: &str, content: &mut dyn Read, size: u64) -> Result<()> {
        self.check_writable()?;
        let path = name.into();
        if size <= MIN_PART_BYTES {
            let mut bytes = Vec::with_capacity(size as usize);
            content.read_to_end(&mut bytes)?;
            return self.wait(self.store.put(&path, bytes.into())).map(drop);
        }
        let _turn = self.large_upload.lock().expect("uploading does not panic");
        let mut upload = self.wait(self.store.put_multipart(&path))?;
        let sent = self.send_parts(upload.as_mut(), content, size);
        if sent.is_err() {
            // The bucket would keep the parts, and charge for them.
            let abort = async { timeout(ABORT_TIME, upload.abort()).await };
            self.session.runtime.block_on(abort).ok();
        }
        sent
    }
}

/// `None` if the server has no such file.
fn unless_absent<T>(answer: Result<T, Error>) -> Result<Option<T>> {
    match answer {
        Err(Error::NotFound { .. }) => Ok(None),
        found => found.map(Some).map_err(explain),
    }
}

/// Whether our patience ran out, and not that the server said no.
fn is_unanswered(error: &Error) -> bool {
    anyhow::Chain::new(error).any(|cause| cause.is::<HttpError>())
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
