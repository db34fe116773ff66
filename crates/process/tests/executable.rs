//! A program that has just been written can be run.

#![cfg(unix)]

use std::fs::File;
use std::process::Command;
use std::time::Duration;

use interop_process::write_executable;

#[test]
fn the_writer_waits_for_a_child_that_holds_its_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("program");
    let file = File::create(&path).unwrap();
    let inherited = file.try_clone().unwrap();
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(200));
        drop(inherited);
    });
    write_executable(file, &path, b"#!/bin/sh\nexit 7\n").unwrap();
    assert_eq!(Command::new(&path).status().unwrap().code(), Some(7));
}
