//! Colours, strokes and markers.

/// Red, green, blue and opacity.
#[derive(Clone, Copy, PartialEq)]
pub struct Colour(pub [u8; 3], pub f64);

pub const INK: Colour = Colour([34, 34, 34], 1.0);
pub const GREY: Colour = Colour([105, 105, 105], 1.0);
pub const PALE: Colour = Colour([200, 200, 200], 1.0);
pub const GRID: Colour = Colour([234, 234, 234], 1.0);
pub const WHITE: Colour = Colour([255, 255, 255], 1.0);

/// From Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
const PALETTE: [[u8; 3]; 7] = [
    [0, 114, 178],
    [213, 94, 0],
    [0, 158, 115],
    [204, 121, 167],
    [230, 159, 0],
    [86, 180, 233],
    [0, 0, 0],
];

/// Evenly spaced colours of the viridis map, by van der Walt and Smith.
const VIRIDIS: [[u8; 3]; 9] = [
    [68, 1, 84],
    [71, 45, 123],
    [59, 82, 139],
    [44, 114, 142],
    [33, 145, 140],
    [40, 174, 128],
    [94, 201, 98],
    [173, 220, 48],
    [253, 231, 37],
];

impl Colour {
    /// The colour of series `index` of `count`.
    pub fn of_series(index: usize, count: usize) -> Self {
        if count <= PALETTE.len() {
            Self(PALETTE[index], 1.0)
        } else {
            Self::ramp(0.9 * index as f64 / (count - 1) as f64)
        }
    }

    /// From dark at 0 to light at 1.
    pub fn ramp(share: f64) -> Self {
        let at = share.clamp(0.0, 1.0) * 8.0;
        let below = (at as usize).min(7);
        let mix = |k: usize| {
            let (from, to) = (
                f64::from(VIRIDIS[below][k]),
                f64::from(VIRIDIS[below + 1][k]),
            );
            (from + (to - from) * (at - below as f64)).round() as u8
        };
        Self([0, 1, 2].map(mix), 1.0)
    }

    pub fn faded(self, opacity: f64) -> Self {
        Self(self.0, opacity)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Stroke {
    pub colour: Colour,
    pub width: f64,
    /// The lengths of a dash and of a gap.
    pub dash: Option<[f64; 2]>,
}

impl Stroke {
    pub fn solid(colour: Colour, width: f64) -> Self {
        Self {
            colour,
            width,
            dash: None,
        }
    }

    pub fn dashed(colour: Colour, width: f64, dash: [f64; 2]) -> Self {
        Self {
            colour,
            width,
            dash: Some(dash),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Marker {
    pub colour: Colour,
    pub radius: f64,
    /// 0 is a circle. Others are polygons, so that series differ in print without colour.
    pub shape: usize,
    pub hollow: bool,
}

impl Marker {
    pub fn round(colour: Colour, radius: f64) -> Self {
        Self {
            colour,
            radius,
            shape: 0,
            hollow: false,
        }
    }
}
