-- Lua's own pattern matcher backtracks in C for as long as it takes. These functions use the host's.
local host = ...
local check, find, search = host.check, host.find, host.search
local error, select, tostring, type = error, select, tostring, type
local tointeger, concat = math.tointeger, table.concat
local rep, sub = string.rep, string.sub

local function text(value, position, name)
  local kind = type(value)
  if kind == "string" then return value end
  if kind == "number" then return tostring(value) end
  error("bad argument #" .. position .. " to '" .. name .. "' (string expected, got " .. kind .. ")", 3)
end

local function start(subject, init, name)
  if init == nil then return 1 end
  init = tointeger(init) or error("bad argument #3 to '" .. name .. "' (integer expected)", 3)
  if init < 0 then init = #subject + init + 1 end
  return init < 1 and 1 or init
end

local function captures(subject, first, last, ...)
  if not first then return nil end
  if ... then return ... end
  return sub(subject, first, last)
end

function string.find(subject, pattern, init, plain)
  subject, pattern = text(subject, 1, "find"), text(pattern, 2, "find")
  return find(subject, pattern, start(subject, init, "find"), plain and true or false)
end

function string.match(subject, pattern, init)
  subject, pattern = text(subject, 1, "match"), text(pattern, 2, "match")
  return captures(subject, search(subject, pattern, start(subject, init, "match")))
end

function string.gmatch(subject, pattern, init)
  subject, pattern = text(subject, 1, "gmatch"), text(pattern, 2, "gmatch")
  if sub(pattern, 1, 1) == "^" then pattern = "%" .. pattern end
  local from, previous = start(subject, init, "gmatch"), nil
  local function advance(first, last, ...)
    if first then from, previous = last + 1, last end
    return captures(subject, first, last, ...)
  end
  return function()
    return advance(search(subject, pattern, from, previous))
  end
end

local function expand(template, whole, ...)
  local parts, from = {}, 1
  while true do
    local at = find(template, "%", from, true)
    if not at then break end
    local code = sub(template, at + 1, at + 1)
    local number = tointeger(code)
    local part = code == "%" and code or number == 0 and whole or number and (select(number, ...))
    if not part then error("invalid use of '%" .. code .. "' in replacement string", 0) end
    parts[#parts + 1] = sub(template, from, at - 1) .. part
    from = at + 2
  end
  return concat(parts) .. sub(template, from)
end

-- Returns where the match begins and ends, and what takes its place.
local function replace(subject, with, first, last, ...)
  if not first then return nil end
  local whole, kind = sub(subject, first, last), type(with)
  local value
  if kind == "string" then
    value = expand(with, whole, captures(subject, first, last, ...))
  elseif kind == "table" then
    value = with[... or whole]
  else
    value = with(captures(subject, first, last, ...))
  end
  kind = type(value)
  if value and kind ~= "string" and kind ~= "number" then error("invalid replacement value (a " .. kind .. ")", 0) end
  return first, last, value and value .. "" or whole
end

function string.gsub(subject, pattern, with, most)
  subject, pattern = text(subject, 1, "gsub"), text(pattern, 2, "gsub")
  if type(with) ~= "table" and type(with) ~= "function" then with = text(with, 3, "gsub") end
  most = most == nil and #subject + 1 or tointeger(most) or error("bad argument #4 to 'gsub' (integer expected)", 2)
  if most > 1 and sub(pattern, 1, 1) == "^" then most = 1 end
  local parts, count, from, previous = {}, 0, 1, nil
  while count < most do
    local first, last, value = replace(subject, with, search(subject, pattern, from, previous))
    if not first then break end
    count = count + 1
    parts[count] = sub(subject, from, first - 1) .. value
    from, previous = last + 1, last
  end
  parts[count + 1] = sub(subject, from)
  return concat(parts), count
end

-- Memory bounds every other repetition.
function string.rep(piece, count, separator)
  if piece == "" and (separator == nil or separator == "") and tointeger(count) then return "" end
  return rep(piece, count, separator)
end

-- These read the whole of each argument even where they keep little of it, and one string can be passed
-- many thousands of times.
local MOST_LONG_ARGUMENTS = 32

local function few_long_arguments(original)
  return function(...)
    local count = select("#", ...)
    if count > MOST_LONG_ARGUMENTS then
      local arguments, long = { ... }, 0
      for i = 1, count do
        local kind = type(arguments[i])
        if kind == "table" or kind == "string" and #arguments[i] > 256 then long = long + 1 end
      end
      if long > MOST_LONG_ARGUMENTS then error("too many long strings or tables in one call", 2) end
      check()
    end
    return original(...)
  end
end

string.char, string.format = few_long_arguments(string.char), few_long_arguments(string.format)
string.pack, utf8.char = few_long_arguments(string.pack), few_long_arguments(utf8.char)
