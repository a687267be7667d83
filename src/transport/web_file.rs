//! One file on a web server, at exactly the URL that was given.

use anyhow::{Context, Result, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use object_store::ClientOptions;
use object_store::client::{HttpClient, HttpConnector, HttpRequest, HttpRequestBody, HttpResponse};
use url::{Position, Url};

use super::patience::Patience;
use super::session::{Body, Session};
use crate::monitor::{Monitor, Unit};

const PARTIAL_CONTENT: u16 = 206;

/// No message holds its URL, whose query may be a secret.
pub struct WebFile {
    url: Url,
    /// `user:password`. The client drops it at a redirect to another host.
    login: Option<String>,
    client: HttpClient,
    session: Session,
    monitor: Monitor,
}

impl WebFile {
    /// `url` has no user or password of its own.
    pub fn new(url: Url, login: Option<String>, monitor: &Monitor) -> Result<Self> {
        let patience = Patience::from_environment(monitor)?;
        Ok(Self {
            url,
            login,
            client: patience.connect(&ClientOptions::new().with_allow_http(true))?,
            session: Session::new(&patience)?,
            monitor: monitor.clone(),
        })
    }

    /// Hands `write` all of it beyond the bytes already `received`. Its progress is shown as `name`'s.
    pub fn get(
        &self,
        name: &str,
        received: u64,
        mut write: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let (start, response) = self.request(received)?;
        let length = header(&response, "content-length").and_then(|it| it.parse().ok());
        let size = start + length.unwrap_or(0);
        let work = format!("downloading `{name}`");
        let meter = self.monitor.meter(work, Unit::Bytes, size);
        meter.advance(received)?;

        let mut first = Some((start, response));
        let request = |received| {
            let (start, response) = first.take().map_or_else(|| self.request(received), Ok)?;
            let pieces = response.into_body().bytes_stream();
            Ok(Some(Body { start, pieces }))
        };
        let write = |bytes: &[u8]| {
            write(bytes)?;
            Ok(meter.advance(bytes.len() as u64)?)
        };
        self.session.receive(received, request, write).map(drop)
    }

    /// The file from byte `start`, or all of it if the server sends no such part. Returns where it
    /// starts.
    fn request(&self, start: u64) -> Result<(u64, HttpResponse)> {
        let response = self.send(start)?;
        let status = response.status();
        if start > 0 && status != 200 {
            let range = header(&response, "content-range").unwrap_or_default();
            if status == PARTIAL_CONTENT && range.starts_with(&format!("bytes {start}-")) {
                return Ok((start, response));
            }
            return self.request(0);
        }
        ensure!(status.is_success(), "the server answers {status}");
        Ok((0, response))
    }

    fn send(&self, start: u64) -> Result<HttpResponse> {
        let mut request = HttpRequest::new(HttpRequestBody::empty());
        let target = self.url[..Position::AfterQuery].parse();
        *request.uri_mut() = target.context("the URL is not valid")?;
        let headers = request.headers_mut();
        if start > 0 {
            headers.insert("range", format!("bytes={start}-").parse()?);
        }
        if let Some(login) = &self.login {
            let value = format!("Basic {}", BASE64_STANDARD.encode(login));
            headers.insert("authorization", value.parse()?);
        }
        let response = self.session.finish(self.client.execute(request))?;
        // The outer causes only say that a request failed.
        response.map_err(|error| anyhow!("{}", anyhow::Error::new(error).root_cause()))
    }
}

fn header<'a>(response: &'a HttpResponse, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}
