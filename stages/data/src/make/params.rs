//! The parameters of `dataset`.

use respline_stage::{Count, File, Many, Positive, Seed};
use respline_table::{Formula, Layout};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::functions::Function;
use crate::columns::numbered;
use crate::sphere::Degree;

pub const MAX_INPUTS: u64 = 10_000;
pub const MAX_DRAWN: u64 = 1_000_000;
/// As many as each function of the thesis has of its own.
pub const USUAL_POINTS: u64 = 10;
pub const USUAL_GRID: u64 = 1001;

/// Samples a `function`, a `formula` or a polynomial of some `degrees`, or takes points from `rows`, a `file` or the input
/// `table`. Each input is mapped so that the training points span [−1, 1], or [−`span`, `span`]; y only by `scale`.
///
/// Table `points` has `x`, `y`, `raw_x` if x was mapped, `raw_y`, and `role`, which is `train` or `test`. Table `grid` has the same
/// columns but `role`, at the places where fits are compared. Its y is the true function, and is empty if that is unknown.
///
/// With one input there may be 100,000 points, which are sorted by x, and the grid is evenly spaced over all of them.
/// Several inputs are called `x1`, `x2` and so on, and may have ten million points. Their grid is a `lattice`, or else
/// `grid` further random points. Points of your own have a grid only with `lattice`.
///
/// With several mapped inputs or `standardize`, table `mapping` has each column's `name`, its `source` in the file, and the `centre`
/// and `unit` in name = (source − centre)/unit. With `classes`, `points` has each point's `class`, and table `classes` has each
/// `class`, its `y`, and its numbers of `train` and `test` points. With `degrees`, table `direction` has `v`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DatasetStage {
    /// The function to sample. Two have two inputs: `wave` is sin 2x₁·cos 2x₂, and `bump` exp(−2|x|²).
    pub(super) function: Option<Function>,
    /// A [formula](tables.md#formulas) in x to sample, such as `sin(3 * x) * exp(-x)`. With several inputs, it is in their names.
    pub(super) formula: Option<Formula>,
    /// On a `sphere`: a polynomial of v·x for a random unit vector v. It has norm 1, in equal parts of these degrees.
    pub(super) degrees: Many<Degree>,
    /// `[from, to]`, over which a `formula` is sampled evenly. Several inputs are each drawn from it at random, for a
    /// `function` by default from [−1, 1]. A `lattice` spans it too.
    pub(super) range: Option<[f64; 2]>,
    /// In place of `range`: draw the points uniformly on this sphere. They are not mapped.
    pub(super) sphere: Option<Sphere>,
    /// A factor on y, noise included. `raw_y` is without it.
    pub(super) scale: f64,
    /// Points of your own, each as a list of its inputs and then its y.
    pub(super) rows: Vec<Vec<f64>>,
    /// A [table's file](tables.md#reading), relative to the pipeline file.
    pub(super) file: Option<File>,
    #[serde(flatten)]
    pub(super) layout: Layout,
    /// The column of x, in any letter case, or a list of columns. By default `x`, or where other parameters give the
    /// number of inputs `x1`, `x2` and so on.
    pub(super) x: Option<Many<String>>,
    /// The column of y.
    pub(super) y: String,
    /// Whether y holds [labels](datasets.md#classes): text, booleans or whole numbers.
    pub(super) classes: bool,
    /// Labels that are classes although they look like mistakes, such as `NA`, or `yes` beside `Yes`.
    pub(super) keep_labels: Many<String>,
    /// The share of the points to hold out at random, from each class alike. Rows with the same x count as one point, and stay together.
    pub(super) holdout: f64,
    /// Whether to map the inputs at all. By default they are mapped, but never on a `sphere`.
    pub(super) rescale: Option<bool>,
    /// Map each input to a mean of 0 and a standard deviation of `span` over the training points, and y to 0 and `scale`.
    pub(super) standardize: bool,
    /// Of ten sorted points, counted from 0, `interpolation` holds out 4 to 6 and `extrapolation` 7 to 9. Points added to
    /// a function's ten are held out wherever they would narrow that gap. Other points are split in the same shares.
    pub(super) split: Split,
    /// How many to sample. Beyond a function's own ten, points are added on an even grid.
    pub(super) points: Count<2, MAX_DRAWN>,
    /// Sample at these increasing x, in place of a function's own ten or a `range`.
    pub(super) at: Vec<f64>,
    /// With several inputs: whether the random points keep apart, as close pairs make training slow. There may then be 5,000.
    pub(super) apart: bool,
    /// With several inputs: a condition, such as `x1 > 0 && x2 > 0`. No point is drawn where it holds, and the grid still
    /// covers that region.
    pub(super) avoid: Option<Formula>,
    /// Half the length that the training points are mapped to.
    pub(super) span: Positive,
    /// Draw the function's points, but for the two ends, around this many random centres.
    pub(super) clusters: Option<Count<1, 1000>>,
    /// The standard deviation of a cluster, as a share of the range of x.
    pub(super) spread: Positive,
    /// The standard deviation of normal noise on each point's y.
    pub(super) noise: f64,
    /// For all that is random.
    pub(super) seed: Seed,
    /// The number of points on the grid: with one input, up to 10,001. Your own points of several inputs need `lattice` instead.
    pub(super) grid: Count<2, MAX_DRAWN>,
    /// With several inputs: make the grid regular, with this many values of each. It spans `range`, or else the points.
    pub(super) lattice: Option<Count<2, 1000>>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sphere {
    /// The number of inputs.
    pub d: Count<2, MAX_INPUTS>,
    /// By default √d, so that each input has a variance of 1.
    radius: Option<Positive>,
}

