//! Many plans and large results stay cheap. The times are in the benchmark.

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::json;

use super::*;

/// Each plan is committed in a state of its own. Only the even ones are then carried out.
fn with_plans(count: usize) -> World {
    let world = World::new().in_git();
    for number in 0..count {
        let source = format!("src/part{number}.py");
        let step = format!(
            "### Task 1: Add it\n- Modify: `{source}`\n```python\ndef export_{number}():\n    pass\n```\n"
        );
        world.write(&source, "pass\n");
        commit(&world, "Prepare");
        world.write(format!(".plan/part-{number:02}.md"), format!("# Part {number}\n{step}"));
        commit(&world, "Plan");
        world.write(&source, format!("def export_{number}():\n    pass\n"));
        commit(&world, "Work");
    }
    for number in (1..count).step_by(2) {
        world.write(format!("src/part{number}.py"), "pass\n");
    }
    commit(&world, "Take half of it back");
    world
}

#[test]
fn more_plans_start_git_no_more_often_and_each_counts_from_its_own_commit() {
    let starts = [2, 12].map(|count| {
        let world = with_plans(count);
        let trace = world.root.join("trace");
        let world = world.with("GIT_TRACE", trace.to_str().unwrap());
        let listed = world.handoff(&["plans", "--json"]).json();
        let plans = listed["plans"].as_array().unwrap();
        assert_eq!(plans.len(), count);
        for plan in plans {
            let number: usize = plan["title"].as_str().unwrap()["Part ".len()..].parse().unwrap();
            assert_eq!(plan["status"], ["done", "not_started"][number % 2], "{plan}");
        }
        world.read(trace).matches("built-in: git").count()
    });
    assert!(starts[0] > 0 && starts[0] == starts[1], "{starts:?}");
}

#[test]
fn a_result_of_many_rows_is_logged_by_its_ends_and_without_secrets() {
    let world = World::new();
    let claude = Simulated::new(&world);
    let row = |id| json!({ "id": id, "password": "Kq7Vx2Lm9Zp4" });
    let rows: Value = (0..20_000).map(row).collect();
    for response in [json!({ "rows": rows }), rows] {
        claude.call("mcp__db__query", json!({}), Ok(response));
        let log = claude.layer(3);
        assert_has(log.lines().last().unwrap(), &[r#"id\":0,"#, r#"id\":19999,"#]);
        assert_lacks(&log, &["Kq7Vx2Lm9Zp4"]);
    }
}
