//! The built-in stage kinds, with their types erased. The only module that names a stage crate.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use respline_stage::{Context, FORMULA_FORMAT, Inputs, Outputs, Port, Stage};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde_json::Value;

use super::{Job, Node, ParseError, Template, download};
use crate::problem::Problem;
use crate::store::Store;

pub const KINDS: &[Kind] = &[
    Kind::of::<respline_data::DatasetStage>(),
    Kind::of::<respline_data::Mnist>(),
    Kind::of::<respline_spline::Adjust>(),
    Kind::of::<respline_data::Zeta>(),
    Kind::of_trials::<respline_train::Train>(),
    Kind::of::<respline_spline::Spline>(),
    Kind::of::<respline_spline::Solution>(),
    Kind::of::<respline_theory::InfiniteWidth>(),
    Kind::of::<respline_theory::Fluctuation>(),
    Kind::of::<respline_theory::Tangent>(),
    Kind::of::<respline_theory::FeatureTheory>(),
    Kind::of_trials::<respline_theory::FeatureSimulation>(),
    Kind::of_trials::<respline_theory::FeatureRegression>(),
    Kind::of_trials::<respline_theory::LinearModel>(),
    Kind::of_trials::<respline_theory::Approximation>(),
    Kind::of_trials::<respline_theory::MeanField>(),
    Kind::of::<respline_analysis::Errors>(),
    DOWNLOAD,
    Kind::of::<respline_analysis::Read>(),
    Kind::of::<respline_analysis::Reshape>(),
    Kind::of::<respline_analysis::Slope>(),
    Kind::of::<respline_analysis::Compare>(),
    Kind::of::<respline_analysis::Claims>(),
    Kind::of::<respline_figure::Figure>(),
    Kind::of::<respline_report::Report>(),
];

const DOWNLOAD: Kind = Kind {
    name: "download",
    ports: &[],
    any_port: false,
    makes_trials: false,
    schema: schema::<download::Download>,
    configure: download::configure,
    run: download::run,
    type_name: std::any::type_name::<download::Download>,
};

/// The kinds that earlier releases had, each with what to write instead.
pub const FORMER_KINDS: &[(&str, &str)] = &[
    (
        "dataset-2d",
        "write `dataset` with `x: [x1, x2], range: [-1, 1], rescale: false, lattice: 33`, where `lattice` \
         was `grid`; for a `function` or a `formula` add `apart: true`, and `points`, which was 12",
    ),
    (
        "adjust-2d",
        "write `adjust` with `method: kernel, init: {w: {sphere: 1}}`",
    ),
    ("train-2d", "write `train` with `init: {w: {sphere: 1}}`"),
    ("spline-2d", "write `spline`"),
    ("errors-2d", "write `errors`"),
    (
        "approximation-theory",
        "write `approximation` with `model: rf-predicted`",
    ),
    (
        "aligned-network",
        "write `approximation` with `model: aligned`",
    ),
    (
        "mnist-features",
        "write `random-features`; give `mnist` `normalize: true, samples: 500`, and move this stage's `samples`, \
         `pool` and `label_noise` to it; give both the `seed`; rename an axis `labels`, which is a parameter of `mnist`",
    ),
    (
        "mnist-network",
        "give `mnist` `normalize: true, samples: 200, pool: 4`, and move this stage's `samples`, `pool` and `label_noise` \
         to it; write `train` with `width` and `model: shallow, bias: false, init: {w: {normal: 1}, a: {normal: 1}}, \
         inner_scale: fan-in, outer_scale: width, optimizer: adam, lr: 0.01, schedule: linear, stop: {max_steps: 4000}`, \
         where `max_steps` was `steps`; give both the `seed`; rename an axis `labels`, which is a parameter of `mnist`; \
         then `errors`, where `test_error` was 1 − `accuracy`, `train_error` 1 − `train_accuracy`, `test_loss` \
         10·`validation_error`², `train_loss` ten times as large, and `ratio` `train`'s `parameters` over 10·`samples`",
    ),
    (
        "trained-network",
        "write `dataset` with `degrees` and `sphere: {d: D}, points: N, grid: 20000`, where `points` was `samples` and \
         `grid` `test_samples`; then `train` with `width`, which was `neurons`, and `model: shallow, bias: false, \
         init: {w: {sphere: 1}, a: {normal: 1}}, outer_scale: width, optimizer: adam, lr: 0.05, schedule: linear, \
         stop: {max_steps: 500}`, where `max_steps` was `steps`; give both the `seed`; then `errors`, where `error` was \
         `validation_error`²",
    ),
    (
        "linearization",
        "write `dataset` with `sphere: {d: 10, radius: 1}, formula: (sqrt(10) * x1 + 10 * x1 * x2) / sqrt(2), points: 20, \
         grid: 50`, where each 10 was `d`, `points` `samples` and `grid` `test_samples`; then `train` with `width` and \
         `model: shallow, activation: tanh, bias: false, init: {w: {normal: 1}, a: {sphere: 1}}, outer_scale: ntk, lr: 1, \
         stop: {max_steps: 200}, trace: {log: 26}, keep_start: true`, where `max_steps` was `steps` and `log` `moments` + 1; \
         give both the `seed`; then `tangent` with the inputs `data` and `network`",
    ),
];

