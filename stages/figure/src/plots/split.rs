//! The main table's rows, by panel and series.

use anyhow::{Result, anyhow, bail, ensure};
use indexmap::IndexMap;
use respline_stage::{Cell, Context};
use respline_table::{Matcher, Table};

use super::names::{Names, is_same};
use super::places::Places;
use super::{Interval, Plot};
use crate::options::{Categories, PIXELS_IN_AN_INCH};
use crate::stage::{Figure, seed};
use crate::style::{Colour, GREY, Marker};

const MAX_PANELS: usize = 60;
const MAX_SERIES: usize = 40;
/// The share of a category's width that its bars or boxes take.
const FILLED: f64 = 0.8;
/// The least width of a panel, in pixels, before the default puts fewer in a row.
const NARROWEST_PANEL: f64 = 140.0;

pub struct Split<'a> {
    pub figure: &'a Figure,
    pub table: &'a Table,
    pub names: Names<'a>,
    /// Along x and y.
    pub places: [Places; 2],
    /// For each panel, the rows of each series that it has.
    pub panels: IndexMap<Vec<Cell>, IndexMap<usize, Vec<usize>>>,
    pub series: Vec<Vec<Cell>>,
    /// Each series' colour, and the number of its marker's shape.
    looks: Vec<(Colour, usize)>,
    /// The `over` column, if the table has it.
    pub over: Option<&'a String>,
}

impl<'a> Split<'a> {
    pub fn new(figure: &'a Figure, table: &'a Table, context: &'a Context) -> Result<Self> {
        let series = table.groups(&figure.series)?;
        ensure!(
            series.len() <= MAX_SERIES,
            "`series` has {} values; the limit is {MAX_SERIES}",
            series.len()
        );
        let mut panels = IndexMap::<_, IndexMap<_, _>>::new();
        for (mut key, rows) in table.groups(&[&figure.panels[..], &figure.series[..]].concat())? {
            let index = series.get_index_of(&key.split_off(figure.panels.len()));
            panels
                .entry(key)
                .or_default()
                .insert(index.expect("every row is in a series"), rows);
        }
        ensure!(
            panels.len() <= MAX_PANELS,
            "`panels` has {} values; the limit is {MAX_PANELS}",
            panels.len()
        );
        let series: Vec<_> = series.into_keys().collect();
        let split = Self {
            figure,
            table,
            names: Names {
                given: &figure.labels,
                context,
            },
            places: places(figure, table)?,
            panels,
            looks: looks(figure, &series, context)?,
            series,
            over: (table.has(&figure.over) || figure.over != seed()).then_some(&figure.over),
        };
        split.ensure_distinct()?;
        Ok(split)
    }

    fn ensure_distinct(&self) -> Result<()> {
        let mut spot = self.identity();
        let mut remedy = "`series` or `panels`";
        match self.figure.plot {
            // These show how all the rows are spread.
            Plot::Scatter | Plot::Histogram => return Ok(()),
            Plot::Box if self.over.is_none() => return Ok(()),
            Plot::Heatmap => spot.push(&self.figure.y),
            Plot::Band | Plot::Bar if self.over.is_none() => {
                remedy = "`over`, `series` or `panels`"
            }
            _ => {}
        }
        self.table.ensure_distinct(&spot, remedy)
    }

