//! The page, as a person uses it in Chromium.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use super::Inspector;
use super::browser::Browser;
use crate::server::Server;
use crate::support::{ACP_RUN, Scratch, eventually};

impl Browser {
    #[track_caller]
    fn click(&mut self, selector: &str, text: &str) {
        let place = self.sees(selector, text);
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": kind, "x": place[0], "y": place[1], "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    fn press(&mut self, key: &str) {
        self.call("Input.dispatchKeyEvent", json!({"type": "rawKeyDown", "key": key}));
    }

    fn write(&mut self, text: &str) {
        self.call("Input.insertText", json!({"text": text}));
    }

    fn prompt(&mut self, text: &str) {
        self.press("p");
        self.write(text);
        self.press("Enter");
        self.press("Escape");
    }
}

#[test]
#[ignore = "needs Chromium, on PATH or in CHROMIUM"]
fn the_page_follows_a_live_tap() {
    let scratch = Scratch::new();
    let mut tap = scratch.acp_run(&["tap", "--transcript", "t.jsonl", "--", ACP_RUN, "agent"]);
    let mut tap = tap.stdin(Stdio::piped()).spawn().unwrap();
    let mut input = tap.stdin.take().unwrap();
    let mut send = |id: u8, method: &str, params| {
        writeln!(
            input,
            "{}",
            json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
        )
        .unwrap();
    };
    eventually("the recording", || std::fs::read(scratch.path().join("t.jsonl")).ok()?.pop());
    let (inspector, mut browser) = (Inspector::start(&scratch, &["t.jsonl"]), Browser::start());
    browser.open(&inspector.url);
    browser.sees(".row", "stdio opened");
    let markup = "<img src=x onerror=document.title='taken'>";
    send(
        1,
        "initialize",
        json!({"protocolVersion": 1, "clientInfo": {"name": markup, "version": "1"}}),
    );
    browser.sees("#heading", &format!("{markup} 1 and the agent interop-rust-agent"));
    send(2, "session/new", json!({"cwd": "relative", "mcpServers": []}));
    browser.click(".row.request .badge.fail", "");
    browser.sees("#detail mark", "\"relative\"");
    browser.sees("#detail a", "Its answer");
    browser.press("a");
    browser.sees(".row[aria-selected=true]", "session/new ");
    browser.sees("#detail a", "Its request");
    let link = browser.eval("location.href");

    browser.press("/");
    browser.write("ONERROR");
    browser.sees("#count", "1 row");
    browser.click(".row", markup);
    browser.sees("#detail pre", markup);
    assert_eq!(browser.eval("document.images.length"), 0);
    browser.open("about:blank");
    browser.open(link.as_str().unwrap());
    browser.sees("#detail a", "Its request");
    drop(input);
    assert!(tap.wait().unwrap().success());
    browser.sees(".row", "the agent exited with code 0");
    assert!(browser.errors.is_empty(), "{:?}", browser.errors);
}

#[test]
#[ignore = "needs Chromium, on PATH or in CHROMIUM"]
fn a_person_drives_the_reference_agent_in_each_version() {
    let (scratch, mut browser, server) = (Scratch::new(), Browser::start(), Server::start(&[]));
    let url = server.url(interop_wire::Transport::Ws);
    for agent in [&["--", ACP_RUN, "agent"][..], &["--protocol", "2", "--url", &url]] {
        let inspector = Inspector::start(&scratch, &[&["--transcript", "t.jsonl"], agent].concat());
        browser.open(&inspector.url);
        browser.sees("#send:enabled", "");
        browser.prompt("#permission allow");
        browser.click(".question button", "Allow");
        browser.sees(".row.text", "permission: selected allow");
        browser.sees("#cancel:disabled", "");

        browser.prompt("#permission hold");
        browser.sees(".question", "interop permission");
        browser.sees("#facts", "the client has not answered session/request_permission");
        browser.press("x");
        browser.sees(".row.from-agent:not(.text)", "cancelled");
        browser.sees("#cancel:disabled", "");

        browser.sees("#settings label", "Model");
        browser.eval("{ const menu = found.lastChild; menu.selectedIndex = 1; menu.dispatchEvent(new Event('change')); }");
        browser.sees(".row.result", "model = model-b");
        let session = browser.eval("document.getElementById('current').value");
        browser.click("#load", "");
        browser.write(session.as_str().unwrap());
        browser.click("#load-form .primary", "");
        browser.sees(
            ".row.result",
            if agent.contains(&"2") { "session/resume" } else { "session/load" },
        );
        scratch.run(&["lint", "t.jsonl", "--side", "client", "--strict"]).exits(0);

        browser.click("#raw", "");
        browser.eval("document.getElementById('raw-text').select()");
        browser.write(r#"{"jsonrpc": "2.0", "id": 1, "method": "no/such"}"#);
        browser.click("#raw-form .primary", "");
        browser.sees(".row.error", "-32601");
        browser.sees("#facts .badge", "ext.3");
        browser.click("#restart", "");
        browser.sees("#heading", "on 2 connections");
    }
    assert!(browser.errors.is_empty(), "{:?}", browser.errors);
}
