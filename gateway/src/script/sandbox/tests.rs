//! Every known way around the limits, and that the guarded library still behaves as Lua's own.

use std::{sync::mpsc, thread};

use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use super::*;
use crate::script::GameConfig;

fn sandbox(hook_ms: u32) -> Sandbox {
    Sandbox::new((&GameConfig { hook_ms, memory_mib: 4, ..GameConfig::new("") }).into()).unwrap()
}

fn eval(sandbox: &Sandbox, source: &str) -> std::result::Result<String, Fault> {
    sandbox.run(|lua| lua.load(source).set_name("@game.lua").eval::<Value>()?.to_string()).0
}

/// On a thread of its own, so that a script which escapes fails the test and does not hang it.
fn fault(hook_ms: u32, source: &str) -> Fault {
    let ((done, result), own) = (mpsc::channel(), source.to_owned());
    let run = move || done.send(eval(&sandbox(hook_ms), &own));
    thread::Builder::new().stack_size(crate::script::STACK_BYTES).spawn(run).unwrap();
    let result =
        result.recv_timeout(Duration::from_secs(60)).unwrap_or_else(|_| panic!("never ended: {source}"));
    result.expect_err(source)
}

#[track_caller]
fn all_fail(hook_ms: u32, failure: Failure, why: &str, sources: &[&str]) {
    for source in sources {
        let fault = fault(hook_ms, source);
        assert!(fault.failure == failure && fault.why.contains(why), "{source}: {fault:?}");
    }
}

#[track_caller]
fn all_time_out(sources: &[&str]) {
    all_fail(20, Failure::Exhausted, "hook_ms", sources);
}

#[test]
fn a_loop_is_stopped_and_its_line_named() {
    assert_eq!(fault(20, "\nwhile true do end").why, "game.lua:2: ran for over 20 ms (hook_ms)");
    all_time_out(&["::again:: goto again", "local function f() return f() end f()"]);
}

#[test]
fn the_time_out_cannot_be_caught() {
    all_time_out(&[
        "while true do pcall(function() while true do end end) end",
        "local function f() while true do pcall(f) end end f()",
        "pcall(function() while true do end end) return 'fine'",
        "local function f() while true do end end while true do xpcall(f, f) end",
        "xpcall(error, function() while true do end end)",
        "error(setmetatable({}, { __tostring = function() while true do end end }))",
    ]);
}

#[test]
fn coroutines_share_the_limit() {
    all_time_out(&[
        "coroutine.wrap(function() while true do end end)()",
        "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
        "local w = coroutine.wrap local function f(n) if n > 0 then w(f)(n - 1) w(f)(n - 1) end end f(60)",
    ]);
}

#[test]
fn metamethods_that_escape_the_meter_are_refused() {
    all_fail(
        5000,
        Failure::Threw,
        "not available",
        &[
            "setmetatable({}, { __gc = function() while true do end end })",
            "local _ <close> = setmetatable({}, { __close = function() while true do end end })",
            "setmetatable({}, { __mode = 'k' })",
        ],
    );
    all_fail(5000, Failure::Threw, "must be a function", &["local t = {} t.__call = t setmetatable(t, t)()"]);
}

#[test]
fn refused_metamethods_cannot_be_added_later() {
    all_fail(
        5000,
        Failure::Threw,
        "game.lua:1:",
        &[
            "local t = setmetatable({}, {}) getmetatable(t).__close = function() end local _ <close> = t",
            "local t = setmetatable({}, {}) getmetatable(t).__call = t t()",
            "getmetatable('').__call = ''",
        ],
    );
}

#[test]
fn backtracking_is_stopped() {
    let prefix = "local s, p = ('a'):rep(200), ('.-'):rep(40) .. 'b' ";
    for call in ["s:find(p)", "s:match(p)", "s:gmatch(p)()", "s:gsub(p, '')", "pcall(s.find, s, p)"] {
        all_time_out(&[&format!("{prefix}{call}")]);
    }
    all_time_out(&[
        "local s = ('a'):rep(1 << 10):rep(1 << 10) s:find(s:sub(1 << 19) .. 'b', 1, true)",
        "return ('('):rep(1 << 10):rep(1 << 10):find('%b()')",
    ]);
}

