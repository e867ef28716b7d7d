create table stamps (name text primary key, stamp integer) without rowid;

-- The session crate keeps the list of sessions. Those that worked in one place lie side by side.
create table sessions (
    location blob, id text, is_active integer, info blob, primary key (location, id)) without rowid;
create unique index sessions_by_id on sessions (id);
create index active_sessions on sessions (id) where is_active;

-- These are the tables of `Memo`. All but the last two have a row for each session.
create table dead_ends (id text primary key, stamp integer, value blob);
create table glances (id text primary key, stamp integer, value blob);
create table instructions (id text primary key, stamp integer, value blob);
create table edited_files (id text primary key, stamp integer, value blob);
create table audits (id text primary key, stamp integer, value blob);
create table transcripts (id text primary key, stamp integer, value blob);
create table codex_files (id text primary key, stamp integer, value blob);
create table named_files (id text primary key, stamp integer, value blob);

-- The memory crate keeps the memories as they were last read, the newest last. A hook reads
-- only the recent ones, which are there a second time so that they lie side by side.
create table memories (id text, value blob);
create table recent_memories (id text, value blob);
create table memory_store (value blob);

-- The search crate keeps the passages. `unindexed` has the sessions that changed since it read them.
create table unindexed (id text primary key, stamp integer) without rowid;
create table projects (id integer primary key, name text, address text, passages integer default 0);
insert into projects (id) values (0);
create table origins (
    id integer primary key, kind integer, name text unique, project integer, folder text, path text,
    log text, mark text, log_mark text, last_at integer, stamp integer, progress text);
create index origins_by_kind on origins (kind, folder);
create table passages (
    key integer primary key, role integer, label text, number integer, at integer,
    is_continued integer, text text);
create virtual table tokens using fts5(
    list, content='', contentless_delete=1, detail=none, tokenize=ascii);

pragma user_version = 1;
