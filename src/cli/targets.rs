//! The arguments that choose tasks.

use clap::Args;

use crate::audit::Query;

/// One stage, or some of its tasks, of today or of the past.
#[derive(Args)]
pub struct Subject {
    /// A stage's name, a published path, a file that respline made, or the start of a hash
    pub target: String,
    #[command(flatten)]
    narrow: Narrow,
    #[command(flatten)]
    past: Past,
}

#[derive(Args)]
pub struct Targets {
    /// Stages' names, published paths, or the starts of tasks' keys [default: everything]
    #[arg(value_name = "TARGET")]
    pub names: Vec<String>,
    #[command(flatten)]
    narrow: Narrow,
}

#[derive(Args)]
pub struct Narrow {
    /// Only the tasks with this value on this axis
    #[arg(long = "where", value_name = "AXIS=VALUE")]
    conditions: Vec<String>,
}

#[derive(Args)]
pub struct Past {
    /// As of the past: @0 for the latest run and @1 for the one before, or @ and a git tag, a
    /// commit, a profile, a day, `lock` or `archive`
    #[arg(long, value_name = "WHEN")]
    at: Option<String>,
}

impl Narrow {
    pub fn query(&self, names: &[String]) -> Query {
        Query {
            names: names.to_vec(),
            conditions: self.conditions.clone(),
            at: None,
        }
    }
}

impl Past {
    pub fn of(&self, query: Query) -> Query {
        let at = self.at.clone();
        Query { at, ..query }
    }
}

impl Subject {
    pub fn query(&self) -> Query {
        self.past
            .of(self.narrow.query(std::slice::from_ref(&self.target)))
    }
}

impl Targets {
    pub fn query(&self) -> Query {
        self.narrow.query(&self.names)
    }
}
