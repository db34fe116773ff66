//! Joins the Rust SDK's connection layer to the kit's transports, for both reference programs.

mod codec;
mod recording;

use agent_client_protocol::{Channel, TransportFrame};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use interop_wire::{Connection, Receiver, Sender};

pub use self::recording::{Recording, declare};

/// Moves frames between a connection and the SDK until `sdk` ends. That gets the transport to
/// connect to, and `witness` sees each frame from the peer first.
///
/// The SDK's queues have no bound, so it runs in step with the connection: the next frame is read
/// only when the SDK has nothing left to do, and nothing runs while the peer is behind in reading.
pub async fn drive<F: Future>(
    connection: &mut Connection,
    witness: impl Fn(&TransportFrame),
    sdk: impl FnOnce(Channel) -> F,
) -> F::Output {
    let Connection { sender, receiver, .. } = connection;
    let (ours, theirs) = Channel::duplex();
    let (mut outgoing, incoming) = ours.into_parts();
    // In a set it is polled only when it has been woken, and not at every turn of the loop.
    let mut sdk = FuturesUnordered::from_iter([sdk(theirs)]);
    let outcome = loop {
        tokio::select! {
            biased;
            Some(frame) = outgoing.next() => send(sender, &frame).await,
            Some(outcome) = sdk.next() => break outcome,
            frame = receive(receiver), if !incoming.is_closed() => match frame {
                Some(frame) => {
                    witness(&frame);
                    let _ = incoming.unbounded_send(frame);
                }
                None => incoming.close_channel(),
            },
        }
    };
    while let Ok(frame) = outgoing.try_recv() {
        send(sender, &frame).await;
    }
    outcome
}

async fn receive(receiver: &mut Receiver) -> Option<TransportFrame> {
    receiver.recv().await.map(|frame| codec::decode(&frame.bytes))
}

async fn send(sender: &Sender, frame: &TransportFrame) {
    // If the peer has gone, its input ends too, and the SDK hears of it that way.
    let _ = sender.send(codec::encode(frame)).await;
}
