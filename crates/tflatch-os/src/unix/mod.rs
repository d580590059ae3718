//! Linux, macOS and other Unix systems.

mod files;
mod local;
mod output;
mod process;
mod signals;

pub use files::{
    allow_open_files, is_executable, make_private, make_private_folder, socket_pair,
    standard_files, sync_folder,
};
pub use local::{
    Listener, become_command, close_inherited_files, connect, host_name, link, memory_file,
};
pub use output::Output;
pub use process::{
    CAN_DETACH, command_of, detach, has_left_our_group, has_variable, kill_group, name_of,
    process_ids, start_in_own_group, start_time,
};
pub use signals::{
    GroupSignalDetector, Signals, ignores, interrupt, on_stop, send, signal_that_ended,
};
