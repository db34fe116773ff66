//! The event streams that a client keeps open.

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use flate2::write::GzDecoder;
use futures::FutureExt;
use futures::future::BoxFuture;
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING};
use http::{HeaderValue, Method, StatusCode};
use http_body_util::BodyExt;
use interop_transcript::{Side, Stream, What};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;

use super::link::{HttpLink, Pending};
use crate::sse::Decoder;
use crate::{Closing, Error, heads, lock};

/// Some servers hold a stream's head back until its first event, which our POST has to cause.
const HEAD_WAIT: Duration = Duration::from_secs(2);
/// When the connection's stream ends, the last events of the others may still be on their way.
const STRAGGLER_WAIT: Duration = Duration::from_millis(100);
/// gzip can make a thousand bytes of one, so it is unpacked this many at a time.
const PACKED_BYTES: usize = 4096;

#[derive(Debug, Default)]
pub(super) struct Streams {
    /// Ends them all.
    pub stop: CancellationToken,
    open: Mutex<HashMap<Stream, Reader>>,
    /// Sessions that are being loaded, by request id. A server may refuse a session's stream until
    /// then, so it is asked for again when the answer comes.
    loading: Mutex<HashMap<String, Arc<str>>>,
}

#[derive(Debug, Clone)]
struct Reader {
    status: watch::Receiver<Option<StatusCode>>,
    /// The status of the GET before this one.
    earlier: Option<StatusCode>,
    stop: CancellationToken,
    /// Its head is waited for until then, however many POSTs want it.
    head_due: Instant,
}

impl Reader {
    fn latest_status(&self) -> Option<StatusCode> {
        self.status.borrow().or(self.earlier)
    }

    async fn status(mut self) -> Option<StatusCode> {
        self.status.wait_for(Option::is_some).await.ok().and_then(|status| *status)
    }
}

impl Streams {
    pub fn retry_after(&self, request_id: &str, session: &Arc<str>) {
        lock(&self.loading).insert(request_id.to_owned(), Arc::clone(session));
    }
}

impl HttpLink {
    /// Opens a stream unless it is open, and returns the status of its GET, if that gets one. Its
    /// frames go to the connection's receiver.
    pub async fn open_stream(&self, stream: &Stream) -> Option<StatusCode> {
        self.reader(stream).status().await
    }

    /// Hangs up on a session's stream.
    pub fn drop_stream(&self, session: &str) {
        if let Some(reader) = lock(&self.0.streams.open).remove(&Stream::Session(session.into())) {
            reader.stop.cancel();
        }
    }

    /// The latest status that a GET of this stream got, if that was a refusal.
    pub fn stream_refusal(&self, stream: &Stream) -> Option<StatusCode> {
        let status = lock(&self.0.streams.open).get(stream)?.latest_status();
        status.filter(|status| *status != StatusCode::OK)
    }

    /// Makes sure that a stream is open before something is sent that will be answered on it.
    pub(super) async fn want_stream(&self, stream: &Stream) -> Option<StatusCode> {
        let manual = self.0.endpoint.target.options.manual_streams && *stream != Stream::Connection;
        if manual || self.connection_id().is_none() {
            return None;
        }
        self.await_stream(stream).await
    }

    /// As [`open_stream`](Self::open_stream), but it waits for the status only for a moment.
    pub async fn await_stream(&self, stream: &Stream) -> Option<StatusCode> {
        let reader = self.reader(stream);
        if let Some(status) = *reader.status.borrow() {
            return Some(status);
        }
        timeout_at(reader.head_due, reader.status()).await.ok().flatten()
    }

    /// Opens the stream of a session that an answer has just created or loaded.
    pub(super) fn streams_after_answer(&self, id: &str, created: Option<&str>) {
        let loaded = lock(&self.0.streams.loading).remove(id);
        if let Some(session) = loaded.or_else(|| created.map(Arc::from))
            && !self.0.endpoint.target.options.manual_streams
        {
            self.reader(&Stream::Session(session));
        }
    }

    fn reader(&self, stream: &Stream) -> Reader {
        let mut open = lock(&self.0.streams.open);
        if let Some(reader) = open.get(stream).filter(|reader| !reader.stop.is_cancelled()) {
            return reader.clone();
        }
        let (report, status) = watch::channel(None);
        let stop = self.0.streams.stop.child_token();
        let earlier = open.get(stream).and_then(Reader::latest_status);
        let reader = Reader { status, earlier, stop, head_due: Instant::now() + HEAD_WAIT };
        open.insert(stream.clone(), reader.clone());
        tokio::spawn(self.clone().follow(stream.clone(), report, reader.stop.clone()));
        reader
    }

    /// Boxed, because reading one stream can open the next.
    fn follow(
        self,
        stream: Stream,
        report: watch::Sender<Option<StatusCode>>,
        stop: CancellationToken,
    ) -> BoxFuture<'static, ()> {
        async move {
            let shared = &self.0.shared;
            let mut exchange = None;
            let reading = self.read(&stream, &report, &mut exchange);
            let outcome = stop.run_until_cancelled(reading).await;
            stop.cancel();
            if let Some(exchange) = exchange {
                let by = if outcome.is_some() { Side::Agent } else { Side::Client };
                shared.log.record(|| What::HttpEnd { exchange, by });
            }
            match (outcome, stream) {
                (Some(Err(error @ Error::Oversized)), _) => shared.peer_failed(&error),
                (Some(outcome), Stream::Connection) => {
                    sleep(STRAGGLER_WAIT).await;
                    shared.peer_closed(
                        outcome.map_or_else(Closing::because, |()| Closing::default()),
                    );
                }
                _ => {}
            }
        }
        .boxed()
    }

    async fn read(
        &self,
        stream: &Stream,
        report: &watch::Sender<Option<StatusCode>>,
        opened: &mut Option<u64>,
    ) -> Result<(), Error> {
        let mut request = self.request(Method::GET, stream, Bytes::new());
        // Most clients offer gzip, and only then does a compressing middleware hold events back.
        request.headers_mut().entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static("gzip"));
        let Pending { exchange, head, mut body, channel: _in_use } = self.begin(request).await?;
        self.0.shared.log.record(|| heads::response_event(exchange, &head, &Bytes::new()));
        report.send_replace(Some(head.status));
        if head.status != StatusCode::OK {
            return Err(Error::Status {
                request: "the GET of the event stream",
                status: head.status,
            });
        }
        *opened = Some(exchange);
        let is_packed = heads::lists(&head.headers, CONTENT_ENCODING, "gzip");
        let mut gzip = is_packed.then(|| Box::new(GzDecoder::new(Vec::new())));
        drop(head);
        let mut decoder = Decoder::default();
        while let Some(chunk) = body.frame().await {
            let chunk = chunk.map_err(Error::broken)?.into_data().unwrap_or_default();
            for mut input in chunk.chunks(if is_packed { PACKED_BYTES } else { usize::MAX }) {
                if let Some(gzip) = &mut gzip {
                    gzip.get_mut().clear();
                    gzip.write_all(input).and_then(|()| gzip.flush()).map_err(Error::broken)?;
                    input = gzip.get_ref();
                }
                while let Some(bytes) = decoder.next_frame(&mut input)? {
                    self.receive(exchange, Some(stream.clone()), bytes).await;
                }
            }
        }
        Ok(())
    }
}
