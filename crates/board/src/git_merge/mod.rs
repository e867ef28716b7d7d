//! Repairs a board that git has merged. Git is told to keep the lines of both sides, which needs no
//! setting in anyone's clone. What it has doubled that way is put in order when the board is next
//! read, and [`MergeRepairs`] holds those repairs until they are written.

mod board;
mod history;
mod lines;
mod task;

use anyhow::Result;
use handoff_base::text::sheet::Sheet;
use handoff_base::{tr, tr_error};

use self::history::LineHistory;
pub(super) use self::lines::sides;
use self::lines::without_marks;
use crate::file::TaskFile;
use crate::folder::Folder;
use crate::workspace::{ARCHIVED_ROWS, Workspace};
use crate::{FOLDER, table};

const ATTRIBUTES: &str = ".gitattributes";
const KEEP_BOTH_SIDES: &str = "\
# Git keeps the lines of both sides in a merge, and auto-handoff puts them in order.
*.md merge=union
*.bak merge=union
.checkpoint merge=union
";

/// Holds what was put in order after a merge, but is not written yet.
#[derive(Default)]
pub(super) struct MergeRepairs {
    /// This is true if both sides of a merge saved something. Only then is a doubled line surely
    /// not the user's doing.
    is_merged: bool,
    had_marks: bool,
    /// These are the paths of the tasks that had two rows.
    doubled_rows: Vec<String>,
    files: Vec<RepairedFile>,
}

pub(super) struct RepairedFile {
    path: String,
    text: String,
    had_marks: bool,
    /// This is the file as git left it, if one side's words gave way to the other's.
    backup: Option<String>,
}

/// Any rule about merging that is there already is the user's choice, and stays the only one.
pub(super) fn ask_git_to_keep_both_sides(folder: &Folder) -> Result<()> {
    let Ok(rules) = folder.read(ATTRIBUTES) else { return Ok(()) };
    let mut sheet = Sheet::new(&rules.unwrap_or_default());
    if sheet.lines().any(|line| line.contains("merge")) {
        return Ok(());
    }
    sheet.insert(sheet.end(), KEEP_BOTH_SIDES.trim_end());
    folder.write(ATTRIBUTES, &sheet.text())
}

/// Git takes a folder whose last file has moved for a renamed one, and stops a merge that adds a
/// file to it.
pub(super) fn keep_folder_of(folder: &Folder, moved: &str) -> Result<()> {
    let Some((parent, _)) = moved.rsplit_once('/') else { return Ok(()) };
    if folder.markdown_below(parent)?.is_empty() {
        folder.write(&format!("{parent}/.gitkeep"), "")?;
    }
    Ok(())
}

