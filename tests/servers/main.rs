//! Tests against a real Slurm, S3 and HTTP server. tests/servers.sh starts those, and `--ignored` selects the tests.

mod caseless;
#[allow(dead_code)]
#[path = "../e2e/project.rs"]
mod project;
mod s3;
mod slurm;
