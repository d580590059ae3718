//! What tflatch needs of an operating system, beyond the standard library. No other crate has code
//! that builds only on Unix.
//!
//! The interface has two sides. The Unix side describes each item. The Windows side
//! does what can be done there and says what cannot. Tests build both on Unix.

pub mod rewrite;
pub mod socket;
mod state_folder;
#[cfg(test)]
mod tests;
#[cfg(unix)]
mod unix;
#[cfg(any(test, not(unix)))]
#[cfg_attr(unix, allow(dead_code, unreachable_pub))]
mod windows;

pub use side::{
    CAN_DETACH, GroupSignalDetector, Listener, Output, Signals, allow_open_files, become_command,
    close_inherited_files, command_of, connect, detach, has_left_our_group, has_variable,
    host_name, ignores, interrupt, is_executable, kill_group, link, make_private,
    make_private_folder, memory_file, name_of, on_stop, process_ids, send, signal_that_ended,
    socket_pair, standard_files, start_in_own_group, start_time, sync_folder,
};
pub use state_folder::state_folder;
#[cfg(unix)]
use unix as side;
#[cfg(not(unix))]
use windows as side;

/// A signal that ends a process unless it is caught.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal(i32);

impl Signal {
    /// What Ctrl-C sends.
    pub const INTERRUPT: Self = Self(signal_hook::consts::SIGINT);
    /// What `kill` sends.
    pub const TERMINATE: Self = Self(signal_hook::consts::SIGTERM);

    /// The exit code that a shell gives a command which this signal ended.
    pub fn exit_code(self) -> u8 {
        u8::try_from(128 + self.0).unwrap_or(u8::MAX)
    }
}

/// What the listener of [`Signals::catch`] receives.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    /// Its terminal has another size.
    Resized,
    /// It is asked to end.
    Ending(Signal),
}
