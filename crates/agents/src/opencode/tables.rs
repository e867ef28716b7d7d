//! This module has the queries on OpenCode's tables, which depend on the version that wrote a
//! session.
//!
//! OpenCode 2.2.5 copies the sessions of version 1 into its own tables at its first start, under
//! the same ids. The old rows stay, and 1.19 goes on writing to them.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use handoff_base::project::spelling;
use handoff_base::store::json;
use handoff_base::{text, tr_error};
use handoff_session::event::Extent;
use rusqlite::{Connection, Result, Row};
use serde_json::{Value, json};

use super::stored::{StoredMessage, StoredSession};
use super::version2;

/// Of a table that we do not know, so many of the latest rows are searched for a project's path.
const MAX_ROWS_SEARCHED: usize = 200;

pub type Listings = BTreeMap<String, Listing>;

#[derive(Clone)]
pub struct Listing {
    pub directory: PathBuf,
    pub changed_milliseconds: i64,
    pub is_child: bool,
    /// The session has its own row in this table.
    pub table: String,
    pub format: Format,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    /// The messages are in `message`, and their parts in `part`.
    Version1,
    /// The messages are in `session_message`.
    Version2,
    Unknown,
}

/// Lists each session once, with the tables in which it went on last.
pub fn list(connection: &Connection) -> Result<Listings> {
    let tables = names(connection)?;
    let has = |name: &str| tables.iter().any(|table| table == name);
    let mut listings = Listings::new();
    if has("session_v2") {
        listings.extend(list_table(connection, "session_v2", Format::Version2)?);
    }
    if has("session") || !tables.iter().any(|table| is_numbered(table)) {
        let copied_at = copied_at(connection);
        for (id, old) in list_first_table(connection, &has)? {
            let is_current = match listings.get(&id) {
                Some(copy) => last_message(connection, &id) > Some(copy.changed_milliseconds),
                // One that was copied and is gone has been deleted by the user.
                None => Some(old.changed_milliseconds) > copied_at,
            };
            if is_current {
                listings.insert(id, old);
            }
        }
    }
    // A later version's sessions are listed too, so that an older one is not taken for the latest.
    for table in tables.iter().filter(|table| is_numbered(table) && *table != "session_v2") {
        for (id, new) in list_table(connection, table, Format::Unknown)? {
            if listings.get(&id).is_none_or(|it| it.changed_milliseconds < new.changed_milliseconds)
            {
                listings.insert(id, new);
            }
        }
    }
    Ok(listings)
}

/// Previews of version 2 kept their sessions in the table of version 1.
fn list_first_table(connection: &Connection, has: &dyn Fn(&str) -> bool) -> Result<Listings> {
    if !has("message") {
        return list_table(connection, "session", Format::Version2);
    }
    let mut listings = list_table(connection, "session", Format::Version1)?;
    if has("session_message") && !has("session_v2") {
        let query = "select session_id, max(time_created) from session_message
                     where type = 'user' group by session_id";
        each_row(connection, query, None, &mut |row| {
            let id: String = row.get(0)?;
            let prompted: i64 = row.get(1)?;
            if let Some(listing) = listings.get_mut(&id)
                && Some(prompted) > last_message(connection, &id)
            {
                listing.format = Format::Version2;
                listing.changed_milliseconds = listing.changed_milliseconds.max(prompted);
            }
            Ok(())
        })?;
    }
    Ok(listings)
}

fn list_table(connection: &Connection, table: &str, format: Format) -> Result<Listings> {
    // A session's own time does not follow each of its messages.
    let latest = match format {
        Format::Version1 => {
            "time_updated from message where session_id = own.id order by time_created desc"
        }
        Format::Version2 => {
            "time_updated from session_message where session_id = own.id order by seq desc"
        }
        Format::Unknown => "0",
    };
    let query = format!(
        "select id, directory, max(time_updated, coalesce((select {latest} limit 1), 0)),
         parent_id is not null from {table} own"
    );
    let mut listings = Listings::new();
    each_row(connection, &query, None, &mut |row| {
        let listing = Listing {
            directory: row.get::<_, String>(1)?.into(),
            changed_milliseconds: row.get(2)?,
            is_child: row.get(3)?,
            table: table.to_owned(),
            format,
        };
        listings.insert(row.get(0)?, listing);
        Ok(())
    })?;
    Ok(listings)
}

