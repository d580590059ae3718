//! A detached process that closes a lease when its owner cannot.
//!
//! The owner keeps one end of a socket, and the watchdog has the other as its standard input. The
//! socket closes however the owner ends, and the journal then says what is left to do.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Job, Journal, Result, Status};

const INTERRUPTED: &str = "interrupted";

/// The owner's end.
pub struct Watchdog(File);

impl Watchdog {
    /// Starts `command`, which must call [`watch`], and returns once it is out of reach of signals
    /// to this process group. `orders` may hold what must not be stored.
    ///
    /// `outputs` are the reading ends of the child's output. Terraform dies with its state
    /// unwritten once nothing reads that, so the watchdog keeps them open.
    pub fn start(
        mut command: Command,
        orders: &impl Serialize,
        outputs: Vec<File>,
    ) -> Result<Self> {
        let attempt = || {
            let [mut ours, theirs] = tflatch_os::line()?;
            let mut outputs = outputs.into_iter().map(Stdio::from);
            let mut next = || outputs.next().unwrap_or_else(Stdio::null);
            let mut child = command
                .stdin(theirs)
                .stdout(next())
                .stderr(next())
                .spawn()?;
            drop(command);
            thread::spawn(move || child.wait());
            writeln!(ours, "{}", serde_json::to_string(orders)?)?;
            ours.read_exact(&mut [0])?;
            io::Result::Ok(Self(ours))
        };
        attempt().map_err(|error| {
            Error::Input(format!(
                "the watchdog did not start ({error}), so no rule was added; try again"
            ))
        })
    }

    /// Says which command to stop, should the owner die.
    pub fn note_child(&self, child: &Job) {
        self.tell(&serde_json::to_string(child).unwrap_or_default());
    }

    /// Says that Terraform has been interrupted. A second time would make Terraform give up.
    pub fn note_interrupt(&self) {
        self.tell(INTERRUPTED);
    }

    fn tell(&self, line: &str) {
        // If it has been killed, the journal still stands.
        let _ = (&self.0).write_all(format!("{line}\n").as_bytes());
    }
}

/// The watchdog's life. It returns the orders once the lease is its to close, or None if there is
/// nothing to do. A child that outlives the owner is interrupted, and gets `grace` to stop.
pub fn watch<T: DeserializeOwned>(
    journal: &Journal,
    id: &str,
    grace: Duration,
) -> io::Result<Option<T>> {
    let [mut line, outputs @ ..] = tflatch_os::standard_files()?;
    let mut messages = BufReader::new(line.try_clone()?)
        .lines()
        .map_while(io::Result::ok);
    let orders = serde_json::from_str(&messages.next().unwrap_or_default())?;
    tflatch_os::detach()?;
    line.write_all(b"\n")?;

    let (mut child, mut was_interrupted) = (None::<Job>, false);
    for message in messages {
        was_interrupted = message == INTERRUPTED;
        child = serde_json::from_str(&message).ok().or(child);
    }
    if let Some(child) = child.filter(Job::is_alive) {
        for mut output in outputs {
            thread::spawn(move || io::copy(&mut output, &mut io::sink()));
        }
        if !was_interrupted {
            child.interrupt();
        }
        let started = Instant::now();
        while child.is_alive() && started.elapsed() < grace {
            thread::sleep(Duration::from_millis(50));
        }
        if let Ok(Some(mut page)) = journal.take(id) {
            let _ = page.update(|record| record.child = None);
        }
    }
    loop {
        match journal.find(id).map(|found| found.status) {
            Ok(Status::Overdue) => return Ok(Some(orders)),
            Ok(Status::Running | Status::Closing) => thread::sleep(Duration::from_millis(100)),
            Ok(Status::Timed) => thread::sleep(Duration::from_millis(500)),
            Ok(Status::Closed) | Err(_) => return Ok(None),
        }
    }
}
