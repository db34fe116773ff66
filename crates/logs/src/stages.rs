//! Works through a recording on two threads.

use std::sync::mpsc::sync_channel;
use std::thread;

use interop_transcript::{Event, What};

use crate::Error;

/// Events are handed on in batches of about this size.
const BATCH_BYTES: usize = 128 * 1024;

/// Gives each event to `first`, and then with what that returned to `second`, on another thread.
/// An error ends the events.
pub fn in_two_stages<T: Send>(
    mut events: impl Iterator<Item = Result<Event, Error>>,
    mut first: impl FnMut(&Event) -> T,
    mut second: impl FnMut(Event, T) + Send,
) -> Result<(), Error> {
    let (sender, batches) = sync_channel::<Vec<(Event, T)>>(1);
    thread::scope(move |scope| {
        scope
            .spawn(move || batches.into_iter().flatten().for_each(|(event, it)| second(event, it)));
        let (mut batch, mut bytes) = (Vec::new(), 0);
        let read = events.try_for_each(|event| {
            let event = event?;
            bytes += size_of::<Event>()
                + if let What::Frame(frame) = &event.what { frame.text.len() } else { 0 };
            let result = first(&event);
            batch.push((event, result));
            if bytes >= BATCH_BYTES {
                // If the other thread has panicked, the scope does so too.
                let _ = sender.send(std::mem::take(&mut batch));
                bytes = 0;
            }
            Ok(())
        });
        let _ = sender.send(batch);
        read
    })
}
