//! These tests judge plans by a real repository's files, commits and test runs.

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks, section};
use serde_json::json;

use super::*;

const PATH: &str = "docs/superpowers/plans/2026-03-02-export.md";
const PLAN: &str = r#"# Export Implementation Plan

**Goal:** Export orders | refunds as CSV.

### Task 1: Name the columns
- Modify: `src/orders.py:10-20`
- [ ] Commit

```bash
git commit -m "feat(export): name the columns"
```

### Task 2: Stream rows
- Create: `src/export.py`
- [ ] Write it

```python
def write_rows(out):
# Task 9: only a comment
```

### Task 3: Add the route
- Create: `src/routes.py`
- Test: `tests/test_routes.py`

### Task 4: Add the button
- Create: `web/button.ts`
- [x] Draw it

### Task 5: Log each export
- Modify: `src/log.py`

### Task 6: Tell the team
"#;

fn planned() -> World {
    let world = World::new().in_git();
    for (path, text) in [("src/orders.py", "old"), ("src/log.py", "old"), (PATH, PLAN)] {
        world.write(path, text);
    }
    commit(&world, "Plan the export");
    world
}

fn half_done() -> World {
    let world = planned();
    world.write("src/orders.py", "COLUMNS = []");
    commit(&world, "feat: name the columns (#4)");
    world.write("src/export.py", "def write_rows(out): ...");
    commit(&world, "More work");
    world.write("src/routes.py", "route");
    world
}

