//! Findings with labelled spans and edits, and the forms they are printed in.

mod encoding;

pub use encoding::{Encoding, NotText, decode};
