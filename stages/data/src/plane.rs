//! The `dataset-2d` stage.

use anyhow::{Context as _, Result, bail, ensure};
use respline_stage::{Cell, Context, Count, File, Inputs, Invalid, Outputs, Port, Seed, Stage};
use respline_table::Formula;
use respline_table::prelude::*;
use respline_table::{Decimal, Layout};
use respline_univariate::{Field, Scatter, Source};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::file::{self, Columns, Point};
use crate::functions::values_of;
use crate::spacing::evenly;

const COLUMNS: [&str; 3] = ["x1", "x2", "y"];
/// Each point is the farthest from the earlier ones among this many draws.
const CANDIDATES: usize = 10;
/// With `avoid`, there are this many times the draws to find those among.
const SPARE_DRAWS: usize = 100;
/// Points closer than this count as one place.
const RESOLUTION: f64 = 1e-9;

/// Scattered points in [−1, 1]²: random ones with the values of a `function` or a `formula`, or your own from `rows`, a
/// `file` or the input `table`, with the columns `x1`, `x2` and `y`. Your own are not rescaled. There may be 2,000, and
/// they may not coincide or lie on one line.
///
/// Tables: `points`, and `grid`, whose `y` is the true function, or empty.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Dataset2d {
    /// `wave` is sin 2x₁·cos 2x₂, and `bump` exp(−2|x|²).
    function: Option<Surface>,
    /// A [formula](tables.md#formulas) in x1 and x2 to sample, such as `x1 * sin(x2)`.
    formula: Option<Formula>,
    /// A condition, such as `x1 > 0 && x2 > 0`. No point is drawn where it holds, and the grid still covers that region.
    avoid: Option<Formula>,
    /// How many to sample. They are random, but keep apart.
    points: Count<3, { Scatter::MAX_POINTS as u64 }>,
    /// It decides those points.
    seed: Seed,
    /// A list of `[x1, x2, y]`.
    rows: Vec<[f64; 3]>,
    /// A CSV or Parquet file, read as for `dataset`.
    file: Option<File>,
    /// As for `dataset`.
    decimal: Option<Decimal>,
    /// The number of points along each side of the evaluation grid.
    grid: Count<2, 301>,
}