fn verdicts(world: &World) -> Vec<String> {
    let plans = world.handoff(&["plans", "--json"]).json();
    plans["plans"][0]["steps"]
        .as_array()
        .unwrap()
        .iter()
        .map(|step| step["status"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn each_step_is_judged_by_its_evidence_in_a_fresh_clone_too() {
    assert_eq!(
        verdicts(&planned()),
        ["not_started", "not_started", "not_started", "partly_done", "not_started", "unknown"]
    );
    let mut world = half_done();
    insta::with_settings!({ filters => varying() }, { insta::assert_snapshot!(world.handoff(&["plans"]).ok()) });
    world.git(&["clone", ".", "../clone"]);
    world.project = world.root.join("clone");
    assert_eq!(
        verdicts(&world),
        ["done", "done", "not_started", "partly_done", "not_started", "unknown"]
    );
}

#[test]
fn the_last_test_run_confirms_a_step_or_takes_it_back() {
    let world = half_done();
    world.write("tests/test_routes.py", "def test(): ...");
    assert_eq!(verdicts(&world)[1..3], ["done", "partly_done"]);
    let claude = Simulated::new(&world);
    claude.bash("pytest", "3 passed");
    assert_eq!(verdicts(&world)[2], "partly_done", "the run is older than the files");
    for path in ["src/routes.py", "tests/test_routes.py"] {
        std::fs::File::open(world.project.join(path))
            .unwrap()
            .set_modified(std::time::UNIX_EPOCH)
            .unwrap();
    }
    assert_eq!(verdicts(&world)[1..3], ["done", "done"]);
    claude.call(
        "Bash",
        json!({ "command": "pytest" }),
        Err("Exit code 1\nsrc/export.py:1: TypeError"),
    );
    assert_eq!(verdicts(&world)[1..3], ["partly_done", "partly_done"]);
}

#[test]
fn a_plan_counts_once_it_is_approved_in_plan_mode() {
    let plan = "# Cache\n\n## Context\n\n1. It is slow\n\n## Steps\n\n1. ✅ Look around\n2. Create cache.py\n   1. with care\n";
    let world = World::new().in_git();
    let claude = Simulated::new(&world);
    claude.call("ExitPlanMode", json!({ "plan": plan }), Ok(json!({ "plan": plan })));
    claude.call(
        "ExitPlanMode",
        json!({ "plan": "# Refused\n\n1. Rewrite it all" }),
        Err("The user doesn't want to proceed"),
    );
    assert_eq!(verdicts(&world), ["done", "not_started"]);
    assert_lacks(&world.handoff(&["plans"]).ok(), &["Refused"]);
    assert_has(&task(&world, "new|--plan|cache"), &["Created Cache", "Next: Create cache.py"]);
}

#[test]
fn the_index_only_gains_the_rows_that_it_lacks() {
    let world = planned();
    let path = ".plan/plan_index.md";
    let before = "# Ours\r\n\r\n| # | File | Problem Solved | By |\r\n|--|--|--|--|\r\n| 7 | gone.md | x | y |\r\n| 8 | Login.md | x | y |\r\n\r\nThe end";
    world.write(path, before);
    world.write(".plan/2026-01-05-login.md", "# Login\n");
    assert_has(
        &world.handoff(&["plans"]).ok(),
        &["lacks 2026-03-02-export.md;", "not there: gone.md\n"],
    );
    for _ in 0..2 {
        world.handoff(&["plans", "--update-index"]).ok();
        let row =
            "| 9 | 2026-03-02-export.md | Export orders \\| refunds as CSV. | |\r\n\r\nThe end";
        assert_eq!(world.read(path), before.replace("\r\nThe end", row));
    }
}

#[test]
fn resume_holds_the_board_memory_and_the_plan_against_each_other() {
    let world = planned();
    task(&world, "new|--plan|export");
    task(&world, "update|--done|5");
    world.write("src/orders.py", "COLUMNS = []");
    commit(&world, "feat(export): name the columns");
    let folder: String = world
        .project
        .to_str()
        .unwrap()
        .chars()
        .map(|mark| if mark.is_ascii_alphanumeric() { mark } else { '-' })
        .collect();
    world.write(
        world.config.join("projects").join(folder).join("memory/MEMORY.md"),
        "- Export is finished\n- We use tabs\n",
    );
    let resumed = world.handoff(&["resume", "--json"]).json();
    let text = resumed["text"].as_str().unwrap();
    assert_has(
        section(text, "Where they disagree"),
        &[
            "CP-1 (Name the columns) as open",
            "CP-5 (Log each export) as done",
            "step 4 (Add the button) ticked",
            "MEMORY.md says",
        ],
    );
    assert_eq!((&resumed["plan"]["name"], &resumed["task"]["plan"]), (&PATH.into(), &PATH.into()));
    insta::with_settings!({ filters => varying() }, { insta::assert_snapshot!(text) });
}

#[test]
fn with_only_a_plan_resume_gives_its_first_open_step() {
    let next = half_done().handoff(&["resume", "--json"]).json()["next_step"].take();
    assert_eq!(next, format!("Step 3 of `{PATH}`: Add the route (partly done)"));
}

#[test]
fn a_mention_a_revert_a_comment_or_an_old_name_is_no_proof() {
    let world = World::new().in_git();
    let steps = [
        "Add a rate limit",
        "Retry with `git commit -m 'Add retry'`",
        "Make `export()` in a.py stream",
        "Add `parse()` to b.py",
        "Move c.py to d.py",
    ];
    world.write(".plan/one.md", steps.map(|step| format!("- [ ] {step}\n")).concat());
    ["a.py", "b.py", "c.py"].iter().for_each(|path| _ = world.write(path, "def export(): ...\n"));
    ["Plan", "TODO: add a rate limit later", "Add retry", "Revert \"Add retry\""]
        .iter()
        .for_each(|subject| commit(&world, subject));
    ["a.py", "b.py"]
        .iter()
        .for_each(|path| _ = world.write(path, "def export(): ...\n# TODO parse\n"));
    world.git(&["mv", "c.py", "d.py"]);
    commit(&world, "Work");
    world.git(&["mv", ".plan/one.md", ".plan/two.md"]);
    commit(&world, "Rename the plan");
    assert_eq!(verdicts(&world), ["unknown", "unknown", "partly_done", "partly_done", "done"]);
}

#[test]
fn search_covers_tasks_and_plans() {
    let world = with_task(planned());
    assert_eq!(crate::memory::found(&world, &["button"], "source"), ["plan", "task"]);
}
