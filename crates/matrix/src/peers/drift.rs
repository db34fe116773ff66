//! How far each pinned SDK trails its repository.

use std::collections::BTreeSet;
use std::fs;

use futures::future::join_all;
use interop_runner::Output;

use super::git::Repository;
use super::{Checkout, Peer, Source};
use crate::Suite;

/// One SDK's pin, beside what its repository has now.
#[derive(Debug)]
pub struct Drift {
    /// Such as `java-sdk`.
    pub name: String,
    /// A release or a git ref.
    pub pin: String,
    /// What the repository has, or why it could not be asked.
    pub upstream: Result<Upstream, String>,
}

/// What an SDK's repository has.
#[derive(Debug)]
pub struct Upstream {
    /// The highest version among its tags, apart from pre-releases.
    pub newest: Option<String>,
    /// How many releases follow the pin, if that is a release.
    pub newer: Option<usize>,
    /// The latest commit of its default branch.
    pub head: Option<String>,
}

impl Suite {
    /// Asks the repository of each peer for its tags.
    pub async fn drift(&self) -> Vec<Drift> {
        let drifts = self.peers.values().map(async |peer| Drift {
            name: peer.name.clone(),
            pin: peer.usual.to_string(),
            upstream: self.upstream(peer).await,
        });
        join_all(drifts).await
    }

    async fn upstream(&self, peer: &Peer) -> Result<Upstream, String> {
        let logs = self.root.join("logs");
        let file = logs.join(format!("drift-{}.log", peer.name));
        let log = fs::create_dir_all(&logs).and_then(|()| Output::logged_to(&file));
        let log = log.map_err(|error| format!("{}: {error}", file.display()))?;
        let refs = Repository { path: self.root.clone(), log: &log };
        let refs = refs.remote_refs(&peer.entry.url).await?;
        let tags = refs.iter().filter_map(|(_, name)| name.strip_prefix("refs/tags/"));
        let releases: BTreeSet<_> = tags.filter_map(release).collect();
        let pin = match &peer.usual {
            Source::Release(name) | Source::Git { reference: name, .. } => release(name),
            Source::Folder(_) => None,
        };
        let head = refs.iter().find(|(_, name)| name == "HEAD");
        Ok(Upstream {
            newest: releases.last().map(|it| it.map(|number| number.to_string()).join(".")),
            newer: pin
                .filter(|_| !releases.is_empty())
                .map(|pin| releases.iter().filter(|it| **it > pin).count()),
            head: head.map(|(commit, _)| Checkout::short_commit(commit).to_owned()),
        })
    }
}

/// The numbers of `1.2.3` or `v1.2.3`. Those of `1.2` end in a zero.
fn release(name: &str) -> Option<[u64; 3]> {
    let parts = name.strip_prefix('v').unwrap_or(name).split('.');
    match parts.map(|part| part.parse().ok()).collect::<Option<Vec<_>>>()?[..] {
        [major, minor] => Some([major, minor, 0]),
        [major, minor, patch] => Some([major, minor, patch]),
        _ => None,
    }
}
