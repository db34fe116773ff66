//! Chromium, driven through its DevTools protocol. The benchmark uses this too.

use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use tungstenite::WebSocket;

/// One tab of a browser of its own, which is killed when this is dropped.
pub struct Browser {
    process: Child,
    socket: WebSocket<TcpStream>,
    session: Value,
    calls: u64,
    /// What the page has thrown, and what the browser has refused it.
    pub errors: Vec<Value>,
    _profile: tempfile::TempDir,
}

impl Browser {
    pub fn start() -> Self {
        let profile = tempfile::tempdir().unwrap();
        let mut chromium = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
        chromium.args([
            "--headless",
            "--disable-gpu",
            "--no-first-run",
            "--remote-debugging-port=0",
        ]);
        chromium.args([
            "--disable-background-networking",
            "--disable-component-update",
            "--no-proxy-server",
        ]);
        chromium.args([
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--disable-breakpad",
        ]);
        chromium.args([
            "--window-size=1280,800",
            &format!("--user-data-dir={}", profile.path().display()),
        ]);
        // Chromium does not start as root with its sandbox.
        chromium.args((profile.path().metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
        chromium
            .env("TMPDIR", profile.path())
            .process_group(0)
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        let mut process = chromium.spawn().expect("chromium");
        let mut lines =
            BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let url = lines
            .find_map(|line| Some(line.strip_prefix("DevTools listening on ")?.to_owned()))
            .unwrap();
        std::thread::spawn(move || lines.count());
        let stream = TcpStream::connect(url.split('/').nth(2).unwrap()).unwrap();
        stream.set_nodelay(true).unwrap();
        let socket = tungstenite::client(&url, stream).unwrap().0;
        let mut browser = Self {
            process,
            socket,
            session: Value::Null,
            calls: 0,
            errors: Vec::new(),
            _profile: profile,
        };
        let tab =
            browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        browser.session = browser
            .call("Target.attachToTarget", json!({"targetId": tab, "flatten": true}))["sessionId"]
            .take();
        for domain in ["Runtime", "Log", "Page"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    /// Loads a page, and waits until it has.
    pub fn open(&mut self, url: &str) {
        let loader = self.call("Page.navigate", json!({"url": url}))["loaderId"].take();
        while !loader.is_null() && self.next()["method"] != "Page.loadEventFired" {}
    }

    /// The value of a JavaScript expression, or of the promise that it gives.
    #[track_caller]
    pub fn eval(&mut self, expression: &str) -> Value {
        let mut outcome = self.call(
            "Runtime.evaluate",
            json!({"expression": expression, "awaitPromise": true, "returnByValue": true}),
        );
        assert!(
            outcome["exceptionDetails"].is_null(),
            "{expression}: {}\n{:?}",
            outcome["result"]["description"],
            self.errors
        );
        outcome["result"]["value"].take()
    }

    /// Waits until a visible element that fits the selector has this text, calls it `found`, and
    /// gives its middle.
    /// The limit is long, as it only ends a test that has failed.
    #[track_caller]
    pub fn sees(&mut self, selector: &str, text: &str) -> Value {
        self.eval(&format!(
            r#"(async () => {{
                const [selector, text] = {};
                for (const end = Date.now() + 60000; Date.now() < end; await new Promise(requestAnimationFrame)) {{
                    const found = [...document.querySelectorAll(selector)].find((it) => {{
                        const {{top, bottom}} = it.getBoundingClientRect();
                        return it.checkVisibility() && bottom > 0 && top < innerHeight && it.textContent.includes(text);
                    }});
                    if (!found) continue;
                    const {{x, y, width, height}} = (window.found = found).getBoundingClientRect();
                    return [x + width / 2, y + height / 2];
                }}
                throw new Error(`not in view; the page has: ${{document.body.innerText}}`);
            }})()"#,
            json!([selector, text]) ))
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": params});
        if !self.session.is_null() {
            call["sessionId"] = self.session.clone();
        }
        self.socket.send(call.to_string().into()).unwrap();
        loop {
            let mut message = self.next();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }

    fn next(&mut self) -> Value {
        let message: Value =
            serde_json::from_slice(&self.socket.read().unwrap().into_data()).unwrap();
        if message["method"] == "Runtime.exceptionThrown"
            || message["params"]["entry"]["source"] == "security"
        {
            self.errors.push(message["params"].clone());
        }
        message
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
        let _ = self.process.wait();
    }
}
