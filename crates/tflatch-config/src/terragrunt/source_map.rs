//! Parses a generated file, and places each node where its text is written.

use std::sync::Arc;

use tflatch_report::{Source, Span};

use super::spanned::{no_span, with_holes};
use super::template::{Origin, PLACEHOLDER, Piece};
use crate::syntax::{self, Block, Body, Expr, ExprKind};
use crate::{HOLE, MAX_FILE_BYTES};

/// The generated text, and what it declares. An error is what is wrong with the text.
pub(super) fn parse(name: &str, pieces: &[Piece]) -> Result<(Arc<Source>, Body), String> {
    let text: String = pieces.iter().map(|piece| piece.text.as_str()).collect();
    if text.len() as u64 > MAX_FILE_BYTES {
        return Err(format!("is over the limit of {} MiB", MAX_FILE_BYTES >> 20));
    }
    let source = Source::internal(name, &text);
    let failure = || match pieces.iter().find_map(Piece::cause) {
        Some(cause) => format!("depends on {cause}"),
        None => "does not parse, or is past a limit (run `terragrunt validate`)".to_owned(),
    };
    let mut body = syntax::parse(&source).map_err(|_| failure())?;
    let mut end = 0;
    let placed = pieces
        .iter()
        .filter(|piece| !piece.text.is_empty())
        .map(|piece| {
            end += piece.text.len();
            Placed {
                start: end - piece.text.len(),
                offsets: piece.offsets(),
                piece,
            }
        });
    let map = SourceMap(placed.collect());
    map.body(&mut body, "").ok_or_else(failure)?;
    Ok((source, body))
}

struct Placed<'a> {
    start: usize,
    offsets: Vec<usize>,
    piece: &'a Piece,
}

/// The pieces of a generated file, by where each starts in it.
struct SourceMap<'a>(Vec<Placed<'a>>);

impl SourceMap<'_> {
    fn within(&self, span: &Span) -> &[Placed<'_>] {
        let range = span.range();
        let first = self.0.partition_point(|placed| placed.start <= range.start);
        let end = self.0.partition_point(|placed| placed.start < range.end);
        &self.0[first.saturating_sub(1)..end.max(first)]
    }

    fn span(&self, span: &mut Span) {
        let (range, within) = (span.range(), self.within(span));
        let (Some(first), Some(last)) = (within.first(), within.last()) else {
            return;
        };
        let offset =
            |placed: &Placed, at: usize| placed.offsets.get(at.checked_sub(placed.start)?).copied();
        let start = offset(first, range.start).unwrap_or(first.piece.span.range().start);
        let end = if last.piece.span.same_file(&first.piece.span) {
            offset(last, range.end.saturating_sub(1))
                .map_or(last.piece.span.range().end, |at| at + 1)
        } else {
            first.piece.span.range().end
        };
        *span = Span::new(first.piece.span.source(), start..end);
    }

    /// `None` where an unknown part decides what is declared, and not only a value.
    fn body(&self, body: &mut Body, kind: &str) -> Option<()> {
        let is_known = |text: &str| (!text.contains(PLACEHOLDER)).then_some(());
        for line in &mut body.attributes {
            is_known(&line.name)?;
            let declares = matches!(&*line.name, "alias" | "version" | "provider" | "providers")
                || matches!(kind, "required_providers" | "terraform");
            if declares {
                is_known(line.span.text())?;
            }
            self.span(&mut line.span);
            self.expr(&mut line.value, !declares && kind != "module");
        }
        for block in &mut body.blocks {
            let Block {
                kind,
                header,
                span,
                body,
                ..
            } = Arc::make_mut(block);
            is_known(header.text())?;
            self.span(header);
            self.span(span);
            self.body(body, kind)?;
        }
        Some(())
    }

    fn expr(&self, expr: &mut Expr, is_value: bool) {
        let within = self.within(&expr.span);
        let cause = || within.iter().find_map(|placed| placed.piece.cause());
        let is_settable = || {
            within
                .iter()
                .any(|placed| matches!(placed.piece.origin, Origin::Environment))
        };
        self.span(&mut expr.span);
        match &expr.kind {
            ExprKind::Text(text) | ExprKind::Reference(text, _) if text.contains(PLACEHOLDER) => {
                let cause = cause()
                    .cloned()
                    .unwrap_or_else(|| "an unknown value".into());
                let is_text = expr.literal().is_some();
                let pattern = if is_text { text } else { PLACEHOLDER };
                expr.kind = with_holes(
                    &pattern.replace(PLACEHOLDER, &HOLE.to_string()),
                    &cause,
                    &expr.span,
                );
            }
            // What the environment gave is not written out, although the generated file has it so.
            ExprKind::Text(_) if is_value && is_settable() => {
                let text = Expr {
                    span: no_span(),
                    kind: expr.kind.clone(),
                };
                expr.kind = ExprKind::Template(vec![text]);
            }
            _ => expr
                .children_mut()
                .into_iter()
                .for_each(|child| self.expr(child, is_value)),
        }
    }
}
