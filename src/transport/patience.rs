//! Outlasting a server's bad minute. Every request to a bucket or a web server passes through here.

use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};
use tokio::time::{sleep, timeout};

use crate::monitor::Monitor;
use crate::problem::Problem;

/// The variable that gives the patience, in seconds.
const SETTING: &str = "RESPLINE_PATIENCE";
const USUAL_SECONDS: f64 = 120.0;
const MOST_SECONDS: f64 = 1e6;
/// An upload shows no progress, so it gets the time that this rate would need.
const SLOWEST_BYTES_A_SECOND: f64 = 4096.0;

/// How long a server may keep failing. All other durations are shares of that.
#[derive(Clone)]
pub struct Patience {
    limit: Duration,
    pub monitor: Monitor,
    last_note: Arc<Mutex<Option<Instant>>>,
}

/// The failures of one transfer since it last got further.
#[derive(Default)]
pub struct Outage {
    since: Option<Instant>,
}

impl Patience {
    pub fn from_environment(monitor: &Monitor) -> Result<Self, Problem> {
        let given = std::env::var(SETTING).ok();
        let seconds = given.map_or(Some(USUAL_SECONDS), |text| text.parse().ok());
        let seconds = seconds.filter(|&seconds| seconds > 0.0 && seconds <= MOST_SECONDS);
        let expected = || format!("`{SETTING}` must be a number of seconds, up to {MOST_SECONDS}");
        Ok(Self {
            limit: Duration::from_secs_f64(seconds.ok_or_else(|| Problem::new(expected()))?),
            monitor: monitor.clone(),
            last_note: Arc::default(),
        })
    }

    /// Waits for `answer`, unless the server is silent for too long.
    pub async fn listen<T>(
        &self,
        sent_bytes: usize,
        answer: impl Future<Output = T>,
    ) -> io::Result<T> {
        let sending = Duration::from_secs_f64(sent_bytes as f64 / SLOWEST_BYTES_A_SECOND);
        let silence = |_| io::Error::new(ErrorKind::TimedOut, "the server has gone silent");
        timeout(self.limit / 2 + sending, answer)
            .await
            .map_err(silence)
    }

    /// Pauses before another try after `fault`, or fails if the outage has lasted too long.
    pub async fn bear(&self, outage: &mut Outage, fault: &str) -> io::Result<()> {
        let lasted = outage.since.get_or_insert_with(Instant::now).elapsed();
        if lasted >= self.limit {
            let seconds = self.limit.as_secs_f64();
            return Err(io::Error::other(format!(
                "{fault}; gave up after {seconds} s, which `{SETTING}` sets"
            )));
        }
        self.tell(fault);
        // Each pause is as long as all before it, so they double.
        sleep(lasted.clamp(self.limit / 1000, self.limit / 16)).await;
        Ok(())
    }

    /// Many transfers fail at once, and one note serves them all.
    fn tell(&self, fault: &str) {
        let mut last = self.last_note.lock().expect("noting does not panic");
        if last.is_none_or(|time| time.elapsed() > self.limit) {
            *last = Some(Instant::now());
            self.monitor
                .note(&format!("waiting for the server: {fault}"));
        }
    }
}

impl std::fmt::Debug for Patience {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.limit.fmt(f)
    }
}

impl HttpConnector for Patience {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        // The usual limit on a whole request would cut off a large blob on a slow line.
        let options = options.clone().with_timeout_disabled();
        Ok(HttpClient::new(PatientClient {
            client: ReqwestConnector::default().connect(&options)?,
            patience: self.clone(),
            has_answered: AtomicBool::new(false),
        }))
    }
}

/// object_store's own retries see no silence, and say nothing while they wait.
#[derive(Debug)]
struct PatientClient {
    client: HttpClient,
    patience: Patience,
    has_answered: AtomicBool,
}

impl PatientClient {
    async fn send(&self, request: HttpRequest) -> io::Result<HttpResponse> {
        let start = Instant::now();
        let mut outage = Outage::default();
        loop {
            let answer = self.client.execute(request.clone());
            let sent_bytes = request.body().content_length();
            let fault = match self.patience.listen(sent_bytes, answer).await {
                Ok(Ok(mut response)) => {
                    self.has_answered.store(true, Relaxed);
                    if !may_pass(response.status().as_u16()) {
                        if request.method().is_safe() {
                            tidy_download(&mut response);
                        }
                        return Ok(response);
                    }
                    format!("the server answers {}", response.status())
                }
                Ok(Err(error)) => {
                    // An address that has never answered is more likely mistyped than down.
                    if !self.has_answered.load(Relaxed)
                        && start.elapsed() > self.patience.limit / 16
                    {
                        return Err(io::Error::other(error));
                    }
                    anyhow::Error::new(error).root_cause().to_string()
                }
                Err(silence) => silence.to_string(),
            };
            self.patience.bear(&mut outage, &fault).await?;
        }
    }
}

/// Timeouts, too many requests, and servers' errors other than "not implemented".
fn may_pass(status: u16) -> bool {
    matches!(status, 408 | 429 | 500 | 502..)
}

/// object_store needs a length, which a server may leave out, and a date that it can read, if any.
/// Without a tag it leaves resuming to us. Its own counts its time from the start of a download,
/// and takes a whole file for the rest of one.
fn tidy_download(response: &mut HttpResponse) {
    // rclone's S3 server sends a part with the status of a whole.
    if response.status() == 200 && response.headers().contains_key("content-range") {
        *response.status_mut() = 206.try_into().expect("it is a status");
    }
    let headers = response.headers_mut();
    headers.entry("content-length").or_insert(0.into());
    headers.remove("last-modified");
    headers.remove("etag");
}

impl HttpService for PatientClient {
    fn call<'a: 'f, 'f>(
        &'a self,
        request: HttpRequest,
    ) -> Pin<Box<dyn Future<Output = Result<HttpResponse, HttpError>> + Send + 'f>> {
        // object_store does not try again after an error of this kind.
        let last_word = |error| HttpError::new(HttpErrorKind::Unknown, error);
        Box::pin(async move { self.send(request).await.map_err(last_word) })
    }
}
