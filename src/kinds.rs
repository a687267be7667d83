//! The built-in stage kinds, with their types erased. The only module that names a stage crate.

use anyhow::Result;
use respline_stage::{Context, Cost, Inputs, Outputs, Port, Snapshots, Stage};
use schemars::Schema;
use schemars::generate::SchemaSettings;

use crate::load::{Node, ParseError};
use crate::problem::Problem;

pub const KINDS: &[Kind] = &[
    Kind::of::<respline_data::Dataset>(),
    Kind::of::<respline_data::Adjust>(),
    Kind::of::<respline_data::Zeta>(),
    Kind::of::<respline_train::Train>(),
    Kind::of::<respline_spline::Spline>(),
    Kind::of::<respline_spline::Solution>(),
    Kind::of::<respline_linearized::InfiniteWidth>(),
    Kind::of::<respline_data::Dataset2d>(),
    Kind::of::<respline_spline::Adjust2d>(),
    Kind::of::<respline_train::Train2d>(),
    Kind::of::<respline_spline::Spline2d>(),
    Kind::of::<respline_analysis::Errors2d>(),
    Kind::of::<respline_linearized::FeatureTheory>(),
    Kind::of::<respline_linearized::FeatureSimulation>(),
    Kind::of::<respline_linearized::LinearModel>(),
    Kind::of::<respline_linearized::Approximation>(),
    Kind::of::<respline_linearized::ApproximationTheory>(),
    Kind::of::<respline_linearized::AlignedNetwork>(),
    Kind::of::<respline_linearized::Linearization>(),
    Kind::of::<respline_linearized::MeanField>(),
    Kind::of::<respline_linearized::Mnist>(),
    Kind::of::<respline_linearized::DigitFeatures>(),
    Kind::of::<respline_linearized::DigitNetwork>(),
    Kind::of::<respline_analysis::Errors>(),
    Kind::of::<respline_analysis::Reshape>(),
    Kind::of::<respline_analysis::Slope>(),
    Kind::of::<respline_analysis::Claims>(),
    Kind::of::<respline_figure::Figure>(),
    Kind::of::<respline_report::Report>(),
];

/// The kind of every stage that has `cmd`.
pub const COMMAND: &Kind = &Kind::of::<respline_command::Command>();
pub use respline_command::{RESERVED as RESERVED_VARIABLES, remove_spare_folders, tool_version};
pub use respline_train::open_gpu;

/// Each stage crate's name and fingerprint, from build/fingerprint/.
pub const FINGERPRINTS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/fingerprints.rs"));

pub struct Kind {
    pub name: &'static str,
    pub ports: &'static [Port],
    pub any_port: bool,
    pub schema: fn() -> Schema,
    /// From parameters, and the names of the connected ports.
    pub configure: fn(&Node, &[&str]) -> Result<Job, ParseError>,
    /// From the parameters and files of a job that was configured elsewhere.
    pub restore: fn(serde_json::Value, Snapshots) -> Result<Job>,
    type_name: fn() -> &'static str,
}

type Run = dyn Fn(&Inputs, &Context) -> Result<Outputs> + Send + Sync;

/// A kind with its parameters: everything about a task but its inputs.
pub struct Job {
    /// As JSON, with defaults filled in.
    pub parameters: String,
    /// The files that the parameters name.
    pub files: Snapshots,
    pub cost: Cost,
    pub can_use_gpu: bool,
    pub run: Box<Run>,
}

impl Kind {
    const fn of<S: Stage>() -> Self {
        Self {
            name: S::KIND,
            ports: S::PORTS,
            any_port: S::ANY_PORT,
            schema: schema::<S>,
            configure: configure::<S>,
            restore: |parameters, files| Ok(job(serde_json::from_value::<S>(parameters)?, files)),
            type_name: std::any::type_name::<S>,
        }
    }

    /// The fingerprint of the crate that defines this kind. Reading the crate off the type means that it cannot be misstated.
    pub fn fingerprint(&self) -> &'static str {
        let home = (self.type_name)().split("::").next();
        FINGERPRINTS
            .iter()
            .find(|(name, _)| Some(*name) == home)
            .expect("every kind is defined under stages/")
            .1
    }

    pub fn parameters(&self) -> Vec<String> {
        let schema = (self.schema)();
        schema
            .get("properties")
            .and_then(|properties| properties.as_object())
            .map_or(Vec::new(), |properties| {
                properties.keys().cloned().collect()
            })
    }
}

fn schema<S: Stage>() -> Schema {
    let settings = SchemaSettings::default()
        .with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
    settings.into_generator().into_root_schema_for::<S>()
}

fn configure<S: Stage>(parameters: &Node, ports: &[&str]) -> Result<Job, ParseError> {
    let stage: S = parameters.parse()?;
    if let Err(invalid) = stage.check(ports) {
        let place = parameters.get(invalid.parameter).unwrap_or(parameters);
        return Err(ParseError::conflict(Problem::at(
            &place.span,
            format!("`{}`: {}", invalid.parameter, invalid.message),
        )));
    }
    Ok(job(stage, parameters.snapshots()))
}

fn job<S: Stage>(stage: S, files: Snapshots) -> Job {
    Job {
        parameters: serde_json::to_string(&stage).expect("parameters have text keys"),
        files,
        cost: stage.cost(),
        can_use_gpu: stage.can_use_gpu(),
        run: Box::new(move |inputs, context| stage.run(inputs, context)),
    }
}