/// The kind of every stage that has `cmd`.
pub const COMMAND: &Kind = &Kind::of_trials::<Command>();
pub use respline_command::{
    AS_IN_A_SHELL, Command, Failure, GPUS, RESERVED as RESERVED_VARIABLES, WORKING_FOLDER,
    disguise, has_wildcard, missing_program, path_in, was_killed, working_folder,
};
pub use respline_report::{SUBJECTS_PORT, TASKS_PORT, TRACED_KINDS};
pub use respline_train::open_gpu;

/// Each stage crate's name and fingerprint, from build/fingerprint/.
pub const FINGERPRINTS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/fingerprints.rs"));

pub struct Kind {
    pub name: &'static str,
    pub ports: &'static [Port],
    pub any_port: bool,
    /// Whether its tasks are *trials*: they train or simulate, and an audit traces results back to them.
    pub makes_trials: bool,
    pub schema: fn() -> Schema,
    /// From parameters, and the names of the connected ports.
    pub configure: fn(&Node, &[&str]) -> Result<Job, ParseError>,
    /// Runs a task whose parameters are given as JSON.
    pub run: fn(&str, &Inputs, &Context, &Store) -> Result<Outputs>,
    type_name: fn() -> &'static str,
}

impl Kind {
    const fn of<S: Stage>() -> Self {
        Self {
            name: S::KIND,
            ports: S::PORTS,
            any_port: S::ANY_PORT,
            makes_trials: false,
            schema: schema::<S>,
            configure: configure::<S>,
            run: |json, inputs, context, _| serde_json::from_str::<S>(json)?.run(inputs, context),
            type_name: std::any::type_name::<S>,
        }
    }

    const fn of_trials<S: Stage>() -> Self {
        Self {
            makes_trials: true,
            ..Self::of::<S>()
        }
    }

    pub fn is_report(&self) -> bool {
        self.name == respline_report::Report::KIND
    }

    pub fn is_figure(&self) -> bool {
        self.name == respline_figure::Figure::KIND
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        KINDS.iter().chain([COMMAND]).find(|kind| kind.name == name)
    }

    pub fn is_command(&self) -> bool {
        self.name == COMMAND.name
    }

    pub fn is_download(&self) -> bool {
        self.name == DOWNLOAD.name
    }

    /// Those of a task's parameters, given as JSON, that are in its key.
    pub fn keyed(&self, parameters: &str) -> Result<Value> {
        let all = serde_json::from_str(parameters)?;
        Ok(match self.is_download() {
            true => download::keyed(&all),
            false => all,
        })
    }

    /// What stands for this kind's code in a key: nothing for a download, the contract's number for a
    /// command, and else the fingerprint of the kind's crate. The crate is read off the type, so it
    /// cannot be misstated.
    pub fn code(&self) -> &'static str {
        if self.is_download() {
            return "none";
        }
        if self.is_command() {
            return respline_command::CONTRACT;
        }
        let home = (self.type_name)().split("::").next();
        let found = FINGERPRINTS.iter().find(|(name, _)| Some(*name) == home);
        found.expect("every kind is defined under stages/").1
    }

    /// Whether `parameter` is a formula, or a map of them.
    pub fn takes_formulas(&self, parameter: &str) -> bool {
        let own = &self.properties()[parameter];
        let parts = [own, &own["additionalProperties"]];
        parts.iter().any(|part| part["format"] == FORMULA_FORMAT)
    }

    pub fn parameters(&self) -> Vec<String> {
        let properties = self.properties();
        let all = properties.as_object().into_iter();
        all.flat_map(|all| all.keys().cloned()).collect()
    }

    /// The schemas of its parameters. They are made once, as a plan asks for them at every stage.
    fn properties(&self) -> Arc<Value> {
        static KNOWN: Mutex<BTreeMap<&str, Arc<Value>>> = Mutex::new(BTreeMap::new());
        let make = || Arc::new((self.schema)().to_value()["properties"].take());
        let mut known = KNOWN.lock().expect("making a schema cannot panic");
        known.entry(self.name).or_insert_with(make).clone()
    }
}

fn schema<S: JsonSchema>() -> Schema {
    let mut settings = SchemaSettings::default();
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    settings.into_generator().into_root_schema_for::<S>()
}

fn configure<S: Stage>(parameters: &Node, ports: &[&str]) -> Result<Job, ParseError> {
    let stage = parameters.locate(S::parse(parameters))?;
    if let Err(invalid) = stage.check(ports) {
        let place = parameters.get(invalid.parameter).unwrap_or(parameters);
        let message = format!("`{}`: {}", invalid.parameter, invalid.message);
        return Err(ParseError::conflict(Problem::at(&place.span, message)));
    }
    Ok(Job::BuiltIn {
        parameters: Template::new(serde_json::to_string(&stage).expect("its keys are text")),
        cost: stage.cost(),
        can_use_gpu: stage.can_use_gpu(),
    })
}
