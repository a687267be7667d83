//! PNG and PDF from the SVG, with the embedded font and no system fonts.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use krilla::Document;
use krilla::geom::Size;
use krilla::page::PageSettings;
use krilla_svg::{SurfaceExt, SvgSettings};
use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{Options, Tree, fontdb};

const PNG_SCALE: f32 = 1.5;

pub fn parse(svg: &str) -> Result<Tree> {
    let mut options = Options::default();
    options
        .fontdb_mut()
        .load_font_source(fontdb::Source::Binary(Arc::new(dejavu::sans::regular())));
    Ok(Tree::from_str(svg, &options)?)
}

pub fn png(tree: &Tree) -> Result<Vec<u8>> {
    let [width, height] =
        [tree.size().width(), tree.size().height()].map(|side| (side * PNG_SCALE) as u32);
    let mut pixmap = Pixmap::new(width, height).context("the figure is too large")?;
    resvg::render(
        tree,
        Transform::from_scale(PNG_SCALE, PNG_SCALE),
        &mut pixmap.as_mut(),
    );
    Ok(pixmap.encode_png()?)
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