impl Workspace<'_> {
    /// Reads `board.md` with one row for each task.
    pub(super) fn read_board(&mut self) -> Result<()> {
        self.merge_repairs.is_merged = self.checkpoints.is_merged;
        self.merge_repairs.had_marks = self.checkpoints.had_marks;
        let Some(text) = self.folder.read(table::PATH)? else { return Ok(()) };
        let mut sheet = Sheet::new(&text);
        if sheet.has_merge_conflict() {
            sheet = Sheet::new(&without_marks(&text).text);
            self.merge_repairs.is_merged = true;
            self.merge_repairs.had_marks = true;
        }
        self.board = table::Board::read(Some(sheet), self.language);
        // Both sides may have left the same `.checkpoint`.
        self.merge_repairs.is_merged |= board::has_task_twice(&self.board, &self.folder);
        if self.merge_repairs.is_merged {
            board::put_strays_back(&mut self.board);
            board::drop_rows_of_moved_files(&mut self.board, &self.folder);
            let history = LineHistory::of(self.project, table::PATH);
            self.merge_repairs.doubled_rows = board::join_doubled_rows(&mut self.board, &history);
        }
        Ok(())
    }

    /// Reads a task's file as `read_repaired` does, and notes what is to be written back.
    pub(super) fn read_and_note(&mut self, path: &str) -> Result<TaskFile> {
        let (file, repaired) = self.read_repaired(path)?;
        self.merge_repairs.files.extend(repaired);
        Ok(file)
    }

    /// Reads a task's file with one footer, one next action, and each step once. Also returns what
    /// is to be written back, if the file was not like that.
    pub(super) fn read_repaired(&self, path: &str) -> Result<(TaskFile, Option<RepairedFile>)> {
        let text = self.folder.read(path)?.unwrap_or_default();
        let mut sheet = Sheet::new(&text);
        let has_marks = sheet.has_merge_conflict();
        if has_marks {
            let unmarked = without_marks(&text);
            anyhow::ensure!(
                unmarked.disputed.iter().all(|line| task::can_repair(line)),
                tr_error!(
                    "{FOLDER}/{path} has git's conflict marks (<<<<<<<) around text that only you can judge; finish that merge first",
                    "{FOLDER}/{path} 中有 git 的冲突标记（<<<<<<<），其中的内容只能由你判断；请先完成那次合并"
                )
            );
            sheet = Sheet::new(&unmarked.text);
        }
        let mut file = TaskFile::read(sheet);
        if !has_marks && !self.merge_repairs.is_merged && task::footers(&file).len() < 2 {
            return Ok((file, None));
        }
        let has_given_way = task::repair(&mut file, &LineHistory::of(self.project, path));
        let new = file.sheet().text();
        let repaired = (new != text).then(|| RepairedFile {
            path: path.to_owned(),
            text: new,
            had_marks: has_marks,
            backup: has_given_way.then_some(text),
        });
        Ok((file, repaired))
    }

    /// Writes what was put in order, and brings rows and checkpoints in line with the merged files.
    pub(super) fn settle_merge(&mut self) -> Result<()> {
        // Two sides that archived the same task may differ in nothing but its file.
        let archived = if self.merge_repairs.is_merged {
            self.folder.markdown_below("archive")?
        } else {
            let latest = self.board.rows(table::Block::Archived).into_iter().take(ARCHIVED_ROWS);
            latest.filter_map(|row| row.path).filter(|path| path.starts_with("archive/")).collect()
        };
        for path in archived {
            // An archived file that cannot be read stops no other command either.
            _ = self.read_and_note(&path);
        }
        let merge_repairs = std::mem::take(&mut self.merge_repairs);
        for file in &merge_repairs.files {
            self.write_repaired(file)?;
        }
        if !merge_repairs.is_merged && merge_repairs.files.is_empty() {
            return Ok(());
        }
        for task in self.tasks.clone() {
            let is_joined = merge_repairs.doubled_rows.contains(&task.path)
                || merge_repairs.files.iter().any(|file| file.path == task.path)
                || self.checkpoints.was_on_both_sides(&task);
            if !is_joined {
                continue;
            }
            let at = self.saved_at(&task).unwrap_or(self.env.now);
            if let Some((row, next)) = self.row_of(&task).zip(task.next_action()) {
                self.board.set_next(&row, &next, at);
            }
            let baseline = self.baseline(&task);
            self.checkpoints.record(&task, None, baseline.as_deref(), at, false);
        }
        if merge_repairs.is_merged {
            let folder = &self.folder;
            self.checkpoints.retain_files(|path| folder.has(path));
        }
        self.write_lists()?;
        let had_marks =
            merge_repairs.had_marks || merge_repairs.files.iter().any(|file| file.had_marks);
        self.notices.push(if had_marks {
            tr!(
                self.language,
                "Git's conflict in the board is settled, with both sides kept. `git add {FOLDER}` tells git so.",
                "看板中的 git 冲突已解决，两边的内容都已保留。用 `git add {FOLDER}` 告知 git。"
            )
        } else {
            tr!(
                self.language,
                "Git merged two versions of the board, and they are now joined.",
                "git 合并了看板的两个版本，现已整理为一份。"
            )
        });
        Ok(())
    }

    fn write_repaired(&mut self, file: &RepairedFile) -> Result<()> {
        let path = format!("{FOLDER}/{}", file.path);
        if let Some(both) = &file.backup {
            let backup = self.folder.back_up(&file.path, both)?;
            self.notices.push(tr!(
                self.language,
                "Both sides of the merge changed the same line of {path}. The later stands, and {backup} has both.",
                "合并的两边改动了 {path} 的同一行。已采用较晚的一方，{backup} 保留了两者。"
            ));
        }
        if file.path.starts_with("archive/") {
            self.notices.push(tr!(
                self.language,
                "{path} was archived on one side of the merge and changed on the other, and has both. `handoff task update NAME --status doing` brings it back.",
                "{path} 在合并的一边已归档、在另一边有改动，两者都已保留。可用 `handoff task update 名称 --status doing` 恢复。"
            ));
        }
        self.folder.write(&file.path, &file.text)
    }
}
