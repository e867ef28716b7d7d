use handoff_tests::api::{bash, text, tool};
use handoff_tests::host::{Headless, isolated};
use handoff_tests::{assert_has, assert_lacks, files_below};
use serde_json::json;

use super::world;
use crate::memory::found;

#[test]
fn a_session_that_enters_a_worktree_has_that_worktrees_branch_and_board() {
    isolated(|| {
        let world = world();
        world.handoff(&["task", "new", "Main work"]).ok();
        let mut claude = Headless::start(&world, &["--allowedTools=EnterWorktree,ExitWorktree"]);
        let steps = [
            tool("EnterWorktree", json!({ "name": "export" })),
            bash("git commit -q --allow-empty -m 'Add the marmalade export'"),
            bash("handoff task new 'Tree work'"),
        ];
        claude.turn("Never push to main. Build the quince report.", steps);
        let board = claude.command("/handoff-board");
        assert_has(&board, &["Tree work"]);
        assert_lacks(&board, &["Main work"]);
        claude.turn("/handoff", [text("## Next\n- Ship it")]);
        let tree = world.project.join(".claude/worktrees/export");
        let document = world.read(&files_below(&tree.join(".claude/handoffs"))[0]);
        assert_has(
            &document,
            &["worktree-export", "Add the marmalade export", "Never push to main."],
        );

        claude.turn("Leave.", [tool("ExitWorktree", json!({ "action": "keep" }))]);
        assert_has(&claude.command("/handoff-board"), &["Main work"]);
        claude.turn("Again.", [tool("EnterWorktree", json!({ "name": "second" }))]);
        claude.exit();
        for name in ["export", "second"] {
            world.git(&["worktree", "remove", "-ff", &format!(".claude/worktrees/{name}")]);
        }
        assert_has(&found(&world, &["quince"], "text").concat(), &["Build the quince report."]);
        assert_has(&world.handoff(&["resume"]).ok(), &["Never push to main."]);
        assert_eq!(world.hook_errors(), "");
    });
}