    fn identity(&self) -> Vec<&'a String> {
        let groups = self.figure.panels.iter().chain(self.figure.series.iter());
        groups.chain(self.over).chain([&self.figure.x]).collect()
    }

    pub fn used_columns(&self) -> Vec<&'a String> {
        let figure = self.figure;
        let mut columns = self.identity();
        columns.extend((figure.plot != Plot::Histogram).then_some(&figure.y));
        columns.extend(&figure.value);
        if let Some(Interval::Columns(ends)) = &figure.interval {
            columns.extend(ends);
        }
        columns
    }

    /// Panels in a row.
    pub fn columns(&self) -> usize {
        let figure = self.figure;
        let count = self.panels.len();
        let row_of = |key: &'_ Vec<Cell>| key[..key.len().saturating_sub(1)].to_vec();
        let first_row = row_of(&self.panels.keys()[0]);
        let in_first_row = self
            .panels
            .keys()
            .take_while(|key| row_of(key) == first_row)
            .count();
        let usual = match count {
            _ if figure.panels.len() > 1 && (2..=7).contains(&in_first_row) => in_first_row,
            4 => 2,
            _ => 3,
        };
        let fitting = figure.size.first().map_or(usual, |width| {
            let zoom = figure.font_size.0 / crate::layout::USUAL_POINTS;
            (width.inches * PIXELS_IN_AN_INCH / zoom / NARROWEST_PANEL) as usize
        });
        figure
            .columns
            .map_or(fitting.clamp(1, usual), |columns| columns.get())
            .min(count)
    }

    pub fn x(&self) -> Result<Vec<f64>> {
        self.places[0].required(self.table, &self.figure.x)
    }

    pub fn colour(&self, series: usize) -> Colour {
        self.looks[series].0
    }

    pub fn marker(&self, series: usize, radius: f64) -> Marker {
        let (colour, shape) = self.looks[series];
        Marker {
            shape,
            ..Marker::round(colour, radius)
        }
    }

    pub fn series_label(&self, series: usize) -> String {
        self.names
            .of_group(&self.figure.series, &self.series[series])
    }

    /// Whether the series are the categories of x, so that they need no legend and no room apart.
    pub fn colours_categories(&self) -> bool {
        self.figure.series[..] == [self.figure.x.clone()]
    }

    /// The offset and the width of a series' bar or box, within a category of width 1.
    pub fn slot(&self, series: usize) -> [f64; 2] {
        if self.colours_categories() {
            return [0.0, FILLED];
        }
        let width = FILLED / self.series.len() as f64;
        [(series as f64 + 0.5) * width - FILLED / 2.0, width]
    }

    /// The cells that tell which panel and series a row of a summary is of.
    pub fn keys(&self, panel: usize, series: usize) -> Vec<(&'a str, Cell)> {
        let names = self.figure.panels.iter().chain(self.figure.series.iter());
        let (key, _) = self.panels.get_index(panel).expect("it is a panel");
        let values = key.iter().chain(&self.series[series]);
        names.map(String::as_str).zip(values.cloned()).collect()
    }
}

fn places(figure: &Figure, table: &Table) -> Result<[Places; 2]> {
    let asked = figure.categories.as_ref();
    let order = asked.filter(|asked| matches!(asked, Categories::InOrder(_)));
    let always = Categories::Whether(true);
    let x = match figure.plot {
        Plot::Heatmap | Plot::Histogram => Places::Numbers,
        Plot::Bar | Plot::Box => Places::of(table, &figure.x, order.or(Some(&always)))?,
        _ => Places::of(table, &figure.x, asked)?,
    };
    let y = match figure.plot {
        Plot::Scatter => Places::of(table, &figure.y, None)?,
        _ => Places::Numbers,
    };
    for (places, range, name) in [
        (&x, figure.x_range, "x_range"),
        (&y, figure.y_range, "y_range"),
    ] {
        ensure!(
            range.is_none() || matches!(places, Places::Numbers),
            "an axis of categories has no `{name}`"
        );
    }
    Ok([x, y])
}

/// A series that `colours` does not name gets a colour that it does not use.
fn looks(figure: &Figure, series: &[Vec<Cell>], context: &Context) -> Result<Vec<(Colour, usize)>> {
    let Some(colours) = &figure.colours else {
        let look = |index| (Colour::of_series(index, series.len()), index);
        return Ok((0..series.len()).map(look).collect());
    };
    let given = colours.assignments().map_err(|message| anyhow!(message))?;
    let unused = Colour::palette().filter(|colour| given.iter().all(|(_, own)| own != colour));
    let mut spare = unused.chain([GREY]).zip(given.len()..);
    let mut looks = Vec::new();
    for key in series {
        let name = Vec::from_iter(key.iter().map(Cell::to_string)).join(", ");
        let exact = given.iter().position(|(own, _)| *own == name);
        match exact.or_else(|| given.iter().position(|(own, _)| is_same(own, &name))) {
            Some(index) => looks.push((given[index].1, index)),
            // Without `series`, the one colour is the first.
            None if key.is_empty() => looks.push((given.first().map_or(GREY, |first| first.1), 0)),
            None => {
                let finding = format!("`colours` does not name the series `{name}`");
                let Some(look) = spare.next() else {
                    bail!("{finding}, and no colour is left for it");
                };
                context.warn(finding);
                looks.push(look);
            }
        }
    }
    Ok(looks)
}

/// The rows of `table` that have `values` in whichever of the columns `names` it has.
pub fn agreeing(table: &Table, names: &[String], values: &[Cell]) -> Vec<usize> {
    let mut rows = Vec::from_iter(0..table.len());
    for (name, value) in names.iter().zip(values) {
        if let Ok(column) = table.column(name) {
            let wanted = Matcher::new(&column).key(value);
            rows.retain(|&row| column.is_missing(row) || column.key(row) == wanted);
        }
    }
    rows
}
