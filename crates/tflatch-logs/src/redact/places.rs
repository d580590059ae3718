//! Where a file's secrets are, in a few bytes each.

use std::rc::Rc;

use super::Kind;
use super::secret::Secret;
use super::text::Quote;

/// Places in the order of their starts, as numbers of seven bits to a byte.
#[derive(Default)]
pub(super) struct Places {
    pub(super) bytes: Vec<u8>,
    last_start: u64,
    /// Where the value is in `bytes` that the last secret in pieces had.
    last_whole: std::ops::Range<usize>,
}

/// A place has no other value than its bytes, the one of the place before, or one that follows.
const OWN: u64 = 0;
const SAME: u64 = 1;
const NEW: u64 = 2;

impl Places {
    /// Adds a secret of a window that starts at `offset`.
    pub(super) fn push(&mut self, offset: u64, secret: &Secret) {
        let start = (offset + secret.range.start as u64).max(self.last_start);
        let length = (offset + secret.range.end as u64).saturating_sub(start);
        let quote = secret.quote.map_or(0, |quote| {
            (quote.escapes as u64) << 8 | u64::from(quote.mark)
        });
        let whole = match secret.whole.as_deref() {
            None => OWN,
            Some(whole) if *whole == self.bytes[self.last_whole.clone()] => SAME,
            Some(whole) => NEW + whole.len() as u64,
        };
        for mut number in [
            start - self.last_start,
            length,
            secret.kind as u64,
            quote,
            whole,
        ] {
            while number >= 0x80 {
                self.bytes.push(number.to_le_bytes()[0] | 0x80);
                number >>= 7;
            }
            self.bytes.push(number.to_le_bytes()[0]);
        }
        if let Some(value) = secret.whole.as_deref().filter(|_| whole >= NEW) {
            self.last_whole = self.bytes.len()..self.bytes.len() + value.len();
            self.bytes.extend(value);
        }
        self.last_start = start;
    }

    /// Each offset, with its secret as if a window started there.
    pub(super) fn iter(&self) -> impl Iterator<Item = (u64, Secret)> {
        let (mut rest, mut start, mut last_whole) = (&self.bytes[..], 0, None);
        std::iter::from_fn(move || {
            let mut number = || {
                let digits = rest.split_off(..=rest.iter().position(|&byte| byte < 0x80)?)?;
                Some(
                    digits
                        .iter()
                        .rfold(0, |number, &digit| number << 7 | u64::from(digit & 0x7F)),
                )
            };
            let [gap, length, kind, quote, whole] =
                [number()?, number()?, number()?, number()?, number()?];
            let size = |number| usize::try_from(number).ok();
            if whole >= NEW {
                last_whole = Some(Rc::from(rest.split_off(..size(whole - NEW)?)?));
            }
            start += gap;
            let secret = Secret {
                kind: *Kind::ALL.get(size(kind)?)?,
                range: 0..size(length)?,
                whole: last_whole.clone().filter(|_| whole != OWN),
                quote: (quote != 0).then_some(Quote {
                    mark: quote.to_le_bytes()[0],
                    escapes: size(quote >> 8)?,
                }),
            };
            Some((start, secret))
        })
    }
}
