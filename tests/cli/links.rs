//! The links between the pages of the manual.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::support::REPO;

fn pages() -> Vec<PathBuf> {
    let files = [REPO.to_owned(), format!("{REPO}/docs")].map(|it| fs::read_dir(it).unwrap());
    let files = files.into_iter().flatten().map(|entry| entry.unwrap().path());
    files.filter(|file| file.extension() == Some("md".as_ref())).collect()
}

/// Where a page's links and pictures lead, within the repository.
fn links(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let links = Parser::new_ext(&text, Options::ENABLE_TABLES).filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url),
        _ => None,
    });
    links.filter(|link| !link.contains("://")).map(String::from).collect()
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let (mut anchors, mut title) = (Vec::new(), String::new());
    for event in Parser::new(&fs::read_to_string(page).unwrap()) {
        match event {
            Event::Start(Tag::Heading { .. }) => title.clear(),
            Event::Text(text) | Event::Code(text) => title += &text.to_lowercase(),
            Event::End(TagEnd::Heading(_)) => {
                title.retain(|c| c.is_alphanumeric() || " -_".contains(c));
                anchors.push(title.replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}

#[test]
fn every_link_in_the_docs_leads_somewhere() {
    let mut broken = Vec::new();
    for page in pages() {
        for link in links(&page) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !file.exists() || !anchor.is_empty() && !anchors(&file).contains(&anchor.into()) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_leads_to_all_docs() {
    let repo = Path::new(REPO);
    let linked: Vec<_> = links(&repo.join("README.md")).iter().map(|it| repo.join(it)).collect();
    for page in pages().iter().filter(|page| page.starts_with(repo.join("docs"))) {
        assert!(linked.contains(page), "{}", page.display());
    }
}
