//! The parts of the docs that are made from the product, and their links.

use std::fs;

use handoff_tests::{Ran, World, files_below, node, plugin};

/// The commands that a page of help lists, under whichever headings.
fn listed(help: &str) -> impl Iterator<Item = &str> {
    let others = ["Arguments:", "Options:", "Examples:"];
    let sections = help.split("\n\n").filter_map(|section| section.split_once('\n'));
    let rows = sections
        .filter(move |(heading, _)| heading.ends_with(':') && !others.contains(heading))
        .flat_map(|(_, rows)| rows.lines());
    rows.filter_map(|row| row.split_whitespace().next()).filter(|name| *name != "help")
}

/// The help of a command, and then of each below it.
fn reference(world: &World, words: &[&str]) -> String {
    let help = world.handoff(&[words, &["--help"]].concat()).ok();
    let below: String =
        listed(&help).map(|name| reference(world, &[words, &[name]].concat())).collect();
    let lines: Vec<&str> = help.lines().map(str::trim_end).collect();
    format!(
        "\n## {}\n\n```\n{}\n```\n{below}",
        [&["handoff"], words].concat().join(" "),
        lines.join("\n")
    )
}

#[test]
fn the_command_reference_is_the_help() {
    let opening = "# Commands\n\nThis page is generated from `--help`, by `INSTA_UPDATE=always cargo test docs::`.\n";
    let (path, page) = (
        plugin::repository().join("docs/commands.md"),
        opening.to_owned() + &reference(&World::new(), &[]),
    );
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        fs::write(&path, &page).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == page,
        "docs/commands.md is out of date.\n{opening}"
    );
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let top = ["README.md", "README.zh-CN.md", "CONTRIBUTING.md"]
        .map(|name| plugin::repository().join(name));
    for page in files_below(&plugin::repository().join("docs"))
        .into_iter()
        .chain(top)
        .filter(|page| page.extension().unwrap() == "md")
    {
        let text = fs::read_to_string(&page).unwrap();
        let targets = text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
            .filter(|target| !target.contains("://"));
        for target in targets {
            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let linked =
                fs::read(if file.is_empty() { page.clone() } else { page.with_file_name(file) });
            let linked = String::from_utf8_lossy(
                &linked.unwrap_or_else(|_| panic!("{} links {target}", page.display())),
            )
            .to_lowercase();
            assert!(
                anchor.is_empty() || linked.contains(&format!("# {}\n", anchor.replace('-', " "))),
                "{} links {target}",
                page.display()
            );
        }
    }
}

#[test]
#[ignore = "rewrites the pictures in docs/images"]
fn pictures() {
    let (world, folder) =
        (World::new().with("CLICOLOR_FORCE", "1"), plugin::repository().join("docs/images"));
    world.handoff(&["report", "--demo", "-o", "report.html"]).ok();
    let demo = world.write("demo.txt", world.handoff(&["demo"]).ok());
    Ran::of(node::in_browser(&world, "pictures.mjs").args([
        demo,
        world.project.join("report.html"),
        folder.clone(),
    ]))
    .ok();
    assert_eq!(files_below(&folder).len(), 2);
}

#[test]
fn every_source_file_that_the_architecture_page_names_exists() {
    let page =
        fs::read_to_string(plugin::repository().join("docs/internals/architecture.md")).unwrap();
    let crates = plugin::repository().join("crates");
    let mut checked = 0;
    for (name, path) in page.split('`').skip(1).step_by(2).filter_map(|code| code.split_once('/')) {
        let source = crates.join(name).join("src");
        if source.is_dir() {
            // Both a crate and a folder of the plugin are called `hooks`.
            let in_plugin = plugin::repository().join(name).join(path);
            assert!(source.join(path).exists() || in_plugin.exists(), "{name}/{path}");
            checked += 1;
        }
    }
    assert!(checked > 100);
}

#[test]
fn the_manual_stays_short() {
    let pages =
        fs::read_dir(plugin::repository().join("docs")).unwrap().map(|it| it.unwrap().path());
    let mut pages = Vec::from_iter(pages.filter(|page| page.is_file()));
    assert!(pages.len() <= 9, "{pages:?}");
    pages.retain(|page| !page.ends_with("commands.md"));
    pages.push(plugin::repository().join("README.md"));
    let words_in = |page| fs::read_to_string(page).unwrap().split_whitespace().count();
    let words: usize = pages.iter().map(words_in).sum();
    assert!(words <= 12_000, "the manual has {words} words; move details to docs/internals/");
}
