//! Lists the suite's files for `src/embedded.rs`, so that the binary runs anywhere.

use std::fmt::Write as _;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// The data files and the programs, then what `programs/rustsdk` is built from besides. Those crates
/// inherit from the root manifest, which Cargo reads only if its package has a source file.
const PARTS: [&str; 15] = [
    "steps.json",
    "matrix.json",
    "probes.json",
    "smoke.json",
    "peers.json",
    "configs",
    "expectations",
    "programs",
    "scripts",
    "Cargo.toml",
    "src/main.rs",
    "crates/contract",
    "crates/process",
    "crates/transcript",
    "schemas/acp-v1",
];

fn main() -> io::Result<()> {
    widen_stack();
    let ignored = fs::read_to_string(".gitignore")?;
    let ignored: Vec<_> = ignored.lines().map(|line| line.trim_matches('/')).collect();
    let mut files = Vec::new();
    // Cargo would run this script on every build if it were told to watch a missing path.
    for part in PARTS.map(Path::new).into_iter().filter(|part| part.exists()) {
        println!("cargo::rerun-if-changed={}", part.display());
        collect(part, &ignored, &mut files)?;
    }
    files.sort();

    let mut hasher = DefaultHasher::new();
    let mut code = String::from("const FILES: &[(&str, &[u8])] = &[\n");
    for file in files {
        (&file, fs::read(&file)?).hash(&mut hasher);
        let _ = writeln!(code, "({file:?}, include_bytes!({:?})),", file.canonicalize()?);
    }
    let _ = writeln!(code, "];\nconst HASH: &str = \"{:016x}\";", hasher.finish());
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("Cargo sets it")).join("suite.rs"), code)
}

/// Windows gives the main thread 1 MiB, where other systems give 8.
fn widen_stack() {
    if env::var_os("CARGO_CFG_WINDOWS").is_some() {
        let is_msvc = env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|it| it == "msvc");
        let flag = if is_msvc { "/STACK:" } else { "-Wl,--stack," };
        println!("cargo::rustc-link-arg-bins={flag}{}", 8 << 20);
    }
}

fn collect(path: &Path, ignored: &[&str], files: &mut Vec<PathBuf>) -> io::Result<()> {
    if ignored.iter().any(|name| path.file_name() == Some(name.as_ref())) {
        return Ok(());
    }
    if path.is_dir() {
        return fs::read_dir(path)?.try_for_each(|entry| collect(&entry?.path(), ignored, files));
    }
    files.extend(path.is_file().then(|| path.to_owned()));
    Ok(())
}
