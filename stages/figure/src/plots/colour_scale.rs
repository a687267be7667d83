//! The colours of the column `value`, for `heatmap` and `scatter`.

use respline_stage::Invalid;

use super::{Plot, Split};
use crate::axis::Axis;
use crate::scene::ColourBar;
use crate::stage::Figure;
use crate::style::Scale;

pub fn check(figure: &Figure) -> Result<(), Invalid> {
    let has_value = figure.value.is_some();
    let takes_value = matches!(figure.plot, Plot::Heatmap | Plot::Scatter);
    Invalid::when(
        has_value && !takes_value,
        "value",
        "only `heatmap` and `scatter` take this",
    )?;
    for (name, is_given) in [
        ("scale", figure.scale.is_some()),
        ("value_range", figure.value_range.is_some()),
    ] {
        Invalid::when(is_given && !has_value, name, "this needs `value`")?;
    }
    let diverges = figure.scale == Some(Scale::Diverging);
    Invalid::when(
        figure.centre.is_some() && !diverges,
        "centre",
        "this needs `scale: diverging`",
    )?;
    let centre = centre(figure);
    Invalid::when(
        figure.log_value && centre <= 0.0,
        "centre",
        "must be above 0 with `log_value`",
    )?;
    let is_off_centre = figure
        .value_range
        .is_some_and(|[low, high]| centre <= low || high <= centre);
    Invalid::when(
        diverges && is_off_centre,
        "value_range",
        "must reach to both sides of `centre`",
    )
}

fn centre(figure: &Figure) -> f64 {
    figure
        .centre
        .unwrap_or(if figure.log_value { 1.0 } else { 0.0 })
}

/// The scale that covers `values`. A diverging one reaches equally far to both sides.
pub fn over(split: &Split, values: impl Iterator<Item = f64> + Clone) -> ColourBar {
    let figure = split.figure;
    let is_log = figure.log_value;
    let scale = figure.scale.unwrap_or(Scale::Sequential);
    let centre = centre(figure);
    let shown = values.filter(|value| value.is_finite() && (!is_log || *value > 0.0));
    let [low, high] = [f64::min, f64::max].map(|pick| shown.clone().reduce(pick).unwrap_or(1.0));
    let mirrored = |value: f64| {
        if is_log {
            centre / value * centre
        } else {
            2.0 * centre - value
        }
    };
    let range = match (figure.value_range, scale) {
        (Some(range), _) => range,
        (None, Scale::Sequential) => [low, high],
        (None, Scale::Diverging) => [low.min(mirrored(high)), high.max(mirrored(low))],
    };
    let axis = Axis::around(range.into_iter(), is_log, 0.0);
    let column = figure.value.as_deref().unwrap_or_default();
    ColourBar {
        label: split.names.of_axis(&figure.value_label, column),
        middle: (scale == Scale::Diverging).then(|| axis.share(centre)),
        axis,
    }
}
