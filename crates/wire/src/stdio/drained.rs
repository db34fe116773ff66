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

pub(crate) struct UntilDrained<R> {
    pipe: R,
    gone: MaybeDone<BoxFuture<'static, ()>>,
}

/// A reader that ends when the pipe is empty, once `gone` has been cancelled.
pub(crate) fn until_drained<R>(pipe: R, gone: &CancellationToken) -> UntilDrained<R> {
    let gone = gone.clone().cancelled_owned().then(|()| tokio::time::sleep(NOTICE));
    UntilDrained { pipe, gone: maybe_done(gone.boxed()) }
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
                self.gone.poll_unpin(cx).map(Ok)
            }
            read => read,
        }
    }
}
