//! Keeps a store up with a recording. One thread reads and another judges, so that the page need not
//! wait for the judge.

use std::path::Path;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use interop_judge::{Monitor, Schema};
use interop_logs::{Error, Recording};
use interop_transcript::Event;
use tokio::sync::watch;

use crate::lock;
use crate::store::Store;

/// The store, and word of each change to what the page shows.
#[derive(Debug, Default)]
pub struct Shared {
    pub store: Mutex<Store>,
    pub revision: watch::Sender<u64>,
}

impl Shared {
    pub fn announce(&self) {
        self.revision.send_modify(|revision| *revision += 1);
    }

    fn change(&self, change: impl FnOnce(&mut Store)) {
        change(&mut lock(&self.store));
        self.announce();
    }
}

/// What the reader hands to the judge.
enum Work {
    Event(Event),
    /// The reader has reached the end of the file, for now.
    Idle,
}

/// Opens the recording, and follows it from then on.
pub fn start(file: &Path) -> Result<Arc<Shared>, Error> {
    let (shared, file) = (Arc::<Shared>::default(), file.to_owned());
    let mut opened = open(&file, &shared)?;
    let followed = Arc::clone(&shared);
    thread::spawn(move || {
        while read(opened, &followed) && file.is_file() {
            opened = match open(&file, &followed) {
                Ok(opened) => opened,
                Err(error) => return followed.change(|store| store.notes.push(error.to_string())),
            };
            followed.change(Store::restart);
        }
    });
    Ok(shared)
}

type Opened = (Recording, mpsc::Sender<Work>, mpsc::Receiver<Work>);

fn open(file: &Path, shared: &Arc<Shared>) -> Result<Opened, Error> {
    let (sender, work) = mpsc::channel();
    let (shared, to_judge) = (Arc::clone(shared), sender.clone());
    let on_idle = move || {
        shared.change(|store| store.is_read = true);
        let _ = to_judge.send(Work::Idle);
    };
    Ok((Recording::follow(file, on_idle)?, sender, work))
}

/// Reads a recording to its end. True if another may take its place.
fn read((mut recording, to_judge, work): Opened, shared: &Shared) -> bool {
    let monitor = recording.monitor(Schema::default());
    shared.change(|store| {
        recording.unheard.inspect(|&side| store.timeline.lacks_responses_of(side));
        store.live_since_us = recording.live_since_us;
    });
    thread::scope(|scope| {
        scope.spawn(|| judge(monitor, work, shared));
        let read = recording.try_for_each(|event| {
            let event = event?;
            shared.change(|store| store.add(event.clone()));
            let _ = to_judge.send(Work::Event(event));
            Ok::<_, Error>(())
        });
        shared.change(|store| {
            store.notes = recording.notes();
            store.notes.extend(
                read.as_ref().err().map(|error| format!("the rest cannot be read: {error}")),
            );
            (store.is_read, store.live_since_us) = (true, None);
        });
        let may_be_replaced = read.is_ok() && recording.is_streamed();
        // The judge ends once both of its senders are gone.
        drop((recording, to_judge));
        may_be_replaced
    })
}

fn judge(mut monitor: Monitor, work: mpsc::Receiver<Work>, shared: &Shared) {
    for work in work {
        let Work::Event(event) = work else {
            shared.change(|store| store.is_judged = true);
            continue;
        };
        monitor.observe(&event);
        if !monitor.latest().is_empty() {
            let latest = monitor.latest().iter().copied();
            shared.change(|store| store.findings.update(monitor.findings(), latest, event.seq));
        }
    }
    let judgement = monitor.finish();
    shared.change(|store| {
        store.findings.complete(&judgement.findings);
        store.is_judged = true;
    });
}
