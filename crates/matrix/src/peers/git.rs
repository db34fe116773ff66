//! A peer's repository in the cache. git gets its arguments directly, never through a shell.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use interop_process::Tree;
use interop_runner::Output;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;
use tokio::time::timeout;

const TIMEOUT: Duration = Duration::from_secs(600);

/// Left out of a snapshot even where no `.gitignore` says so, unless they are committed.
const NEVER_SOURCE: &str = ".cache/\n.gradle/\n.venv/\n__pycache__/\nnode_modules/\n/target/\n";

/// No edit of these changes what our programs run on.
const NEVER_BUILT: &str = "*.md .github docs tests */src/test/* *_test.go *.test.ts acp-run.json";

/// No prompt can be answered, and the same files must always make the same commit.
const ENVIRONMENT: [(&str, &str); 8] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_LITERAL_PATHSPECS", "1"),
    ("GIT_AUTHOR_NAME", "acp-run"),
    ("GIT_AUTHOR_EMAIL", ""),
    ("GIT_AUTHOR_DATE", "@1 +0000"),
    ("GIT_COMMITTER_NAME", "acp-run"),
    ("GIT_COMMITTER_EMAIL", ""),
    ("GIT_COMMITTER_DATE", "@1 +0000"),
];

/// A bare repository. Errors are what git gave as the cause.
pub struct Repository<'a> {
    pub path: PathBuf,
    pub log: &'a Output,
}

impl Repository<'_> {
    pub fn exists(&self) -> bool {
        self.path.is_dir()
    }

    /// Clones into another folder and renames it, so that an interruption leaves no partial clone.
    pub async fn clone_from(&self, url: &str) -> Result<(), String> {
        let draft = self.path.with_extension("draft");
        let _ = fs::remove_dir_all(&draft);
        let arguments = ["clone", "--bare", "--filter=blob:none", "--origin=origin", "--", url];
        self.run(Path::new("/"), &[&arguments[..], &[&draft.to_string_lossy()]].concat()).await?;
        fs::rename(&draft, &self.path).map_err(|error| error.to_string())
    }

    pub async fn fetch(&self) -> Result<(), String> {
        let all = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];
        self.git(&[&["fetch", "--prune", "origin"][..], &all].concat()).await.map(drop)
    }

    /// The commit of a branch, else of a tag, else of whatever the server knows by that name, such
    /// as `pull/7/head`.
    pub async fn resolve(&self, reference: &str) -> Option<String> {
        for prefix in ["refs/heads/", "refs/tags/", ""] {
            if let Some(commit) = self.commit(&format!("{prefix}{reference}")).await {
                return Some(commit);
            }
        }
        self.git(&["fetch", "--", "origin", reference]).await.ok()?;
        self.commit("FETCH_HEAD").await
    }

    /// The commit and name of the default branch and of each tag of a repository, with no clone.
    pub async fn remote_refs(&self, url: &str) -> Result<Vec<(String, String)>, String> {
        let listing =
            self.run(&self.path, &["ls-remote", "--", url, "HEAD", "refs/tags/*"]).await?;
        let refs = listing.lines().filter_map(|line| line.split_once('\t'));
        Ok(refs.map(|(commit, name)| (commit.to_owned(), name.to_owned())).collect())
    }

    async fn commit(&self, name: &str) -> Option<String> {
        let name = format!("{name}^{{commit}}");
        self.git(&["rev-parse", "--verify", "--quiet", "--end-of-options", &name]).await.ok()
    }

    /// Commits the files in `folder` as they are now. The folder is only read.
    pub async fn snapshot(&self, folder: &Path) -> Result<String, String> {
        let path = self.path.to_string_lossy();
        self.run(folder, &["init", "--quiet", "--bare", "--template=", "--", &path]).await?;
        let excludes = self.path.join("excludes");
        fs::write(&excludes, NEVER_SOURCE).map_err(|error| error.to_string())?;
        let excludes = format!("core.excludesFile={}", excludes.display());
        let add = ["-c", &excludes, "--git-dir", &path, "--work-tree=.", "add"];
        self.run(folder, &[&add[..], &["--all"]].concat()).await?;

        // Such as a build tool's wrapper, committed in spite of `*.jar`. Not every folder is in git.
        let list =
            ["-c", &excludes, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];
        let ignored = self.run(folder, &list).await.unwrap_or_default();
        let ignored: Vec<_> = ignored.split('\0').filter(|f| folder.join(f).is_file()).collect();
        for files in ignored.chunks(1000) {
            self.run(folder, &[&add[..], &["--force", "--"], files].concat()).await?;
        }
        let tree = self.git(&["write-tree"]).await?;
        self.git(&["commit-tree", "--no-gpg-sign", "-m", "Snapshot", &tree]).await
    }

    /// Whether two commits differ only in documents, tests and the files in `unbuilt`.
    pub async fn builds_alike(&self, old: &str, new: &str, unbuilt: &[PathBuf]) -> bool {
        let patterns = NEVER_BUILT.split(' ').map(|pattern| format!(":(exclude){pattern}"));
        let files = unbuilt.iter().map(|file| format!(":(exclude,literal){}", file.display()));
        let others: Vec<_> = patterns.chain(files).collect();
        let diff = ["--no-literal-pathspecs", "diff-tree", "-r", "--quiet", old, new, "--"];
        let diff: Vec<_> = diff.into_iter().chain(others.iter().map(String::as_str)).collect();
        self.git(&diff).await.is_ok()
    }

    /// Replaces whatever is at `folder`.
    pub async fn check_out(&self, commit: &str, folder: &Path) -> Result<(), String> {
        let _ = fs::remove_dir_all(folder);
        let folder = folder.to_string_lossy();
        // The second `--force` is for a checkout that an interruption left locked.
        let add = ["worktree", "add", "--force", "--force", "--detach", "--", &folder, commit];
        self.git(&add).await.map(drop)
    }

    async fn git(&self, arguments: &[&str]) -> Result<String, String> {
        self.run(&self.path, &[&["--git-dir=."], arguments].concat()).await
    }

    async fn run(&self, dir: &Path, arguments: &[&str]) -> Result<String, String> {
        let line = shell_words::join(arguments);
        tracing::debug!("running in {}: git {line}", dir.display());
        self.log.annotate(&format!("$ git {line}"));
        let mut command = Command::new("git");
        command.args(["-c", "core.hooksPath=/dev/null", "-c", "core.autocrlf=false"]);
        command.args(arguments).current_dir(dir).envs(ENVIRONMENT);
        // A git hook that starts a run has these set to the user's own repository.
        for variable in ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"] {
            command.env_remove(variable);
        }
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut tree =
            Tree::spawn(command).map_err(|error| format!("cannot start git: {error}"))?;
        let (stdout, stderr) = (text(tree.stdout.take()), text(tree.stderr.take()));
        let ended = timeout(TIMEOUT, async { tokio::join!(tree.wait(), stdout, stderr) }).await;
        let (status, stdout, stderr) =
            ended.map_err(|_| format!("git took more than {} s", TIMEOUT.as_secs()))?;
        stderr.lines().for_each(|line| self.log.annotate(line));
        if status.is_ok_and(|status| status.success()) {
            return Ok(stdout.trim_end().to_owned());
        }
        let cause = stderr.lines().find_map(|line| line.strip_prefix("fatal: "));
        Err(cause.or(stderr.lines().last()).unwrap_or("git failed").to_owned())
    }
}

async fn text(stream: Option<impl AsyncRead + Unpin>) -> String {
    let mut bytes = Vec::new();
    if let Some(mut stream) = stream {
        let _ = stream.read_to_end(&mut bytes).await;
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
