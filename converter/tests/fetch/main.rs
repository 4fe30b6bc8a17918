//! Downloads, against loopback servers that follow the hub's and Mozilla's documented formats.

mod hub;
mod pairs;
mod server;

use std::cell::RefCell;
use std::path::Path;

use pocketmt_converter::fetch::{Progress, Sources};
use server::Server;
use tempfile::TempDir;

/// Stands for a model's weights. Its hash is the first example of FIPS 180-2.
const WEIGHTS: &str = "abc";
const WEIGHTS_SHA256: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

/// One server as both the hub and Mozilla, and empty caches.
struct World {
    server: Server,
    sources: Sources,
    home: TempDir,
}

impl World {
    fn new() -> Self {
        let (server, home) = (Server::start(), TempDir::new().unwrap());
        let sources = Sources {
            cache: home.path().join("pocketmt"),
            mozilla_index: format!("{}/db/models.json", server.address),
            hub: server.address.clone(),
            hub_cache: home.path().join("huggingface"),
            hub_token: None,
            offline: false,
        };
        Self { server, sources, home }
    }
}

/// Each download's name, its announced size and the bytes reported.
#[derive(Default)]
struct Log(RefCell<Vec<(String, Option<u64>, u64)>>);

impl Progress for Log {
    fn start(&self, name: &str, size: Option<u64>) {
        self.0.borrow_mut().push((name.to_owned(), size, 0));
    }

    fn advance(&self, bytes: u64) {
        self.0.borrow_mut().last_mut().unwrap().2 += bytes;
    }
}

/// The paths of the files below `folder`, sorted, without locks.
fn files_under(folder: &Path) -> Vec<String> {
    let mut files = Vec::new();
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            files.extend(files_under(&entry.path()).iter().map(|file| format!("{name}/{file}")));
        } else if !name.ends_with(".lock") {
            files.push(name);
        }
    }
    files.sort();
    files
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: anyhow::Result<T>, cause: &str) {
    let message = format!("{:#}", result.unwrap_err());
    assert!(message.contains(cause) && !message.contains('\n'), "{message}");
}
