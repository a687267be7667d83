//! PNG and PDF from the SVG, with the figure's own fonts and none of the system's.

use anyhow::{Context, Result, anyhow};
use color_quant::NeuQuant;
use krilla::Document;
use krilla::geom::Size;
use krilla::page::PageSettings;
use krilla_svg::{SurfaceExt, SvgSettings};
use resvg::tiny_skia::{Color, Pixmap, Transform};
use resvg::usvg::{Options, Tree};

use crate::options::PIXELS_IN_AN_INCH;
use crate::scene::Cells;
use crate::style::Colour;
use crate::typeface::Typeface;

pub const DOTS_IN_AN_INCH: f64 = 300.0;
const DOTS_IN_A_SCREEN_PIXEL: f32 = 1.5;
/// The last place in the palette.
const BACKGROUND: u8 = u8::MAX;
/// A dot takes four bytes, and as much again to encode.
pub const BYTES_FOR_A_DOT: u64 = 8;

pub fn parse(svg: &str, typeface: &Typeface) -> Result<Tree> {
    let options = Options {
        fontdb: typeface.database.clone(),
        ..Options::default()
    };
    Ok(Tree::from_str(svg, &options)?)
}

/// The memory that [`png_for_screens`] takes.
pub fn memory_for_screens(tree: &Tree) -> u64 {
    let pixels = tree.size().width() * tree.size().height();
    BYTES_FOR_A_DOT * (pixels * DOTS_IN_A_SCREEN_PIXEL.powi(2)) as u64
}

/// It has a palette of 256 colours, which halves its size.
pub fn png_for_screens(tree: &Tree) -> Result<Vec<u8>> {
    let pixmap = render(tree, DOTS_IN_A_SCREEN_PIXEL)?;
    let pixels = pixmap.data().as_chunks::<4>().0;
    // The background would take up the palette, and must stay exactly white.
    let is_drawn = |pixel: &&[u8; 4]| **pixel != [u8::MAX; 4];
    let drawn = Vec::from_iter(pixels.iter().filter(is_drawn).flatten().copied());
    let colours = NeuQuant::new(3, BACKGROUND.into(), &drawn);
    let index = |pixel| match is_drawn(&pixel) {
        true => colours.index_of(pixel) as u8,
        false => BACKGROUND,
    };

    let indices = Vec::from_iter(pixels.iter().map(index));
    png([pixmap.width(), pixmap.height()], &indices, |encoder| {
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette([colours.color_map_rgb(), vec![u8::MAX; 3]].concat());
        encoder.set_compression(png::Compression::High);
        encoder.set_filter(png::Filter::NoFilter);
    })
}

/// It records its resolution, so that a word processor places it at its size.
pub fn png_for_print(tree: &Tree) -> Result<Vec<u8>> {
    let pixmap = render(tree, (DOTS_IN_AN_INCH / PIXELS_IN_AN_INCH) as f32)?;
    let in_a_metre = (DOTS_IN_AN_INCH / 0.0254).round() as u32;
    png(
        [pixmap.width(), pixmap.height()],
        pixmap.data(),
        |encoder| {
            encoder.set_pixel_dims(Some(png::PixelDimensions {
                xppu: in_a_metre,
                yppu: in_a_metre,
                unit: png::Unit::Meter,
            }))
        },
    )
}

/// It has a pixel for each cell, which is transparent if the cell is empty.
pub fn png_of_cells(cells: &Cells) -> Result<Vec<u8>> {
    let [across, up] = cells.counts;
    let mut pixels = vec![[0; 4]; across * up];
    for &([x, y], Colour([red, green, blue], _)) in &cells.colours {
        pixels[(up - 1 - y) * across + x] = [red, green, blue, u8::MAX];
    }
    png([across as u32, up as u32], pixels.as_flattened(), |_| {})
}

/// The `data` are red, green, blue and alpha, unless `set_up` says otherwise.
fn png(
    [width, height]: [u32; 2],
    data: &[u8],
    set_up: impl FnOnce(&mut png::Encoder<&mut Vec<u8>>),
) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgba);
    set_up(&mut encoder);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(data)?;
    writer.finish()?;
    Ok(bytes)
}

/// It is opaque, so its colours are the same with and without premultiplied alpha.
fn render(tree: &Tree, scale: f32) -> Result<Pixmap> {
    // Rounding error must not cost a size such as 3.25 in its last dot.
    let dots = |side: f32| (side * scale + 0.01) as u32;
    let size = tree.size();
    let mut pixmap =
        Pixmap::new(dots(size.width()), dots(size.height())).context("the figure is too large")?;
    pixmap.fill(Color::WHITE);
    resvg::render(
        tree,
        Transform::from_scale(scale, scale),
        &mut pixmap.as_mut(),
    );
    Ok(pixmap)
}

pub fn pdf(tree: &Tree) -> Result<Vec<u8>> {
    // A CSS pixel is three quarters of a point.
    let size = Size::from_wh(tree.size().width() * 0.75, tree.size().height() * 0.75)
        .context("the figure has no size")?;
    let mut document = Document::new();
    let mut page = document.start_page_with(PageSettings::new(size));
    let mut surface = page.surface();
    surface
        .draw_svg(tree, size, SvgSettings::default())
        .context("cannot draw the PDF")?;
    surface.finish();
    page.finish();
    document
        .finish()
        .map_err(|error| anyhow!("cannot write the PDF: {error:?}"))
}