impl Default for Dataset2d {
    fn default() -> Self {
        Self {
            function: None,
            formula: None,
            avoid: None,
            points: Count(12),
            seed: Count(0),
            rows: Vec::new(),
            file: None,
            decimal: None,
            grid: Count(33),
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Surface {
    Wave,
    Bump,
}

impl Surface {
    fn at(self, [u, v]: [f64; 2]) -> f64 {
        match self {
            Self::Wave => libm::sin(2.0 * u) * libm::cos(2.0 * v),
            Self::Bump => libm::exp(-2.0 * (u * u + v * v)),
        }
    }
}

impl Stage for Dataset2d {
    const KIND: &'static str = "dataset-2d";
    const PORTS: &'static [Port] = &[Port::table("table").optional()];

    fn check(&self, ports: &[&str]) -> Result<(), Invalid> {
        let sources = [
            self.function.is_some(),
            self.formula.is_some(),
            !self.rows.is_empty(),
            self.file.is_some(),
            ports.contains(&"table"),
        ];
        let message = "give one of `function`, `formula`, `rows`, `file` and the input `table`";
        Invalid::when(
            sources.into_iter().filter(|given| *given).count() != 1,
            "function",
            message,
        )?;
        Invalid::when(
            self.avoid.is_some() && !self.is_sampled(),
            "avoid",
            "this applies to a `function` or a `formula` only",
        )?;
        for (name, formula) in [("formula", &self.formula), ("avoid", &self.avoid)] {
            if let Some(Err(error)) = formula.as_ref().map(|it| at_places(it, &[[0.0; 2]])) {
                let message = format!("its only variables are `x1` and `x2`: {error:#}");
                return Invalid::when(true, name, message);
            }
        }
        let refusal = (!self.rows.is_empty())
            .then(|| checked(file::numbered(self.rows.iter().copied())).err())
            .flatten();
        refusal.map_or(Ok(()), |error| {
            Invalid::when(true, "rows", error.to_string())
        })
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let columns = Columns::of_numbers(&COLUMNS);
        let points = match &self.file {
            _ if self.is_sampled() => checked(file::numbered(self.sample()?.into_iter())),
            Some(file) => columns
                .of_file(file, &Layout::with_decimal(self.decimal), context)
                .and_then(checked)
                .with_context(|| context.in_file(file)),
            _ if inputs.has("table") => checked(columns.of_table(&inputs.table("table")?)?),
            _ => checked(file::numbered(self.rows.iter().copied())),
        }?;
        let side = evenly(-1.0, 1.0, self.grid.get());
        let x: Vec<[f64; 2]> = side
            .iter()
            .flat_map(|&u| side.iter().map(move |&v| [u, v]))
            .collect();
        let y = self.truth(&x)?;
        Scatter {
            points,
            grid: Field { x, y },
        }
        .outputs()
    }
}

impl Dataset2d {
    fn is_sampled(&self) -> bool {
        self.function.is_some() || self.formula.is_some()
    }

    /// The true function, where it is known.
    fn truth(&self, x: &[[f64; 2]]) -> Result<Vec<Option<f64>>> {
        if let Some(formula) = &self.formula {
            return at_places(formula, x);
        }
        let at = |&x: &[f64; 2]| self.function.map(|function| function.at(x));
        Ok(x.iter().map(at).collect())
    }

    /// Rows of x₁, x₂ and y.
    fn sample(&self) -> Result<Vec<[f64; 3]>> {
        let x = self.scatter()?;
        let row = |(&[u, v], y): (&[f64; 2], Option<f64>)| match y {
            Some(y) => Ok([u, v, y]),
            None => bail!("the formula is undefined or too large at x1 = {u}, x2 = {v}"),
        };
        x.iter().zip(self.truth(&x)?).map(row).collect()
    }

    /// Mitchell's best-candidate rule. Close pairs would make training needlessly slow.
    fn scatter(&self) -> Result<Vec<[f64; 2]>> {
        let mut points = Vec::new();
        for candidates in self.candidates()?.chunks(CANDIDATES) {
            let room = |x: [f64; 2]| {
                points
                    .iter()
                    .map(|&other| distance(x, other))
                    .fold(f64::INFINITY, f64::min)
            };
            let candidates = candidates.iter().map(|&x| (room(x), x));
            let best = candidates.max_by(|a, b| a.0.total_cmp(&b.0));
            points.extend(best.map(|(_, x)| x));
        }
        Ok(points)
    }

    /// Random places that are not to be avoided, `CANDIDATES` for each point.
    fn candidates(&self) -> Result<Vec<[f64; 2]>> {
        let count = CANDIDATES * self.points.get();
        let mut source = Source::new(self.seed.0, u64::MAX);
        let mut place = || [(); 2].map(|()| 2.0 * source.unit() - 1.0);
        let Some(avoid) = &self.avoid else {
            return Ok((0..count).map(|_| place()).collect());
        };
        let drawn = Vec::from_iter((0..SPARE_DRAWS * count).map(|_| place()));
        let conditions = drawn.iter().zip(at_places(avoid, &drawn)?);
        let allowed = conditions.filter(|(_, holds)| *holds == Some(0.0));
        let allowed = Vec::from_iter(allowed.map(|(&x, _)| x).take(count));
        ensure!(
            allowed.len() == count,
            "`avoid` leaves less than a hundredth of [−1, 1]² for the points"
        );
        Ok(allowed)
    }
}

fn at_places(formula: &Formula, x: &[[f64; 2]]) -> Result<Vec<Option<f64>>> {
    let columns = [0, 1].map(|input| Vec::from_iter(x.iter().map(|x| x[input])));
    values_of(formula, &COLUMNS[..2], &columns)
}

fn distance(a: [f64; 2], b: [f64; 2]) -> f64 {
    libm::hypot(a[0] - b[0], a[1] - b[1])
}

/// The points in order of x₁ and then x₂, if a surface can be fitted through them.
fn checked(mut points: Vec<Point>) -> Result<Field> {
    let (count, most) = (points.len(), Scatter::MAX_POINTS);
    ensure!(
        (3..=most).contains(&count),
        "there are {count} points; from 3 to {most} are needed"
    );
    let place = |point: &Point| [point.values[0], point.values[1]];
    for (i, point) in points.iter().enumerate() {
        let [u, v] = place(point).map(Cell::from);
        ensure!(
            place(point).iter().all(|x| x.abs() <= 1.0),
            "row {}: ({u}, {v}) is outside [−1, 1]²; rescale x1 and x2",
            point.row
        );
        if let Some(other) = points[..i]
            .iter()
            .find(|other| distance(place(other), place(point)) < RESOLUTION)
        {
            bail!(
                "row {} and row {} coincide, at ({u}, {v}); keep one of them",
                other.row,
                point.row
            );
        }
    }
    points.sort_by(|a, b| {
        a.values[0]
            .total_cmp(&b.values[0])
            .then(a.values[1].total_cmp(&b.values[1]))
    });
    let x: Vec<[f64; 2]> = points.iter().map(place).collect();
    let far = x
        .iter()
        .copied()
        .max_by(|&a, &b| distance(x[0], a).total_cmp(&distance(x[0], b)))
        .unwrap_or(x[0]);
    let area = |p: &[f64; 2]| {
        ((far[0] - x[0][0]) * (p[1] - x[0][1]) - (far[1] - x[0][1]) * (p[0] - x[0][0])).abs()
    };
    ensure!(
        x.iter().any(|p| area(p) > RESOLUTION * distance(x[0], far)),
        "all the points lie on one line, which leaves the surface open"
    );
    Ok(Field {
        x,
        y: points.iter().map(|point| Some(point.values[2])).collect(),
    })
}