fn last_message(connection: &Connection, id: &str) -> Option<i64> {
    let query = "select time_updated from message where session_id = ? order by time_created desc";
    connection.query_row(query, [id], |row| row.get(0)).ok()
}

/// Returns when OpenCode 2 finished copying the sessions of version 1.
fn copied_at(connection: &Connection) -> Option<i64> {
    let query =
        "select time_updated from kv where key = 'migration.v1-v2' and value like '%completed%'";
    connection.query_row(query, [], |row| row.get(0)).ok()
}

fn names(connection: &Connection) -> Result<Vec<String>> {
    let mut statement =
        connection.prepare("select name from sqlite_master where type = 'table'")?;
    statement.query_map([], |row| row.get(0))?.collect()
}

fn has_table(connection: &Connection, name: &str) -> Result<bool> {
    Ok(names(connection)?.iter().any(|table| table == name))
}

fn is_numbered(table: &str) -> bool {
    table
        .strip_prefix("session_v")
        .is_some_and(|number| number.bytes().all(|it| it.is_ascii_digit()))
}

/// Returns the version that wrote a session, or else the latest session.
pub fn version(connection: &Connection, id: Option<&str>) -> Option<String> {
    let mut tables = names(connection).ok()?;
    tables.retain(|table| table == "session" || is_numbered(table));
    tables.sort();
    let stated = tables.iter().filter_map(|table| {
        let query = format!("select id is ?, version from {table} order by 1 desc, rowid desc");
        connection.query_row(&query, [id], |row| Ok((row.get::<_, bool>(0)?, row.get(1)?))).ok()
    });
    stated.max_by_key(|(is_own, _)| *is_own).map(|(_, version)| version)
}

/// Returns whether a database whose tables we do not know has something of `project`.
pub fn mentions(connection: &Connection, project: &Path) -> Result<bool> {
    let in_json = format!("\"{}\"", project.display()).replace('\\', r"\\");
    let is_mention =
        |cell: &str| cell.contains(&in_json) || spelling::is_within(cell.as_ref(), project);
    let mut is_found = false;
    for table in names(connection)? {
        let table = table.replace('"', "\"\"");
        let query =
            format!("select * from \"{table}\" order by rowid desc limit {MAX_ROWS_SEARCHED}");
        // A table that cannot be searched says nothing of the others.
        _ = each_row(connection, &query, None, &mut |row| {
            let mut cells = (0..).map_while(|column| row.get_ref(column).ok());
            is_found |= cells.any(|cell| cell.as_str().is_ok_and(is_mention));
            Ok(())
        });
    }
    Ok(is_found)
}

pub fn extent(connection: &Connection, id: &str, listing: &Listing) -> Result<Option<Extent>> {
    let table = &listing.table;
    let sources: &[_] = match listing.format {
        Format::Version1 => {
            &[("message", "time_updated", "data"), ("part", "time_updated", "data")]
        }
        Format::Version2 => &[
            ("session_message", "time_updated", "data"),
            ("session_part", "time_updated", "data"),
            ("session_inbox", "time_created", "payload"),
        ],
        Format::Unknown => return Ok(Some(Extent { length: 1, revision: Some(0) })),
    };
    let mut rows = format!("select time_updated changed, 1 bytes from {table} where id = ?1");
    for (source, time, data) in sources {
        if has_table(connection, source)? {
            rows += &format!(
                " union all select {time}, octet_length({data}) from {source} where session_id = ?1"
            );
        }
    }
    let query = format!(
        "select count(*) || ' ' || total(changed) || ' ' || total(bytes) || ' ' ||
         (select coalesce(revert, '') from {table} where id = ?1), sum(bytes) from ({rows})"
    );
    connection.query_row(&query, [id], |row| {
        let Some(state) = row.get::<_, Option<String>>(0)? else { return Ok(None) };
        let length = row.get::<_, i64>(1)?.unsigned_abs();
        Ok(Some(Extent { length, revision: Some(text::fingerprint(state)) }))
    })
}

