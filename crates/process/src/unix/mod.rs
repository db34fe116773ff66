//! Signals, process groups, limits and standard streams on Linux and macOS.

pub(crate) mod commands;
pub(crate) mod fifo;
pub(crate) mod files;
pub mod launcher;
pub(crate) mod members;
pub(crate) mod processors;
pub mod socket;
mod watcher;

use std::collections::HashSet;
use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process, setrlimit};
use sysinfo::UpdateKind;
use tokio::io::Interest;
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::signal::unix::{SignalKind, signal};

use crate::{Input, Output};

pub(crate) fn lead_own_group(command: &mut Command) {
    command.process_group(0);
}

#[expect(unsafe_code, reason = "rustix panics on the group 0 that a container's init can have")]
pub(crate) fn group_of(pid: u32) -> Option<u32> {
    // SAFETY: the call takes a number and returns one, which is -1 if the process has ended.
    unsafe { libc::getpgid(pid.try_into().ok()?) }.try_into().ok()
}

/// Linux counts a process's time in nanoseconds, but `/proc` rounds it to hundredths of a second.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "rustix cannot read another process's clock")]
pub(crate) fn cpu_time(process: &sysinfo::Process) -> Duration {
    let (mut clock, mut time) = (0, libc::timespec::default());
    // SAFETY: each call writes only to the local that it is given, and not at all if it fails.
    unsafe {
        if libc::clock_getcpuclockid(process.pid().as_u32().cast_signed(), &raw mut clock) == 0 {
            libc::clock_gettime(clock, &raw mut time);
        }
    }
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn cpu_time(process: &sysinfo::Process) -> Duration {
    Duration::from_millis(process.accumulated_cpu_time())
}

/// What a listing of processes must hold for [`is_marked`].
pub(crate) const ENVIRONMENTS: UpdateKind =
    if cfg!(target_os = "linux") { UpdateKind::Never } else { UpdateKind::Always };

/// Whether the process's environment has an entry that is a marker.
///
/// Linux shows none while a process loads a new program, so this spends `patience` on the wait.
#[cfg(target_os = "linux")]
pub(crate) fn is_marked(
    process: &sysinfo::Process,
    markers: &HashSet<&OsStr>,
    patience: &mut Duration,
) -> bool {
    use std::io::Read;
    use std::os::unix::ffi::OsStrExt;

    const PAUSE: Duration = Duration::from_millis(1);
    let folder = std::path::Path::new("/proc").join(process.pid().to_string());
    let mut block = vec![0; 16 * 1024];
    loop {
        // In one read, as a load between two of them would cut it short.
        match File::open(folder.join("environ")).and_then(|mut file| file.read(&mut block)) {
            Ok(0) if *patience >= PAUSE && has_or_awaits_environment(&folder) == Some(true) => {
                *patience -= PAUSE;
                std::thread::sleep(PAUSE);
            }
            Ok(length) if length == block.len() => block.resize(length * 4, 0),
            Ok(length) => {
                let mut entries = block[..length].split(|byte| *byte == 0);
                return entries.any(|entry| markers.contains(OsStr::from_bytes(entry)));
            }
            Err(_) => return false,
        }
    }
}

#[cfg(target_os = "linux")]
fn has_or_awaits_environment(folder: &std::path::Path) -> Option<bool> {
    let stat = std::fs::read(folder.join("stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The fields are numbered as in proc_pid_stat(5). The second, the name, may hold spaces.
    let after_name: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let [memory, code, start, end] = [23, 26, 50, 51].map(|field| after_name.get(field - 3));
    let is_loading = *memory? != "0" && *code? == "0";
    Some(is_loading || start? != end?)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn is_marked(
    process: &sysinfo::Process,
    markers: &HashSet<&OsStr>,
    _patience: &mut Duration,
) -> bool {
    process.environ().iter().any(|entry| markers.contains(&**entry))
}

pub(crate) fn terminate(pid: u32) {
    send(pid, Signal::TERM);
}

pub(crate) fn kill(pid: u32) {
    send(pid, Signal::KILL);
}

/// Ends this process as a kill from outside does.
pub fn kill_self() {
    kill(std::process::id());
}

fn send(pid: u32, signal: Signal) {
    // It may have ended since it was listed.
    let _ = to_pid(pid).map(|pid| kill_process(pid, signal));
}

fn to_pid(pid: u32) -> Option<Pid> {
    Pid::from_raw(pid.try_into().ok()?)
}

/// The signal that ended a process, if one did.
pub fn exit_signal(status: ExitStatus) -> Option<i32> {
    status.signal()
}

/// Whether the system ended a process, and not the process itself.
pub fn has_crashed(status: ExitStatus) -> bool {
    status.signal().is_some()
}

/// Catches SIGINT, SIGTERM and SIGHUP from this call on. The future ends at the first of them,
/// with the exit code that a shell gives for it.
///
/// # Panics
/// Outside a Tokio runtime.
pub fn interrupted() -> impl Future<Output = u8> + Send {
    let catch = |kind| signal(kind).expect("these signals can be caught");
    let mut hangup = catch(SignalKind::hangup());
    let mut interrupt = catch(SignalKind::interrupt());
    let mut terminate = catch(SignalKind::terminate());
    async move {
        tokio::select! {
            _ = hangup.recv() => 129,
            _ = interrupt.recv() => 130,
            _ = terminate.recv() => 143,
        }
    }
}

/// Raises the limit on open files as far as it may go, and returns it.
pub fn raise_file_limit() -> u64 {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    // macOS reports no hard limit, yet refuses values above its own ceiling.
    [maximum.unwrap_or(1 << 20), 61_440, 10_240]
        .into_iter()
        .filter(|wanted| current.is_some_and(|now| *wanted > now))
        .find(|wanted| {
            setrlimit(Resource::Nofile, Rlimit { current: Some(*wanted), maximum }).is_ok()
        })
        .unwrap_or(current.unwrap_or(u64::MAX))
}

/// This process's standard input and output.
///
/// Pipes and sockets (which Node gives its children) are polled directly, at a sixth of the cost
/// of Tokio's handles. Those pass each read through a thread, and serve for files and terminals.
pub fn own_stdio() -> io::Result<(Input, Output)> {
    let input: Input = match Kind::of(io::stdin().as_fd())? {
        Kind::Pipe(file) => Box::new(pipe::Receiver::from_file(file)?),
        Kind::Socket(socket) => Box::new(socket),
        Kind::Other => Box::new(tokio::io::stdin()),
    };
    let output: Output = match Kind::of(io::stdout().as_fd())? {
        Kind::Pipe(file) => Box::new(pipe::Sender::from_file(file)?),
        Kind::Socket(socket) => Box::new(socket),
        Kind::Other => Box::new(tokio::io::stdout()),
    };
    Ok((input, output))
}

/// Waits until nobody reads this process's standard output any more, which a file never shows.
pub async fn output_closed() {
    let stdout = io::stdout().as_fd().try_clone_to_owned();
    if let Ok(stdout) = stdout.and_then(pipe::Sender::from_owned_fd_unchecked) {
        while let Ok(state) = stdout.ready(Interest::WRITABLE).await {
            if state.is_write_closed() {
                return;
            }
            // Forgets that there is room, so that the next wait is for a change.
            let _ = stdout.try_io(|| Err::<(), _>(io::ErrorKind::WouldBlock.into()));
        }
    }
    std::future::pending().await
}

/// Lets the reader of this process's standard output see its end, once [`own_stdio`]'s handle is
/// dropped and nothing waits in [`output_closed`]. Nothing may be printed afterwards.
#[expect(unsafe_code, reason = "the standard library never closes this stream")]
pub fn close_own_output() {
    if let Ok(null) = File::options().write(true).open("/dev/null") {
        // SAFETY: both descriptors are open, and the second stays so.
        unsafe { libc::dup2(std::os::fd::AsRawFd::as_raw_fd(&null), libc::STDOUT_FILENO) };
    }
}

/// This process's standard input and output, unbuffered. Dropping one closes it, and a write that
/// nobody reads is an error.
///
/// It may be called once, by a program that uses these streams in no other way.
#[expect(unsafe_code, reason = "the standard library never closes these streams")]
pub fn take_stdio() -> (File, File) {
    // SAFETY: nothing else uses or closes the two descriptors. Before `main`, the standard library
    // has not yet set SIGPIPE aside, and doing so installs no handler.
    unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        (File::from_raw_fd(0), File::from_raw_fd(1))
    }
}

/// A command that runs this program, at the latest once its input has ended.
pub(crate) fn watchdog() -> io::Result<Command> {
    // A shell waits at a fraction of our memory.
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", r#"read -r _ || exec "$@""#, "watchdog"]).arg(env::current_exe()?);
    lead_own_group(&mut shell);
    Ok(shell)
}

enum Kind {
    Pipe(File),
    Socket(UnixStream),
    Other,
}

impl Kind {
    fn of(stream: BorrowedFd<'_>) -> io::Result<Self> {
        let file = File::from(stream.try_clone_to_owned()?);
        let kind = file.metadata()?.file_type();
        Ok(if kind.is_fifo() {
            Self::Pipe(file)
        } else if kind.is_socket() {
            let socket = std::os::unix::net::UnixStream::from(std::os::fd::OwnedFd::from(file));
            socket.set_nonblocking(true)?;
            Self::Socket(UnixStream::from_std(socket)?)
        } else {
            Self::Other
        })
    }
}
