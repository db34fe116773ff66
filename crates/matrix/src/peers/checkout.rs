//! Turns a peer's ref or local folder into a checkout in the cache.
//!
//! Each commit is built in a folder of its own, and the peer's link moves there only once that has
//! succeeded. So nothing that fails or is interrupted can spoil the last good build.

use std::fs::{self, File};
#[cfg(unix)]
use std::os::unix::fs::symlink as symlink_dir;
#[cfg(windows)]
use std::os::windows::fs::symlink_dir;
use std::path::Path;
use std::sync::Arc;
use std::{io, process};

use interop_process::until_interrupted;
use interop_runner::{Builder, Console, Error, Failure, Output, Stage, lock_folder};
use tracing::info;

use super::git::Repository;
use super::{Checkout, Peer, Source};
use crate::Suite;
use crate::suite::Language;

/// Holds the commit of a checkout that has been built. Packages rebuild when it changes.
const STAMP: &str = ".harness-built";

impl Suite {
    /// Fetches the peers whose checkouts may have programs or transports of their own, and lets
    /// those take the place of ours. They change the cells, so this comes before [`Suite::plan`].
    ///
    /// It is an error if a peer in `named` cannot be fetched. Any other peer fails only the
    /// scenarios that use it, later.
    pub async fn use_own_programs(&mut self, stage: Stage, named: &[&str]) -> Result<(), Error> {
        let may_differ = |peer: &Peer| {
            let mut users =
                self.matrix.languages.values().filter(|it| it.peers.contains(&peer.name));
            peer.entry.suite.is_some() || users.any(Language::may_gain_transport)
        };
        let peers = self.peers.values().filter(|it| may_differ(it) && it.needs_checkout());
        for peer in peers.map(Arc::clone).collect::<Vec<_>>() {
            let logs = self.root.join("logs");
            fs::create_dir_all(&logs).map_err(Error::at(&logs))?;
            let log = logs.join(format!("peer-{}.log", peer.name));
            let output = Output::logged_to(&log).map_err(Error::at(&log))?;
            let found = async {
                let _lock = peer.lock(&Console::new(0)).await?;
                if stage == Stage::Prepared { peer.last_built() } else { peer.fetch(&output).await }
            };
            match until_interrupted(found).await.map_err(Error::Interrupted)? {
                Ok(checkout) => self.use_programs_in(&peer.name, &checkout.folder)?,
                Err(cause) if named.contains(&peer.name.as_str()) => {
                    return Err(Error::Usage(peer.describe_problem(&cause, &log)));
                }
                Err(cause) => info!("not using the programs of {}: {cause}", peer.name),
            }
        }
        Ok(())
    }
}

impl Peer {
    /// Fetches and builds its checkout, or if this run already has, returns the earlier outcome.
    pub(super) async fn prepare_once(&self, builder: &Builder<'_>) -> Result<(), Failure> {
        if let Some(outcome) = self.prepared.get() {
            return outcome.clone();
        }
        let outcome = self.prepare(builder).await;
        self.prepared.get_or_init(|| outcome).clone()
    }

    async fn prepare(&self, builder: &Builder<'_>) -> Result<(), Failure> {
        let log = &builder.build_logs().join(format!("peer-{}.log", self.name));
        let failed = |cause: String, output| {
            Failure::new("peer", self.describe_problem(&cause, log), output)
        };
        let output = Output::logged_to(log).map_err(|error| failed(error.to_string(), None))?;
        let name = format!("{} at {}", self.name, self.source);
        let work = async {
            let _lock = self.lock(builder.console()).await?;
            let checkout = self.fetch(&output).await?;
            if let Some(warning) = &checkout.warning {
                builder.console().warn(&self.describe_problem(warning, log));
            }
            if checkout.is_built() {
                info!("{name}: build skipped, because {} is already built", checkout.commit);
            } else {
                let (source, env) = self.build();
                let command = builder.command(&checkout.folder, source, &env);
                command.run(&output).await.map_err(|cause| format!("its build {cause}"))?;
            }
            self.publish(checkout).map_err(|error| format!("{}: {error}", self.link().display()))
        };
        builder.with_progress(&name, work).await.map_err(|cause| failed(cause, Some(&output)))
    }

    /// Locks its store against other runs.
    async fn lock(&self, console: &Console) -> Result<File, String> {
        let store = self.store();
        let locked = async {
            fs::create_dir_all(&store)?;
            lock_folder(&store, || console.waiting_for(&self.name)).await
        };
        locked.await.map_err(|error| format!("{}: {error}", store.display()))
    }

