//! A request's body, which can be sent more than once without being held in memory.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::Serialize;
use tflatch_logs::read_through;

use super::Error;

pub(super) struct Payload {
    pub(super) media_type: String,
    pieces: Vec<Piece>,
}

enum Piece {
    Text(String),
    File(PathBuf, u64),
}

impl Payload {
    pub(super) fn json(body: &impl Serialize) -> Self {
        Self {
            media_type: "application/json".to_owned(),
            pieces: vec![Piece::Text(serde_json::json!(body).to_string())],
        }
    }

    /// A multipart form of texts, and of files under a field and a file name.
    pub(super) fn form(
        texts: &[(&str, &str)],
        files: &[(&str, &str, &Path)],
    ) -> Result<Self, Error> {
        let boundary = format!("tflatch-{:016x}", RandomState::new().hash_one(()));
        let start = format!("--{boundary}\r\nContent-Disposition: form-data; name=");
        let mut pieces = Vec::new();
        for (field, text) in texts {
            pieces.push(Piece::Text(format!("{start}\"{field}\"\r\n\r\n{text}\r\n")));
        }
        for (field, name, path) in files {
            let name = name.replace(['"', '\\', '\r', '\n'], "_");
            let length = path.metadata().map_err(Error::reading(path))?.len();
            pieces.extend([
                Piece::Text(format!(
                    "{start}\"{field}\"; filename=\"{name}\"\r\nContent-Type: application/octet-stream\r\n\r\n"
                )),
                Piece::File(path.into(), length),
                Piece::Text("\r\n".to_owned()),
            ]);
        }
        pieces.push(Piece::Text(format!("--{boundary}--\r\n")));
        Ok(Self {
            media_type: format!("multipart/form-data; boundary={boundary}"),
            pieces,
        })
    }

    pub(super) fn length(&self) -> u64 {
        let lengths = self.pieces.iter().map(|piece| match piece {
            Piece::Text(text) => text.len() as u64,
            Piece::File(_, length) => *length,
        });
        lengths.sum()
    }

    /// Opens the body. `progress` is called with the number of bytes read so far.
    pub(super) fn open<'a>(&'a self, progress: impl Fn(u64) + 'a) -> Result<impl Read + 'a, Error> {
        let mut whole: Box<dyn Read> = Box::new(io::empty());
        for piece in &self.pieces {
            whole = match piece {
                Piece::Text(text) => Box::new(whole.chain(text.as_bytes())),
                Piece::File(path, length) => {
                    let file = File::open(path).map_err(Error::reading(path))?;
                    Box::new(whole.chain(file.take(*length)))
                }
            };
        }
        let mut done = 0;
        Ok(read_through(whole, move |whole, buffer| {
            let amount = whole.read(buffer)?;
            done += amount as u64;
            progress(done);
            Ok(amount)
        }))
    }
}
