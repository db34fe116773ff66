//! A block of ports has one owner, and what it offers can be listened on.

use std::net::TcpListener;

use interop_process::Ports;

#[test]
fn two_blocks_share_no_port() {
    let [one, other] = [(); 2].map(|()| Ports::claim(None).unwrap());
    assert!(one.range.clone().all(|port| !other.range.contains(&port)));
    for ports in [one, other] {
        assert!(ports.free.iter().all(|port| ports.range.contains(port)));
        let _listeners = ports.free.map(|port| TcpListener::bind(("127.0.0.1", port)).unwrap());
    }
}

#[test]
fn a_port_in_use_is_not_offered() {
    let first = Ports::claim(Some(30_000)).unwrap();
    let (base, taken) = (first.range.start, first.free[0]);
    let _listener = TcpListener::bind(("127.0.0.1", taken)).unwrap();
    drop(first);
    assert!(!Ports::claim(Some(base)).unwrap().free.contains(&taken));
}

#[test]
fn a_base_with_no_room_above_it_is_refused() {
    assert!(Ports::claim(Some(65_500)).err().unwrap().contains("no block of ports is free"));
}
