//! UTF-16 logs, which PowerShell writes, as a stream of UTF-8 and back.
//!
//! Each 16-bit unit becomes its own one to three bytes (CESU-8), so that even a lone surrogate
//! comes back unchanged. Library decoders replace those, and `redact` must not.

use std::io::{self, Read, Write};

/// Stands for a last byte that is half a unit. No unit encodes to it.
const ODD_BYTE: u8 = 0xFF;

/// The byte order of UTF-16 text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Little,
    Big,
}

impl Order {
    /// Goes by where the zero bytes are: a byte order mark may be missing, or be binary junk.
    fn of(start: &[u8]) -> Option<Self> {
        let (units, _) = start.as_chunks::<2>();
        [Self::Little, Self::Big].into_iter().find(|order| {
            let is_text = |unit: &&[u8; 2]| matches!(order.unit(**unit), 1..0x80 | 0xFEFF);
            units.iter().filter(is_text).count() * 2 > units.len()
        })
    }

    fn unit(self, bytes: [u8; 2]) -> u16 {
        match self {
            Self::Little => u16::from_le_bytes(bytes),
            Self::Big => u16::from_be_bytes(bytes),
        }
    }

    fn bytes(self, unit: u16) -> [u8; 2] {
        match self {
            Self::Little => unit.to_le_bytes(),
            Self::Big => unit.to_be_bytes(),
        }
    }
}

/// Reads UTF-16 as UTF-8, and anything else as it is.
pub(crate) struct Narrow<R> {
    input: R,
    order: Option<Order>,
    undecoded: Vec<u8>,
    ready: io::Cursor<Vec<u8>>,
}

impl<R: Read> Narrow<R> {
    pub(crate) fn new(mut input: R) -> io::Result<Self> {
        let mut start = Vec::new();
        input.by_ref().take(2).read_to_end(&mut start)?;
        // Only a stream that may be UTF-16 is made to wait for a sample.
        if start
            .iter()
            .any(|byte| matches!(byte, 0 | 0x25 | 0xFE | 0xFF))
        {
            input.by_ref().take(510).read_to_end(&mut start)?;
        }
        let order = Order::of(&start);
        let (undecoded, ready) = match order {
            Some(_) => (start, Vec::new()),
            None => (Vec::new(), start),
        };
        let ready = io::Cursor::new(ready);
        Ok(Self {
            input,
            order,
            undecoded,
            ready,
        })
    }

    pub(crate) fn order(&self) -> Option<Order> {
        self.order
    }

    fn decode_more(&mut self, order: Order, scratch: &mut [u8]) -> io::Result<()> {
        let mut text = Vec::new();
        while self.undecoded.len() < 2 {
            let count = self.input.read(scratch)?;
            if count == 0 {
                text.extend(self.undecoded.drain(..).flat_map(|byte| [ODD_BYTE, byte]));
                break;
            }
            self.undecoded.extend(&scratch[..count]);
        }
        let (units, odd) = self.undecoded.as_chunks::<2>();
        for unit in units {
            let [high, low] = order.unit(*unit).to_be_bytes();
            let last = 0x80 | low & 0x3F;
            match (high, low) {
                (0, ..0x80) => text.push(low),
                (..8, _) => text.extend([0xC0 | high << 2 | low >> 6, last]),
                _ => text.extend([0xE0 | high >> 4, 0x80 | (high & 0xF) << 2 | low >> 6, last]),
            }
        }
        self.undecoded = odd.to_vec();
        self.ready = io::Cursor::new(text);
        Ok(())
    }
}

impl<R: Read> Read for Narrow<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match (self.ready.read(buffer)?, self.order) {
            (0, None) => self.input.read(buffer),
            (0, Some(order)) => {
                self.decode_more(order, buffer)?;
                self.ready.read(buffer)
            }
            (count, _) => Ok(count),
        }
    }
}

/// The inverse of [`Narrow`].
pub(crate) struct Widen<W> {
    output: W,
    order: Option<Order>,
    unfinished: Vec<u8>,
}

impl<W> Widen<W> {
    pub(crate) fn new(output: W, order: Option<Order>) -> Self {
        Self {
            output,
            order,
            unfinished: Vec::new(),
        }
    }
}

impl<W: Write> Write for Widen<W> {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        let Some(order) = self.order else {
            return self.output.write(text);
        };
        let bits = |byte: u8, mask: u8, shift: u8| u16::from(byte & mask) << shift;
        let mut wide = Vec::with_capacity(text.len() * 2);
        for &byte in text {
            self.unfinished.push(byte);
            match self.unfinished[..] {
                [ODD_BYTE, odd] => wide.push(odd),
                [a @ ..0xC0] => wide.extend(order.bytes(a.into())),
                [a @ ..0xE0, b] => wide.extend(order.bytes(bits(a, 0x1F, 6) | bits(b, 0x3F, 0))),
                [a, b, c] => {
                    wide.extend(
                        order.bytes(bits(a, 0xF, 12) | bits(b, 0x3F, 6) | bits(c, 0x3F, 0)),
                    );
                }
                _ => continue,
            }
            self.unfinished.clear();
        }
        self.output.write_all(&wide)?;
        Ok(text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
