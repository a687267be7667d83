//! Places a scene's title, legend and panels. Text is outside the frames, so it covers no data,
//! unless the legend is asked into a corner.
//!
//! Lengths are in pixels at the usual font size. Another size zooms the whole layout.

mod axes;
mod colour_bar;
mod legend;

use std::collections::HashSet;

use anyhow::{Result, ensure};

use self::legend::Block;
use crate::axis::Axis;
use crate::canvas::{Align, Canvas, Picture};
use crate::options::{Legend, PIXELS_IN_AN_INCH, USUAL_POINTS};
use crate::panel::{Frame, TICK_TEXT};
use crate::scene::{Panel, Point, Scene};
use crate::style::{Colour, INK};
use crate::typeface::{self, CUT, Typeface};

const TITLE_TEXT: f64 = 15.0;
const HEADING_TEXT: f64 = 13.0;
/// On paper this is [`USUAL_POINTS`].
const LABEL_TEXT: f64 = 12.0;
const NOTE_TEXT: f64 = 10.5;
const LEADING: f64 = 1.35;
/// A frame that is any smaller shows nothing.
const LEAST_FRAME: f64 = 36.0;

struct Spacing {
    margin: f64,
    /// Beside the ticks of the vertical axis, for its label.
    left: f64,
    /// Below a frame: its ticks, its label, and the gap to the next row.
    foot: f64,
    /// What the last row does not need of its foot.
    spare_foot: f64,
    right: f64,
}

const FOR_SCREENS: Spacing = Spacing {
    margin: 10.0,
    left: 28.0,
    foot: 54.0,
    spare_foot: 6.0,
    right: 20.0,
};
/// A journal sets its own space around a figure.
const FOR_PRINT: Spacing = Spacing {
    margin: 2.5,
    left: 25.0,
    foot: 46.0,
    spare_foot: 5.0,
    right: 11.0,
};

/// A line of text with its size.
type Line = (String, f64, Colour);

/// All that goes around frames of about the size `frame`.
struct Page<'a> {
    scene: &'a Scene,
    typeface: &'a Typeface<'a>,
    spacing: &'static Spacing,
    frame: Point,
    axes: Vec<[Axis; 2]>,
    /// From a panel's left edge to its frame.
    left: f64,
    /// What long names on the horizontal axis add to the foot.
    deeper: f64,
    title: Vec<Line>,
    headings: Vec<Vec<Line>>,
    legend: Block<'a>,
}

pub fn draw(scene: &Scene, typeface: &Typeface) -> Result<Picture> {
    let zoom = scene.font_size / USUAL_POINTS;
    // Up to three columns and five rows, it fits a printed page with no text under 6 pt.
    let frame = match (scene.columns, scene.panels.len().div_ceil(scene.columns)) {
        (1, _) => [460.0, 300.0],
        (2, ..=3) => [360.0, 250.0],
        (2, _) => [380.0, 135.0],
        _ => [226.0, 190.0],
    };
    let mut page = Page::around(frame, scene, typeface);
    if scene.inches.is_empty() {
        let size = page.size().map(f64::ceil);
        let [width, height] = size.map(|side| (side * zoom).to_string());
        return Canvas::picture(size, [width, height], typeface, |canvas| page.draw(canvas));
    }
    // Text wraps by the frames' size, which is what the text leaves. A few rounds settle both.
    let wanted: Vec<_> = scene
        .inches
        .iter()
        .map(|side| side * PIXELS_IN_AN_INCH / zoom)
        .collect();
    for _ in 0..4 {
        let frame = page.frame_within(&wanted).map(|side| side.max(LEAST_FRAME));
        page = Page::around(frame, scene, typeface);
    }
    page.frame = page.frame_within(&wanted);
    ensure!(
        page.frame.iter().all(|side| *side >= LEAST_FRAME),
        "its text leaves no room for the data in this `size`; enlarge that, or lower `font_size` \
         or the number of panels"
    );
    let size = page.size();
    let shown = size.map(|side| format!("{:.4}in", side * zoom / PIXELS_IN_AN_INCH));
    Canvas::picture(size, shown, typeface, |canvas| page.draw(canvas))
}

