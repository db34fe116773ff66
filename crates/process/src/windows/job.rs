//! A job object: the processes that were put into it, and all that those start.

#![expect(unsafe_code, reason = "the standard library has no job objects")]

use std::io;
use std::mem::offset_of;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};

use tokio::process::Child;
use windows_sys::Win32::Foundation::{ERROR_MORE_DATA, HANDLE, NTSTATUS};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, IsProcessInJob, JOB_OBJECT_LIMIT,
    JOBOBJECT_BASIC_PROCESS_ID_LIST, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectBasicProcessIdList, JobObjectExtendedLimitInformation, QueryInformationJobObject,
    SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{
    OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE, PROCESS_TERMINATE,
    TerminateProcess, WaitForSingleObject,
};

/// The exit code of a process that we end.
pub(super) const KILLED: u32 = 1;

#[link(name = "ntdll", kind = "raw-dylib")]
unsafe extern "system" {
    /// The documented way needs the handle of the first thread, which the standard library closes.
    fn NtResumeProcess(process: HANDLE) -> NTSTATUS;
}

#[derive(Debug)]
pub(super) struct Job(OwnedHandle);

impl Job {
    pub fn new(limits: JOB_OBJECT_LIMIT) -> io::Result<Self> {
        // SAFETY: both arguments may be null, and the handle is new.
        let job = Self(unsafe { owned(CreateJobObjectW(null(), null())) }?);
        job.set_limits(limits)?;
        Ok(job)
    }

    pub fn set_limits(&self, limits: JOB_OBJECT_LIMIT) -> io::Result<()> {
        let mut all = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        all.BasicLimitInformation.LimitFlags = limits;
        let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&all) as u32);
        // SAFETY: the structure is the one of this class, and has this size.
        checked(unsafe {
            SetInformationJobObject(self.raw(), class, (&raw const all).cast(), size)
        })
    }

    pub fn add(&self, child: &Child) -> io::Result<()> {
        // SAFETY: both handles are open.
        checked(unsafe { AssignProcessToJobObject(self.raw(), handle_of(child)?) })
    }

    /// The ids of its processes that have not ended.
    pub fn members(&self) -> Vec<u32> {
        const HEAD: usize =
            offset_of!(JOBOBJECT_BASIC_PROCESS_ID_LIST, ProcessIdList) / size_of::<usize>();
        let mut room = 64;
        loop {
            let mut list = vec![0_usize; HEAD + room];
            let (class, size) = (JobObjectBasicProcessIdList, size_of_val(&*list) as u32);
            // SAFETY: the buffer has this size, and the alignment of the structure of this class.
            let outcome = checked(unsafe {
                QueryInformationJobObject(
                    self.raw(),
                    class,
                    list.as_mut_ptr().cast(),
                    size,
                    null_mut(),
                )
            });
            match outcome.map_err(|error| error.raw_os_error()) {
                Err(code) if code == Some(ERROR_MORE_DATA.cast_signed()) => room *= 4,
                // No process has the id 0, so that is room which was not needed.
                _ => {
                    return list[HEAD..]
                        .iter()
                        .map(|id| *id as u32)
                        .filter(|id| *id != 0)
                        .collect();
                }
            }
        }
    }

    /// The member with this id, unless that has ended and the id is a stranger's by now.
    pub fn open(&self, pid: u32) -> Option<Member> {
        let rights = PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_TERMINATE | PROCESS_SYNCHRONIZE;
        let mut is_member = 0;
        // SAFETY: the handle is new, and the second call writes only to the local.
        let process = unsafe {
            let process = owned(OpenProcess(rights, 0, pid)).ok()?;
            IsProcessInJob(process.as_raw_handle(), self.raw(), &raw mut is_member);
            process
        };
        (is_member != 0).then_some(Member(process))
    }

    /// Kills every member at once.
    pub fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.raw(), KILLED) };
    }

    fn raw(&self) -> HANDLE {
        self.0.as_raw_handle()
    }
}

/// One process of a job.
pub(super) struct Member(OwnedHandle);

impl Member {
    pub fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateProcess(self.0.as_raw_handle(), KILLED) };
    }

    /// Waits until it has ended and let go of its files, or for this long.
    pub fn wait(&self, milliseconds: u32) {
        // SAFETY: the handle is open.
        unsafe { WaitForSingleObject(self.0.as_raw_handle(), milliseconds) };
    }
}

/// Lets a child run that was created suspended.
pub(super) fn resume(child: &Child) -> io::Result<()> {
    // SAFETY: the handle is open.
    match unsafe { NtResumeProcess(handle_of(child)?) } {
        0.. => Ok(()),
        status => Err(io::Error::other(format!("cannot resume the process: status {status:#x}"))),
    }
}

fn handle_of(child: &Child) -> io::Result<HANDLE> {
    child.raw_handle().ok_or_else(|| io::Error::other("the child has ended"))
}

/// # Safety
/// The handle must be null, or open and nobody else's.
unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    match handle.is_null() {
        true => Err(io::Error::last_os_error()),
        // SAFETY: the caller gives it up.
        false => Ok(unsafe { OwnedHandle::from_raw_handle(handle) }),
    }
}

fn checked(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
