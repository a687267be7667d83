//! From what follows `--remote` to a client, with credentials from the environment.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::http::HttpBuilder;
use object_store::local::LocalFileSystem;
use object_store::prefix::PrefixStore;
use object_store::{ClientConfigKey, ClientOptions, ObjectStore, RetryConfig};
use url::Url;

use super::Backend;
use crate::problem::Problem;

/// The default, 30 s, would cut off a large blob on a slow line.
const REQUEST_TIME: &str = "1h";
const SECRETS: [&str; 4] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_TOKEN",
];

pub(super) fn open(name: &str, instance_credentials: bool, create: bool) -> Result<Backend> {
    if !name.contains("://") {
        return on_disk(Path::new(name), create);
    }
    // These messages do not repeat the URL, which may hold a secret.
    let url = Url::parse(name)
        .map_err(|error| Problem::new(format!("`--remote` is no valid URL: {error}")))?;
    if !url.username().is_empty()
        || url.password().is_some()
        || url.query().is_some()
        || url.fragment().is_some()
    {
        let problem =
            Problem::new("`--remote` may not hold a user, a password, a query or a fragment");
        return Err(problem.hint("credentials come from the environment").into());
    }
    match url.scheme() {
        "file" => on_disk(
            &url.to_file_path()
                .map_err(|()| Problem::new("a file URL starts with `file:///`"))?,
            create,
        ),
        "s3" => objects(bucket(&url, instance_credentials)?, true),
        "http" | "https" => {
            let options = ClientOptions::new()
                .with_allow_http(true)
                .with_config(ClientConfigKey::Timeout, REQUEST_TIME);
            objects(
                HttpBuilder::new()
                    .with_url(url)
                    .with_client_options(options)
                    .with_retry(retries())
                    .build()?,
                false,
            )
        }
        other => Err(Problem::unknown(
            None,
            "kind of remote",
            other,
            &["file", "s3", "http", "https"],
        )
        .into()),
    }
}

fn on_disk(path: &Path, create: bool) -> Result<Backend> {
    if path.is_file() {
        let archive = zip::ZipArchive::new(fs_err::File::open(path)?);
        let archive = archive
            .with_context(|| format!("`{}` is no archive, or is cut short", path.display()))?;
        return Ok(Backend::Archive(archive.into()));
    }
    if create {
        fs_err::create_dir_all(path)?;
    }
    if !path.is_dir() {
        return Err(Problem::new(format!(
            "there is no remote folder or archive `{}`",
            path.display()
        ))
        .into());
    }
    objects(LocalFileSystem::new_with_prefix(path)?, true)
}

fn bucket(url: &Url, instance_credentials: bool) -> Result<impl ObjectStore> {
    let builder = AmazonS3Builder::from_env();
    let value = |key: &Key| {
        builder
            .get_config_value(key)
            .filter(|value| !value.is_empty())
    };
    // With none of these, object_store would ask the metadata service of whatever cloud it may be in.
    let ways: [&[Key]; 4] = [
        &[Key::AccessKeyId, Key::SecretAccessKey],
        &[Key::WebIdentityTokenFile, Key::RoleArn],
        &[Key::ContainerCredentialsRelativeUri],
        &[
            Key::ContainerCredentialsFullUri,
            Key::ContainerAuthorizationTokenFile,
        ],
    ];
    let public = value(&Key::SkipSignature)
        .is_some_and(|value| ["true", "1"].contains(&value.to_lowercase().as_str()));
    if !(instance_credentials
        || public
        || ways
            .iter()
            .any(|keys| keys.iter().all(|key| value(key).is_some())))
    {
        let hint = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_SKIP_SIGNATURE=true for a public bucket; \
                    `--instance-credentials` asks a cloud machine's metadata service";
        return Err(Problem::new("no credentials for S3 are set")
            .hint(hint)
            .into());
    }
    let plain = [Key::S3Endpoint, Key::Endpoint]
        .iter()
        .find_map(value)
        .is_some_and(|url| url.starts_with("http://"));
    let store = builder
        .with_bucket_name(
            url.host_str()
                .ok_or_else(|| Problem::new("an S3 URL is `s3://bucket/folder`"))?,
        )
        .with_allow_http(plain)
        .with_config(Key::Client(ClientConfigKey::Timeout), REQUEST_TIME)
        .with_retry(retries())
        .build()?;
    Ok(PrefixStore::new(
        store,
        object_store::path::Path::from_url_path(url.path())?,
    ))
}

fn retries() -> RetryConfig {
    RetryConfig {
        max_retries: 4,
        retry_timeout: Duration::from_secs(60),
        ..RetryConfig::default()
    }
}

fn objects(store: impl ObjectStore, writable: bool) -> Result<Backend> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()?;
    Ok(Backend::Objects {
        store: Box::new(store),
        runtime,
        writable,
    })
}

/// S3's errors quote parts of the request.
pub(super) fn without_secrets(message: String) -> String {
    let secrets = SECRETS
        .iter()
        .filter_map(|name| std::env::var(name).ok())
        .filter(|secret| !secret.is_empty());
    secrets.fold(message, |message, secret| {
        message.replace(&secret, "[hidden]")
    })
}
