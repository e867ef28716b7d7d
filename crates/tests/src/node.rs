//! The scripts in `node/`, which drive a browser and the official MCP client.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use crate::{Ran, World, files_below, plugin};

/// The scripts beside their packages, under `target/`. The first call needs the network.
pub fn installed() -> &'static PathBuf {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        let (source, folder) =
            (plugin::repository().join("crates/tests/node"), plugin::work_dir().join("node"));
        if !crate::host::is_isolated() {
            let (_lock, wanted) =
                (plugin::lock("node"), fs::read(source.join("package.json")).unwrap());
            fs::create_dir_all(&folder).unwrap();
            for file in files_below(&source) {
                fs::copy(&file, folder.join(file.file_name().unwrap())).unwrap();
            }
            if fs::read(folder.join("installed")).ok().as_ref() != Some(&wanted) {
                Ran::of(Command::new("npm").args(["install", "--silent", "--prefix"]).arg(&folder))
                    .ok();
                fs::write(folder.join("installed"), wanted).unwrap();
            }
        }
        folder
    })
}

pub fn program() -> PathBuf {
    on_path(&["node"])
}

pub fn script(world: &World, name: &str) -> Command {
    let mut node = world.command(program());
    node.arg(installed().join(name));
    node
}

/// A script whose first argument is the browser.
pub fn in_browser(world: &World, name: &str) -> Command {
    let mut node = script(world, name);
    node.arg(on_path(&["google-chrome", "chromium", "chromium-browser"]));
    node
}

fn on_path(names: &[&str]) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut places = names
        .iter()
        .flat_map(|name| std::env::split_paths(&path).map(move |folder| folder.join(name)));
    places
        .find(|place| place.is_file())
        .unwrap_or_else(|| panic!("none of {names:?} is on PATH; scripts/test.sh installs it"))
}