impl<'a> Page<'a> {
    fn around(frame: Point, scene: &'a Scene, typeface: &'a Typeface) -> Self {
        let spacing = if scene.inches.is_empty() {
            &FOR_SCREENS
        } else {
            &FOR_PRINT
        };
        let axes = axes::of_panels(scene, frame, spacing.right, typeface);
        let tick_labels = axes.iter().flat_map(|[_, y]| y.labels());
        let left = spacing.left + typeface.widest(tick_labels, TICK_TEXT);
        let deeper = axes.iter().map(|[x, _]| axes::extra_depth(x, typeface));
        let width = (left + frame[0] + spacing.right) * scene.columns as f64;
        let title = scene.title.as_deref().unwrap_or("");
        let heading = |panel| heading(panel, frame[0] + spacing.right, typeface);
        let legend_width = match scene.legend_place {
            Legend::Top | Legend::Bottom => width - left,
            Legend::Right => 170.0,
            _ => frame[0] - 12.0,
        };
        Self {
            scene,
            typeface,
            spacing,
            frame,
            left,
            deeper: deeper.fold(0.0, f64::max),
            title: lines(title, TITLE_TEXT, INK, width, typeface),
            headings: scene.panels.iter().map(heading).collect(),
            legend: Block::of(scene, legend_width, typeface),
            axes,
        }
    }

    /// The frame that makes the page as large as `wanted`, which is a width and perhaps a height.
    fn frame_within(&self, wanted: &[f64]) -> Point {
        let size = self.size();
        let counts = [self.scene.columns, self.rows().count()];
        let side = |k: usize| Some(self.frame[k] + (wanted.get(k)? - size[k]) / counts[k] as f64);
        let width = side(0).expect("a size has a width");
        [width, side(1).unwrap_or(0.72 * width)]
    }

    fn size(&self) -> Point {
        let beside = self.legend_if(Legend::Right)[0] + self.colour_bar_width();
        let below = self.legend_if(Legend::Bottom)[1];
        let height = self.bottom() - self.spacing.spare_foot + below;
        let legend_foot = self.top() + self.legend_if(Legend::Right)[1];
        [self.right() + beside, height.max(legend_foot)]
    }

    fn legend_if(&self, place: Legend) -> Point {
        if self.scene.legend_place == place {
            self.legend.size
        } else {
            [0.0; 2]
        }
    }

    fn colour_bar_width(&self) -> f64 {
        let bar = self.scene.colour_bar.as_ref();
        bar.map_or(0.0, |bar| colour_bar::width(bar, self.scene, self.typeface))
    }

    fn pitch(&self) -> f64 {
        self.left + self.frame[0] + self.spacing.right
    }

    /// Where the panels end on the right.
    fn right(&self) -> f64 {
        self.spacing.margin + self.pitch() * self.scene.columns as f64
    }

    /// Where the panels begin.
    fn top(&self) -> f64 {
        self.spacing.margin + height(&self.title) + self.legend_if(Legend::Top)[1]
    }

    fn bottom(&self) -> f64 {
        let last = self.rows().last();
        last.map_or(0.0, |[_, frame]| {
            frame + self.frame[1] + self.spacing.foot + self.deeper
        })
    }

    /// For each row of panels, the top of its headings and of its frames.
    fn rows(&self) -> impl Iterator<Item = [f64; 2]> {
        let mut top = self.top();
        self.headings.chunks(self.scene.columns).map(move |row| {
            let heading = row.iter().map(|lines| height(lines)).fold(0.0, f64::max);
            let tops = [top, top + heading + 5.0];
            top = tops[1] + self.frame[1] + self.spacing.foot + self.deeper;
            tops
        })
    }

    /// Cut text must still tell the series, the panels and the categories apart.
    fn ensure_names_differ(&self) -> Result<()> {
        let title = |heading: &Vec<Line>| {
            let lines = heading.iter().filter(|(_, size, _)| *size == HEADING_TEXT);
            Vec::from_iter(lines.map(|(text, ..)| text.as_str())).join(" ")
        };
        ensure_cut_apart(self.headings.iter().map(title))?;
        ensure_cut_apart(self.legend.labels())?;
        for axis in self.axes.iter().flatten() {
            ensure_cut_apart(axis.labels())?;
        }
        Ok(())
    }