    /// What an earlier run built.
    pub(super) fn last_built(&self) -> Result<&Checkout, String> {
        let folder = self.link();
        let commit = stamp(&folder).ok_or("it has not been built; run without --prepared")?;
        Ok(self.checkout.get_or_init(|| Checkout { commit, folder, warning: None }))
    }

    /// Finds its commit, once in a run, and checks that commit out.
    async fn fetch(&self, log: &Output) -> Result<&Checkout, String> {
        if let Some(checkout) = self.checkout.get() {
            return Ok(checkout);
        }
        info!("fetching {} at {}", self.name, self.source);
        let repository = Repository { path: self.store().join("repository"), log };
        let (commit, warning) = match &self.source {
            Source::Git { url, reference } => resolve(&repository, url, reference).await?,
            Source::Folder(folder) => {
                let commit = repository.snapshot(folder).await;
                let commit = commit.map_err(|cause| format!("cannot copy it: {cause}"))?;
                match stamp(&self.link()) {
                    Some(built)
                        if repository.builds_alike(&built, &commit, &self.unbuilt).await =>
                    {
                        (built, None)
                    }
                    _ => (commit, None),
                }
            }
            Source::Release(_) => unreachable!("each package installs a release for itself"),
        };
        let folder = self.cache.join(self.checkout_prefix() + Checkout::short_commit(&commit));
        if stamp(&folder).is_none() {
            let checked_out = repository.check_out(&commit, &folder).await;
            checked_out.map_err(|cause| format!("cannot check out {commit}: {cause}"))?;
        }
        Ok(self.checkout.get_or_init(|| Checkout { commit, folder, warning }))
    }

    /// Points its links at a checkout that is now built, and removes the older checkouts.
    fn publish(&self, checkout: &Checkout) -> io::Result<()> {
        if !checkout.is_built() {
            fs::write(checkout.folder.join(STAMP), format!("{}\n", checkout.commit))?;
        }
        let link = self.link();
        // The Java SDK's runner has its clones where we have links.
        if link.join(".git").is_dir() && !link.is_symlink() {
            fs::rename(&link, self.store().join(format!("{}.earlier", self.key())))?;
        }
        point_link(&link, &checkout.folder)?;
        point_link(&link.with_file_name(&self.name), &link)?;
        for other in fs::read_dir(&self.cache)?.flatten() {
            let is_own = other.file_name().to_string_lossy().starts_with(&self.checkout_prefix());
            if is_own && other.path() != checkout.folder {
                let _ = fs::remove_dir_all(other.path());
            }
        }
        Ok(())
    }

    /// Its checkouts lie beside its link, since a `build` may name the suite's files by `../`.
    fn checkout_prefix(&self) -> String {
        format!(".{}+", self.key())
    }

    fn describe_problem(&self, cause: &str, log: &Path) -> String {
        format!("{} at {}: {cause}; the log is {}", self.name, self.source, log.display())
    }
}

impl Checkout {
    fn is_built(&self) -> bool {
        stamp(&self.folder).is_some_and(|commit| commit == self.commit)
    }
}

/// The commit, and a warning if the repository could not be asked for a newer one.
async fn resolve(
    repository: &Repository<'_>,
    url: &str,
    reference: &str,
) -> Result<(String, Option<String>), String> {
    let unfetched = if repository.exists() {
        repository.fetch().await.err().map(|cause| format!("cannot fetch {url}: {cause}"))
    } else {
        repository.clone_from(url).await.map_err(|cause| format!("cannot clone {url}: {cause}"))?;
        None
    };
    match (repository.resolve(reference).await, unfetched) {
        (Some(commit), unfetched) => {
            Ok((commit, unfetched.map(|cause| format!("using the last fetch; {cause}"))))
        }
        (None, Some(cause)) => Err(cause),
        (None, None) if Path::new(reference).is_dir() => {
            Err(format!("{url} has no such ref; for the folder, write ./{reference}"))
        }
        (None, None) => Err(format!("{url} has no such branch, tag or commit")),
    }
}

/// A rename is atomic, so a program that follows the link meanwhile finds one target or the other.
fn point_link(link: &Path, target: &Path) -> io::Result<()> {
    let draft = link.with_file_name(format!(".link-{}", process::id()));
    symlink_dir(target, &draft)?;
    fs::rename(&draft, link).inspect_err(|_| drop(fs::remove_file(&draft)))
}

fn stamp(folder: &Path) -> Option<String> {
    Some(fs::read_to_string(folder.join(STAMP)).ok()?.trim().to_owned())
}
