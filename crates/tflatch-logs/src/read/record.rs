//! One `TF_LOG` record, and the way back from records to Terraform's own output.

use super::trace::{self, Signs};
use super::unwrap::{Line, unwrap};
use super::{Diagnostic, Event, Origin, pattern, progress};

/// A `TF_LOG` record, kept raw until it is known to matter.
#[derive(Default)]
pub(super) struct Record {
    pub(super) line: u64,
    pub(super) raw: Vec<u8>,
    signs: Signs,
}

impl Record {
    pub(super) fn add(&mut self, raw: &[u8], signs: Signs) {
        self.raw.extend(raw);
        self.raw.push(b'\n');
        self.signs.failure |= signs.failure;
        self.signs.success |= signs.success;
    }

    pub(super) fn finish(&mut self, report: &mut impl FnMut(Event)) {
        // The body of a good reply is the user's data, and may quote any error.
        if self.signs.success {
            report(Event::Accepted);
        } else if self.signs.failure {
            let mut diagnostic = Diagnostic::new(Origin::Trace, self.line);
            for (number, raw) in (self.line..).zip(String::from_utf8_lossy(&self.raw).lines()) {
                unwrap(raw, &mut |line| {
                    if let Line::Boxed(text) | Line::Plain(text) = line {
                        diagnostic.add_line(number, text.trim());
                    }
                });
            }
            (diagnostic.origin, diagnostic.address) = trace::classify(&diagnostic.text);
            report(Event::Diagnostic(diagnostic));
        }
        self.raw.clear();
        self.signs = Signs::default();
    }
}

/// Whether a line among `TF_LOG` records is Terraform's own output.
pub(super) fn is_output(raw: &[u8]) -> bool {
    let mut is_output = false;
    unwrap(&String::from_utf8_lossy(raw), &mut |line| {
        let starts = pattern!(
            r"^(?:\[[A-Z]+\] +|\[(?:INFO|ERROR)\] +[A-Za-z0-9_-]+: )?(?:Error|Warning): |Error: .*\.tf line [0-9]|error\(s\) occurred:$"
        );
        is_output |= match line {
            Line::Plain(text) => {
                starts.is_match(text.trim()) || progress::event(text.trim()).is_some()
            }
            // `TF_LOG` sets off the lines of a long value with `|`.
            Line::Boxed(_) => memchr::memmem::find(raw, "│".as_bytes()).is_some(),
            Line::Top | Line::Bottom | Line::Whole(_) => true,
            Line::Unit(_) => false,
        };
    });
    is_output
}