    fn draw(&self, canvas: &Canvas) -> Result<()> {
        self.ensure_names_differ()?;
        let margin = self.spacing.margin;
        let rows: Vec<_> = self.rows().collect();
        let first_frame = [margin + self.left, rows[0][1]];
        write(canvas, &self.title, [margin, margin])?;
        let outside = match self.scene.legend_place {
            Legend::Top => Some([first_frame[0], margin + height(&self.title)]),
            Legend::Bottom => Some([
                first_frame[0],
                self.bottom() - self.spacing.spare_foot + 4.0,
            ]),
            Legend::Right => Some([self.right() + self.colour_bar_width(), self.top() + 2.0]),
            _ => None,
        };
        if let Some(corner) = outside {
            self.legend.draw(canvas, corner)?;
        }
        for index in 0..self.scene.panels.len() {
            self.draw_panel(canvas, index, rows[index / self.scene.columns])?;
        }
        self.legend.draw_within(canvas, first_frame, self.frame)?;
        if let Some(bar) = &self.scene.colour_bar {
            let size = [self.colour_bar_width(), self.frame[1]];
            colour_bar::draw(canvas, bar, [self.right(), first_frame[1]], size)?;
        }
        Ok(())
    }

    fn draw_panel(&self, canvas: &Canvas, index: usize, [heading_top, y]: [f64; 2]) -> Result<()> {
        let column = index % self.scene.columns;
        let x = self.spacing.margin + column as f64 * self.pitch() + self.left;
        write(canvas, &self.headings[index], [x, heading_top])?;
        let frame = Frame {
            canvas,
            corner: [x, y],
            size: self.frame,
            axes: &self.axes[index],
        };
        frame.draw(&self.scene.panels[index].marks)?;
        let [width, height] = self.frame;
        // A label may overhang its frame on both sides, as far as the page goes.
        let room = [width + 2.0 * self.spacing.right, height + 40.0];
        let [x_label, y_label] = [0, 1].map(|k| {
            self.typeface
                .shorten(&self.scene.labels[k], LABEL_TEXT, room[k])
        });
        let below = [x + width / 2.0, y + height + 32.0 + self.deeper];
        canvas.text(&x_label, below, LABEL_TEXT, INK, Align::Centre)?;
        if column == 0 {
            let least = self.typeface.width(&y_label, LABEL_TEXT) / 2.0;
            let beside = [x - self.left + 7.0, (y + height / 2.0).max(least)];
            canvas.text(&y_label, beside, LABEL_TEXT, INK, Align::Up)?;
        }
        Ok(())
    }
}

fn ensure_cut_apart(names: impl Iterator<Item = impl AsRef<str>>) -> Result<()> {
    let mut seen = HashSet::new();
    for name in names.filter(|name| name.as_ref().contains(CUT)) {
        let name = typeface::plain(name.as_ref());
        ensure!(
            seen.insert(name.clone()),
            "two names are both cut to `{name}`; shorten them in `labels`"
        );
    }
    Ok(())
}

fn heading(panel: &Panel, width: f64, typeface: &Typeface) -> Vec<Line> {
    let mut all = lines(&panel.title, HEADING_TEXT, INK, width, typeface);
    for (note, colour) in &panel.notes {
        all.extend(lines(note, NOTE_TEXT, *colour, width, typeface));
    }
    all
}

fn lines(text: &str, size: f64, colour: Colour, width: f64, typeface: &Typeface) -> Vec<Line> {
    let wrapped = typeface.wrap(text, size, width).into_iter();
    wrapped.map(|line| (line, size, colour)).collect()
}

fn height(lines: &[Line]) -> f64 {
    lines.iter().map(|(_, size, _)| size * LEADING).sum()
}

fn write(canvas: &Canvas, lines: &[Line], [x, mut y]: Point) -> Result<()> {
    for (text, size, colour) in lines {
        let middle = [x, y + size * LEADING / 2.0];
        canvas.text(text, middle, *size, *colour, Align::Left)?;
        y += size * LEADING;
    }
    Ok(())
}
