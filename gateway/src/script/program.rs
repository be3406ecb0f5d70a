//! A tenant's script: read, compiled and tried once, and started anew for each room.

use std::{fs::File, io::Read, path::Path, sync::Arc, time::Duration};

use mlua::{Error, Function, Lua, LuaString, MultiValue, Value, chunk::ChunkMode};
use muster_edge::ConfigError;
use muster_shared::room::RoomId;

use super::{
    GameConfig,
    journal::{Journal, LINE_BYTES, one_line},
    json::Codec,
    sandbox::{Fault, Limits, Sandbox},
};

const SOURCE_BYTES: u64 = 1 << 20;
const NAMES: [&str; 7] = ["create", "join", "ready", "leave", "message", "rpc", "tick"];
const DEFAULT_TICK: Duration = Duration::from_millis(50);

pub(super) struct Script {
    bytecode: Vec<u8>,
    limits: Limits,
    pub(super) tick: Option<Duration>,
    pub(super) journal: Arc<Journal>,
}

/// A state in which the script's top level has run.
pub(super) struct Instance {
    pub(super) hooks: Hooks,
    pub(super) json: Codec,
    pub(super) sandbox: Sandbox,
}

/// The table that a script returns.
#[derive(Default)]
pub(super) struct Hooks {
    pub(super) create: Option<Function>,
    pub(super) join: Option<Function>,
    pub(super) ready: Option<Function>,
    pub(super) leave: Option<Function>,
    pub(super) message: Option<Function>,
    pub(super) rpc: Option<Function>,
    pub(super) tick: Option<Function>,
    tick_every: Option<Duration>,
}

impl Script {
    pub(super) fn read(config: &GameConfig, base: &Path, journal: Arc<Journal>) -> Result<Self, ConfigError> {
        let path = base.join(&config.script);
        let error = |why: String| ConfigError::new("gateway.games.script", format!("{path:?} {why}"));
        let mut source = Vec::new();
        File::open(&path)
            .and_then(|file| file.take(SOURCE_BYTES + 1).read_to_end(&mut source))
            .map_err(|cause| error(format!("cannot be read: {cause}")))?;
        if source.len() as u64 > SOURCE_BYTES {
            return Err(error(format!("is over {SOURCE_BYTES} bytes; shorten it")));
        }
        if matches!(source[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
            return Err(error("is UTF-16; save it as UTF-8".into()));
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Self::compile(&name, &source, config.into(), journal)
            .map_err(|fault| error(format!("does not load: {}", fault.why)))
    }

    fn compile(name: &str, source: &[u8], limits: Limits, journal: Arc<Journal>) -> Result<Self, Fault> {
        let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
        let compiler = Lua::new();
        let chunk = compiler.load(source).set_name(format!("@{name}")).set_mode(ChunkMode::Text);
        let mut script = Self { bytecode: chunk.into_function()?.dump(false), limits, tick: None, journal };
        let Instance { hooks, .. } = script.start(None)?;
        script.tick = hooks.tick.map(|_| hooks.tick_every.unwrap_or(DEFAULT_TICK));
        Ok(script)
    }

    pub(super) fn start(&self, room: Option<RoomId>) -> Result<Instance, Fault> {
        let sandbox = Sandbox::new(self.limits)?;
        let json = Codec::install(&sandbox.lua, sandbox.meter.clone())?;
        let journal = self.journal.clone();
        let print = move |lua: &Lua, values| line(lua, values).map(|line| journal.print(room, &line));
        sandbox.lua.globals().set("print", sandbox.lua.create_function(print)?)?;
        let (hooks, _) = sandbox.run(|lua| Hooks::new(lua, sandbox.restore(&self.bytecode)?.call(())?));
        Ok(Instance { hooks: hooks?, json, sandbox })
    }
}

impl Hooks {
    fn new(lua: &Lua, returned: Value) -> mlua::Result<Self> {
        let Value::Table(table) = returned else {
            return Err(Error::runtime("the script must end by returning its table of hooks"));
        };
        if table.metatable().is_some() {
            return Err(Error::runtime("the table of hooks must hold them itself, and have no metatable"));
        }
        let mut hooks = Self::default();
        table.for_each(|name: LuaString, value| hooks.set(&name.as_bytes(), value))?;
        // An admission hook that was written but never called would let everyone in.
        for name in NAMES {
            if let (Value::Function(global), Value::Nil) =
                (lua.globals().raw_get(name)?, table.raw_get(name)?)
            {
                let problem = format!("`{name}` is a global; put it in the table of hooks, or make it local");
                return Err(misplaced(&Value::Function(global), &problem));
            }
        }
        Ok(hooks)
    }

    fn set(&mut self, name: &[u8], value: Value) -> mlua::Result<()> {
        let shown = one_line(name);
        let hook = match name {
            b"create" => &mut self.create,
            b"join" => &mut self.join,
            b"ready" => &mut self.ready,
            b"leave" => &mut self.leave,
            b"message" => &mut self.message,
            b"rpc" => &mut self.rpc,
            b"tick" => &mut self.tick,
            b"tick_ms" => {
                let ms = value.as_f64().or(value.as_i64().map(|ms| ms as f64));
                let ms = ms.filter(|ms| (10.0..=3_600_000.0).contains(ms));
                let ms = ms.ok_or_else(|| Error::runtime("`tick_ms` must be a number from 10 to 3600000"))?;
                self.tick_every = Some(Duration::from_micros((ms * 1000.0) as u64));
                return Ok(());
            }
            _ => {
                let problem =
                    format!("`{shown}` is no hook; the table may hold {} and tick_ms", NAMES.join(", "));
                return Err(misplaced(&value, &problem));
            }
        };
        let Value::Function(function) = value else {
            return Err(Error::runtime(format!("`{shown}` must be a function")));
        };
        *hook = Some(function);
        Ok(())
    }
}

/// `problem`, after the file and line of `value` if that is a function.
fn misplaced(value: &Value, problem: &str) -> Error {
    let info = value.as_function().map(Function::info);
    let place = info.and_then(|info| Some(format!("{}:{}: ", info.short_src?, info.line_defined?)));
    Error::runtime(place.unwrap_or_default() + problem)
}

/// What `print` was given, cut a little past what a log line holds. It runs none of the script's code.
fn line(lua: &Lua, values: MultiValue) -> mlua::Result<Vec<u8>> {
    let mut line = Vec::new();
    for value in values {
        if line.len() > LINE_BYTES {
            break;
        }
        match (&value, lua.coerce_string(value.clone())?) {
            (_, Some(text)) => line.extend(text.as_bytes().iter().take(LINE_BYTES + 1)),
            (Value::Boolean(value), _) => line.extend(value.to_string().bytes()),
            (other, _) => line.extend(other.type_name().bytes()),
        }
        line.push(b' ');
    }
    line.pop();
    Ok(line)
}