pub fn session(connection: &Connection, id: &str, listing: &Listing) -> Result<StoredSession> {
    let mut stored = StoredSession::default();
    let query = format!("select * from {} where id = ?", listing.table);
    each_row(connection, &query, Some(id), &mut |row| {
        let field = |name: &str| row.get::<_, String>(name).ok();
        let revert = field("revert").and_then(|it| json::decode::<Value>(it.as_bytes()).ok());
        stored.info = json!({
            "directory": field("directory"),
            "subpath": field("path"),
            "version": field("version"),
            "revert": revert,
        });
        Ok(())
    })?;
    match listing.format {
        Format::Version1 => read_version1(connection, id, &mut stored)?,
        Format::Version2 => read_version2(connection, id, &mut stored)?,
        Format::Unknown => {
            stored.unknown =
                Some(tr_error!("it is in the table `{}`", "它在表 `{}` 中", listing.table).into())
        }
    }
    Ok(stored)
}

fn read_version1(connection: &Connection, id: &str, stored: &mut StoredSession) -> Result<()> {
    let mut parts = HashMap::<String, Vec<Value>>::new();
    let query = "select id, data, message_id from part where session_id = ? order by id";
    each_row(connection, query, Some(id), &mut |row| {
        parts.entry(row.get(2)?).or_default().extend(decode(row, &mut stored.fault)?);
        Ok(())
    })?;
    let query = "select id, data from message where session_id = ? order by time_created, id";
    each_row(connection, query, Some(id), &mut |row| {
        let parts = parts.remove(&row.get::<_, String>(0)?).unwrap_or_default();
        if let Some(info) = decode(row, &mut stored.fault)? {
            stored.messages.push(StoredMessage { info, parts });
        }
        Ok(())
    })
}

fn read_version2(connection: &Connection, id: &str, stored: &mut StoredSession) -> Result<()> {
    // In 2.2.5, a reply that has rows in this table has no content of its own.
    let mut contents = HashMap::<String, Vec<Value>>::new();
    if has_table(connection, "session_part")? {
        let query = "select cast(ordinal as text), data, message_id from session_part
                     where session_id = ? order by message_id, ordinal";
        each_row(connection, query, Some(id), &mut |row| {
            contents.entry(row.get(2)?).or_default().extend(decode(row, &mut stored.fault)?);
            Ok(())
        })?;
    }
    let mut messages = Vec::new();
    let query = "select id, data, type from session_message where session_id = ? order by seq";
    each_row(connection, query, Some(id), &mut |row| {
        let Some(mut message) = decode(row, &mut stored.fault)? else { return Ok(()) };
        message["type"] = row.get::<_, String>(2)?.into();
        if let Some(content) = contents.remove(&row.get::<_, String>(0)?) {
            message["content"] = content.into();
        }
        messages.push(message);
        Ok(())
    })?;
    // A prompt waits here until the model's next step, which a usage limit can put off for good.
    if has_table(connection, "session_inbox")? {
        let query = "select id, payload, time_created from session_inbox
                     where session_id = ? and type = 'user' order by enqueued_seq";
        each_row(connection, query, Some(id), &mut |row| {
            let Some(mut message) = decode(row, &mut stored.fault)? else { return Ok(()) };
            message["type"] = "user".into();
            message["time"] = json!({ "created": row.get::<_, i64>(2)? });
            messages.push(message);
            Ok(())
        })?;
    }
    version2::convert(messages, stored);
    Ok(())
}

/// Returns the object in a row's second column, with the first as its `id` unless it has one.
fn decode(row: &Row<'_>, fault: &mut Option<serde_json::Error>) -> Result<Option<Value>> {
    match json::decode::<serde_json::Map<String, Value>>(row.get_ref(1)?.as_bytes()?) {
        Ok(mut data) => {
            data.entry("id").or_insert(row.get::<_, String>(0)?.into());
            Ok(Some(data.into()))
        }
        Err(error) => {
            fault.get_or_insert(error);
            Ok(None)
        }
    }
}

fn each_row(
    connection: &Connection,
    query: &str,
    id: Option<&str>,
    take: &mut dyn FnMut(&Row<'_>) -> Result<()>,
) -> Result<()> {
    let mut statement = connection.prepare(query)?;
    let mut rows = statement.query(rusqlite::params_from_iter(id))?;
    while let Some(row) = rows.next()? {
        take(row)?;
    }
    Ok(())
}
