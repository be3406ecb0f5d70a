-- The table library loops in C over ranges that the script chooses, and `#` can be huge for a tiny table.
-- These versions leave to C only what is short or bounded by memory.
local host = ...
local check = host.check
local error, getmetatable, select, type = error, getmetatable, select, type
local tointeger, maxinteger = math.tointeger, math.maxinteger
local concat, sort, unpack = table.concat, table.sort, table.unpack

local function integer(value, position, name)
  return tointeger(value) or error("bad argument #" .. position .. " to '" .. name .. "' (integer expected)", 3)
end

local function length(list, name)
  if type(list) ~= "table" then error("bad argument #1 to '" .. name .. "' (table expected)", 3) end
  return tointeger(#list) or error("object length is not an integer", 3)
end

function table.insert(list, ...)
  local last, count = length(list, "insert") + 1, select("#", ...)
  if count == 1 then
    list[last] = ...
    return
  end
  if count ~= 2 then error("wrong number of arguments to 'insert'", 2) end
  local at, value = ...
  at = integer(at, 2, "insert")
  if at < 1 or at > last then error("bad argument #2 to 'insert' (position out of bounds)", 2) end
  for i = last, at + 1, -1 do list[i] = list[i - 1] end
  list[at] = value
end

function table.remove(list, at)
  local last = length(list, "remove")
  at = at == nil and last or integer(at, 2, "remove")
  if at ~= last and (at < 1 or at - 1 > last) then
    error("bad argument #2 to 'remove' (position out of bounds)", 2)
  end
  local value = list[at]
  for i = at, last - 1 do list[i] = list[i + 1] end
  list[at > last and at or last] = nil
  return value
end

function table.move(source, first, last, to, target)
  first, last, to = integer(first, 2, "move"), integer(last, 3, "move"), integer(to, 4, "move")
  if target == nil then target = source end
  if last < first then return target end
  local span = last - first
  if span < 0 or to > maxinteger - span then error("too many elements to move", 2) end
  if to > first and to <= last then
    for i = span, 0, -1 do target[to + i] = source[first + i] end
  else
    for i = 0, span do target[to + i] = source[first + i] end
  end
  return target
end

-- The same range in a table without metamethods.
local function plain(list, first, last, name)
  first = first == nil and 1 or integer(first, 2, name)
  last = last == nil and length(list, name) or integer(last, 3, name)
  local copy = {}
  for i = first, last do copy[i] = list[i] end
  return copy, first, last
end

function table.concat(list, separator, first, last)
  if getmetatable(list) ~= nil then list, first, last = plain(list, first, last, "concat") end
  check()
  return concat(list, separator, first, last)
end

function table.unpack(list, first, last)
  if getmetatable(list) ~= nil then list, first, last = plain(list, first, last, "unpack") end
  return unpack(list, first, last)
end

local function less(a, b)
  return a < b
end

-- Every comparison runs Lua, even when the script's order is a C function.
function table.sort(list, before)
  if before == nil then return sort(list, less) end
  if type(before) ~= "function" then error("bad argument #2 to 'sort' (function expected)", 2) end
  return sort(list, function(a, b) return before(a, b) end)
end
