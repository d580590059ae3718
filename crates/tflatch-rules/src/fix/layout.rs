//! Lines up `=` signs and trailing comments as `terraform fmt` does. An edit adds, removes or
//! renames arguments, which changes how far their neighbours are padded and nothing else.

use std::sync::Arc;

use tflatch_config::syntax::{Body, Expr};
use tflatch_report::{Source, Span};

/// A line that starts with `name = value`.
struct Row<'a> {
    line: usize,
    /// Where the next row of the same run would start; a heredoc counts as one line.
    next_line: usize,
    /// The indent and the name.
    lead: &'a str,
    /// From the `=` to the comment or the line's end.
    assignment: &'a str,
    comment: &'a str,
    /// A value that goes on over more lines is not lined up with its neighbours.
    stands_alone: bool,
}

/// The text with every run of arguments lined up.
pub(super) fn aligned(source: &Arc<Source>, body: &Body) -> String {
    let mut rows = Vec::new();
    gather_body(source, body, &mut rows);
    rows.sort_by_key(|row| row.line);

    let mut text = String::with_capacity(source.text.len());
    let mut copied = 0;
    for run in rows.chunk_by(|a, b| a.next_line == b.line && !a.stands_alone && !b.stands_alone) {
        let lead = widest(run, |row| row.lead);
        for comments in run.chunk_by(|a, b| !a.comment.is_empty() && !b.comment.is_empty()) {
            let assignment = widest(comments, |row| row.assignment);
            for row in comments {
                let range = source.line_range(row.line);
                text.push_str(&source.text[copied..range.start]);
                text.push_str(
                    format!(
                        "{:lead$} {:assignment$} {}",
                        row.lead, row.assignment, row.comment
                    )
                    .trim_end(),
                );
                copied = range.end;
            }
        }
    }
    text + &source.text[copied..]
}

fn widest<'a>(rows: &[Row<'a>], cell: fn(&Row<'a>) -> &'a str) -> usize {
    rows.iter()
        .map(|row| cell(row).chars().count())
        .max()
        .unwrap_or_default()
}

fn gather_body<'a>(source: &'a Source, body: &Body, rows: &mut Vec<Row<'a>>) {
    for attribute in &body.attributes {
        let start = attribute.span.range().start;
        rows.extend(row(
            source,
            start..start + attribute.name.len(),
            &attribute.span,
        ));
        gather_expr(source, &attribute.value, rows);
    }
    for block in &body.blocks {
        gather_body(source, &block.body, rows);
    }
}

fn gather_expr<'a>(source: &'a Source, expr: &Expr, rows: &mut Vec<Row<'a>>) {
    if expr.span.text().starts_with("<<") {
        return;
    }
    rows.extend(
        expr.items()
            .iter()
            .filter_map(|(key, value)| row(source, key.span.range(), &value.span)),
    );
    for child in expr.children() {
        gather_expr(source, child, rows);
    }
}

fn row<'a>(source: &'a Source, name: std::ops::Range<usize>, value: &Span) -> Option<Row<'a>> {
    let number = source.line_of(name.start);
    let line = source.line_range(number);
    let starts_line = source.text[line.start..name.start].trim().is_empty();
    let rest = source.text.get(name.end..line.end)?.trim();
    if !starts_line || !rest.starts_with('=') {
        return None;
    }
    let after_value = source
        .text
        .get(value.range().end..line.end)
        .unwrap_or_default();
    let comment = after_value
        .find(['#', '/'])
        .map_or("", |start| after_value[start..].trim_end());
    let is_heredoc = rest[1..].trim_start().starts_with("<<");
    Some(Row {
        line: number,
        next_line: value.end_line() + 1,
        lead: &source.text[line.start..name.end],
        assignment: rest[..rest.len() - comment.len()].trim_end(),
        comment,
        stands_alone: value.end_line() != number && !is_heredoc,
    })
}
