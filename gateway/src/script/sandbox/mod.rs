//! A Lua state that reaches nothing outside itself, and that always stops.

mod meter;
mod pattern;
mod search;

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use mlua::{
    Error, Function, HookTriggers, Lua, LuaOptions, Result, StdLib, Table, Value, VmState, chunk::ChunkMode,
};

pub(super) use self::meter::{Limits, Meter};
use super::journal::one_line;
use crate::engine::logic::Failure;

/// One instruction can compare or copy megabytes, so few may pass between two looks at the clock.
const CHECK_EVERY_INSTRUCTIONS: u32 = 32;
/// What Lua raises when its allocator refuses.
const OUT_OF_MEMORY: &str = "not enough memory";

/// Compiled without line numbers, so that errors point into the script.
static GUARDS: LazyLock<[Vec<u8>; 3]> = LazyLock::new(|| {
    let lua = Lua::new();
    [include_str!("base.lua"), include_str!("string.lua"), include_str!("table.lua")]
        .map(|source| lua.load(source).into_function().expect("the guards compile").dump(true))
});

pub(super) struct Sandbox {
    pub(super) lua: Lua,
    pub(super) meter: Arc<Meter>,
}

/// Why Lua stopped, as one line that is safe to log.
#[derive(Debug)]
pub(super) struct Fault {
    pub(super) failure: Failure,
    pub(super) why: String,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { failure: Failure::Threw, why: describe(&error) }
    }
}

impl Sandbox {
    pub(super) fn new(limits: Limits) -> Result<Self> {
        let libraries = StdLib::COROUTINE | StdLib::MATH | StdLib::STRING | StdLib::TABLE | StdLib::UTF8;
        let lua = Lua::new_with(libraries, LuaOptions::default())?;
        let sandbox = Self { lua, meter: Arc::new(Meter::new(limits)) };
        sandbox.install_guards()?;
        // The meter enforces the limit itself. Without room above it, every allocation of a nearly full state
        // would collect all garbage, also inside a library function where no check runs.
        sandbox.lua.set_memory_limit(limits.memory_bytes / 2 * 3)?;
        let meter = sandbox.meter.clone();
        let triggers = HookTriggers::new().every_nth_instruction(CHECK_EVERY_INSTRUCTIONS);
        sandbox.lua.set_global_hook(triggers, move |lua, _| meter.check(lua).map(|()| VmState::Continue))?;
        Ok(sandbox)
    }

    /// Runs `work` as one hook, and also returns the processor time that it took.
    pub(super) fn run<T>(
        &self,
        work: impl FnOnce(&Lua) -> Result<T>,
    ) -> (std::result::Result<T, Fault>, Duration) {
        self.meter.start();
        let mut result = work(&self.lua);
        if result.as_ref().is_err_and(is_out_of_memory) {
            self.meter.out_of_memory(&self.lua);
        } else if let Err(error) = self.meter.check(&self.lua) {
            result = Err(error);
        }
        let result = match self.meter.spent() {
            Some(why) => Err(Fault { failure: Failure::Exhausted, why: one_line(why.as_bytes()) }),
            None => result.map_err(Fault::from),
        };
        (result, self.meter.stop())
    }

    /// Loads what [`Function::dump`] wrote in this process. Lua does not verify bytecode.
    pub(super) fn restore(&self, bytecode: &[u8]) -> Result<Function> {
        self.lua.load(bytecode).set_mode(ChunkMode::Binary).into_function()
    }

    fn install_guards(&self) -> Result<()> {
        let host = self.lua.create_table()?;
        let meter = self.meter.clone();
        host.set("check", self.lua.create_function(move |lua, ()| meter.check(lua))?)?;
        let meter = self.meter.clone();
        host.set("caught", self.lua.create_function(move |lua, error| caught(lua, &meter, error))?)?;
        host.set("unprotect", self.lua.create_function(|_, object| unprotect(&object))?)?;
        host.set("seed", rand::random::<i64>())?;
        search::install(&self.lua, &host, &self.meter)?;
        GUARDS.iter().try_for_each(|guard| self.restore(guard)?.call(&host))
    }
}

/// What a script gets for an error that it caught, unless that error ends the room.
fn caught(lua: &Lua, meter: &Meter, error: Value) -> Result<Value> {
    meter.check(lua)?;
    match error {
        Value::String(text) if text == OUT_OF_MEMORY => Err(meter.out_of_memory(lua)),
        Value::Error(error) if is_out_of_memory(&error) => Err(meter.out_of_memory(lua)),
        // As an object it would hold memory that Lua does not count.
        Value::Error(error) => lua.create_string(describe(&error)).map(Value::String),
        other => Ok(other),
    }
}

/// Takes off a metatable that only the guard has protected, and not the script.
fn unprotect(object: &Table) -> Result<()> {
    match object.metatable() {
        Some(copy) if copy.raw_get("locked")? => Err(Error::runtime("cannot change a protected metatable")),
        _ => object.set_metatable(None),
    }
}

fn is_out_of_memory(error: &Error) -> bool {
    match error {
        Error::CallbackError { cause, .. } => is_out_of_memory(cause),
        _ => matches!(error, Error::MemoryError(_)),
    }
}

/// The error's message, after the script's file and line.
fn describe(error: &Error) -> String {
    const TRACEBACK: &str = "\nstack traceback:";
    let text = match error {
        Error::RuntimeError(text) | Error::SyntaxError { message: text, .. } => text.clone(),
        Error::CallbackError { cause, traceback } => format!("{}\n{traceback}", plain(cause)),
        other => other.to_string(),
    };
    let (message, traceback) = text.rsplit_once(TRACEBACK).unwrap_or((&text, ""));
    let mut places =
        traceback.lines().filter_map(|frame| frame.trim().split_once(": in ")?.0.rsplit_once(':'));
    match places.find(|(_, line)| line.parse::<u32>().is_ok()) {
        Some((file, line)) if !message.starts_with(file) => {
            one_line(format!("{file}:{line}: {}", message.trim_start_matches("?:-1: ")).as_bytes())
        }
        _ => one_line(message.as_bytes()),
    }
}

fn plain(error: &Error) -> String {
    match error {
        Error::RuntimeError(text) => text.clone(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests;
