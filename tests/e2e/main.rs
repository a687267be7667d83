//! End-to-end tests: the real binary in a temporary folder, one file for each behaviour.

mod axes;
mod bad_pipelines;
mod caching;
mod commands;
mod damage;
mod failures;
mod figures;
mod fingerprints;
mod includes;
mod project;
mod publishing;
mod science;
