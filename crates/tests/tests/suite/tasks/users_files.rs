//! These tests use boards as people and other tools keep them.

use handoff_tests::{World, assert_has};
use serde_json::json;

use super::*;

const ODD_BOARD: &str = "# 看板

> 先看这里

## 进行中

| Issue | 任务 | 负责人 | 状态 | 阶段 | 下一动作 | 更新 |
|:--|:--|:--|:--|:--|:--|:--|
| #21 | [计费](./ongoing/q2/billing.md) | 甲 |⏳️| implementation | 对账 | 2026/5/3 |

| #21 | 重试队列 | 乙 | 🔴 | backlog | 选型 | 05-01 |

## 指标

| 月份 | 数量 |
|---|---|
| 五月 | 3 |
";
const BILLING: &str = "# 【impl】计费

> 一句话目标：按量计费

## 背景

```
- 下一动作：这只是例子
```

## Checkpoint

| CP | 内容 | 状态 | 备注 |
|---|---|---|---|
| CP-1 | 建表 | ✔ 完成 | 上周 |
| CP-2 | 对账 | ⏳ | |

## 当前上下文

- **决策**：按小时汇总
- **阻塞**：无
- **下一动作**：对账

---
*Issue: #21 | Updated: 2026-05-03 10:00 | Git: 1a2b3c4*
";

fn world_with(form: impl Fn(&str) -> String) -> World {
    let world = World::new();
    world.write(BOARD, form(ODD_BOARD));
    world.write(".working-memory/ongoing/q2/billing.md", form(BILLING));
    world.write(".working-memory/ongoing/q2/notes.md", form("# 会议记录\n"));
    world.write(
        ".working-memory/ongoing/issue-21-retry.md",
        form("# Issue #21：重试队列\n\n## Checkpoint\n\n- [x] 调研\n- [ ] 选型\n"),
    );
    world
}

#[test]
fn every_way_of_saving_gives_the_same_tasks_and_an_update_changes_only_its_cells() {
    let forms: [fn(&str) -> String; 4] = [
        str::to_owned,
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
        |text| text.replace('：', ":"),
    ];
    let clean = tasks(&world_with(str::to_owned));
    assert_eq!(
        (clean.len(), &clean[0]["decisions"], &clean[0]["next"]),
        (2, &json!(["按小时汇总"]), &json!("对账"))
    );
    assert_eq!(
        [marks(&clean[0]), marks(&clean[1])],
        [["done", "in_progress"], ["done", "not_started"]]
    );
    for form in forms {
        let world = world_with(form);
        assert_eq!((tasks(&world), world.read(BOARD)), (clean.clone(), form(ODD_BOARD)));
        task(&world, "update|计费|--done|2|--next|上线");
        let board = world.read(BOARD);
        let file = world.read(".working-memory/ongoing/q2/billing.md");
        let time = &file.split_once("Updated: ").unwrap().1[..23];
        assert_eq!(
            board,
            form(&ODD_BOARD.replace("对账 | 2026/5/3", &format!("上线 | {}", &time[..10])))
        );
        assert_eq!(
            file,
            form(
                &BILLING
                    .replace("⏳", "✅")
                    .replace("：对账", "：上线")
                    .replace("2026-05-03 10:00", time)
            )
        );
    }
}

#[test]
fn a_checkpoint_file_of_another_shape_loses_nothing() {
    let world = world_with(str::to_owned);
    let path = ".working-memory/.checkpoint";
    world.write(path, r#"{"tool": "other", "active_tasks": [{"file": "ongoing/issue-21-retry.md", "cp": "CP-2"}]}"#);
    task(&world, "checkpoint|计费");
    assert_has(&world.read(path), &["\"tool\": \"other\"", "\"cp\": \"CP-2\"", "\"issue\": 21"]);
    world.write(path, "## Notes of the day\n");
    assert_has(&task(&world, "checkpoint|计费"), &["is not JSON"]);
    assert_eq!(world.read(format!("{path}.bak")), "## Notes of the day\n");
}

#[test]
fn a_file_that_cannot_be_read_is_named_and_left_alone() {
    let conflicted = format!("<<<<<<< HEAD\n{BILLING}=======\n>>>>>>> other\n").into_bytes();
    for (content, cause) in [
        (b"\xff\xfe#\0".to_vec(), "not UTF-8"),
        (conflicted, "conflict marks"),
        (vec![b'x'; 3 << 20], "over 2 MB"),
    ] {
        let world = world_with(str::to_owned);
        let path = world.write(".working-memory/ongoing/q2/billing.md", &content);
        assert_has(&world.handoff(&["task", "update", "计费"]).failed(), &["billing.md", cause]);
        assert_eq!(
            (std::fs::read(path).unwrap(), world.read(BOARD)),
            (content, ODD_BOARD.to_owned())
        );
    }
}