#[test]
fn the_table_library_is_stopped_on_huge_ranges() {
    let endless = "local t = setmetatable({}, { __len = function() return (1 << 31) - 2 end, \
                   __index = rawlen, __newindex = rawequal }) ";
    for call in ["table.insert(t, 1, 0)", "table.remove(t, 1)", "table.sort(t)", "table.sort(t, rawequal)"] {
        all_time_out(&[&format!("{endless}{call}")]);
    }
    all_time_out(&[
        "table.move({}, 1, 1 << 60, 2)",
        "table.concat(setmetatable({}, { __index = table.concat }), '', 1, 1 << 60)",
        "table.unpack(setmetatable({}, {}), 1, 1 << 60)",
    ]);
    // `#` finds a border far out in this table, which is small and has no metatable.
    let sparse: String = (0..60).map(|bit| format!("[1 << {bit}] = 1, ")).collect();
    all_time_out(&[
        &format!("table.insert({{ {sparse} }}, 1, 0)"),
        &format!("table.remove({{ {sparse} }}, 1)"),
    ]);
    all_fail(5000, Failure::Threw, "too many results", &["table.unpack({}, 1, 1 << 40)"]);
}

#[test]
fn few_instructions_on_huge_strings_are_stopped() {
    let prefix =
        "local s = (' '):rep(1 << 10):rep(1 << 10) .. 1 local t = {} for i = 1, 9000 do t[i] = s end ";
    for work in [
        "while true do local _ = s < s end",
        "while true do local _ = s + 1 end",
        "while true do s:upper() end",
        "table.sort(t)",
        "math.max(table.unpack(t)) math.min(table.unpack(t))",
    ] {
        all_time_out(&[&format!("{prefix}{work}")]);
    }
    for call in
        ["string.format(('%.1s'):rep(9000), ", "string.pack(('b'):rep(9000), ", "string.char(", "utf8.char("]
    {
        all_fail(5000, Failure::Threw, "too many long", &[&format!("{prefix}{call}table.unpack(t))")]);
    }
}

#[test]
fn repeating_nothing_takes_no_time() {
    assert_eq!(fault(5000, "error(#(''):rep(1 << 62) .. #(''):rep(1 << 62, ''), 0)").why, "game.lua:1: 00");
}

#[test]
fn hoarding_is_stopped_and_cannot_be_caught() {
    all_fail(
        10_000,
        Failure::Exhausted,
        "memory_mib",
        &[
            "local t = {} while true do t[#t + 1] = ('x'):rep(999) .. #t end",
            "local s = 'x' while true do s = s .. s end",
            "return ('x'):rep(1 << 30)",
            "pcall(string.rep, 'x', 1 << 30) return 'fine'",
            "coroutine.resume(coroutine.create(string.rep), 'x', 1 << 30) return 'fine'",
            "return string.pack('c1000000000', '')",
            "local function f() return 1 + f() end f()",
        ],
    );
}

#[test]
fn garbage_does_not_count() {
    let source = "local kept = ('k'):rep(1024):rep(1536) for i = 1, 200 do local _ = kept:sub(i, 1 << 19) end return 1";
    assert_eq!(eval(&sandbox(10_000), source).unwrap(), "1");
}

#[test]
fn recursion_through_c_is_an_ordinary_error() {
    all_fail(
        10_000,
        Failure::Threw,
        "stack overflow",
        &[
            "local function f() table.sort({ 1, 2 }, f) end f()",
            "local function f() coroutine.wrap(f)() end f()",
            "return tostring(setmetatable({}, { __tostring = tostring }))",
        ],
    );
}

#[test]
fn short_hooks_add_up() {
    let sandbox =
        Sandbox::new((&GameConfig { hook_ms: 20, cpu_percent: 1, ..GameConfig::new("") }).into()).unwrap();
    let fault = (0..100_000).find_map(|_| eval(&sandbox, "for _ = 1, 2000 do end").err()).unwrap();
    assert!(fault.why.contains("cpu_percent"), "{fault:?}");
}

#[test]
fn time_spent_waiting_for_a_core_does_not_count() {
    let (result, _) = sandbox(50).run(|lua| {
        thread::sleep(Duration::from_millis(150));
        lua.load("for _ = 1, 200 do end").exec()
    });
    result.unwrap();
}

#[test]
fn only_the_listed_globals_exist() {
    let source = "local t = {} for k in pairs(_G) do t[#t + 1] = k end table.sort(t) \
                  return table.concat(t, ' ') .. ' ' .. tostring(string.dump)";
    let expected = "_G _VERSION assert coroutine error getmetatable ipairs math next pairs pcall print rawequal \
                    rawget rawlen rawset select setmetatable string table tonumber tostring type utf8 xpcall nil";
    assert_eq!(eval(&sandbox(5000), source).unwrap(), expected);
}

