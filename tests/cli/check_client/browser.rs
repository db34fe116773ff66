//! A client in a web page, in Chromium.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener};

use super::{check, status_of};
use crate::support::{Ran, Scratch};

/// Serves the page on a port of its own for as long as the tests run.
fn serve_page() -> u16 {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let (port, page) = (listener.local_addr().unwrap().port(), include_str!("page.html"));
    let head =
        format!("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: {}", page.len());
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            let response = format!("{head}\r\nConnection: close\r\n\r\n{page}");
            // A browser may open a socket and never use it.
            std::thread::spawn(move || {
                socket.read(&mut [0; 8192]).and_then(|_| socket.write_all(response.as_bytes()))
            });
        }
    });
    port
}

/// No name resolves but `app.test`, which is this machine too.
fn check_page(scratch: &Scratch, origin: &str, flags: &[&str]) -> Ran {
    let chromium = std::env::var("CHROMIUM").unwrap_or("chromium".to_owned());
    let command = [
        &*chromium,
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--no-first-run",
        "--no-proxy-server",
        "--disable-background-networking",
        "--host-resolver-rules=MAP app.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--user-data-dir=profile",
        // Without this a headless browser leaves as soon as the page has loaded.
        "--remote-debugging-port=0",
        &format!("{origin}/#{{url}}"),
    ];
    let limits = ["--timeout", "120", "--startup-timeout", "120"];
    let own = ["--only", "permission/options", "--report-json", "report.json"];
    check(scratch, &[&limits[..], &own, flags].concat(), &command)
}

#[test]
#[ignore = "needs Chromium"]
fn a_page_on_this_machine_is_judged_and_another_once_it_is_allowed() {
    let (scratch, port) = (Scratch::new(), serve_page());
    check_page(&scratch, &format!("http://127.0.0.1:{port}"), &["--strict"]).exits(0);
    for rule in ["perm.4", "http.20", "http.21"] {
        assert_eq!(status_of(&scratch, rule), "pass", "{rule}");
    }
    let foreign = format!("http://app.test:{port}");
    check_page(&scratch, &foreign, &["--allow-origin", &foreign]).exits(0).never_says("http.21");
    assert_eq!(status_of(&scratch, "perm.4"), "pass");
}

#[test]
#[ignore = "needs Chromium"]
fn a_page_that_is_refused_is_told_of_the_flag() {
    let origin = format!("http://app.test:{}", serve_page());
    check_page(&Scratch::new(), &origin, &[]).exits(2).says("pass --allow-origin").says(&origin);
}
