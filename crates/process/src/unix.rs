//! Signals, process groups, limits and standard streams on Linux and macOS.

use std::collections::HashSet;
use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process, setrlimit};
use sysinfo::UpdateKind;
use tokio::io::{AsyncRead, AsyncWrite, Interest};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::signal::unix::{SignalKind, signal};

/// A byte stream to read from.
pub type Input = Box<dyn AsyncRead + Send + Unpin>;
/// A byte stream to write to.
pub type Output = Box<dyn AsyncWrite + Send + Unpin>;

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
    let folder = Path::new("/proc").join(process.pid().to_string());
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
fn has_or_awaits_environment(folder: &Path) -> Option<bool> {
    let stat = fs::read(folder.join("stat")).ok()?;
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

/// Fills `file`, which is open at `path`, with a program that anyone can run at once.
pub fn write_executable(mut file: File, path: &Path, program: &[u8]) -> io::Result<()> {
    file.write_all(program)?;
    file.set_permissions(fs::Permissions::from_mode(0o755))?;
    // Linux runs no file that is open for writing, and a child that another thread is starting
    // holds a copy of ours for a moment. The lock lasts until the last copy is closed.
    if file.lock().is_ok() {
        drop(file);
        File::open(path)?.lock_shared()?;
    }
    Ok(())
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

/// A process that sleeps while this one lives, and acts only if this one is killed outright.
#[derive(Debug)]
#[must_use = "dropping a watchdog dismisses it"]
pub struct Watchdog(Child);

impl Watchdog {
    /// The end of its input is how it learns of our death.
    const SCRIPT: &str = r#"read -r _ || exec "$@""#;

    /// An watchdog that will run this program again, with the same arguments and one more variable.
    pub fn start(variable: &str, value: &OsStr) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-c", Self::SCRIPT, "watchdog"])
            .arg(env::current_exe()?)
            .args(env::args_os().skip(1));
        shell.env(variable, value).stdin(Stdio::piped()).stdout(Stdio::null());
        shell.process_group(0).spawn().map(Self)
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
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