/// What `source` returns in the sandbox and in plain Lua, or `None` for an error.
fn both(sandbox: &Sandbox, plain: &Lua, source: &str) -> (Option<String>, Option<String>) {
    let source = format!(
        "local t = table.pack((function() {source} end)()) \
         for i = 1, t.n do t[i] = tostring(t[i]) end return table.concat(t, '|')"
    );
    (eval(sandbox, &source).ok(), plain.load(&source).eval().ok())
}

#[test]
fn the_guarded_library_behaves_as_luas_own() {
    let (sandbox, plain) = (sandbox(5000), Lua::new());
    for source in [
        "local t = { 1, 2, 3 } table.insert(t, 4) table.insert(t, 1, 0) return table.unpack(t)",
        "table.insert({}, 3, 1)",
        "local t = { 1, 2, 3 } return table.remove(t), table.remove(t, 1), table.remove(t, 2), #t, t[1]",
        "return table.remove({}), table.remove({}, 0)",
        "return table.unpack(table.move({ 1, 2, 3 }, 1, 3, 2))",
        "return table.unpack(table.move({ 1, 2, 3 }, 2, 3, 1, { 7, 8, 9 }))",
        "local t = { 3, 1, 2 } table.sort(t, function(a, b) return a > b end) return table.concat(t, ',', 2)",
        "return table.concat(setmetatable({}, { __index = function(_, i) return i end }), '-', 2, 4)",
        "return math.max(1), math.max(1, 2.5), math.min(4, 3, 1, 2)",
        "return math.max()",
        "return math.max(1, nil)",
        "return math.max(1, 2, nil, 3)",
        "return xpcall(error, function(e) return e.code end, { code = 7 })",
        "return xpcall(math.abs, error, -1)",
        "local f = coroutine.wrap(function(a) return coroutine.yield(a + 1), 3 end) return f(1), f(5)",
        "return coroutine.wrap(function() return pcall(coroutine.yield, 1) end)()",
        "local C = { x = 1 } local o = setmetatable({}, C) C.__index = C return o.x, getmetatable(o) == C",
        "local o = setmetatable({}, { __index = { x = 1 } }) return setmetatable(o, nil).x, getmetatable(o)",
        "local o = setmetatable({}, { __metatable = 1 }) return getmetatable(o), (pcall(setmetatable, o, {}))",
        "return setmetatable({}, { __call = function(_, x) return x end })(4)",
        "return ('a b'):gsub('%w', { a = 1, b = false })",
        "return ('abc'):gsub('(.)(.)', function(a, b) return b .. a end)",
        "return ('abc'):gsub('', '%%', 2)",
        "return ('abc'):gsub('b', '%2')",
        "return ('abc'):gsub('b', '%')",
        "return ('a.c'):find('.', 1, true), ('abc'):find('', 10), string.find(123, 2), ('a)'):find(')')",
        "return ('ab'):rep(2, '-'), ('%5.1f'):format(1), string.unpack('>I2', string.pack('>I2', 258))",
    ] {
        let (guarded, own) = both(&sandbox, &plain, source);
        assert_eq!(guarded, own, "{source}");
    }
}

#[test]
fn patterns_match_as_luas_own_do() {
    let (sandbox, plain) = (sandbox(10_000), Lua::new());
    let pieces = select(
        &[
            "a", "b", ".", "%a", "%S", "%d", "%(", "[ab]", "[^a]", "[]a]", "[a-c%d]", "[a-]", "*", "+", "-",
            "?", "()", "(a*)", "(.-)", "((.)b?)", "(.)%1", "%b()", "%f[%w]", "^", "$", " ",
        ][..],
    );
    let config =
        Config { cases: 600, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() };
    proptest!(config, |(subject in prop::collection::vec(select(&b"aaab1 ()]-^"[..]), 0..10),
                       pattern in prop::collection::vec(pieces, 0..5), init in -4..6)| {
        let (subject, pattern) = (String::from_utf8(subject).unwrap(), pattern.concat());
        for call in [
            "return s:find(p, i)",
            "return s:match(p, i)",
            "return s:gsub(p, '<%0%1>')",
            "local t = {} for a, b in s:gmatch(p, i) do t[#t + 1] = a .. tostring(b) end return table.unpack(t)",
        ] {
            let source = format!("local s, p, i = '{subject}', '{pattern}', {init} {call}");
            let (guarded, own) = both(&sandbox, &plain, &source);
            // Lua notices a malformed pattern only if the match gets that far.
            let is_malformed = pattern::Pattern::parse(pattern.as_bytes()).is_err();
            prop_assert!(guarded == own || is_malformed, "{source}: {guarded:?}, not {own:?}");
        }
    });
}
