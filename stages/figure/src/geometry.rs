//! Clipping to a frame, and dropping points that would not show.

use crate::scene::Point;

/// A line that needs more points than this is noise, whose outline is all that can be seen.
const MOST_POINTS: usize = 3000;

pub fn inside(point: Point) -> bool {
    point.iter().all(|share| (0.0..=1.0).contains(share))
}

/// The part of a segment inside the unit square, by Liang and Barsky's method.
pub fn clip(from: Point, to: Point) -> Option<[Point; 2]> {
    let (mut enter, mut leave) = (0.0_f64, 1.0_f64);
    for k in 0..2 {
        let change = to[k] - from[k];
        if change != 0.0 {
            let (a, b) = (-from[k] / change, (1.0 - from[k]) / change);
            (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
        } else if !(0.0..=1.0).contains(&from[k]) {
            return None;
        }
    }
    let at = |t: f64| {
        if t == 1.0 {
            to
        } else {
            [0, 1].map(|k| from[k] + t * (to[k] - from[k]))
        }
    };
    (enter < leave).then(|| [at(enter), at(leave)])
}

/// Drops the points that lie within a twentieth of a pixel of the line without them (Douglas and Peucker).
fn simplify(points: &[Point]) -> Vec<Point> {
    let mut kept = vec![points[0]];
    // Starting from short spans keeps the worst case linear.
    let mut spans: Vec<_> = (0..points.len() - 1)
        .step_by(256)
        .map(|from| (from, (from + 256).min(points.len() - 1)))
        .rev()
        .collect();
    while let Some((from, to)) = spans.pop() {
        let ([x, y], [dx, dy]) = (
            points[from],
            [0, 1].map(|k| points[to][k] - points[from][k]),
        );
        let gap = |i: usize| {
            let (px, py) = (points[i][0] - x, points[i][1] - y);
            let t = ((px * dx + py * dy) / (dx * dx + dy * dy).max(1e-12)).clamp(0.0, 1.0);
            libm::hypot(px - t * dx, py - t * dy)
        };
        match (from + 1..to)
            .map(|i| (gap(i), i))
            .max_by(|a, b| a.0.total_cmp(&b.0))
        {
            Some((gap, farthest)) if gap > 0.05 => spans.extend([(farthest, to), (from, farthest)]),
            _ => kept.push(points[to]),
        }
    }
    kept
}

/// The fewest of a line's points, in pixels, that look the same as all.
pub fn thin(points: &[Point]) -> Vec<Point> {
    let kept = simplify(points);
    if kept.len() <= MOST_POINTS {
        return kept;
    }
    // Within each half of a pixel across, the lowest and the highest point in their order.
    let mut outline = vec![points[0]];
    for run in points.chunk_by(|a, b| (2.0 * a[0]).floor() == (2.0 * b[0]).floor()) {
        let by_height = |a: &usize, b: &usize| run[*a][1].total_cmp(&run[*b][1]);
        let mut ends = [
            (0..run.len()).min_by(by_height),
            (0..run.len()).max_by(by_height),
        ];
        ends.sort();
        outline.extend(ends.into_iter().flatten().map(|index| run[index]));
    }
    outline.extend(points.last());
    outline
}

/// The part of a polygon inside the unit square, by Sutherland and Hodgman's method.
pub fn clip_polygon(mut corners: Vec<Point>) -> Vec<Point> {
    for (k, edge, sign) in [(0, 0.0, 1.0), (0, 1.0, -1.0), (1, 0.0, 1.0), (1, 1.0, -1.0)] {
        let is_kept = |point: &Point| sign * (point[k] - edge) >= 0.0;
        let mut kept = Vec::new();
        for (from, to) in corners.iter().zip(corners.iter().cycle().skip(1)) {
            if is_kept(from) {
                kept.push(*from);
            }
            if is_kept(from) != is_kept(to) {
                let t = (edge - from[k]) / (to[k] - from[k]);
                kept.push([0, 1].map(|j| from[j] + t * (to[j] - from[j])));
            }
        }
        corners = kept;
    }
    corners
}
