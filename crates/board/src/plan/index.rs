//! [`Index`] is `.plan/plan_index.md`, the table of all plans. Rows are only ever added to it.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use handoff_base::text::sheet::{Sheet, Table};
use handoff_base::text::{Language, inline};
use handoff_base::{store, tr, tr_error};

use super::{FOLDERS, Plan};
use crate::file::leading_number;
use crate::file_name;

pub const NAME: &str = "plan_index.md";
pub const PATH: &str = ".plan/plan_index.md";
const FILE: &str = "file|plan|文件|计划";

pub struct Index(Sheet);

impl Index {
    pub fn read(project: &Path) -> Result<Option<Self>> {
        let is_link = [FOLDERS[0], PATH].iter().any(|path| project.join(path).is_symlink());
        ensure!(
            !is_link,
            tr_error!(
                "{PATH} is behind a symbolic link, which is not followed; put the real thing there",
                "{PATH} 的路径中有符号链接，不会跟随；请换成实际的文件或目录"
            )
        );
        Ok(store::read_editable(&project.join(PATH))?.map(|text| Self(Sheet::new(&text))))
    }

    /// Returns the plans that the index does not name, in a table or anywhere else.
    pub fn lacking<'a>(&self, plans: &'a [Plan]) -> Vec<&'a Plan> {
        let text =
            inline::unescape(&self.0.text()).replace("\\|", "|").replace("%20", " ").to_lowercase();
        let is_named = |name: &str| {
            text.match_indices(name).any(|(start, _)| {
                !text[..start].ends_with(|last: char| last.is_alphanumeric() || "-_".contains(last))
            })
        };
        let is_listed = |plan: &&Plan| spellings(plan).iter().any(|name| is_named(name));
        plans.iter().filter(|plan| plan.is_file() && !is_listed(plan)).collect()
    }

    /// Returns the files in its table that are no plan here.
    pub fn orphans(&self, plans: &[Plan]) -> Vec<String> {
        let Some(table) = self.table() else { return Vec::new() };
        let known: Vec<String> = plans.iter().flat_map(spellings).collect();
        let names = table.rows.iter().map(|row| {
            let (shown, links) = inline::links(&self.0.cell(*row, table.column(FILE)));
            let path = links.first().map_or(&shown, |link| &link.target);
            file_name(path.trim_matches('`')).to_owned()
        });
        names
            .filter(|name| name.ends_with(".md") && !known.contains(&name.to_lowercase()))
            .collect()
    }

    /// Adds the plans that the index lacks, and returns their names. `plans` has the newest first.
    pub fn update(project: &Path, plans: &[Plan], language: Language) -> Result<Vec<String>> {
        let mut index = Self::read(project)?
            .unwrap_or_else(|| Self(Sheet::new(language.pick("# Plan index\n", "# 计划索引\n"))));
        ensure!(
            !index.0.has_merge_conflict(),
            tr!(
                language,
                "{PATH} has git's conflict marks (<<<<<<<); finish that merge first",
                "{PATH} 中有 git 的冲突标记（<<<<<<<）；请先完成那次合并"
            )
        );
        store::remove_leftovers(&project.join(FOLDERS[0]))?;
        let lacking = index.lacking(plans);
        if lacking.is_empty() {
            return Ok(Vec::new());
        }
        if index.table().is_none() {
            index.0.insert(index.0.end(), "\n| # | File | Problem Solved |\n|---|---|---|");
        }
        for plan in lacking.iter().rev() {
            let Some(table) = index.table() else { break };
            let file = table.column(FILE);
            let problem =
                table.column("problem|solved|description|goal|summary|问题|说明|描述|目标");
            let numbers = table.rows.iter().map(|row| leading_number(&index.0.cell(*row, Some(0))));
            let number = numbers.flatten().max().unwrap_or(0).saturating_add(1).to_string();
            let name = inline::escape(plan.file_name());
            let solved = inline::escape(&plan.outline().goal.unwrap_or_else(|| plan.title.clone()));
            let values = [(Some(0), &*number), (file, &name), (problem, &solved)];
            index.0.add_row(&table, &values, false);
        }
        fs::create_dir_all(project.join(FOLDERS[0]))
            .with_context(|| tr_error!("cannot create {}", "无法创建 {}", FOLDERS[0]))?;
        store::replace_users_file(&project.join(PATH), index.0.text().as_bytes())?;
        Ok(lacking.iter().rev().map(|plan| plan.name.clone()).collect())
    }

    fn table(&self) -> Option<Table> {
        self.0.tables().into_iter().find(|table| table.column(FILE).is_some())
    }
}

/// Returns the plan's file name with and without its date, since people leave that out.
fn spellings(plan: &Plan) -> Vec<String> {
    let name = plan.file_name().to_lowercase();
    match name.get(11..) {
        Some(undated) if plan.dated.is_some() => vec![undated.to_owned(), name],
        _ => vec![name],
    }
}
