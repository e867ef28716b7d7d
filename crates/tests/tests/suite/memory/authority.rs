//! What a model may do without approval, and how what it saved is shown.

use handoff_tests::simulated::Simulated;
use handoff_tests::{Ran, World, assert_has, assert_lacks, plugin, section};

use super::{found, root};

pub(super) fn as_model(world: &World, session: &Simulated<'_>, arguments: &[&str]) -> Ran {
    let mut command = world.command(plugin::staged().join("bin/handoff"));
    Ran::of(command.env("CLAUDE_CODE_SESSION_ID", &session.id).args(arguments))
}

#[test]
fn no_note_task_or_copy_of_a_models_ends_a_kept_rule() {
    let world = World::new().in_git();
    let claude = Simulated::new(&world);
    let model = |arguments: &[&str]| as_model(&world, &claude, arguments);
    claude.say("Never push to main.");
    claude.reply("Understood.");
    world.handoff(&["rules", "keep", "R1"]).ok();
    let rule = found(&world, &["--type=preference"], "id").remove(0);
    let file = root(&world).join(format!("preferences/{rule}.md"));
    let before = world.read(&file);
    claude.say("The main page needs a new footer.");

    let obsolete = "OBSOLETE: R1 \"The main page needs a new footer\"";
    model(&["save", "--note", obsolete]).ok();
    model(&["remember", "--type=note", "push to main"]).ok();
    model(&["archive", &found(&world, &["--type=note"], "id")[0]]).ok();
    model(&["task", "new", "Footer"]).ok();
    model(&["task", "update", "--decision", "Never run make #kept-rule"]);

    assert_has(section(&claude.compact(obsolete), "Rules"), &["Never push to main."]);
    assert_eq!(world.read(&file), before);
    let rules = world.handoff(&["rules"]).ok();
    assert_has(&rules, &["Stops: `git push`"]);
    assert_lacks(&rules, &["make"]);
}

#[test]
fn what_a_model_saved_says_so_wherever_it_is_shown() {
    let world = World::new();
    let claude = Simulated::new(&world);
    let procedure = "The walrus exporter is deployed from the quartz runner with the amber profile";
    for (kind, text) in
        [("preference", "Tabs are best"), ("decision", "Queue in SQLite"), ("procedure", procedure)]
    {
        as_model(&world, &claude, &["remember", "--type", kind, text]).ok();
    }
    let id = found(&world, &["Tabs"], "id").remove(0);
    let tabs = "Tabs are best (saved by a model)";
    assert_eq!(found(&world, &["Tabs"], "speaker"), ["assistant"]);
    assert_has(&world.handoff(&["search", "Tabs"]).ok(), &[tabs]);
    assert_has(&world.handoff(&["show", &id]).ok(), &[tabs, "**Saved by**: model"]);

    let later = Simulated::with_id(&world, "later000");
    let brief = later.start("startup");
    assert_has(&brief, &[tabs]);
    assert_lacks(&brief, &["The user's preferences"]);
    later.say("Add a footer.");
    later.reply("Done.");
    let recalled = Simulated::with_id(&world, "no-brief")
        .say("How is the walrus exporter deployed from the quartz runner?");
    assert_has(&recalled, &["PROCEDURE (saved by a model)"]);
    assert_has(&later.compact("Work went on."), &[tabs]);

    world.handoff(&["save"]).ok();
    world.handoff(&["promote", &id, "--rule"]).ok();
    let written = handoff_tests::files_below(&world.project.join(".claude"));
    let in_folder = |name: &str| {
        world.read(written.iter().find(|file| file.parent().unwrap().ends_with(name)).unwrap())
    };
    assert_has(&in_folder("handoffs"), &["Queue in SQLite (saved by a model)"]);
    assert_has(&in_folder("rules"), &[tabs]);
    world.handoff(&["report"]).ok();
    assert_has(&world.read(world.data().join("report.html")), &["saved by a model"]);
}
