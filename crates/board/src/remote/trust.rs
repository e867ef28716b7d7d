//! Decides whose words on GitHub may change a task: those of the user and of collaborators.

use anyhow::{Result, bail};
use handoff_base::tr_error;
use serde_json::Value;

use super::comment;
use super::gh::{Client, Issue, NEW_ISSUE, NEW_ISSUE_IN_CHINESE, Post};
use super::report::Report;

/// Holds the comments that count, the oldest first.
#[derive(Default)]
pub struct Comments {
    pub trusted: Vec<Post>,
    /// These people reported something, and GitHub would not say whether they are collaborators.
    pub unchecked_authors: Vec<String>,
}

impl Client<'_> {
    /// Whoever opened an Issue can edit it. An App can open one only where an admin has installed
    /// it.
    pub fn ensure_trusted(&mut self, issue: &Issue) -> Result<()> {
        if issue.post.is_by_app() {
            return Ok(());
        }
        let number = issue.number;
        let author = issue.post.author();
        match self.is_by_collaborator(&issue.post)? {
            Some(true) => Ok(()),
            Some(false) => bail!(tr_error!(
                "Issue #{number} was opened by {author}, who is no collaborator and can edit it; {NEW_ISSUE}",
                "Issue #{number} 由 {author} 创建，此人不是协作者，却能编辑它；{NEW_ISSUE_IN_CHINESE}"
            )),
            None => bail!(tr_error!(
                "Issue #{number} was opened by {author}, and your login may not ask GitHub whether that is a collaborator; use a login with push access, or {NEW_ISSUE}",
                "Issue #{number} 由 {author} 创建，而你的账号无权向 GitHub 查询此人是不是协作者；请换用有推送权限的账号，也{NEW_ISSUE_IN_CHINESE}"
            )),
        }
    }

    pub fn trusted_comments(&mut self, issue: &Issue) -> Result<Comments> {
        let mut comments = Comments::default();
        for post in self.comments(issue.number)? {
            let is_trusted = if post.is_by_app() {
                // Other Apps may repeat what a stranger wrote.
                let is_our_app = post.author() == issue.post.author() || self.login()?.is_none();
                Some(is_our_app && comment::is_ours(&post))
            } else if comment::is_ours(&post) || !Report::read(&post.text()).is_empty() {
                self.is_by_collaborator(&post)?
            } else {
                // Mere talk is not worth a request.
                Some(post.is_by_known_collaborator())
            };
            match is_trusted {
                Some(true) => comments.trusted.push(post),
                Some(false) => {}
                None => comments.unchecked_authors.push(post.author().to_owned()),
            }
        }
        Ok(comments)
    }

    /// A post's label does not settle it: a member of the organisation may have no access here, and
    /// one whose membership is private is shown as `CONTRIBUTOR` or `NONE`.
    fn is_by_collaborator(&mut self, post: &Post) -> Result<Option<bool>> {
        let author = post.author();
        if post.is_by_known_collaborator()
            || self.login()?.is_some_and(|own| own.eq_ignore_ascii_case(author))
        {
            return Ok(Some(true));
        }
        if !self.collaborators.contains_key(author) {
            let answer = self.ask_about(author)?;
            self.collaborators.insert(author.to_owned(), answer);
        }
        Ok(self.collaborators[author])
    }

    /// Returns `None` if the login may not ask. The first request needs push access, and the second
    /// often does not.
    fn ask_about(&self, author: &str) -> Result<Option<bool>> {
        let path = self.path(&format!("collaborators/{author}"));
        match self.send("GET", &path, None)? {
            (204, _) => return Ok(Some(true)),
            (404, _) => return Ok(Some(false)),
            (403, _) => {}
            (status, answer) => _ = self.decode::<Value>(status, &answer)?,
        }
        match self.send("GET", &format!("{path}/permission"), None)? {
            (403 | 404, _) => Ok(None),
            (status, answer) => {
                // In a public repository everyone has `read`.
                let permission = &self.decode::<Value>(status, &answer)?["permission"];
                Ok(Some(permission == "admin" || permission == "write"))
            }
        }
    }
}
