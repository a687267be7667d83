//! The `dataset-2d` stage.

use anyhow::{Context as _, Result, bail, ensure};
use respline_stage::{
    Cell, Context, Count, Decimal, File, Inputs, Invalid, Outputs, Port, Seed, Stage,
};
use respline_univariate::{Field, Scatter, Source};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::file::{self, Columns, Point};
use crate::spacing::evenly;

const COLUMNS: [&str; 3] = ["x1", "x2", "y"];
/// Each point is the farthest from the earlier ones among this many draws.
const CANDIDATES: usize = 10;
/// Points closer than this count as one place.
const RESOLUTION: f64 = 1e-9;

/// Scattered points in [−1, 1]²: random ones with the values of a `function`, or your own from `rows`, a `file` or the
/// input `table`, with the columns `x1`, `x2` and `y`. Your own are not rescaled. There may be 2,000, and they may not
/// coincide or lie on one line.
///
/// Tables: `points`, and `grid`, whose `y` is the true function, or empty.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Dataset2d {
    /// `wave` is sin 2x₁·cos 2x₂, and `bump` exp(−2|x|²).
    function: Option<Surface>,
    /// The number of the function's points. They are random, but keep apart.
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
            !self.rows.is_empty(),
            self.file.is_some(),
            ports.contains(&"table"),
        ];
        let message = "give one of `function`, `rows`, `file` and the input `table`";
        Invalid::when(
            sources.into_iter().filter(|given| *given).count() != 1,
            "function",
            message,
        )?;
        let refusal = sources[1]
            .then(|| checked(file::numbered(self.rows.iter().copied())).err())
            .flatten();
        refusal.map_or(Ok(()), |error| {
            Invalid::when(true, "rows", error.to_string())
        })
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let columns = Columns::of_numbers(&COLUMNS);
        let points = match (self.function, &self.file) {
            (Some(function), _) => checked(file::numbered(
                self.scatter()
                    .into_iter()
                    .map(|x| [x[0], x[1], function.at(x)]),
            )),
            (_, Some(file)) => columns
                .of_file(file, self.decimal, context)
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
        let y = x
            .iter()
            .map(|&x| self.function.map(|function| function.at(x)))
            .collect();
        Scatter {
            points,
            grid: Field { x, y },
        }
        .outputs()
    }
}

impl Dataset2d {
    /// Mitchell's best-candidate rule. Close pairs would make training needlessly slow.
    fn scatter(&self) -> Vec<[f64; 2]> {
        let (mut source, mut points) = (Source::new(self.seed.0, u64::MAX), Vec::new());
        for _ in 0..self.points.0 {
            let room = |x: [f64; 2]| {
                points
                    .iter()
                    .map(|&other| distance(x, other))
                    .fold(f64::INFINITY, f64::min)
            };
            let candidates = (0..CANDIDATES)
                .map(|_| [(); 2].map(|()| 2.0 * source.unit() - 1.0))
                .map(|x| (room(x), x));
            let best = candidates.max_by(|a, b| a.0.total_cmp(&b.0));
            points.extend(best.map(|(_, x)| x));
        }
        points
    }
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
