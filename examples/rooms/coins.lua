-- Coins: players steer across a grid, and the first to reach three coins wins.
-- A client only says where it wants to go. The room moves everyone and keeps the score.
local STEER = 1024 -- from a client: dx and dy, each a signed byte from -1 to 1
local WORLD = 1025 -- to clients, best effort: the coin's x and y, then each player's u64 id, x, y and score
local WON = 1026 -- to clients: JSON with the winner's id
local SIZE, GOAL = 8, 3

local game = { tick_ms = 50 }

local function drop_coin(room)
  room.state.coin = { x = math.random(SIZE), y = math.random(SIZE) }
end

local function win(room, winner)
  room.state.over = true
  room:set_label({ open = false })
  room:broadcast(WON, json.encode({ winner = winner.id }))
  room:backend("results", { winner = winner.subject, user_id = winner.user_id }, function(reply)
    if not reply.ok then print("the result was not saved:", reply.error or reply.status) end
    room:close("game over")
  end)
end

local function move(room, player)
  player.x = math.max(1, math.min(SIZE, player.x + player.dx))
  player.y = math.max(1, math.min(SIZE, player.y + player.dy))
  player.dx, player.dy = 0, 0
  if player.x == room.state.coin.x and player.y == room.state.coin.y then
    player.score = player.score + 1
    drop_coin(room)
  end
end

function game.create(room)
  room:set_label({ map = "grid", mode = "coins", capacity = 4 })
  drop_coin(room)
  return true
end

function game.join(_, player)
  player.x, player.y, player.dx, player.dy, player.score = 1, 1, 0, 0, 0
  return true
end

-- Returns nothing, so no client's message reaches another.
function game.message(room, player, message)
  if message.kind ~= STEER or #message.body ~= 2 then return end
  local dx, dy = string.unpack("bb", message.body)
  if math.abs(dx) > 1 or math.abs(dy) > 1 then
    room:kick(player, "one step at a time")
    return
  end
  player.dx, player.dy = dx, dy
end

function game.rpc(_, player, call)
  if call.method == "score" then
    call:answer(json.encode({ score = player.score, goal = GOAL }))
  else
    call:fail("no such method")
  end
end

function game.tick(room)
  if room.state.over then return end
  local players = {}
  for i, player in ipairs(room.members) do
    move(room, player)
    if player.score == GOAL then return win(room, player) end
    players[i] = string.pack(">I8BBB", player.id, player.x, player.y, player.score)
  end
  local coin = string.pack("BB", room.state.coin.x, room.state.coin.y)
  room:broadcast(WORLD, coin .. table.concat(players), { best_effort = true })
end

return game
