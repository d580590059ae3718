//! A search for many short strings, to which more can be added while it runs.
//!
//! The redactor learns secrets as it reads, and an Aho-Corasick automaton would have to be built
//! again for each. This is a table keyed on a needle's first four bytes instead. Its look-ups do
//! not depend on one another, so the processor overlaps them.

const GRAM: usize = 4;
const SLOTS: usize = 1 << 16;
/// Bounds the work at one position, however alike the needles are.
const MOST_IN_A_SLOT: usize = 32;

/// Strings of three bytes or more, each with a tag, matched without regard to ASCII case.
#[derive(Clone)]
pub(crate) struct Needles<T> {
    /// An index into `buckets`, where 0 is the empty bucket.
    slots: Box<[u16; SLOTS]>,
    buckets: Vec<Vec<(Box<[u8]>, T)>>,
}

/// The longest needle at one position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Hit<T> {
    pub(crate) start: usize,
    pub(crate) end: usize,
    pub(crate) tag: T,
}

impl<T: Copy> Needles<T> {
    pub(crate) fn new<'a>(needles: impl IntoIterator<Item = (&'a str, T)>) -> Self {
        let slots = vec![0; SLOTS].into_boxed_slice().try_into();
        let mut set = Self {
            slots: slots.unwrap_or_else(|_| unreachable!("the length is SLOTS")),
            buckets: vec![Vec::new()],
        };
        for (needle, tag) in needles {
            set.add(needle.as_bytes(), tag);
        }
        set
    }

    /// Adds a needle, unless it is too short or too many others start as it does.
    pub(crate) fn add(&mut self, needle: &[u8], tag: T) {
        match *needle {
            [a, b, c, d, ..] => self.add_to(slot([a, b, c, d]), needle, tag),
            [a, b, c] => (0..=u8::MAX).for_each(|d| self.add_to(slot([a, b, c, d]), needle, tag)),
            _ => {}
        }
    }

    fn add_to(&mut self, slot: usize, needle: &[u8], tag: T) {
        if self.slots[slot] == 0 {
            let Ok(index) = u16::try_from(self.buckets.len()) else {
                return;
            };
            self.slots[slot] = index;
            self.buckets.push(Vec::new());
        }
        let bucket = &mut self.buckets[usize::from(self.slots[slot])];
        if bucket.len() < MOST_IN_A_SLOT && bucket.iter().all(|(known, _)| **known != *needle) {
            let place = bucket.partition_point(|(known, _)| known.len() >= needle.len());
            bucket.insert(place, (needle.into(), tag));
        }
    }

    /// The first needle that starts in `from..until`. It may end past `until`.
    pub(crate) fn find(&self, text: &[u8], mut from: usize, until: usize) -> Option<Hit<T>> {
        let window = &text[..text.len().min(until + GRAM - 1)];
        loop {
            let (offset, bucket) = window
                .get(from..)?
                .array_windows::<GRAM>()
                .map(|gram| self.slots[slot(*gram)])
                .enumerate()
                .find(|&(_, bucket)| bucket != 0)?;
            let start = from + offset;
            let found = self.buckets[usize::from(bucket)]
                .iter()
                .find(|(needle, _)| {
                    let here = text.get(start..start + needle.len());
                    here.is_some_and(|here| here.eq_ignore_ascii_case(needle))
                });
            if let Some((needle, tag)) = found {
                let end = start + needle.len();
                return Some(Hit {
                    start,
                    end,
                    tag: *tag,
                });
            }
            from = start + 1;
        }
    }
}

fn slot(gram: [u8; GRAM]) -> usize {
    let folded = u32::from_le_bytes(gram) | 0x2020_2020;
    (folded.wrapping_mul(0x9E37_79B1) >> 16) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_needle_wins_in_any_case() {
        let needles = Needles::new([("key", 1), ("keydata", 2)]);
        let text = b"a KeyData, a key.";
        let hit = |start, end, tag| Some(Hit { start, end, tag });
        assert_eq!(needles.find(text, 0, text.len()), hit(2, 9, 2));
        assert_eq!(needles.find(text, 3, text.len()), hit(13, 16, 1));
        assert_eq!(needles.find(text, 3, 13), None);
    }
}
