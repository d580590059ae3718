//! What a log says.

/// One thing that a log says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// What follows comes from this Terragrunt unit or Atlantis project.
    Unit(String),
    /// An error, a warning, or other text that may tell of a failure.
    Diagnostic(Diagnostic),
    /// The plan will act on an object.
    Planned {
        /// The object.
        address: String,
        /// What will be done to it.
        action: Action,
    },
    /// A top-level attribute or block that changes in the object planned last.
    Changed(String),
    /// The object at this address is being refreshed.
    Refreshing(String),
    /// The object at this address was created, changed or read.
    Finished(String),
    /// The work on some object has gone on for this many seconds.
    Waited(u64),
    /// A server answered a request with a 2xx status.
    Accepted,
    /// Something announced that it will try again.
    Retrying,
    /// `init` ended well.
    Initialized,
    /// `plan`, `apply` or `destroy` ended well.
    Succeeded,
    /// A plan ended in an error.
    PlanFailed,
    /// The program that wrote the log is OpenTofu.
    OpenTofu,
}

/// What a plan does to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Nothing, or only a change to state. A log never shows this.
    Keep,
    /// Creates it.
    Create,
    /// Changes it in place.
    Update,
    /// Destroys it and creates it again.
    Replace,
    /// Destroys it.
    Delete,
    /// Reads a data source, or opens an ephemeral resource, only during the apply.
    Defer,
}

/// A message with its wrapping undone. Its text is not redacted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// What kind of message it is.
    pub origin: Origin,
    /// The line of the log where it starts, from 1.
    pub line: u64,
    /// Its summary and detail. An error's heading, location and source snippet are left out.
    pub text: String,
    /// The resource or provider it is about.
    pub address: Option<String>,
    /// Where in the configuration that is.
    pub location: Option<Location>,
    /// Where in `text` each later line of the log starts.
    pub(super) lines: Vec<(usize, u64)>,
}

impl Diagnostic {
    pub(super) fn new(origin: Origin, line: u64) -> Self {
        Self {
            origin,
            line,
            text: String::new(),
            address: None,
            location: None,
            lines: Vec::new(),
        }
    }

    pub(super) fn add_line(&mut self, number: u64, text: &str) {
        self.lines.push((self.text.len(), number));
        self.text.push_str(text);
        self.text.push('\n');
    }

    /// The line of the log to show for the byte of `text` at `offset`. For an error or a warning
    /// that is its heading.
    pub fn line_at(&self, offset: usize) -> u64 {
        let earlier = self.lines.iter().take_while(|(start, _)| *start <= offset);
        earlier.last().map_or(self.line, |(_, line)| *line)
    }
}

/// What kind of message a [`Diagnostic`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// An error as Terraform prints it.
    Error,
    /// An error as `TF_LOG` records it, before it is printed.
    LoggedError,
    /// Text under no heading: part of an error, or another program's output.
    Text,
    /// Any other `TF_LOG` record that has a word of failure in it.
    Trace,
    /// A warning.
    Warning,
}

/// A place in a configuration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The file, relative to the root module, with forward slashes.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
}
