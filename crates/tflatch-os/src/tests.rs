use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::AtomicBool;

use crate::{Event, Signal, side, windows};

/// It builds only while the two sides have the same signatures.
macro_rules! interface {
    ($side:ident) => {{
        use $side::*;
        let _: bool = CAN_DETACH;
        let _: [fn(&Path) -> io::Result<()>; 3] = [make_private, make_private_folder, sync_folder];
        let _: fn(&fs::Metadata) -> bool = is_executable;
        let _: fn() -> io::Result<[File; 2]> = socket_pair;
        let _: fn() -> io::Result<[File; 3]> = standard_files;
        let _: fn(&Path) -> io::Result<Listener> = Listener::bind;
        let _: fn(&Listener) -> io::Result<File> = Listener::accept;
        let _: fn(&Path) -> io::Result<File> = connect;
        let _: fn(&Path, &Path) -> io::Result<()> = link;
        let _: fn(&mut Command, &Path) -> io::Error = become_command;
        let _: fn() -> String = host_name;
        let _: fn() = close_inherited_files;
        let _: fn() -> io::Result<(File, PathBuf)> = memory_file;
        let _: fn(u32) -> Option<(PathBuf, Vec<OsString>)> = command_of;
        let _: fn(u64) = allow_open_files;
        let _: fn() -> io::Result<()> = detach;
        let _: fn(&mut Command) = start_in_own_group;
        let _: fn(&mut Child) -> io::Result<()> = kill_group;
        let _: fn(u32) -> bool = has_left_our_group;
        let _: fn(u32) -> Option<String> = start_time;
        let _: fn() -> Vec<u32> = process_ids;
        let _: fn(u32) -> String = name_of;
        let _: fn(u32, &str) -> bool = has_variable;
        let _: fn(Signal, u32) = send;
        let _: fn(u32) = interrupt;
        let _: fn(u32, i32) -> bool = ignores;
        let _: fn(ExitStatus) -> Option<Signal> = signal_that_ended;
        let _: fn(fn()) -> io::Result<()> = on_stop;
        let _: fn(fn(Event)) -> io::Result<Signals> = Signals::catch;
        let _: fn(&Signals) -> &AtomicBool = Signals::stop;
        let _: fn(&Signals) -> Option<Signal> = Signals::last;
        let _: fn() -> GroupSignalDetector = GroupSignalDetector::start;
        let _: fn(&mut GroupSignalDetector, Signal) -> bool = GroupSignalDetector::saw;
        let _: fn(&mut GroupSignalDetector) = GroupSignalDetector::renew;
        let _: fn() -> io::Result<Output> = Output::new;
        let _: [fn(&Output); 2] = [Output::follow_size, Output::release];
        let _: fn(&Output) -> Option<io::ErrorKind> = Output::lost;
        let _: fn(&Output) -> io::Result<Vec<File>> = Output::readers;
        let _: fn(&Output, &mut Command) -> io::Result<()> = Output::attach;
        let _: fn(&Output, fn() -> u8, fn(), Seen) -> Relayed = Output::relay;
    }};
}

type Seen = fn(&[u8]);
type Relayed = io::Result<(u8, Vec<u8>)>;

const _: () = {
    interface!(side);
    interface!(windows);
};

fn sources(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            files.extend(sources(&path)?);
        } else if path.extension().is_some_and(|end| end == "rs") {
            files.push(path);
        }
    }
    Ok(files)
}

fn is_for_unix(line: &str) -> bool {
    let mut words = line.split(|c: char| !c.is_alphanumeric() && c != '_');
    let is_condition = ["cfg(", "cfg!(", "cfg_attr("]
        .iter()
        .any(|start| line.contains(start));
    line.contains("::unix")
        || line.contains("os::fd")
        || words.any(|word| match word {
            "unix" | "target_os" | "target_family" => is_condition,
            "rustix" | "signal_hook" | "nix" | "libc" => {
                line.starts_with(word) || line.contains(&format!("{word}::"))
            }
            _ => line.starts_with("signal-hook"),
        })
}

#[test]
fn no_other_crate_has_code_for_unix_alone() -> io::Result<()> {
    for line in [
        "#[cfg(not(unix))]",
        "use std::os::unix::fs;",
        "rustix.workspace = true",
    ] {
        assert!(is_for_unix(line), "{line}");
    }
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut checked = 0;
    for entry in fs::read_dir(crates)? {
        let folder = entry?.path();
        if folder.ends_with(env!("CARGO_PKG_NAME")) {
            continue;
        }
        for file in [
            sources(&folder.join("src"))?,
            vec![folder.join("Cargo.toml")],
        ]
        .concat()
        {
            let mut is_for_tests = false;
            for line in fs::read_to_string(&file)?.lines() {
                if line.starts_with('[') {
                    is_for_tests = line.ends_with("dev-dependencies]");
                }
                assert!(
                    is_for_tests || !is_for_unix(line),
                    "{} has `{line}`; move that into tflatch-os",
                    file.display()
                );
            }
            checked += 1;
        }
    }
    assert!(checked > 100);
    Ok(())
}

#[test]
fn each_side_makes_a_folder_with_those_above_it_and_takes_one_that_exists() -> io::Result<()> {
    for make in [side::make_private_folder, windows::make_private_folder] {
        let top = tempfile::tempdir()?;
        let folder = top.path().join("a/b");
        make(&folder)?;
        make(&folder)?;
        assert!(folder.is_dir());
    }
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_process_has_a_start_time_until_its_group_is_killed() -> io::Result<()> {
    let mut command = Command::new("cat");
    crate::start_in_own_group(command.stdin(std::process::Stdio::piped()));
    let mut child = command.spawn()?;
    assert!(crate::start_time(child.id()).is_some());
    assert!(crate::has_left_our_group(child.id()));
    crate::kill_group(&mut child)?;
    let signal = crate::signal_that_ended(child.wait()?);
    assert_eq!(signal.map(Signal::exit_code), Some(137));
    assert_eq!(crate::start_time(child.id()), None);
    Ok(())
}

/// Other systems cap the queue at the standard library's length.
#[cfg(target_os = "linux")]
#[test]
fn a_burst_of_connections_can_wait_to_be_accepted() -> io::Result<()> {
    use std::net::{TcpListener, TcpStream};

    let listener = TcpListener::bind("127.0.0.1:0")?;
    crate::socket::set_backlog(&listener, 1000);
    let (address, limit) = (listener.local_addr()?, std::time::Duration::from_secs(30));
    let clients = (0..200).map(|_| TcpStream::connect_timeout(&address, limit));
    assert_eq!(clients.collect::<io::Result<Vec<_>>>()?.len(), 200);
    Ok(())
}
