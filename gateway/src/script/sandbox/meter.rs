//! A room's allowance of time and memory.

use std::time::{Duration, Instant};

use mlua::{Error, Lua, Result};
use nix::time::{ClockId, clock_gettime};
use parking_lot::Mutex;

use crate::{engine::logic::Debt, script::GameConfig};

/// How many hooks of the longest kind a room may save up for.
const BURST_HOOKS: u32 = 10;

#[derive(Clone, Copy)]
pub(in crate::script) struct Limits {
    hook: Duration,
    cpu_percent: u32,
    pub(super) memory_bytes: usize,
}

impl From<&GameConfig> for Limits {
    fn from(config: &GameConfig) -> Self {
        Self {
            hook: Duration::from_millis(config.hook_ms.into()),
            cpu_percent: config.cpu_percent,
            memory_bytes: (config.memory_mib as usize) << 20,
        }
    }
}

pub(in crate::script) struct Meter {
    limits: Limits,
    reading: Mutex<Reading>,
}

struct Reading {
    /// When the latest hook began, by the wall and by its thread's processor time.
    began: Instant,
    began_cpu: Duration,
    /// The hook cannot be out of time before this, so the dearer processor clock is left alone until then.
    next_look: Instant,
    credit: Duration,
    /// What the hook has queued outside Lua.
    queued_bytes: usize,
    /// Why the script is finished. It is never cleared, so catching the error gains nothing.
    spent: Option<String>,
}

impl Meter {
    pub(super) fn new(limits: Limits) -> Self {
        let now = Instant::now();
        let reading = Reading {
            began: now,
            began_cpu: Duration::ZERO,
            next_look: now,
            credit: limits.hook * BURST_HOOKS,
            queued_bytes: 0,
            spent: None,
        };
        Self { limits, reading: Mutex::new(reading) }
    }

    pub(super) fn start(&self) {
        let (mut reading, now) = (self.reading.lock(), Instant::now());
        reading.credit = self.credit(&reading, now);
        reading.began = now;
        reading.began_cpu = thread_time();
        reading.next_look = now + self.limits.hook.min(reading.credit);
        reading.queued_bytes = 0;
    }

    /// Ends the hook, on the thread that started it, and returns the processor time that it took.
    pub(super) fn stop(&self) -> Duration {
        let mut reading = self.reading.lock();
        let took = thread_time().saturating_sub(reading.began_cpu);
        reading.credit = reading.credit.saturating_sub(took);
        took
    }

    /// Between hooks: how long until a half, and a quarter, of the most that can be saved is there again.
    pub(in crate::script) fn debt(&self) -> Debt {
        let credit = self.credit(&self.reading.lock(), Instant::now());
        let until = |part: u32| {
            (self.limits.hook * BURST_HOOKS / part).saturating_sub(credit) * 100 / self.limits.cpu_percent
        };
        Debt { senders: until(2), room: until(4) }
    }

    /// Fails if a limit has been broken, now or ever.
    pub(in crate::script) fn check(&self, lua: &Lua) -> Result<()> {
        let queued_bytes = self.check_time(lua)?;
        let is_over = || lua.used_memory() + queued_bytes > self.limits.memory_bytes;
        if is_over() && (lua.gc_collect().is_err() || is_over()) {
            return Err(self.out_of_memory(lua));
        }
        Ok(())
    }

    /// Counts `bytes` outside Lua as the room's until the hook ends.
    pub(in crate::script) fn hold(&self, lua: &Lua, bytes: usize) -> Result<()> {
        self.reading.lock().queued_bytes += bytes;
        self.check(lua)
    }

    pub(super) fn out_of_memory(&self, lua: &Lua) -> Error {
        let why = format!("the room holds over {} MiB (memory_mib)", self.limits.memory_bytes >> 20);
        self.exhaust(lua, &why)
    }

    /// Finishes the script for good, and returns the error to raise.
    pub(in crate::script) fn exhaust(&self, lua: &Lua, why: &str) -> Error {
        self.reading.lock().spend(lua, why)
    }

    pub(super) fn spent(&self) -> Option<String> {
        self.reading.lock().spent.clone()
    }

    fn credit(&self, reading: &Reading, now: Instant) -> Duration {
        let earned = (now - reading.began) * self.limits.cpu_percent / 100;
        (reading.credit + earned).min(self.limits.hook * BURST_HOOKS)
    }

    /// Returns the bytes queued.
    fn check_time(&self, lua: &Lua) -> Result<usize> {
        let (mut reading, now) = (self.reading.lock(), Instant::now());
        if let Some(why) = &reading.spent {
            return Err(Error::runtime(why));
        }
        if now >= reading.next_look {
            let Limits { hook, cpu_percent, .. } = self.limits;
            let took = thread_time().saturating_sub(reading.began_cpu);
            if took >= hook {
                return Err(reading.spend(lua, &format!("ran for over {} ms (hook_ms)", hook.as_millis())));
            }
            if took >= reading.credit {
                return Err(reading
                    .spend(lua, &format!("the room takes over {cpu_percent}% of a core (cpu_percent)")));
            }
            reading.next_look = now + (hook.min(reading.credit) - took);
        }
        Ok(reading.queued_bytes)
    }
}

impl Reading {
    fn spend(&mut self, lua: &Lua, why: &str) -> Error {
        Error::runtime(self.spent.get_or_insert_with(|| format!("{}{why}", position(lua))))
    }
}

/// `FILE:LINE: ` in the script. The sandbox's own Lua has no line numbers, and so is passed over.
fn position(lua: &Lua) -> String {
    let at = |level| {
        lua.inspect_stack(level, |frame| {
            Some(format!("{}:{}: ", frame.source().short_src?, frame.current_line()?))
        })?
    };
    (0..16).find_map(at).unwrap_or_default()
}

/// Time in which the thread waited for a core is not in this, so a busy machine costs a script nothing.
fn thread_time() -> Duration {
    clock_gettime(ClockId::CLOCK_THREAD_CPUTIME_ID).expect("every supported system has this clock").into()
}
