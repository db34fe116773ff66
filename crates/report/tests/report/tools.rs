//! The outputs, as the programs that they are meant for take them.

use std::os::unix::fs::MetadataExt;
use std::process::Command;
use std::{env, fs};

use interop_report::Outputs;

use crate::{html, sample};

#[test]
#[ignore = "needs Chromium, on PATH or in CHROMIUM"]
fn a_reader_gets_from_the_grid_to_the_offending_frame() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name| folder.path().join(name);
    fs::write(file("report.html"), html(&sample())).unwrap();
    fs::write(file("reader.js"), include_str!("reader.js")).unwrap();
    let frame = r#"<iframe width="1200" height="500"></iframe><pre></pre>"#;
    fs::write(file("reader.html"), format!(r#"{frame}<script src="reader.js"></script>"#)).unwrap();

    let mut chromium = Command::new(env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run"]);
    chromium.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]);
    // Chromium does not start as root with its sandbox.
    chromium.args((fs::metadata(folder.path()).unwrap().uid() == 0).then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", file("profile").display()));
    chromium.args(["--allow-file-access-from-files", "--dump-dom"]);
    let output = chromium.arg(file("reader.html")).output().expect("chromium");

    let dom = String::from_utf8_lossy(&output.stdout);
    let seen = dom.split("<pre>").nth(1).and_then(|rest| rest.split("</pre>").next());
    let expected = r#"ACP interoperability ✗ fail
x-go-java-stdio ✗ fail
x-rust-java-stdio ✗ fail
"done" is marked, in view, in a frame of the agent
ACP interoperability ✗ fail
"#;
    assert_eq!(seen, Some(expected), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
#[ignore = "needs xmllint, and the path of Jenkins's junit-10.xsd in JUNIT_XSD"]
fn the_junit_output_is_valid() {
    let file = tempfile::NamedTempFile::new().unwrap();
    Outputs { junit: Some(file.path().to_owned()), ..Outputs::default() }.write(&sample()).unwrap();
    let mut xmllint = Command::new("xmllint");
    xmllint.args(["--noout", "--nonet", "--schema", &env::var("JUNIT_XSD").expect("JUNIT_XSD")]);
    let output = xmllint.arg(file.path()).output().expect("xmllint");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
