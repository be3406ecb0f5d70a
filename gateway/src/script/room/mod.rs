//! The `room` object that hooks are given.

mod arguments;
mod methods;

use std::{collections::HashMap, mem, sync::Arc};

use mlua::{Function, Lua, Result, Table, Value};
use muster_shared::room::{Label, ParticipantId, Person};
use parking_lot::Mutex;

use super::{json::Codec, sandbox::Meter};
use crate::engine::logic::{Call, Effect, Member, Stage};

pub(super) struct Room {
    pub(super) table: Table,
    desk: Arc<Desk>,
    /// Who is in `room.members`.
    listed: Option<Vec<ParticipantId>>,
}

/// What the room's methods share.
struct Desk {
    meter: Arc<Meter>,
    json: Codec,
    /// Members' tables by id. Each lasts from `join` to `leave`, so a script can keep its own fields in it.
    members: Table,
    papers: Mutex<Papers>,
}

#[derive(Default)]
struct Papers {
    room: String,
    /// What `room.label` shows.
    label: Option<Label>,
    effects: Vec<Effect>,
    callbacks: HashMap<u64, Function>,
    questions: u64,
}

impl Room {
    pub(super) fn new(lua: &Lua, meter: Arc<Meter>, json: Codec, stage: &Stage<'_>) -> Result<Self> {
        let papers = Mutex::new(Papers { room: stage.id.to_string(), ..Papers::default() });
        let desk = Arc::new(Desk { meter, json, members: lua.create_table()?, papers });
        let table = lua.create_table()?;
        table.raw_set("id", stage.id.to_string())?;
        table.raw_set("name", stage.name)?;
        table.raw_set("state", lua.create_table()?)?;
        methods::install(lua, &table, &desk)?;
        Ok(Self { table, desk, listed: None })
    }

    /// Brings the room's fields up to date.
    pub(super) fn show(&mut self, lua: &Lua, stage: &Stage<'_>) -> Result<()> {
        self.table.raw_set("now", stage.now.0)?;
        self.desk.show_label(lua, &self.table, stage.label)?;
        let ids = stage.members.iter().map(|member| member.id);
        if !self.listed.as_ref().is_some_and(|listed| listed.iter().copied().eq(ids.clone())) {
            let members = stage.members.iter().map(|member| self.member(lua, member));
            self.table.raw_set("members", members.collect::<Result<Vec<_>>>()?)?;
            self.listed = Some(ids.collect());
        }
        Ok(())
    }

    pub(super) fn member(&self, lua: &Lua, member: &Member) -> Result<Table> {
        let id = member.id.0.get();
        if let Some(known) = self.desk.members.raw_get(id)? {
            return Ok(known);
        }
        let table = person(lua, &member.person)?;
        table.raw_set("id", id)?;
        self.desk.members.raw_set(id, &table)?;
        Ok(table)
    }

    pub(super) fn forget(&self, member: &Member) -> Result<()> {
        self.desk.members.raw_set(member.id.0.get(), Value::Nil)
    }

    pub(super) fn call(&self, lua: &Lua, call: &Call) -> Result<Table> {
        let table = lua.create_table()?;
        table.raw_set("method", call.method.as_str())?;
        table.raw_set("payload", lua.create_string(&call.payload)?)?;
        methods::install_answers(lua, &table, &self.desk, call.number)?;
        Ok(table)
    }

    pub(super) fn take_callback(&self, question: u64) -> Option<Function> {
        self.desk.papers.lock().callbacks.remove(&question)
    }

    pub(super) fn take_effects(&self) -> Vec<Effect> {
        mem::take(&mut self.desk.papers.lock().effects)
    }

    /// Drops a failed hook's effects, and with them the callbacks that will now never be due.
    pub(super) fn discard_effects(&self) {
        for effect in self.take_effects() {
            if let Effect::AskBackend { question, .. } = effect {
                self.take_callback(question);
            }
        }
    }
}

impl Desk {
    fn show_label(&self, lua: &Lua, room: &Table, label: &Label) -> Result<()> {
        if self.papers.lock().label.as_ref() == Some(label) {
            return Ok(());
        }
        let table = lua.create_table_from([("map", label.map.as_str()), ("mode", label.mode.as_str())])?;
        table.raw_set("capacity", label.capacity)?;
        table.raw_set("open", label.open)?;
        room.raw_set("label", table)?;
        self.papers.lock().label = Some(label.clone());
        Ok(())
    }
}

pub(super) fn person(lua: &Lua, person: &Person) -> Result<Table> {
    let table = lua.create_table()?;
    table.raw_set("subject", person.subject.to_string())?;
    table.raw_set("user_id", person.user_id.as_deref())?;
    Ok(table)
}
