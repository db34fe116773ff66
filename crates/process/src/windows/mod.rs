//! Console events, exit codes and standard streams on Windows.

pub(crate) mod commands;
pub(crate) mod fifo;
pub(crate) mod files;
mod job;
pub mod launcher;
pub(crate) mod members;
pub(crate) mod processors;
pub mod socket;

use std::env;
use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle};
use std::os::windows::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
use windows_sys::Wdk::Storage::FileSystem::{
    FILE_PIPE_LOCAL_INFORMATION, FilePipeLocalInformation, NtQueryInformationFile,
};
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Console::{STD_OUTPUT_HANDLE, SetStdHandle};
use windows_sys::Win32::System::IO::IO_STATUS_BLOCK;
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use crate::{Input, Output};

/// How often [`output_closed`] asks.
const POLL: Duration = Duration::from_millis(200);
/// `FILE_PIPE_CLOSING_STATE`: the other end is gone.
const PIPE_IS_CLOSING: u32 = 4;

pub(crate) fn cpu_time(process: &sysinfo::Process) -> Duration {
    Duration::from_millis(process.accumulated_cpu_time())
}

/// The signal that ended a process, which on Windows none does.
pub fn exit_signal(_status: ExitStatus) -> Option<i32> {
    None
}

/// Whether the system ended a process, and not the process itself. The exit code is then an error
/// status, such as 0xC0000005 for an access violation.
pub fn has_crashed(status: ExitStatus) -> bool {
    status.code().is_some_and(|code| code.cast_unsigned() >> 28 == 0xC)
}

/// Ends this process as a kill from outside does.
pub fn kill_self() {
    std::process::exit(job::KILLED.cast_signed());
}

/// Catches Ctrl-C, Ctrl-Break and the closing of the console from this call on. The future ends at
/// the first of them, with the exit code of SIGINT, SIGTERM or SIGHUP.
///
/// # Panics
/// Outside a Tokio runtime.
pub fn interrupted() -> impl Future<Output = u8> + Send {
    const CAUGHT: &str = "these events can be caught";
    let mut close = ctrl_close().expect(CAUGHT);
    let mut interrupt = ctrl_c().expect(CAUGHT);
    let mut terminate = ctrl_break().expect(CAUGHT);
    async move {
        tokio::select! {
            _ = close.recv() => 129,
            _ = interrupt.recv() => 130,
            _ = terminate.recv() => 143,
        }
    }
}

/// The limit on a process's handles, which is fixed.
pub fn raise_file_limit() -> u64 {
    1 << 24
}

/// This process's standard input and output.
pub fn own_stdio() -> io::Result<(Input, Output)> {
    Ok((Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout())))
}

/// Waits until nobody reads this process's standard output any more, which a file never shows.
pub async fn output_closed() {
    // The question waits behind a write that is blocked.
    while let Ok(Some(state)) = tokio::task::spawn_blocking(state_of_output).await {
        if state == PIPE_IS_CLOSING {
            return;
        }
        tokio::time::sleep(POLL).await;
    }
    std::future::pending().await
}

/// `None` unless it is a pipe.
#[expect(unsafe_code, reason = "short of a write, nothing else tells whether a pipe has a reader")]
fn state_of_output() -> Option<u32> {
    let (mut outcome, mut pipe) =
        (IO_STATUS_BLOCK::default(), FILE_PIPE_LOCAL_INFORMATION::default());
    let (handle, size) = (io::stdout().as_raw_handle(), size_of_val(&pipe) as u32);
    // SAFETY: the structure is the one of this class, and the call never completes later.
    let status = unsafe {
        let class = FilePipeLocalInformation;
        NtQueryInformationFile(handle, &raw mut outcome, (&raw mut pipe).cast(), size, class)
    };
    (status == 0).then_some(pipe.NamedPipeState)
}

/// Lets the reader of this process's standard output see its end, once [`own_stdio`]'s handle is
/// dropped and nothing waits in [`output_closed`]. Nothing may be printed afterwards.
#[expect(unsafe_code, reason = "the standard library never closes this stream")]
pub fn close_own_output() {
    let handle = io::stdout().as_raw_handle();
    // SAFETY: nothing uses the handle any more, or can find it once its number is given out again.
    unsafe {
        SetStdHandle(STD_OUTPUT_HANDLE, std::ptr::null_mut());
        drop(File::from_raw_handle(handle));
    }
}

/// This process's standard input and output, unbuffered. Dropping one closes it, and a write that
/// nobody reads is an error.
///
/// It may be called once, by a program that uses these streams in no other way.
#[expect(unsafe_code, reason = "the standard library never closes these streams")]
pub fn take_stdio() -> (File, File) {
    let (input, output) = (io::stdin().as_raw_handle(), io::stdout().as_raw_handle());
    // SAFETY: nothing else uses or closes the two handles.
    unsafe { (File::from_raw_handle(input), File::from_raw_handle(output)) }
}

/// A child gets a copy of every inheritable handle, whatever its own streams are. With ours, it
/// would keep our caller waiting for the end of our output.
#[expect(unsafe_code, reason = "the standard library cannot change a handle's flags")]
fn keep_stdio_from_children() {
    let (input, output, errors) = (io::stdin(), io::stdout(), io::stderr());
    for handle in [input.as_raw_handle(), output.as_raw_handle(), errors.as_raw_handle()] {
        // SAFETY: the call only changes a flag, and fails if there is no such stream.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
}

/// A command that runs this program, at the latest once its input has ended.
pub(crate) fn watchdog() -> io::Result<Command> {
    keep_stdio_from_children();
    let mut command = Command::new(env::current_exe()?);
    // No event of our console reaches it.
    command.creation_flags(CREATE_NO_WINDOW);
    Ok(command)
}
