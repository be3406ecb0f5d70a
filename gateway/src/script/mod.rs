//! Game logic in sandboxed Lua.
