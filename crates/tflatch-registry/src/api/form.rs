//! Multipart forms, read a field at a time into temporary files.

use std::convert::Infallible;
use std::pin::pin;
use std::time::Instant;

use bytes::Bytes;
use futures_util::{FutureExt, stream};
use multer::Multipart;
use tflatch_catalog::registry::Code;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use super::{Call, Inbound};
use crate::failure::{Because, Failure, Result};
use crate::scratch::{Blob, Scratch};
use crate::settings::Limit;

const MOST_FIELDS: usize = 100;

pub(super) struct Form<'a> {
    parser: Multipart<'static>,
    feeder: Feeder<'a>,
    scratch: &'a Scratch,
    fields: usize,
}

pub(super) struct Field {
    pub(super) name: String,
    pub(super) file_name: String,
    pub(super) content: Blob,
}

/// Drives the asynchronous parser from a thread that blocks, one chunk whenever it wants more.
struct Feeder<'a> {
    body: &'a mut Inbound,
    /// Dropped at the body's end.
    chunks: Option<UnboundedSender<Result<Bytes, Infallible>>>,
    deadline: Instant,
}

impl<'a> Form<'a> {
    pub(super) fn of(call: &'a mut Call) -> Result<Self> {
        let boundary = multer::parse_boundary(call.header("content-type").unwrap_or_default());
        let boundary = boundary
            .map_err(|_| Code::MalformedForm.because("the body is not multipart/form-data"))?;
        let (sender, mut receiver) = unbounded_channel();
        let chunks = stream::poll_fn(move |context| receiver.poll_recv(context));
        let registry = &call.site.registry;
        Ok(Self {
            parser: Multipart::new(chunks, boundary),
            feeder: Feeder {
                body: call.body,
                chunks: Some(sender),
                deadline: registry.deadline(),
            },
            scratch: &registry.scratch,
            fields: 0,
        })
    }

    /// The next field, held to the limit for its name.
    pub(super) fn next(&mut self, limit_of: impl Fn(&str) -> Limit) -> Result<Option<Field>> {
        let Some(mut field) = self.feeder.finish(self.parser.next_field())? else {
            return Ok(None);
        };
        self.fields += 1;
        if self.fields > MOST_FIELDS {
            return Err(
                Code::MalformedForm.because(format!("the form has over {MOST_FIELDS} fields"))
            );
        }
        let name = field.name().unwrap_or_default().to_owned();
        let (limit, mut spool) = (limit_of(&name), self.scratch.blob(&[])?);
        while let Some(chunk) = self.feeder.finish(field.chunk())? {
            spool.push(&chunk)?;
            if spool.length > limit.bytes() {
                return Err(
                    Code::BodyTooLarge.because(format!("the field `{name}` is over {limit}"))
                );
            }
        }
        let path = field.file_name().unwrap_or_default();
        Ok(Some(Field {
            name,
            file_name: path.rsplit(['/', '\\']).next().unwrap_or(path).to_owned(),
            content: spool,
        }))
    }
}

impl Feeder<'_> {
    fn finish<T>(&mut self, step: impl Future<Output = multer::Result<T>>) -> Result<T> {
        let (mut step, mut fed) = (pin!(step), 0);
        loop {
            if let Some(outcome) = step.as_mut().now_or_never() {
                return outcome.map_err(|error| malformed(&error));
            }
            // The parser keeps all that it is fed until it finds a boundary or a field's bytes.
            let sender = self.chunks.as_ref().filter(|_| fed <= Limit::SMALL.bytes());
            let sender = sender.ok_or_else(|| malformed(&multer::Error::IncompleteHeaders))?;
            match self.body.chunk(self.deadline)? {
                Some(chunk) => {
                    fed += chunk.len() as u64;
                    drop(sender.send(Ok(chunk)));
                }
                None => self.chunks = None,
            }
        }
    }
}

fn malformed(error: &multer::Error) -> Failure {
    let why = match error {
        multer::Error::IncompleteFieldData { .. } => "ends inside a field",
        _ => "does not follow its boundary",
    };
    Code::MalformedForm.because(format!("the form {why}"))
}
