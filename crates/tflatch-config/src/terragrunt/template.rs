//! The text of a generated file, in pieces that each know where they are written.

use std::path::PathBuf;

use tflatch_report::{Owner, Span};

use super::spanned::{Spanned, cause};
use crate::syntax::{Expr, ExprKind, Name};
use crate::{Evaluator, HOLE, Loader, MAX_FILE_BYTES};

/// Stands for an unknown part, and parses both in a string and as an expression.
pub(super) const PLACEHOLDER: &str = "tflatch_unknown_part";
/// How many locals and conditions are looked through for the text's own place.
const MAX_INDIRECTIONS: usize = 8;

/// A stretch of a generated file.
pub(super) struct Piece {
    pub(super) text: String,
    pub(super) span: Span,
    pub(super) origin: Origin,
}

pub(super) enum Origin {
    /// The span spells it, but for indentation and escapes.
    Literal,
    /// It is all of a file in this folder.
    Copied(PathBuf),
    Computed,
    Environment,
    Unknown(Name),
}

impl Piece {
    pub(super) fn computed(Spanned { value, span }: Spanned) -> Self {
        let origin = match value.scalar() {
            None => Origin::Unknown(cause(&value)),
            Some(_) if value.is_settable() => Origin::Environment,
            Some(_) => Origin::Computed,
        };
        Self {
            text: value.pattern().replace(HOLE, PLACEHOLDER),
            span,
            origin,
        }
    }

    pub(super) fn cause(&self) -> Option<&Name> {
        match &self.origin {
            Origin::Unknown(cause) => Some(cause),
            _ => None,
        }
    }

    /// Where each byte of the text is in the span's file, or nothing if the span does not spell it.
    pub(super) fn offsets(&self) -> Vec<usize> {
        let (written, start) = (self.span.text(), self.span.range().start);
        match self.origin {
            Origin::Literal => {}
            Origin::Copied(_) => return self.span.range().collect(),
            _ => return Vec::new(),
        }
        let opening = written.find('\n').filter(|_| written.starts_with("<<"));
        let mut rest = written
            .bytes()
            .enumerate()
            .skip(opening.map_or(0, |end| end + 1));
        let find = |wanted: u8| {
            let (at, byte) = rest.find(|&(_, byte)| byte == wanted || byte == b'\\')?;
            if byte != wanted {
                rest.next();
            }
            Some(start + at)
        };
        self.text
            .bytes()
            .map(find)
            .collect::<Option<_>>()
            .unwrap_or_default()
    }
}

/// Evaluates `contents`, keeping apart the stretches that come from different places.
pub(super) fn pieces(evaluator: &Evaluator, loader: &Loader, contents: &Expr) -> Vec<Piece> {
    let (mut found, mut pending, mut size) = (Vec::new(), vec![(contents, 0)], 0);
    let module = evaluator.root().module();
    while let Some((expr, depth)) = pending.pop() {
        let inner: Option<Vec<&Expr>> = match &expr.kind {
            _ if depth == MAX_INDIRECTIONS || !evaluator.spend(1, &expr.span) => None,
            ExprKind::Template(parts) => Some(parts.iter().rev().collect()),
            ExprKind::Conditional(parts) => (evaluator.value_in_root(&parts[0]).bool())
                .map(|holds| vec![&parts[if holds { 1 } else { 2 }]]),
            ExprKind::Reference(root, steps) if &**root == "local" && steps.len() == 1 => {
                let local = steps[0].name().and_then(|name| module.locals.get(name));
                let is_text = |local: &&Expr| local.span.text().starts_with("<<");
                local
                    .map(|local| &local.value)
                    .filter(is_text)
                    .map(|text| vec![text])
            }
            _ => None,
        };
        if let Some(inner) = inner {
            pending.extend(inner.into_iter().map(|part| (part, depth + 1)));
            continue;
        }
        let span = expr.span.clone();
        let mut piece = copy(evaluator, loader, expr).unwrap_or_else(|| {
            Piece::computed(Spanned {
                value: evaluator.value_in_root(expr),
                span,
            })
        });
        if expr.literal().is_some() && piece.cause().is_none() {
            piece.origin = Origin::Literal;
        }
        size += piece.text.len() as u64;
        found.push(piece);
        if size > MAX_FILE_BYTES {
            break;
        }
    }
    found
}

/// `file(…)`, whose text has a place of its own.
fn copy(evaluator: &Evaluator, loader: &Loader, expr: &Expr) -> Option<Piece> {
    let ExprKind::Call {
        name, arguments, ..
    } = &expr.kind
    else {
        return None;
    };
    let path = evaluator.value_in_root(arguments.first().filter(|_| &**name == "file")?);
    let path = evaluator.root().module().folder.join(path.text()?);
    let path = loader.files.resolve(&path).ok()?;
    let source = loader.read_text(&path, Owner::Template).ok()?;
    Some(Piece {
        text: source.text.clone(),
        span: Span::new(&source, 0..source.text.len()),
        origin: Origin::Copied(path.parent()?.into()),
    })
}
