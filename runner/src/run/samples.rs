//! Measures a server: memory and threads for any process, and the heap of a JVM.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::LazyLock;
use std::time::Duration;

use interop_contract::Figures;
use interop_process::{Tree, Usage};
use regex::Regex;
use tokio::io::AsyncReadExt;
use tokio::process::Command;
use tokio::time::{sleep, timeout};

use crate::config::Sample;

const JCMD_TIMEOUT: Duration = Duration::from_secs(60);
const MIB: f64 = 1024.0 * 1024.0;

/// The SAMPLE line. A figure that the process does not have is left out, so a check on it fails.
pub async fn take(sample: &Sample, pid: u32) -> Result<String, String> {
    sleep(Duration::from_millis(sample.delay_ms.into())).await;
    let usage = || Usage::of(pid).ok_or("the server is no longer running");
    let mut figures = Vec::new();
    let mut dumped_threads = None;
    if let Some(java) = usage()?.executable.filter(|program| program.ends_with("java")) {
        let jcmd = find_jcmd(&java)?;
        run_jcmd(&jcmd, pid, "GC.run").await?;
        // Some collectors return before they have finished.
        sleep(Duration::from_secs(1)).await;
        let heap = heap_bytes(&run_jcmd(&jcmd, pid, "GC.heap_info").await?);
        let heap = heap.ok_or("jcmd GC.heap_info did not give the heap's size")?;
        let dump = run_jcmd(&jcmd, pid, "Thread.print").await?;
        let threads = |prefix| dump.lines().filter(|line| line.starts_with(prefix)).count();
        dumped_threads = Some(threads("\""));
        figures.push(("acp_threads", threads("\"acp-").to_string()));
        figures.push(("heap_mb", format!("{:.1}", heap / MIB)));
    }
    let usage = usage()?;
    if let Some(threads) = usage.threads.or(dumped_threads) {
        figures.insert(0, ("threads", threads.to_string()));
    }
    figures.push(("rss_mb", format!("{:.1}", usage.rss_bytes as f64 / MIB)));
    Ok(Figures::sample_line(&sample.label, figures))
}

fn find_jcmd(java: &Path) -> Result<PathBuf, String> {
    let in_home = env::var_os("JAVA_HOME").map(|home| Path::new(&home).join("bin/jcmd"));
    let mut candidates = [java.with_file_name("jcmd")].into_iter().chain(in_home);
    let found = candidates.find(|path| path.is_file()).or_else(|| which::which("jcmd").ok());
    found.ok_or_else(|| "measuring a JVM needs `jcmd`, which comes with the JDK".to_owned())
}

async fn run_jcmd(jcmd: &Path, pid: u32, request: &str) -> Result<String, String> {
    tracing::debug!("running {} {pid} {request}", jcmd.display());
    let mut command = Command::new(jcmd);
    command.arg(pid.to_string()).arg(request);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let answer = timeout(JCMD_TIMEOUT, async {
        let mut tree = Tree::spawn(command)?;
        let mut text = Vec::new();
        tree.stdout.as_mut().expect("it is piped").read_to_end(&mut text).await?;
        let status = tree.wait().await?;
        if !status.success() {
            return Err(std::io::Error::other(super::job::describe_exit(status)));
        }
        Ok(String::from_utf8_lossy(&text).into_owned())
    });
    let answer = answer.await.unwrap_or_else(|elapsed| Err(elapsed.into()));
    answer.map_err(|error| format!("jcmd {request}: {error}"))
}

/// The used size of every generation, added up.
fn heap_bytes(heap_info: &str) -> Option<f64> {
    static USED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"used (\d+)([BKMG])|(\d+)([BKMG]) used").expect("the pattern is valid")
    });
    let is_heap = |line: &&str| !line.contains("Metaspace") && !line.contains("class space");
    let sizes = heap_info.lines().filter(is_heap).filter_map(|line| {
        let (_, [number, unit]) = USED.captures(line)?.extract();
        Some(number.parse::<f64>().ok()? * 1024_f64.powi("BKMG".find(unit)? as i32))
    });
    sizes.reduce(|sum, size| sum + size)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_heap_is_every_generation_and_nothing_else() {
        let metaspace = " Metaspace  used 9000K, committed 9216K\n  class space  used 900K\n";
        for heap in [
            " garbage-first heap   total 258048K, used 3072K [0x00, 0x01)\n  region size 1024K\n",
            " def new generation   total 9216K, used 1024K\n  eden space 8192K,  12% used [0x00)\n \
             tenured generation   total 10240K, used 2048K\n",
            " ZHeap           used 3M, capacity 256M, max capacity 4096M\n",
            "Shenandoah Heap\n 4096M max, 4096M soft max, 256M committed, 3072K used\n",
        ] {
            assert_eq!(heap_bytes(&format!("{heap}{metaspace}")), Some(3.0 * MIB), "{heap}");
        }
        assert_eq!(heap_bytes(metaspace), None);
    }
}
