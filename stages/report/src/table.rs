//! The template's function `table`: rows as a table in the page's own language.

use anyhow::{Context, Result, ensure};
use minijinja::Value;
use minijinja::value::Kwargs;
use respline_stage::Cell;

use crate::format::Format;
use crate::numbers::Shown;
use crate::rows;

struct Grid {
    /// Escaped, as the cells are.
    headings: Vec<String>,
    cells: Vec<Vec<String>>,
    /// For each column, whether it holds numbers, and so is set to the right.
    is_numeric: Vec<bool>,
}

pub fn write(format: Format, rows: &[Value], options: &Kwargs) -> Result<String> {
    let grid = Grid::of(format, rows, options)?;
    Ok(match format {
        Format::Tex => grid.booktabs(),
        Format::Markdown => grid.markdown(),
        Format::Typst => grid.typst(),
        Format::Html => grid.html(),
    })
}

impl Grid {
    fn of(format: Format, rows: &[Value], options: &Kwargs) -> Result<Self> {
        let columns: Vec<Value> = match options.get("columns")? {
            Some(columns) => columns,
            None => rows
                .first()
                .context("a table of no rows needs `columns`")?
                .try_iter()?
                .collect(),
        };
        let headings: Vec<Value> = options
            .get::<Option<_>>("headings")?
            .unwrap_or_else(|| columns.clone());
        let digits = options.get::<Option<usize>>("digits")?.unwrap_or(3);
        options.assert_all_used()?;
        ensure!(!columns.is_empty(), "a table needs a column");
        ensure!(
            headings.len() == columns.len(),
            "there are {} `headings` for {} columns",
            headings.len(),
            columns.len()
        );

        let mut is_numeric = vec![false; columns.len()];
        let mut cells = Vec::new();
        for row in rows {
            let mut line = Vec::new();
            for (column, is_numeric) in columns.iter().zip(&mut is_numeric) {
                let value = row.get_item(column)?;
                ensure!(!value.is_undefined(), "a row has no column `{column}`");
                let cell = rows::cell(&value)?;
                *is_numeric |= cell.number().is_some();
                // An integer may be a year or a seed, which has no thousands.
                let text = match cell {
                    Cell::Int(whole) => whole.to_string().replace('-', "−"),
                    _ => Shown::new(&cell, digits).plain(),
                };
                line.push(format.escape(&text));
            }
            cells.push(line);
        }
        let heading = |value| format.escape_unless_safe(value);
        Ok(Self {
            headings: headings.iter().map(heading).collect(),
            cells,
            is_numeric,
        })
    }

    fn alignments(&self, [left, right]: [&str; 2]) -> Vec<String> {
        let side = |&is_numeric: &bool| if is_numeric { right } else { left }.to_owned();
        self.is_numeric.iter().map(side).collect()
    }

    fn booktabs(&self) -> String {
        let line = |cells: &Vec<String>| format!("{} \\\\\n", cells.join(" & "));
        format!(
            "\\begin{{tabular}}{{{}}}\n\\toprule\n{}\\midrule\n{}\\bottomrule\n\\end{{tabular}}",
            self.alignments(["l", "r"]).concat(),
            line(&self.headings),
            String::from_iter(self.cells.iter().map(line))
        )
    }

    fn markdown(&self) -> String {
        let rule = self.alignments([":--", "--:"]);
        let lines = [&self.headings, &rule].into_iter().chain(&self.cells);
        Vec::from_iter(lines.map(|cells| format!("| {} |", cells.join(" | ")))).join("\n")
    }

    fn typst(&self) -> String {
        let line = |cells: &Vec<String>| format!("[{}]", cells.join("], ["));
        let alignments = self.alignments(["left", "right"]);
        let mut arguments = vec![
            format!("columns: {}", self.headings.len()),
            format!("align: ({},)", alignments.join(", ")),
            "stroke: none".to_owned(),
            "table.hline()".to_owned(),
            format!("table.header({})", line(&self.headings)),
            "table.hline(stroke: 0.5pt)".to_owned(),
        ];
        arguments.extend(self.cells.iter().map(line));
        arguments.push("table.hline()".to_owned());
        format!("#table(\n  {},\n)", arguments.join(",\n  "))
    }

    fn html(&self) -> String {
        let styles = self.alignments(["left", "right"]);
        let line = |tag: &str, cells: &Vec<String>| {
            let cell =
                |(cell, side)| format!(r#"<{tag} style="text-align: {side}">{cell}</{tag}>"#);
            format!(
                "<tr>{}</tr>\n",
                String::from_iter(cells.iter().zip(&styles).map(cell))
            )
        };
        format!(
            "<table>\n<thead>\n{}</thead>\n<tbody>\n{}</tbody>\n</table>",
            line("th", &self.headings),
            String::from_iter(self.cells.iter().map(|cells| line("td", cells)))
        )
    }
}
