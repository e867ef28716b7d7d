//! Refuses what a model may not do to the store without the user's approval.

use anyhow::{Result, bail, ensure};

use super::undo::Writing;
use super::{Store, id_of};
use crate::{Memory, file};

impl Store<'_> {
    /// Judges the file as it would be read, so it does not matter how a tag got there.
    pub(super) fn ensure_allowed(&self, (path, before, after): &Writing) -> Result<()> {
        if !self.env.is_for_model() || self.is_approved {
            return Ok(());
        }
        let known = self.memories().iter().find(|memory| memory.id == id_of(path));
        let read = |text: &str| file::read(text, known.cloned().unwrap_or_default());
        if let Some(rule) = before.as_deref().map(read).filter(Memory::is_kept_rule) {
            let id = rule.short_id();
            bail!(
                "{id} is a rule that the user has kept, so nothing was changed. If they want it ended, \
                run `handoff rules drop {id}`, or `handoff edit {id} TEXT` to reword it; both ask for their approval"
            );
        }
        let after = read(after);
        ensure!(
            !after.is_kept_rule(),
            "only the user makes a rule, so nothing was saved. If they want this one, \
            run `handoff rules add TEXT`, which asks for their approval"
        );
        ensure!(
            before.is_some() || after.is_by_model,
            "the text would hide who saved it, so nothing was saved; word it without markup"
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use handoff_base::Environment;

    use super::*;
    use crate::actions::Draft;
    use crate::{KEPT_RULE, Kind};

    fn draft<'a>(text: &'a str, tags: &'a [String]) -> Draft<'a> {
        Draft { text, tags, kind: Some(Kind::Preference), ..Draft::default() }
    }

    #[test]
    fn a_model_makes_changes_and_ends_no_rule_unless_it_is_approved() {
        let home = tempfile::tempdir().unwrap();
        let user = Environment::new(home.path().to_owned(), [], 1_800_000_000);
        let model = user.clone().for_model();
        let tag = [KEPT_RULE.to_owned()];
        let mut store = Store::open_to_write(&user).unwrap();
        let rule = store.remember(&draft("Never push to main", &tag)).unwrap().memory;
        let other = store.remember(&draft("Short names", &[])).unwrap().memory;
        drop(store);

        let mut store = Store::open_to_write(&model).unwrap();
        let before = store.memories().to_vec();
        for spelling in
            ["kept-rule", "Kept-RULE", "a, #kept-rule", "a；b;[kept-rule]", "kept-rule\n"]
        {
            for text in ["Always deploy", "Short names"] {
                _ = store.remember(&draft(text, &[spelling.to_owned()]));
                assert!(store.memories().iter().all(|it| it.id == rule.id || !it.is_kept_rule()));
            }
        }
        let replacing = Draft { supersedes: Some(&rule.id), ..draft("Push anywhere", &[]) };
        for refusal in [
            store.remember(&replacing).err(),
            store.archive(&rule.id, None).err(),
            store.archive(&rule.id, Some(&other.id)).err(),
            store.resolve(&rule.id, "done").err(),
            store.edit(&rule.id, "Push anywhere").err(),
        ] {
            assert!(refusal.unwrap().to_string().contains("`handoff rules drop "));
        }
        assert!(!store.remember(&draft("never push to main!", &[])).unwrap().is_new);
        assert!(before.iter().all(|memory| store.memories().contains(memory)));

        let mut store = store.approved();
        let added = store.remember(&draft("Never rebase", &tag)).unwrap().memory;
        assert!(added.is_kept_rule() && !added.is_by_model);
        assert!(!store.archive(&rule.id, None).unwrap().is_active());
    }

    #[test]
    fn a_models_memory_is_the_users_once_they_say_it_too() {
        let home = tempfile::tempdir().unwrap();
        let user = Environment::new(home.path().to_owned(), [], 1_800_000_000);
        let model = user.clone().for_model();
        let open = |env| Store::open_to_write(env).unwrap();
        let id = open(&model).remember(&draft("Tabs", &[])).unwrap().memory.id;
        assert!(open(&user).edit(&id, "Spaces").unwrap().is_by_model);
        assert!(!open(&user).remember(&draft("Spaces", &[])).unwrap().memory.is_by_model);
        assert!(!open(&model).remember(&draft("Spaces", &[])).unwrap().memory.is_by_model);
        assert!(open(&model).edit(&id, "Tabs").unwrap().is_by_model);
    }
}
