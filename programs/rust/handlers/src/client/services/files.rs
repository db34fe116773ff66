//! `fs/*`, on real files inside one folder.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use agent_client_protocol::Result;
use agent_client_protocol::v1::schema::{
    ReadTextFileRequest, ReadTextFileResponse, WriteTextFileRequest, WriteTextFileResponse,
};
use interop_process::files::{may_lead_under, real_path};
use interop_transcript::MAX_FRAME_BYTES;

use super::io_error;
use crate::message::invalid;

/// How long a read of `slow.txt` stalls, which gives the agent time to withdraw it.
const STALL: Duration = Duration::from_secs(10);

#[derive(Debug, Clone)]
pub struct Files {
    /// Free of symlinks.
    root: PathBuf,
}

impl Files {
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned() }
    }

    pub async fn read(self, request: ReadTextFileRequest) -> Result<ReadTextFileResponse> {
        if request.path.to_string_lossy().ends_with("slow.txt") {
            tokio::time::sleep(STALL).await;
        }
        let path = self.resolve(&request.path)?;
        if fs::metadata(&path).map_err(io_error)?.len() > MAX_FRAME_BYTES as u64 {
            return Err(invalid("the file is larger than a message can be"));
        }
        let text = fs::read_to_string(path).map_err(io_error)?;
        let skipped = request.line.unwrap_or(1).saturating_sub(1) as usize;
        let limit = request.limit.map_or(usize::MAX, |limit| limit as usize);
        let lines = text.split_inclusive('\n').skip(skipped).take(limit);
        Ok(ReadTextFileResponse::new(lines.collect::<String>()))
    }

    pub fn write(&self, request: &WriteTextFileRequest) -> Result<WriteTextFileResponse> {
        let path = self.resolve(&request.path)?;
        path.parent().map_or(Ok(()), fs::create_dir_all).map_err(io_error)?;
        fs::write(path, &request.content).map_err(io_error)?;
        Ok(WriteTextFileResponse::new())
    }

    /// Where `path` really leads, if that is a place for a plain file inside the root.
    fn resolve(&self, path: &Path) -> Result<PathBuf> {
        if !path.is_absolute() {
            return Err(invalid("the path must be absolute"));
        }
        if !may_lead_under(path, &self.root) {
            return Err(invalid("the path is outside the session's folder"));
        }
        // A symlink that leads nowhere counts as existing, and then fails to resolve.
        let existing =
            path.ancestors().find(|part| part.symlink_metadata().is_ok()).unwrap_or(path);
        let mut real = real_path(existing).map_err(io_error)?;
        real.extend(path.components().skip(existing.components().count()));
        if !real.starts_with(&self.root) || real.components().any(|c| c == Component::ParentDir) {
            return Err(invalid("the path is outside the session's folder"));
        }
        // Opening a named pipe would block the whole client.
        if real.exists() && !real.is_file() {
            return Err(invalid("the path is not a plain file"));
        }
        Ok(real)
    }
}
