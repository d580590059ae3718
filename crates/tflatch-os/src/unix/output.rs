//! Passes a command's output on unchanged, and keeps the end of it.
//!
//! Where ours is a terminal, the command writes to a terminal too, so its colours and width stay
//! as they were. Where both of our streams go to one place, it gets one channel, so that their
//! order stays too.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, IsTerminal, PipeReader, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{
    OptionalActions, OutputModes, tcgetattr, tcgetwinsize, tcsetattr, tcsetwinsize,
};

use super::process::cat;

/// Errors come last, so this much of each stream is enough to explain them.
const KEPT: usize = 4 << 20;
/// More than a pipe holds. What comes after that is from a process that the command left behind.
const LEFT_OVER: usize = 1 << 20;

/// Carries a command's output to ours, in one channel or in one for each stream.
pub struct Output(Vec<Channel>);

struct Channel {
    reader: File,
    /// None once no further command will run.
    writer: Mutex<Option<OwnedFd>>,
    target: File,
    lost: OnceLock<io::ErrorKind>,
}

impl Output {
    /// Opens the channels.
    pub fn new() -> io::Result<Self> {
        let out = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let err = File::from(io::stderr().as_fd().try_clone_to_owned()?);
        let place = |file: &File| file.metadata().map(|found| (found.dev(), found.ino()));
        let targets = if place(&out)? == place(&err)? {
            vec![out]
        } else {
            vec![out, err]
        };
        let output = Self(
            targets
                .into_iter()
                .map(Channel::to)
                .collect::<io::Result<_>>()?,
        );
        output.follow_size();
        Ok(output)
    }

    /// Gives the command's terminal the size that ours has now.
    pub fn follow_size(&self) {
        for channel in &self.0 {
            if let Some(writer) = &*channel.writer() {
                // A pipe has no size.
                let _ = tcgetwinsize(&channel.target).and_then(|size| tcsetwinsize(writer, size));
            }
        }
    }

    /// Why some of the output could not be passed on, as to a full disk.
    pub fn lost(&self) -> Option<io::ErrorKind> {
        self.0
            .iter()
            .find_map(|channel| channel.lost.get().copied())
    }

    /// The reading ends, for another process to keep open.
    pub fn readers(&self) -> io::Result<Vec<File>> {
        self.0
            .iter()
            .map(|channel| channel.reader.try_clone())
            .collect()
    }

    /// Has a command write here.
    pub fn attach(&self, command: &mut Command) -> io::Result<()> {
        if let (Some(out), Some(err)) = (self.0.first(), self.0.last()) {
            command.stdout(out.for_child()?).stderr(err.for_child()?);
        }
        Ok(())
    }

    /// Call it after the last command. What that has left running goes on, and its output is
    /// passed on for as long as it lives, even after this process has ended.
    pub fn release(&self) {
        for channel in &self.0 {
            if channel.writer().take().is_some() && channel.may_carry_more() {
                // Without `cat`, such a process is ended by its next write.
                let _ = channel.leave_to_cat();
            }
        }
    }

    /// Relays until `wait` returns, and gives the last few megabytes too. `unread` is called when
    /// whoever reads our output has gone, and `seen` with each piece as it arrives.
    pub fn relay<T>(
        &self,
        wait: impl FnOnce() -> T,
        unread: impl Fn() + Sync,
        seen: impl Fn(&[u8]) + Sync,
    ) -> io::Result<(T, Vec<u8>)> {
        let (ended, running) = io::pipe()?;
        thread::scope(|scope| {
            let relays: Vec<_> = self
                .0
                .iter()
                .map(|channel| scope.spawn(|| channel.relay(&ended, &unread, &seen)))
                .collect();
            let outcome = wait();
            drop(running);
            Ok((
                outcome,
                relays
                    .into_iter()
                    .flat_map(|relay| relay.join().unwrap_or_default())
                    .collect(),
            ))
        })
    }
}

impl Channel {
    fn to(target: File) -> io::Result<Self> {
        let (reader, writer) = match target.is_terminal().then(terminal) {
            Some(Ok(ends)) => ends,
            _ => io::pipe().map(|(reader, writer)| (reader.into(), writer.into()))?,
        };
        Ok(Self {
            reader: reader.into(),
            writer: Mutex::new(Some(writer)),
            target,
            lost: OnceLock::new(),
        })
    }

    fn writer(&self) -> MutexGuard<'_, Option<OwnedFd>> {
        self.writer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn for_child(&self) -> io::Result<OwnedFd> {
        let writer = self.writer();
        writer
            .as_ref()
            .ok_or(io::ErrorKind::BrokenPipe)?
            .try_clone()
    }

    fn may_carry_more(&self) -> bool {
        let mut ready = [PollFd::new(&self.reader, PollFlags::IN)];
        let _ = retry_on_intr(|| poll(&mut ready, Some(&Timespec::default())));
        ready[0].revents() != PollFlags::HUP
    }

    fn leave_to_cat(&self) -> io::Result<()> {
        let mut cat = cat();
        // A shell's background job ignores Ctrl-C, so its reader must not get it either.
        super::start_in_own_group(&mut cat);
        cat.stdin(self.reader.try_clone()?)
            .stdout(self.target.try_clone()?);
        cat.spawn().map(drop)
    }

    fn relay(&self, ended: &PipeReader, unread: &impl Fn(), seen: &impl Fn(&[u8])) -> VecDeque<u8> {
        let (mut kept, mut buffer, mut left_over) = (VecDeque::new(), vec![0; 64 << 10], 0);
        while left_over <= LEFT_OVER {
            let mut ready = [
                PollFd::new(&self.reader, PollFlags::IN),
                PollFd::new(ended, PollFlags::IN),
            ];
            if retry_on_intr(|| poll(&mut ready, None)).is_err() {
                break;
            }
            // Asked again once the command has ended, as it may have written more in between.
            let has_ended = !ready[1].revents().is_empty();
            if has_ended
                && (retry_on_intr(|| poll(&mut ready, None)).is_err()
                    || ready[0].revents().is_empty())
            {
                break;
            }
            let bytes = match (&self.reader).read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Ok(0) | Err(_) => break,
                Ok(length) => &buffer[..length],
            };
            seen(bytes);
            left_over += if has_ended { bytes.len() } else { 0 };
            match self.pass_on(bytes).map_err(|error| error.kind()) {
                Err(io::ErrorKind::BrokenPipe) => unread(),
                Err(kind) => _ = self.lost.set(kind),
                Ok(()) => {}
            }
            kept.extend(bytes);
            kept.drain(..kept.len().saturating_sub(KEPT));
        }
        kept
    }

    /// Some CI agents hand over a pipe that does not block.
    fn pass_on(&self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            match (&self.target).write(bytes) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(length) => bytes = &bytes[length..],
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    retry_on_intr(|| poll(&mut [PollFd::new(&self.target, PollFlags::OUT)], None))?;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

/// A pseudo-terminal that changes no byte, since the real one will.
fn terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    let reader = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    fcntl_setfd(&reader, FdFlags::CLOEXEC)?;
    grantpt(&reader)?;
    unlockpt(&reader)?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let writer = rustix::fs::open(ptsname(&reader, Vec::new())?, flags, Mode::empty())?;
    let mut settings = tcgetattr(&writer)?;
    settings.output_modes.remove(OutputModes::OPOST);
    tcsetattr(&writer, OptionalActions::Now, &settings)?;
    Ok((reader, writer))
}
