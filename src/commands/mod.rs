//! One module per command. Each has `Args` and `run`, whose error means exit code 2.

pub mod agent;
pub mod bench;
pub mod check;
pub mod client;
pub mod completions;
pub mod convert;
mod disturbed_agent;
pub mod drift;
pub mod explain;
pub mod explore;
pub mod generate;
pub mod inspect;
pub mod lint;
pub mod live;
pub mod load;
pub mod mock_model;
pub mod raw;
pub mod report;
mod setup;
pub mod show;
pub mod suite;
pub mod tap;

/// Refuses work that runs shell scripts where it would blame a program for their failure.
fn needs_unix(work: &str) -> anyhow::Result<()> {
    anyhow::ensure!(
        interop_process::HAS_POSIX_SHELL,
        "{work} needs bash on Linux or macOS; on Windows, run it in WSL. `acp-run --help` lists the commands that work here"
    );
    Ok(())
}

/// An exit code on Windows may be too large for an `ExitCode`.
fn exit_with(code: i32) -> std::process::ExitCode {
    u8::try_from(code).map_or_else(|_| std::process::exit(code), Into::into)
}