impl Sphere {
    pub fn radius(self) -> f64 {
        let usual = (self.d.0 as f64).sqrt();
        self.radius.map_or(usual, |radius| radius.0)
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Split {
    Baseline,
    Interpolation,
    Extrapolation,
}

impl Default for DatasetStage {
    fn default() -> Self {
        Self {
            function: None,
            formula: None,
            degrees: Many::default(),
            range: None,
            sphere: None,
            scale: 1.0,
            rows: Vec::new(),
            file: None,
            x: None,
            y: "y".into(),
            classes: false,
            keep_labels: Many::default(),
            holdout: 0.0,
            rescale: None,
            standardize: false,
            layout: Layout::default(),
            split: Split::Baseline,
            points: Count(USUAL_POINTS),
            at: Vec::new(),
            apart: false,
            avoid: None,
            span: Positive(1.0),
            clusters: None,
            spread: Positive(0.05),
            noise: 0.0,
            seed: Count(0),
            grid: Count(USUAL_GRID),
            lattice: None,
        }
    }
}

impl DatasetStage {
    pub(super) fn is_sampled(&self) -> bool {
        self.function.is_some() || self.formula.is_some() || !self.degrees.is_empty()
    }

    pub(super) fn is_mapped(&self) -> bool {
        self.rescale.unwrap_or(self.sphere.is_none())
    }

    /// The number of inputs, if a parameter other than `x` gives it.
    pub(super) fn implied_inputs(&self) -> Option<usize> {
        let of_rows = self.rows.first().map(|row| row.len().saturating_sub(1));
        let of_sphere = self.sphere.map(|sphere| sphere.d.get());
        self.function
            .map(Function::inputs)
            .or(of_rows)
            .or(of_sphere)
    }

    pub(super) fn inputs(&self) -> usize {
        let listed = self.x.as_ref().map(|names| names.len());
        listed.or(self.implied_inputs()).unwrap_or(1)
    }

    /// What the user calls the inputs.
    pub(super) fn names(&self) -> Vec<String> {
        match &self.x {
            Some(names) => names.to_vec(),
            None => numbered("x", self.inputs()),
        }
    }

    /// What a formula calls them.
    pub(super) fn variables(&self) -> Vec<String> {
        match self.inputs() {
            1 => vec!["x".into()],
            _ => self.names(),
        }
    }

    /// The number of points on the grid.
    pub(super) fn grid_size(&self) -> usize {
        match self.lattice {
            Some(side) => side.get().saturating_pow(self.inputs() as u32),
            None if self.inputs() == 1 || self.is_sampled() => self.grid.get(),
            None => 0,
        }
    }
}
