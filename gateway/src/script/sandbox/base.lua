-- Removes what reaches outside, and guards what could run or go on running unseen by the meter.
local host = ...
local check, caught = host.check, host.caught
local error, rawget, select, type = error, rawget, select, type
local raw_pcall, raw_setmetatable, raw_getmetatable = pcall, setmetatable, getmetatable

collectgarbage, dofile, load, loadfile, warn, string.dump = nil, nil, nil, nil, nil, nil
getmetatable("").__metatable = false
math.randomseed(host.seed)

local function settle(ok, ...)
  if ok then return ok, ... end
  return ok, caught((...))
end

function pcall(...)
  return settle(raw_pcall(...))
end

local function handle(handler, ok, ...)
  if ok then return ok, ... end
  return false, (select(2, settle(raw_pcall(handler, ...))))
end

-- The handler runs after the stack has unwound. Lua would run it inside the meter's hook, where hooks are off.
function xpcall(body, handler, ...)
  if type(handler) ~= "function" then error("bad argument #2 to 'xpcall' (function expected)", 2) end
  return handle(handler, settle(raw_pcall(body, ...)))
end

-- Each coroutine counts its instructions from zero, so a tree of short ones would never be checked.
local create, resume, close = coroutine.create, coroutine.resume, coroutine.close

function coroutine.resume(...)
  check()
  return settle(resume(...))
end

function coroutine.close(thread)
  return settle(close(thread))
end

local function rethrow(ok, ...)
  if ok then return ... end
  error(caught((...)), 0)
end

function coroutine.wrap(body)
  local thread = create(body)
  return function(...)
    check()
    return rethrow(resume(thread, ...))
  end
end

-- A script never holds a real metatable, only the original of a checked copy. Otherwise it could add later
-- what is refused here: finalizers and closers run with hooks off, weak keys make one collection quadratic,
-- and Lua follows a cycle of `__call` tables without running an instruction.
local refused = { "__gc", "__close", "__mode" }
local copied = {
  "__index", "__newindex", "__call", "__len", "__eq", "__lt", "__le", "__concat", "__unm", "__add", "__sub",
  "__mul", "__div", "__mod", "__pow", "__idiv", "__band", "__bor", "__bxor", "__bnot", "__shl", "__shr",
  "__tostring", "__name", "__pairs",
}
local copies = raw_setmetatable({}, { __mode = "kv" })

-- Classes often set `__index` just after `setmetatable`.
local function late_index(original)
  return function(object, key)
    local index = rawget(original, "__index")
    if type(index) == "function" then return index(object, key) end
    if index ~= nil then return index[key] end
  end
end

function setmetatable(object, original)
  if type(object) ~= "table" then error("bad argument #1 to 'setmetatable' (table expected)", 2) end
  if original ~= nil and type(original) ~= "table" then
    error("bad argument #2 to 'setmetatable' (nil or table expected)", 2)
  end
  if raw_getmetatable(object) ~= nil then host.unprotect(object) end
  if original == nil then return object end
  for i = 1, #refused do
    if rawget(original, refused[i]) ~= nil then error(refused[i] .. " is not available to scripts", 2) end
  end
  local call = rawget(original, "__call")
  if call ~= nil and type(call) ~= "function" then error("__call must be a function", 2) end

  local copy = copies[original] or {}
  for i = 1, #copied do
    local name = copied[i]
    copy[name] = rawget(original, name)
  end
  copy.__index = copy.__index or late_index(original)
  copy.__metatable = rawget(original, "__metatable")
  copy.locked = copy.__metatable ~= nil
  if not copy.locked then copy.__metatable = original end
  copies[original] = copy
  return raw_setmetatable(object, copy)
end

-- The originals compare any number of strings, however long, in one call.
local function extreme(pick)
  return function(...)
    local count = select("#", ...)
    if count <= 2 then return pick(...) end
    local values, best = { ... }, ...
    for i = 2, count do best = pick(best, values[i]) end
    return best
  end
end

math.max, math.min = extreme(math.max), extreme(math.min)
