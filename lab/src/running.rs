//! A command in the background, and a point at which it waits for the scenario.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, Output};
use std::time::Instant;

use crate::Outcome;
use crate::support::{scratch, wait_until};

/// A command that [`crate::Runner::start`] started.
pub struct Running {
    line: String,
    child: Child,
    streams: [PathBuf; 2],
    start: Instant,
}

impl Running {
    pub(crate) fn start(line: String, command: &mut Command) -> Self {
        let streams = ["stdout", "stderr"].map(scratch);
        let create = |file| File::create(file).expect("the lab's folder is writable");
        let child = command
            .stdout(create(&streams[0]))
            .stderr(create(&streams[1]))
            .spawn();
        Self {
            child: child.unwrap_or_else(|error| panic!("cannot run {line}: {error}")),
            line,
            streams,
            start: Instant::now(),
        }
    }

    /// Waits until the command is at `pause` or has ended, and says whether it is at `pause`.
    pub fn gets_to(&mut self, pause: &Pause) -> bool {
        wait_until(&format!("`{}` pauses", self.line), || {
            pause.is_reached() || !matches!(self.child.try_wait(), Ok(None))
        });
        pause.is_reached()
    }

    /// Asserts that the command gets to `pause`.
    #[track_caller]
    pub fn pauses_at(mut self, pause: &Pause) -> Self {
        assert!(self.gets_to(pause), "expected a pause in\n{}", self.wait());
        self
    }

    /// Waits for the command to end.
    pub fn wait(mut self) -> Outcome {
        let status = self.child.wait().expect("it was started");
        let [stdout, stderr] = self.streams.map(|file| fs::read(file).unwrap_or_default());
        let output = Output {
            status,
            stdout,
            stderr,
        };
        Outcome::record(self.line, &output, self.start)
    }
}

/// A shell command that waits until this is dropped, so that a scenario need not guess at times.
pub struct Pause {
    path: PathBuf,
    lock: File,
}

impl Default for Pause {
    fn default() -> Self {
        let path = scratch("pause");
        let lock = File::create(&path).expect("the lab's folder is writable");
        lock.lock().expect("the file is new");
        Self { path, lock }
    }
}

impl Pause {
    /// The command, for a script or a provisioner.
    pub fn command(&self) -> String {
        format!("touch {0}.reached && flock {0} true", self.path.display())
    }

    fn is_reached(&self) -> bool {
        self.path.with_extension("reached").exists()
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        let _ = self.lock.unlock();
    }
}
