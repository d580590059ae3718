//! A benchmark's results as Markdown.

use std::fmt;

use super::Measurement;

/// The bar that a figure should clear.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    /// More is better.
    AtLeast(f64),
    /// Less is better.
    AtMost(f64),
    /// The figure is there to inform.
    None,
}

/// Measured commands, then the figures drawn from them. Print it with `println!("{table}")`.
pub struct Table {
    title: String,
    commands: Vec<[String; 4]>,
    figures: Vec<[String; 4]>,
}

impl Table {
    /// An empty table.
    pub fn new(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            commands: Vec::new(),
            figures: Vec::new(),
        }
    }

    /// Adds what a command cost.
    pub fn command(&mut self, label: &str, cost: &Measurement) -> &mut Self {
        self.commands.push([
            label.to_owned(),
            format!("{:.1?}", cost.wall),
            format!("{:.1?}", cost.cpu),
            format!("{:.1} MB", cost.peak_mb),
        ]);
        self
    }

    /// Adds a figure, such as a ratio against a peer, beside its target.
    pub fn figure(&mut self, label: &str, value: f64, target: Target) -> &mut Self {
        let verdict = |met| if met { "met" } else { "MISSED" };
        let (target, verdict) = match target {
            Target::AtLeast(bar) => (format!("at least {bar}"), verdict(value >= bar)),
            Target::AtMost(bar) => (format!("at most {bar}"), verdict(value <= bar)),
            Target::None => (String::new(), ""),
        };
        self.figures.push([
            label.to_owned(),
            format!("{value:.2}"),
            target,
            verdict.to_owned(),
        ]);
        self
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "## {}", self.title)?;
        grid(
            out,
            ["command", "wall", "CPU", "peak memory"],
            &self.commands,
        )?;
        grid(
            out,
            ["figure", "measured", "target", "result"],
            &self.figures,
        )
    }
}

fn grid(out: &mut fmt::Formatter<'_>, heads: [&str; 4], rows: &[[String; 4]]) -> fmt::Result {
    if rows.is_empty() {
        return Ok(());
    }
    let widths: [usize; 4] = std::array::from_fn(|column| {
        let cells = rows.iter().map(|row| row[column].chars().count());
        cells.fold(heads[column].len(), usize::max)
    });
    let top = [
        heads.map(str::to_owned),
        widths.map(|width| "-".repeat(width)),
    ];
    writeln!(out)?;
    for row in top.iter().chain(rows) {
        for (cell, width) in row.iter().zip(widths) {
            write!(out, "| {cell:width$} ")?;
        }
        writeln!(out, "|")?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_is_judged_against_its_target() {
        let mut table = Table::new("check");
        table.figure("times as fast", 29.0, Target::AtLeast(30.0));
        table.figure("MB", 12.0, Target::AtMost(50.0));
        assert_eq!(
            table.to_string(),
            "## check\n\n\
             | figure        | measured | target      | result |\n\
             | ------------- | -------- | ----------- | ------ |\n\
             | times as fast | 29.00    | at least 30 | MISSED |\n\
             | MB            | 12.00    | at most 50  | met    |\n"
        );
    }
}
