//! The end of a pipe whose writer has exited, though a process that it started still holds it open.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, MaybeDone, maybe_done};
use tokio::io::{AsyncRead, ReadBuf};
use tokio_util::sync::CancellationToken;

/// All that the writer wrote is in the pipe when it exits. This is for the runtime to notice that.
const NOTICE: Duration = Duration::from_millis(100);
/// On Windows a thread does each read, so every read waits, and each needs its own notice. This many
/// empty a pipe.
const LATE_READS: u8 = if cfg!(windows) { 32 } else { 0 };

pub(crate) struct UntilDrained<R> {
    pipe: R,
    gone: CancellationToken,
    noticed: MaybeDone<BoxFuture<'static, ()>>,
    late_reads: u8,
}

/// A reader that ends when the pipe is empty, once `gone` has been cancelled.
pub(crate) fn until_drained<R>(pipe: R, gone: &CancellationToken) -> UntilDrained<R> {
    UntilDrained { pipe, gone: gone.clone(), noticed: noticed(gone), late_reads: LATE_READS }
}

fn noticed(gone: &CancellationToken) -> MaybeDone<BoxFuture<'static, ()>> {
    maybe_done(gone.clone().cancelled_owned().then(|()| tokio::time::sleep(NOTICE)).boxed())
}

impl<R: AsyncRead + Unpin> AsyncRead for UntilDrained<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        match Pin::new(&mut self.pipe).poll_read(cx, buffer) {
            // A task that has used up its turn is told to wait even if there is more to read.
            Poll::Pending if tokio::task::coop::has_budget_remaining() => {
                self.noticed.poll_unpin(cx).map(Ok)
            }
            read @ Poll::Ready(_) if self.late_reads > 0 && self.gone.is_cancelled() => {
                self.late_reads -= 1;
                self.noticed = noticed(&self.gone);
                read
            }
            read => read,
        }
    }
}
