//! End-to-end tests: the real binary in a temporary folder, one file for each behaviour.

mod audit;
mod axes;
mod bad_pipelines;
mod caching;
mod commands;
mod crashes;
mod damage;
mod devices;
mod edits;
mod failures;
mod figures;
mod fingerprints;
mod formats;
mod garbage;
mod includes;
mod limits;
mod linearized;
mod own_data;
mod own_stages;
mod paper;
mod project;
mod publishing;
mod reports;
mod science;
mod sharing;
